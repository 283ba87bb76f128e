"""`umi check`: everything that can be told of a dataset from the dataset alone."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.calibration.lenses import difference_rad
from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.images import as_rgb
from umi_tools.core.lens import Lens
from umi_tools.core.records import UNSCALED, Card, Columns
from umi_tools.formats.columns import ACTION, STATE, coders, digest_of, motions, replay_error
from umi_tools.formats.manifest import convention_of
from umi_tools.formats.readers import open_reader, reading
from umi_tools.formats.readers.base import INDICES, Reader
from umi_tools.formats.statistics import Statistics
from umi_tools.qa import stored_images, stored_rows
from umi_tools.qa.stored_actions import ActionFit
from umi_tools.qa.stored_whole import Leaks, stale_statistics

from ..settings import Settings
from ..worker import use_one_thread
from ..workers import Progress
from .meanings import Meaning, meaning_of
from .sources import dataset_in, image_skew, listed_cards

# These may be meant, so they fail the check only with --strict.
WARNINGS = {
    "action_is_state",
    "clock_skew",
    "duplicate",
    "robot_assumed",
    "rate_assumed",
    "no_scale",
    "no_width",
    "repeated_frames",
}
_DRIFT_RAD, _DRIFT_M = 0.01, 0.002
_MOST_OF_A_KIND = 20


def _replayed(
    columns: Columns, episode: Episode, goals: Episode | None, card: Card, reader: Reader, meaning: Meaning
) -> Iterator[Finding]:
    convention = convention_of(reader.manifest) if reader.manifest else meaning.convention
    for place, (robot, coder) in enumerate(coders(convention, meaning.layout, card) if convention else ()):
        state, action = (np.hsplit(columns[name], meaning.layout.robots)[place] for name in (STATE, ACTION))
        motion, commanded = motions(episode, goals, coder.convention, robot)
        if error := replay_error(coder, state, action, motion, commanded):
            message = f"Replayed open loop as `{convention}`, its actions miss its states {error}."
            yield Finding("action_mismatch", message, "Export it again; something has changed one and not the other.")
        elif not np.allclose(coder.states(motion), state, atol=1e-3):
            yield Finding("action_mismatch", "Its state is not its tool's path.", "Export it again.")


def _drift(calibrations: dict[str, Any]) -> Iterator[Finding]:
    remedy = "Look for a knocked lens or finger, and check those sessions' findings."
    for (first, a), (second, b) in combinations(calibrations.items(), 2):
        for name in sorted(a["cameras"].keys() & b["cameras"].keys()):
            lenses = [Lens(**each["cameras"][name]["lens"]) for each in (a, b) if "lens" in each["cameras"][name]]
            if len(lenses) == 2 and not name.startswith("unknown") and (apart := difference_rad(*lenses)) > _DRIFT_RAD:
                message = (
                    f"The lens of {name} differs by {np.degrees(apart):.1f}° between calibrations {first} and {second}."
                )
                yield Finding("calibration_drift", message, remedy)
        for name in sorted(a["rails"].keys() & b["rails"].keys()):
            if (apart := abs(a["rails"][name]["closed"] - b["rails"][name]["closed"])) > _DRIFT_M:
                message = f"Gripper {name} shuts {1e3 * apart:.1f} mm differently in calibrations {first} and {second}."
                yield Finding("calibration_drift", message, remedy)


class _Checker:
    def __init__(self, reader: Reader, settings: Settings, images: bool) -> None:
        self.reader, self.meaning = reader, meaning_of(reader, settings.arm)
        self.cards = listed_cards(reader) if reader.manifest else []
        self.cameras = (
            list(reader.layout.cameras.items())
            if images and not any(f.code == "missing_video" for f in reader.faults)
            else []
        )
        self.leaks, self.actions, self.all, self.trained = Leaks(), ActionFit(), Statistics(), Statistics()
        self.rows, self._shapes = 0, dict[str, tuple[int, ...]]()

    def episode(self, index: int) -> Iterator[Finding]:
        reader, meaning, card = self.reader, self.meaning, self.cards[index] if self.cards else Card("", "")
        columns = reader.columns(index)
        first_row, self.rows = self.rows, self.rows + len(columns["timestamp"])
        self._shapes = self._shapes or {name: values.shape[1:] for name, values in columns.items()}
        yield from (spoilt := list(stored_rows.malformed(columns, self._shapes)))
        if any(finding.code == "schema" for finding in spoilt):
            return
        yield from stored_rows.mistimed(
            columns, meaning.layout.fps if reader.format.startswith("lerobot") else None, first_row
        )
        state = columns.get(STATE, columns.get(ACTION, columns["timestamp"])).reshape(len(columns["timestamp"]), -1)
        for camera, (name, shape) in enumerate(self.cameras):
            frames = columns["source_frame"].reshape(len(state), -1)[:, camera] if "source_frame" in columns else None
            yield from stored_images.check(
                map(as_rgb, reader.images(index, camera)), name, shape, columns["timestamp"], state, frames
            )
        splits = {card.split or "train", *reader.splits(index)} if self.cards else set(reader.splits(index))
        self.leaks.add(
            reader.name(index),
            {"train" if s == "train" else "eval" for s in splits},
            digest_of(columns),
            card.demonstration,
        )
        if spoilt:
            return
        numbers = {name: values for name, values in columns.items() if name not in (*INDICES, "timestamp")}
        self.all.add(numbers), self.trained.add(numbers if splits <= {"train"} else {})
        if card.digest and card.digest != digest_of(columns):
            yield Finding("changed", "Its rows are not those that its manifest was made for.", "Export it again.")
        yield from stored_rows.implausible_names(columns, reader.layout.names) if not meaning.layout.robots else ()
        if meaning.layout.robots and len(state) > 1:
            episode, goals = meaning.episodes(columns)
            yield from stored_rows.implausible(episode)
            if not episode.metric:
                yield UNSCALED
            if self.cards and card.metric != episode.metric:
                message = "Its rows and its manifest disagree on whether its positions are metres."
                yield Finding("changed", message, "Export it again.")
        if ACTION in columns and meaning.layout.robots and not meaning.commanded and len(state) > 1:
            yield from _replayed(columns, episode, goals, card, reader, meaning)
        elif ACTION in columns and STATE in columns:
            self.actions.add(state, columns[ACTION].reshape(len(state), -1))

    def whole(self) -> Iterator[Finding]:
        reader, summaries = self.reader, (self.trained.summary(), self.all.summary())
        yield from (*self.meaning.remarks, *image_skew(reader), *self.leaks.findings())
        yield from self.actions.findings(reader.layout.names.get(STATE), reader.layout.names.get(ACTION))
        for stated in (reader.statistics, reader.manifest.get("statistics", {})):
            yield from stale_statistics(stated, *summaries)
        yield from _drift(reader.manifest.get("calibrations", {}))
        if drifted := sum("calibration_drift" in card.findings for card in self.cards):
            yield Finding(
                "calibration_drift",
                f"{drifted} episode(s) were filmed with a calibration that had drifted.",
                "See their sessions' findings.",
            )


def _as_fault(finding: Finding) -> Finding:
    """What cannot be read, in a dataset that opens, is not as its schema says."""
    return replace(finding, code="schema") if finding.code == "bad_dataset" else finding


def _findings(
    path: Path, settings: Settings, images: bool, progress: Progress, report: dict[str, Any]
) -> Iterator[Finding]:
    reader = open_reader(dataset_in(path), settings.source)
    report |= {"format": reader.format, "episodes": reader.count}
    yield from (fault for fault in reader.faults if images or fault.code != "missing_video")
    try:
        with reading(path):
            checker = _Checker(reader, settings, images)
    except UmiError as error:
        raise UmiError.of(_as_fault(error.finding)) from error
    for index in range(reader.count):
        try:
            with reading(path):
                yield from (finding.about(reader.name(index)) for finding in checker.episode(index))
        except UmiError as error:
            yield _as_fault(error.finding).about(reader.name(index))
        progress("Checking", index + 1, reader.count)
    report |= {"rows": checker.rows, "action": reader.manifest.get("action") or checker.actions.description()}
    with reading(path):
        yield from checker.whole()


def check(path: Path, settings: Settings, images: bool, progress: Progress) -> dict[str, Any]:
    """`counts` has every finding; the lists have the first few of each kind."""
    use_one_thread()
    report: dict[str, Any] = {"schema": 1}
    findings, counts = [], dict[str, int]()
    try:
        for finding in _findings(path, settings, images, progress, report):
            counts[finding.code] = counts.get(finding.code, 0) + 1
            findings += [finding] * (counts[finding.code] <= _MOST_OF_A_KIND)
    except UmiError as error:
        if error.finding.code == "bad_setting":
            raise
        findings, counts = [*findings, error.finding], counts | {error.finding.code: 1}
    lists = {
        name: [asdict(f) for f in findings if (f.code in WARNINGS) == warns]
        for name, warns in (("findings", False), ("warnings", True))
    }
    return report | {"passed": not lists["findings"], "counts": counts} | lists
