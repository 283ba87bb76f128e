"""Which episodes go into a dataset, and into which split."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from umi_tools.core.captions import is_model
from umi_tools.core.episode import Episode, Standing
from umi_tools.core.findings import Finding, UmiError

from .safety import why_unsafe


@dataclass(frozen=True)
class Filter:
    only_accepted: bool = False
    min_score: float | None = None
    where: tuple[str, ...] = ()
    drop_worst: float = 0.0  # A share.
    thin_repeats: bool = False
    balance_by: str | None = None
    trim_idle: bool = False


def merge_copies(groups: Sequence[Sequence[Episode]]) -> tuple[list[Episode], list[Finding]]:
    """Each demonstration once, from the last group that has it."""
    found: dict[str, Episode] = {}
    for group in groups:
        again = {each.demonstration for each in group}
        found = {id: each for id, each in found.items() if each.demonstration not in again}
        for episode in group:
            found.setdefault(episode.id, episode)
    copies = sum(map(len, groups)) - len(found)
    message = f"{copies} episode(s) were given twice, and the later copy is used."
    return list(found.values()), [Finding("duplicate", message, "Nothing need be done.")] if copies else []


def _facts(episode: Episode) -> dict[str, tuple[str | None, ...]]:
    captions = episode.captions
    words = *episode.tasks, *episode.phrasings, *(episode.notes.get(key) for key in ("verbs", "objects"))
    return {
        "step": tuple(each.text for each in captions),
        "object": tuple(each.object for each in captions),
        "hand": tuple(each.hand for each in captions),
        "words": (*words, *(text for each in captions for text in (each.text, each.object, *each.phrasings))),
        "model_labelled": (str(any(map(is_model, (episode.task_by, *(each.by for each in captions))))),),
        **{key: (value,) for key, value in episode.metadata.items()},  # It overrides those above, and not those below.
        "id": (episode.id, episode.demonstration),
        "task": episode.tasks,
        "source": episode.provenance.sources,
        "finding": episode.codes,
        "status": (episode.status,),
        "split": (episode.split,),
        "metric": (str(episode.metric),),
    }


def _condition(text: str, episodes: Sequence[Episode]) -> Callable[[Episode], bool]:
    known = sorted({key for episode in episodes for key in _facts(episode)})
    match = re.fullmatch(r"\s*([^=!~]+?)\s*(!?)([=~])(.*)", text, re.DOTALL)
    if not match or match[1].lower() not in known:
        message = (
            f"No episode has a key called {match[1]}." if match else "It is not KEY=VALUE, KEY!=VALUE or KEY~TEXT."
        )
        raise UmiError("bad_setting", message, f"Use one of: {', '.join(known)}.", f"--where {text}")
    key, negation, sign, value = match.groups()
    wanted = value.strip().casefold()

    def holds(episode: Episode) -> bool:
        facts = [(fact or "").casefold() for fact in _facts(episode).get(key.lower()) or ("",)]
        return any(wanted == fact if sign == "=" else wanted in fact for fact in facts) != bool(negation)

    return holds


def select(episodes: Sequence[Episode], rules: Filter, keep: Collection[str]) -> tuple[list[Episode], Counter[str]]:
    """What is kept, and how many episodes each rule left out. A review's decision outranks the rules of quality."""
    conditions = {text: _condition(text, episodes) for text in rules.where}

    if any(re.fullmatch(r"\s*success\s*=\s*false\s*", text, re.IGNORECASE) for text in rules.where):
        keep = *keep, "failures"

    def reason(episode: Episode) -> str | None:
        if episode.standing in (Standing.FAILED, Standing.REJECTED):
            return episode.standing.value
        if unsafe := why_unsafe(episode, keep):
            return unsafe
        if episode.standing == Standing.UNREVIEWED and rules.only_accepted:
            return episode.standing.value
        if "decision" not in episode.review and (episode.score or 0) < (rules.min_score or 0):
            return "score"
        return next((f"not {text}" for text, holds in conditions.items() if not holds(episode)), None)

    reasons = {episode.id: reason(episode) for episode in episodes}
    passed = [each for each in episodes if not reasons[each.id]]
    undecided = [each for each in passed if "decision" not in each.review]
    undecided.sort(key=lambda each: (each.score or 0, each.id))
    for episode in undecided[: int(rules.drop_worst * len(passed) + 1e-9)]:
        reasons[episode.id] = "among the worst"
    return [each for each in passed if not reasons[each.id]], Counter(filter(None, reasons.values()))


def named_episodes(episodes: list[Episode], name: str) -> list[Episode]:
    """By an episode's id, a demonstration's, or a number."""
    if named := [each for each in episodes if name in (each.id, each.demonstration)]:
        return named
    if name.isdecimal() and int(name) < len(episodes):
        return [episodes[int(name)]]
    remedy = f"Give an episode's id, or a number from 0 to {len(episodes) - 1}."
    raise UmiError("bad_setting", f"There is no episode {name}.", remedy, "--episode")
