"""From an egocentric session's recordings to its demonstrations. `measure` reads as the list of stages."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from umi_tools.core.episode import Demonstration, Hands, ToolPath
from umi_tools.core.findings import Finding
from umi_tools.core.hand import SIDES
from umi_tools.hands.size import Size, hand_size
from umi_tools.slam.mapping import Map

from ..calibrating import Calibrator
from ..combining import finished
from ..entries import Entry, Filmed
from ..settings import Settings
from ..stages import make_map
from ..store import Job
from ..workers import Workers
from . import stages
from .gathering import Recording, Use, gather_recordings
from .overlays import write_overlays

_LEAST_SHARE_SEEN = 0.6  # Of the time that the other hand is seen, for a hand to be a tool.
SCALE_ASSUMED = Finding(
    "scale_assumed",
    "Nothing gives the hand's size, so it is taken to be an average adult's. Distances may be 15% off.",
    "Measure from the wrist to the middle knuckle, and give that in metres: --set hands.palm_length=0.09.",
)
_NO_WIDTH = Finding(
    "no_width",
    "The tool is carried with the camera, and nothing measures its width, which is stored as 0.",
    "Train on the poses alone.",
)


@dataclass
class _Steps:
    """One demonstration's jobs."""

    recording: Recording
    head: Job[stages.Head]
    paths: Job[list[ToolPath]]
    hands: Job | None = None
    scale: tuple[str, ...] = ("device",)


@dataclass
class EgocentricSession:
    settings: Settings
    calibrator: Calibrator
    workers: Workers
    findings: list[Finding] = field(default_factory=list)
    _maps: list[Job[Map]] = field(default_factory=list)

    def measure(self, folder: Path, output: Path) -> list[Entry]:
        recordings, failed, self.findings = gather_recordings(
            folder, self.settings, self.calibrator.cameras, self.workers
        )
        self._make_map([each for each in recordings if each.use == Use.MAPPING])
        heads = {each.id: self._head(each) for each in recordings if each.use == Use.DEMONSTRATION}
        self.workers.run("Following the camera", dict.fromkeys(heads.values(), 1.0))
        size = self._size(recordings, heads)
        steps = [self._steps(each, heads[each.id], size) for each in recordings if each.id in heads]
        self.workers.run("Fitting hands", {each.paths: each.recording.film.clip.frames for each in steps})
        entries = self._cut(steps, self._sides(steps), size)
        if self.settings.hands.overlay:
            drawn = [(each.recording, each.hands, each.head) for each in steps if each.hands]
            write_overlays(output / "overlays", drawn, self.settings.images.blur_faces, self.workers)
        self.findings += self.calibrator.findings
        return sorted([*_alike(entries), *failed], key=lambda entry: entry.sources)

    def _make_map(self, recordings: list[Recording]) -> None:
        rules = self.settings.table_tag, self.settings.slam
        jobs = [
            (each.take, Job(make_map, each.watched, each.take.look, each.film.camera, *rules))
            for each in recordings
            if each.take
        ]
        self.workers.run("Mapping", {job: 1.0 for _, job in jobs})
        self._maps = self.calibrator.choose_maps(jobs)

    def _head(self, each: Recording) -> Job[stages.Head]:
        if capture := each.film.capture:
            return Job(stages.given_head, each.film, capture.times, capture.T_world_cam, "device")
        rules = self.settings.table_tag, self.settings.slam, self.settings.hands
        return Job(stages.find_head, each.watched, each.film, each.camera(self.calibrator), *rules, *self._maps)

    def _size(self, recordings: list[Recording], heads: dict[str, Job[stages.Head]]) -> Size:
        """A session has one person's hands."""
        settings = self.settings
        on_tag = {
            Job(stages.sizes_on_tag, each.watched, each.camera(self.calibrator), settings.table_tag): each
            for each in recordings
            if each.use == Use.HAND_CALIBRATION
        }
        touching = [
            Job(stages.touching_sizes, e.watched, heads[e.id], settings.hands)
            for e in recordings
            if e.id in heads and e.take
        ]
        self.workers.run("Measuring the hand", dict.fromkeys([*on_tag, *touching], 1.0))
        for job, each in on_tag.items():
            if isinstance(outcome := self.workers.outcome(job), Finding):
                self.findings.append(outcome.about(each.name))
        tagged, touched = (
            [size for sizes in map(self.workers.outcome, jobs) if isinstance(sizes, list) for size in sizes]
            for jobs in (list(on_tag), touching)
        )
        return hand_size(settings.hands.palm_length, tagged, touched)

    def _steps(self, each: Recording, head: Job[stages.Head], size: Size) -> _Steps:
        settings, capture = self.settings, each.film.capture
        if settings.hands.source == "camera":
            return _Steps(each, head, Job(stages.tool_on_camera, head, settings.gripper.tool_in_camera), scale=())
        if each.finds_hands:
            hands = Job(stages.place_hands, each.watched, head, size, settings.hands)
            return _Steps(each, head, Job(stages.hand_paths, hands, head), hands, size.sources)
        assert capture
        if capture.joints is None:
            return _Steps(each, head, Job(stages.fingerless_paths, capture.times, capture.tools))
        hands = Job(stages.device_hands, capture.joints, head)
        return _Steps(each, head, Job(stages.hand_paths, hands, head), hands)

    def _sides(self, steps: list[_Steps]) -> tuple[str, ...]:
        """A dataset has the same tools throughout."""
        use, seen = self.settings.hands.use, np.zeros(2)
        if use != "auto" and self.settings.hands.source != "camera":
            return SIDES if use == "both" else (use,)
        for paths in (self.workers.outcome(each.paths) for each in steps):
            if isinstance(paths, list):
                seen += [np.isfinite(path.T_world_tool[:, 0, 0]).sum() for path in paths]
        return tuple(side for side, frames in zip(SIDES, seen, strict=True) if frames >= _LEAST_SHARE_SEEN * seen.max())

    def _cut(self, steps: list[_Steps], sides: tuple[str, ...], size: Size) -> list[Entry]:
        settings, entries = self.settings, []
        for each in steps:
            recording, head = each.recording, self.workers.outcome(each.head)
            palm = round(size.palm_m, 4) if recording.finds_hands else None
            notes = Hands(sides, head.source if isinstance(head, stages.Head) else "", each.scale, palm)
            rules = notes, settings.hands.idle_s, settings.episodes
            result = self.workers.outcome(Job(stages.cut_hands, each.paths, each.head, recording.watched, *rules))
            given = [
                *recording.film.clip.findings,
                *[SCALE_ASSUMED] * (each.scale == ("assumed",)),
                *[_NO_WIDTH] * (not each.scale),
            ]
            if isinstance(result, Finding):
                result = Demonstration((), (result,), recording.film.clip.seconds)
            marks = recording.film.clip.highlights_s if settings.episodes.split_at == "highlights" else ()
            result = finished(replace(result, findings=(*given, *result.findings), marks_s=marks), settings.episodes)
            watched: list[Job] = [recording.watched] if recording.watched else []
            if watched and each.hands and settings.images.mask_hands:
                watched = [Job(stages.with_hands_masked, recording.watched, each.hands, each.head)]
            film = recording.film
            clip = Filmed(
                film.source.digest,
                (head if isinstance(head, stages.Head) else film).camera.lens,
                film.clip.serial,
                film.clip.start_s,
            )
            entry = Entry.of_clip(recording.id, recording.name, result, *watched, clip=clip)
            entries.append(replace(entry, tasks=(film.capture.task,) if film.capture and film.capture.task else ()))
        self.workers.run(
            "Masking hands", {job: 1.0 for entry in entries if entry.result.episodes for job in entry.watched}
        )
        return entries


def _alike(entries: list[Entry]) -> list[Entry]:
    """A dataset has the same columns throughout, so the rarer kinds of recording fail."""

    def kind(entry: Entry) -> tuple[bool, bool]:
        return bool(entry.watched), entry.result.episodes[0].tools[0].hand_joints is not None

    kinds = Counter(kind(entry) for entry in entries if entry.result.episodes)
    message = "It differs from most of the session in having images or fingers, so cannot share a dataset with them."
    unlike = Finding("unlike_the_rest", message, "Process it in a folder of its own.")
    return [
        e.failing(unlike) if e.result.episodes and kind(e) != max(kinds, key=kinds.__getitem__) else e for e in entries
    ]
