"""What people say of episodes: their notes, and their review."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from umi_tools.core.episode import Episode, Standing, by_demonstration, standing
from umi_tools.core.findings import Finding
from umi_tools.datasets.loader import Dataset, output_of
from umi_tools.datasets.outputs.summary import summary_in
from umi_tools.ingest.metadata import Metadata

_ELSEWHERE = "To use it, accept it in that review, and give that folder as a source too."


def apply_notes(episodes: list[Episode], metadata: Metadata) -> tuple[list[Episode], list[Finding]]:
    """Also gives a finding for each note that names no demonstration, or several."""
    takes = by_demonstration(episodes)
    names = {id: (*take[0].provenance.sources, *(each.id for each in take)) for id, take in takes.items()}
    notes, unmatched = metadata.assigned(names)
    noted = []
    for episode in episodes:
        own = dict(notes[episode.demonstration])
        if tasks := own.pop("task", None):
            episode = replace(episode, tasks=tasks, task_by="", phrasings=())
        noted.append(replace(episode, notes=episode.notes | {key: own[key][0] for key in own}) if own else episode)
    return noted, unmatched


def note_decisions(episodes: list[Episode], decisions: Mapping[str, dict[str, str]]) -> list[Episode]:
    """Notes a review in the episodes, and leaves its edits to `apply_edits`."""
    return [
        replace(each, review=each.review | said) if (said := decisions.get(each.demonstration)) else each
        for each in episodes
    ]


def drop_undone(datasets: list[Dataset]) -> list[Dataset]:
    """Leaves out each copy of a take that bears what an open review has since taken back, and forgets such rejections.

    The folder of that review has the take itself.
    """
    said = {(id, *item) for dataset in datasets for id, own in dataset.decisions.items() for item in own.items()}
    current = []
    for dataset in datasets:
        undone = set().union(*(other.undone for other in datasets if other is not dataset))
        episodes = [
            each
            for each in dataset.episodes
            if not any(
                (each.demonstration, key) in undone and (each.demonstration, key, value) not in said
                for key, value in each.review.items()
            )
        ]
        left_out = tuple(id for id in dataset.left_out if (id, "decision") not in undone)
        current.append(replace(dataset, episodes=episodes, left_out=left_out))
    return current


def reconcile_reviews(datasets: list[Dataset]) -> tuple[dict[str, dict[str, str]], list[Finding]]:
    """One review of each demonstration, wherever it appears. A later source is the newer, but a rejection holds.

    A dataset remembers what a review kept out of it. That holds too, until the take is accepted in an open review.
    """
    reviews = defaultdict[str, dict[str, str]](dict)
    for dataset in datasets:
        for episode in (each for each in dataset.episodes if each.review):
            reviews[episode.demonstration] |= episode.review
    decided = {id for dataset in datasets for id, said in dataset.decisions.items() if "decision" in said}
    rejected_in = {id: dataset.path for dataset in datasets for id in dataset.left_out if id not in decided}
    for dataset in datasets:
        for id, said in dataset.decisions.items():
            reviews[id] |= said
            if said.get("decision") == "reject":
                rejected_in[id] = dataset.path if summary_in(dataset.path) else output_of(dataset.path)
    findings = {}
    for episode in (episode for dataset in datasets for episode in dataset.episodes):
        if episode.demonstration in rejected_in and episode.standing != Standing.REJECTED:
            message = f"The review behind {rejected_in[episode.demonstration]} rejected it, so it is left out."
            findings[episode.demonstration] = Finding("rejected_elsewhere", message, _ELSEWHERE, source=episode.name)
    for id in rejected_in:
        reviews[id]["decision"] = "reject"
    return dict(reviews), list(findings.values())


def rejected_ids(reviews: Mapping[str, dict[str, str]]) -> tuple[str, ...]:
    return tuple(sorted(id for id, said in reviews.items() if standing(None, said) == Standing.REJECTED))
