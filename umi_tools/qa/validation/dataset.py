"""Goes through a dataset once, an episode at a time, and gives every fault that it finds."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from umi_tools.calibration.lenses import difference_rad
from umi_tools.core.episode import UNSCALED
from umi_tools.core.findings import Finding
from umi_tools.core.streams import Streams
from umi_tools.core.vision.images import as_rgb
from umi_tools.core.vision.lens import Lens
from umi_tools.datasets.actions.columns import (
    ACTION,
    INDICES,
    STATE,
    TOOL_STATE,
    Columns,
    coders,
    digest_of,
    flat_names,
    motions,
    replay_error,
    states_of,
)
from umi_tools.datasets.actions.states import decoder_for, is_metric
from umi_tools.datasets.loader import carried_streams
from umi_tools.datasets.manifest import ListedEpisode
from umi_tools.datasets.mixes.embodiments import NOTE
from umi_tools.datasets.reader import Reader, image_skew
from umi_tools.datasets.statistics import Statistics
from umi_tools.retarget.habits import Habits

from . import images, rows, safety
from .actions import ActionFit
from .whole import Leaks, stale_statistics

_DRIFT_RAD = 0.01
_DRIFT_M = 0.002
_EXPORT_AGAIN = "Export it again."


def _drift(calibrations: dict[str, Any]) -> Iterator[Finding]:
    remedy = "Look for a knocked lens or finger, and check those sessions' findings."
    for (first, a), (second, b) in combinations(calibrations.items(), 2):
        between = f"calibrations {first} and {second}"
        for name in sorted(a["cameras"].keys() & b["cameras"].keys()):
            lenses = [Lens(**each["cameras"][name]["lens"]) for each in (a, b) if "lens" in each["cameras"][name]]
            if len(lenses) == 2 and not name.startswith("unknown") and (apart := difference_rad(*lenses)) > _DRIFT_RAD:
                message = f"The lens of {name} differs by {np.degrees(apart):.1f}° between {between}."
                yield Finding("calibration_drift", message, remedy)
        for name in sorted(a["rails"].keys() & b["rails"].keys()):
            if (apart := abs(a["rails"][name]["closed"] - b["rails"][name]["closed"])) > _DRIFT_M:
                message = f"Gripper {name} shuts {1e3 * apart:.1f} mm differently in {between}."
                yield Finding("calibration_drift", message, remedy)


class Validator:
    def __init__(self, reader: Reader, with_images: bool, leaks: Leaks) -> None:
        self._reader = reader
        self._decoder = decoder_for(reader)
        reader.listed(0)  # It raises if the manifest has another count of episodes.
        has_videos = not any(fault.code == "missing_video" for fault in reader.faults)
        self._cameras = reader.layout.cameras if with_images and has_videos else {}
        self._leaks = leaks
        self._actions = ActionFit()
        self._habits = Habits()
        self._of_all = Statistics()
        self._of_training = Statistics()
        self._shapes: dict[str, tuple[int, ...]] = {}
        self.rows = 0

    @property
    def action(self) -> str:
        """What its actions are, by its own word or by the look of them."""
        return self._reader.manifest.action if self._reader.manifest else self._actions.description()

    def _images(self, index: int, columns: Columns, listed: ListedEpisode) -> Iterator[Finding]:
        times = columns["timestamp"]
        moving = next(name for name in (TOOL_STATE, STATE, ACTION, "timestamp") if name in columns)
        state = columns[moving].reshape(len(times), -1)
        embodiment = self._reader.manifest and self._reader.manifest.embodiment_of(listed)
        for camera, (name, shape) in enumerate(self._cameras.items()):
            if embodiment and camera not in embodiment.camera_slots:
                continue
            frames = columns["source_frame"].reshape(len(times), -1)[:, camera] if "source_frame" in columns else None
            yield from images.check(map(as_rgb, self._reader.images(index, camera)), name, shape, times, state, frames)

    def _replayed(self, columns: Columns, streams: Streams, listed: ListedEpisode) -> Iterator[Finding]:
        manifest = self._reader.manifest
        convention = (manifest and manifest.convention) or self._decoder.convention
        layout = self._decoder.layout
        for place, (robot, coder) in enumerate(coders(convention, layout, listed.bases)):
            state, action = (np.hsplit(columns[name], layout.robots)[place] for name in (STATE, ACTION))
            motion, commanded = motions(streams, robot, convention)
            if error := replay_error(coder, state, action, motion, commanded):
                message = f"Replayed open loop as `{convention}`, its actions miss its states {error}."
                yield Finding(
                    "action_mismatch", message, "Export it again; something has changed one and not the other."
                )
            elif not np.allclose(states_of(streams, robot, coder), state, atol=1e-3):
                yield Finding("action_mismatch", "Its state is not its tool's path.", _EXPORT_AGAIN)

    def _meaning(self, index: int, columns: Columns, listed: ListedEpisode) -> Iterator[Finding]:
        count = len(columns["timestamp"])
        has_poses = self._decoder.layout.robots and count > 1
        if not self._decoder.layout.robots:
            yield from rows.implausible_names(columns, self._reader.layout.names)
        if has_poses:
            of_the_body = carried_streams(self._reader, index, columns) if self._reader.manifest else {}
            streams = self._decoder.streams(columns).with_streams(of_the_body)
            take = listed.demonstration or self._reader.name(index)
            self._habits.add(take, streams, listed.bases or self._decoder.bases, listed.metadata.get(NOTE, ""))
            runaways = list(safety.find_runaways(streams, listed)) if is_metric(columns) else []
            yield from runaways or rows.implausible(streams, is_metric(columns))
            yield from safety.find_infeasible(streams, self._reader.manifest)
            if not is_metric(columns):
                yield UNSCALED
            if self._reader.manifest and listed.metric != is_metric(columns):
                message = "Its rows and its manifest disagree on whether its positions are metres."
                yield Finding("changed", message, _EXPORT_AGAIN)
        if has_poses and ACTION in columns and not self._decoder.commanded:
            yield from self._replayed(columns, streams, listed)
        elif ACTION in columns and STATE in columns:
            self._actions.add(columns[STATE].reshape(count, -1), columns[ACTION].reshape(count, -1))

    def episode(self, index: int) -> Iterator[Finding]:
        reader = self._reader
        listed = reader.listed(index) or ListedEpisode("", "")
        columns = reader.columns(index)
        first_row = self.rows
        self.rows += len(columns["timestamp"])
        self._shapes = self._shapes or {name: values.shape[1:] for name, values in columns.items()}
        spoilt = list(rows.malformed(columns, self._shapes))
        yield from spoilt
        if any(finding.code == "schema" for finding in spoilt):
            return
        loader_fps = self._decoder.layout.fps if reader.format.startswith("lerobot") else None
        yield from rows.mistimed(columns, loader_fps, first_row)
        yield from self._images(index, columns, listed)
        splits = {*reader.splits(index), *([listed.split or "train"] if reader.manifest else [])}
        splits = {"train" if name == "train" else "eval" for name in splits}
        digest = digest_of(columns)
        self._leaks.add(reader.name(index), splits, digest, listed.demonstration)
        if spoilt:
            return
        numbers = {name: values for name, values in columns.items() if name not in (*INDICES, "timestamp")}
        self._of_all.add(numbers)
        if "eval" not in splits:
            self._of_training.add(numbers)
        if listed.digest and listed.digest != digest:
            yield Finding("changed", "Its rows are not those that its manifest was made for.", _EXPORT_AGAIN)
        yield from self._meaning(index, columns, listed)

    def whole(self) -> Iterator[Finding]:
        reader = self._reader
        yield from self._decoder.remarks
        yield from image_skew(reader)
        yield from safety.of_the_whole(reader)
        yield from (finding.about(take) for take, finding in self._habits.findings().items())
        yield from self._actions.findings(*(flat_names(reader.layout.names.get(name)) for name in (STATE, ACTION)))
        summaries = self._of_training.summary(), self._of_all.summary()
        yield from stale_statistics(reader.statistics, *summaries)
        if not reader.manifest:
            return
        yield from stale_statistics(reader.manifest.statistics, *summaries)
        yield from _drift(reader.manifest.calibrations)
        if drifted := sum("calibration_drift" in each.get("findings", ()) for each in reader.manifest.episodes.plain):
            message = f"{drifted} episode(s) were filmed with a calibration that had drifted."
            yield Finding("calibration_drift", message, "See their sessions' findings.")
