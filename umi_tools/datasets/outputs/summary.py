"""summary.json: what became of each demonstration of a run."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, TypeAdapter, ValidationError

from umi_tools.core.captions import LOOKS_UNFINISHED, SCRATCHED
from umi_tools.core.episode import Aligned, ArmFit, Episode, Standing, Status, by_demonstration, read_take, standing
from umi_tools.core.findings import Finding, UmiError, codes_of
from umi_tools.core.maths.spans import runs, seconds
from umi_tools.core.streams import GRASPING, SIGMA, VISIBLE, Streams
from umi_tools.core.text.documents import parse_json
from umi_tools.core.tracks import World
from umi_tools.datasets.curation.decisions import KEYS
from umi_tools.datasets.curation.edits import edit, is_cut
from umi_tools.datasets.curation.safety import held_back_by
from umi_tools.runtime.atomic import stamp_of

from .losses import cause_of_failure, cut_seconds

FILE = "summary.json"
_UNSUCCESSFUL = "unsuccessful"
_NEGLIGIBLE_S = 0.11  # For each episode: a row at the lowest rates, which lies between it and the next.
_LabelledFinding = Annotated[Finding, BeforeValidator(lambda found: {"message": "", "remedy": ""} | found)]


class Outcome(StrEnum):
    USABLE = "usable"
    TO_REVIEW = "to_review"
    LOST = "lost"


@dataclass(frozen=True)
class Segment:
    episode_index: int
    start_s: float
    end_s: float


@dataclass(frozen=True)
class TakeSummary:
    id: str
    sources: tuple[str, ...] = ()
    status: Status = Status.FAILED
    score: float = 0.0
    score_parts: dict[str, float] = field(default_factory=dict)
    tasks: tuple[str, ...] = ()
    task_by: str = ""
    steps: dict[str, int] = field(default_factory=dict)  # How many it has, by where their words came from.
    metadata: dict[str, str] = field(default_factory=dict)
    noted_success: str | None = None  # Before any review.
    earlier_review: dict[str, str] = field(default_factory=dict)  # What came with it from another folder.
    position_sigma_mm: float | None = None
    filmed_s: float = 0.0
    world: World | None = None
    metric: bool = True
    sync_sigma_ms: float | None = None
    aligned: dict[str, Aligned] = field(default_factory=dict)
    arm: ArmFit | None = None
    hands: dict[str, Any] | None = None
    segments: tuple[Segment, ...] = ()  # None where it is not in the dataset.
    findings: tuple[_LabelledFinding, ...] = ()
    zones: dict[str, tuple[tuple[int, int], ...]] = field(default_factory=dict)  # Of its grasps, and its releases.
    parts: int = 1  # How many demonstrations it was split into. Every count takes it so many times.
    held_back: str | None = None  # The finding that keeps it out until a review accepts it.

    @property
    def kept_s(self) -> float:
        return sum(segment.end_s - segment.start_s for segment in self.segments)

    @property
    def codes(self) -> tuple[str, ...]:
        return codes_of(self.findings)

    @property
    def standing(self) -> Standing:
        return standing(self.status, self.metadata)

    @property
    def loss(self) -> str | None:
        """Why it is lost, if it is."""
        if self.standing == Standing.FAILED:
            return cause_of_failure(self.findings)
        if self.standing == Standing.REJECTED:
            return "rejected_in_review"
        if self.metadata.get("success") == "false":
            return _UNSUCCESSFUL
        is_for_good = any(
            each.code == self.held_back == SCRATCHED and each.start_s is not None for each in self.findings
        )
        return self.held_back if is_for_good or "decision" not in self.metadata else None

    @property
    def lost_s(self) -> dict[str, float]:
        """The seconds of its footage that are in no dataset, by their cause."""
        if self.loss:
            return {self.loss: self.filmed_s}
        if not self.segments:
            return {"filtered": self.filmed_s}
        missing_s = max(self.filmed_s - self.kept_s, 0)
        cuts = cut_seconds(self.findings)
        share = min(missing_s / cuts.total(), 1) if cuts.total() else 0
        rest = "trimmed" if is_cut(self.metadata) else "other"
        found = {code: share * each for code, each in cuts.items()} | {rest: missing_s - share * cuts.total()}
        return {code: each for code, each in found.items() if each > _NEGLIGIBLE_S * len(self.segments)}

    @property
    def outcome(self) -> Outcome:
        """Every page and report counts by this."""
        if self.loss:
            return Outcome.LOST
        # A flag that says only that it failed is gone once a review calls it a success.
        is_flagged = self.standing == Standing.UNREVIEWED and self.codes != (_UNSUCCESSFUL,)
        return Outcome.TO_REVIEW if is_flagged else Outcome.USABLE

    def reviewed(self, said: Mapping[str, str]) -> "TakeSummary":
        metadata = self.notes | self.earlier_review | dict(said)
        return self if metadata == self.metadata else replace(self, metadata=metadata)

    def as_remade(self, new: "TakeSummary") -> "TakeSummary":
        """With the rows and the words of an entry that was made from its dataset, and so knows less of the rest."""
        remarks = tuple(each for each in new.findings if each.code in (SCRATCHED, LOOKS_UNFINISHED))
        own = replace(
            self, segments=new.segments, parts=new.parts, tasks=new.tasks, task_by=new.task_by, steps=new.steps
        )
        return replace(own, findings=(*self.findings, *remarks), status=new.status) if remarks else own

    @property
    def notes(self) -> dict[str, str]:
        """Its metadata, without what any review says."""
        notes = {key: value for key, value in self.metadata.items() if key not in KEYS}
        return notes | {"success": self.noted_success} if self.noted_success else notes


@dataclass(frozen=True, kw_only=True)
class Summary:
    schema: Literal[1] = 1
    command: str = "process"
    datasets: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()  # The datasets of the run before, which this one made stale.
    robot: str = "none"
    clocks: dict[str, dict[str, float]] = field(default_factory=dict)
    trackers: dict[str, dict[str, Any]] = field(default_factory=dict)
    findings: tuple[_LabelledFinding, ...] = ()
    episodes: tuple[TakeSummary, ...]
    insights: dict[str, Any] = field(default_factory=dict)
    annotations: str = ""  # The digest of those that its datasets were made with.

    def count(self, status: Status) -> int:
        return sum(take.status == status for take in self.episodes)

    def reviewed(self, decisions: Mapping[str, Mapping[str, str]]) -> "Summary":
        return replace(self, episodes=tuple(take.reviewed(decisions.get(take.id, {})) for take in self.episodes))

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    def as_plain(self) -> dict[str, Any]:
        return parse_json(self.as_json())


@cache
def _parser() -> TypeAdapter[Summary]:
    return TypeAdapter(Summary)


def read_summary(folder: Path) -> Summary:
    try:
        content = parse_json((folder / FILE).read_bytes())
        if content["schema"] != 1:
            raise ValueError("it is from a later umi")
        summary = _parser().validate_python(content)
    except (ValueError, KeyError, TypeError) as error:
        is_misshapen = isinstance(error, ValidationError | KeyError | TypeError)
        cause = "its entries are not as umi writes them" if is_misshapen else error
        message = f"It is not umi's summary: {cause}."
        raise UmiError("bad_summary", message, "Run `umi process` again.", folder / FILE) from error
    # A summary of `umi retarget` may lack its command, and then numbers its entries.
    numbered = any(take.id.startswith("episode_") for take in summary.episodes)
    return replace(summary, command="retarget") if numbered else summary


@lru_cache(maxsize=64)
def _summary_as_of(folder: Path, stamp: object) -> Summary:
    return read_summary(folder)


def latest_summary(folder: Path) -> Summary:
    """It is read again only once the file has changed. Callers share it, and must leave it as it is."""
    return _summary_as_of(folder.absolute(), stamp_of(folder / FILE))


def summary_in(folder: Path) -> Summary | None:
    """None unless the folder is the output of one of umi's runs."""
    try:
        return read_summary(folder) if (folder / FILE).is_file() else None
    except UmiError:
        return None


def _sigma_mm(pieces: list[Streams]) -> float | None:
    if not pieces or SIGMA not in pieces[0]:
        return None
    sigmas = np.concatenate([piece[SIGMA][piece[VISIBLE]] if VISIBLE in piece else piece[SIGMA] for piece in pieces])
    return None if np.isnan(sigmas).any() else round(1e3 * float(np.sqrt(np.mean(np.square(sigmas)))), 2)


def _grasps(pieces: list[Streams], sides: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    for piece in pieces:
        for hand, side in enumerate(sides) if GRASPING in piece else ():
            seen = np.r_[False, piece[VISIBLE][:, hand] if VISIBLE in piece else np.ones(len(piece), bool), False]
            for hold in runs(piece[GRASPING][:, hand]):
                start_s, end_s = seconds(piece.times, hold)
                grasp_s = start_s if seen[hold.start] else None
                yield {"hand": side, "grasp_s": grasp_s, "release_s": end_s if seen[hold.stop + 1] else None}


def count_parts(take: list[Episode]) -> int:
    """One, unless it was split at marks, between actions or in a review.

    An episode that a later cut begins has a dot in its id.
    """
    first = take[0]
    if not first.has_rows:
        return 1
    marked = {re.sub(r"(\.\d+)+$", "", each.id) for each in take} if first.provenance.split_on_purpose else {first.id}
    return min(len(marked) + len(edit(first.review, "split_frames")), len(take))


def _take_summary(episodes: list[Episode], indices: Mapping[str, int], keep: Container[str]) -> TakeSummary:
    first = episodes[0]
    provenance = first.provenance
    sources = provenance.sources or (first.id,)
    needed = {SIGMA, GRASPING, VISIBLE}
    pieces = [each.without(*each.named.keys() - needed) for each in read_take(episodes if first.has_rows else [])]
    segments = [
        Segment(indices[episode.id], float(piece.times[0]), float(piece.times[-1]))
        for episode, piece in zip(episodes, pieces, strict=False)
        if episode.id in indices
    ]
    hands = provenance.hands
    return TakeSummary(
        id=first.demonstration,
        sources=sources,
        status=first.status or Status.FAILED,
        score=first.score or 0.0,
        score_parts=first.score_parts,
        tasks=first.tasks,
        task_by=first.task_by,
        steps=dict(Counter({step.first_frame: step.by for each in episodes for step in each.captions}.values())),
        metadata=first.metadata,
        noted_success=first.notes.get("success"),
        earlier_review=first.review if provenance.dataset else {},
        position_sigma_mm=_sigma_mm(pieces),
        filmed_s=provenance.filmed_s or sum(piece.seconds for piece in pieces),
        world=first.world,
        metric=first.metric,
        aligned=provenance.aligned,
        sync_sigma_ms=provenance.sync_sigma_s and round(1e3 * provenance.sync_sigma_s, 1),
        arm=first.arm,
        hands=asdict(hands) | {"grasps": list(_grasps(pieces, hands.sides))} if hands else None,
        segments=tuple(segments),
        findings=tuple(finding.about(finding.source or sources[0]) for finding in first.findings),
        parts=count_parts(episodes),
        held_back=held_back_by(episodes, keep) if first.has_rows else None,
    )


def summarise(
    episodes: Iterable[Episode], in_dataset: Iterable[Episode], keep: Container[str] = ()
) -> tuple[TakeSummary, ...]:
    """An entry for each demonstration. `in_dataset` are the episodes that were written, in their order."""
    indices = {episode.id: index for index, episode in enumerate(in_dataset)}
    return tuple(_take_summary(take, indices, keep) for take in by_demonstration(episodes).values())
