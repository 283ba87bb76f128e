"""Where footage joins the one path: the pieces of each take become episodes."""

import json
import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from umi_tools.calibration.files import Calibration, calibration_text
from umi_tools.config import Settings
from umi_tools.core import map_points
from umi_tools.core.blobs import Blobs
from umi_tools.core.clip import Role, clock_text
from umi_tools.core.episode import DEFAULT_TASK, Episode, Layout, Provenance, Status
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import log
from umi_tools.core.gripper import Gripper
from umi_tools.core.streams import POSE, Streams
from umi_tools.core.tracks import World
from umi_tools.core.vision.lens import Lens
from umi_tools.core.vision.views import CameraRole
from umi_tools.ingest.decoding import CachedImages, Sections
from umi_tools.ingest.recordings import Recording, Unusable
from umi_tools.runtime.cache import Cache, key_of

from .camera_senses import Sense, add_senses
from .clocks import ClockMap
from .cutting import Cut
from .splitting import split_sections

_NO_ROWS = Layout({}, 0.0, robots=0)


@dataclass(frozen=True)
class CameraOfTake:
    recording: Recording
    clock: ClockMap  # From the take's time to its own.
    lens: Lens
    decoded: Sections  # Empty where it has no images.
    gripper: Gripper  # With the outlines that this camera sees.
    senses: dict[str, Sense]


def _when_and_by(serials: Iterable[str], start_s: float | None) -> dict[str, str]:
    notes = {"rig": "+".join(sorted({*serials} - {""})), "started": clock_text(start_s) if start_s else ""}
    return {key: value for key, value in notes.items() if value}


def _notes(cameras: Sequence[CameraOfTake]) -> dict[str, str]:
    first = cameras[0].recording
    notes = dict(first.probe.capture.notes) if first.probe.capture else {}
    return notes | _when_and_by((camera.recording.clip.serial for camera in cameras), first.start_s)


def _end_poses(first: Streams, last: Streams) -> tuple[tuple[float, ...], ...]:
    """Each is a position and a rotation vector, for each robot in turn."""
    ends = first[POSE][0], last[POSE][-1]
    return tuple(tuple(np.c_[T[:, :3, 3], log(T[:, :3, :3])].ravel().tolist()) for T in ends)


def _role(cut: Cut, camera: int, settings: Settings) -> CameraRole:
    if settings.tool == "gripper" or settings.hands.source == "camera":
        return "wrist" if camera < cut.pieces[0].robots else "scene"
    return "scene" if camera or (cut.hands and cut.hands.camera == "fixed") else "head"


def _joined(first: Cut, later: Cut) -> Cut:
    """What is said of two sections of a take, with the rows of the first that has any. A general remark stands once."""
    general = {each.code for each in first.findings if each.start_s is None}
    new = (each for each in later.findings if each.start_s is not None or each.code not in general)
    findings = (*first.findings, *new)
    kept = first if first.pieces else later
    world = World.OWN if later.pieces and later.world != kept.world else kept.world
    return replace(kept, findings=findings, filmed_s=max(first.filmed_s, later.start_s + later.filmed_s), world=world)


def _put_away(piece: Streams, shelf: Blobs) -> Callable[[], Streams]:
    """Keeps it in a temporary file, and gives a function that fetches a copy of it."""
    index = len(shelf)
    shelf.append(pickle.dumps(piece, pickle.HIGHEST_PROTOCOL))
    return lambda: pickle.loads(shelf[index])


def _load_with_senses(load: Callable[[], Streams], cameras: Sequence[CameraOfTake], fps: float) -> Streams:
    return add_senses(load(), [(camera.senses, camera.clock) for camera in cameras], fps)


def _kept_share(seconds: float, cut: Cut) -> float:
    """The share of a take that is kept. Time in which no hand was at work is no loss."""
    idle = (each for each in cut.findings if each.code == "idle")
    idle_s = sum((each.end_s or 0) - (each.start_s or 0) for each in idle)
    return round(min(seconds / max(cut.filmed_s - idle_s, seconds), 1), 3)


def fail_unusable(files: list[Unusable]) -> tuple[list[Episode], list[Finding]]:
    """A failed take for each file that was a demonstration's, and a finding for each of the others."""
    failed = []
    findings = []
    for file in files:
        if file.role in (None, Role.DEMONSTRATION):
            clip = file.clip
            provenance = Provenance(sources=(file.name,), filmed_s=clip.seconds if clip else 0.0)
            notes = _when_and_by([clip.serial], clip.start_s) if clip else {}
            episode = Episode(file.id, file.id, _NO_ROWS, provenance, None, notes=notes)
            failed.append(episode.failing(file.finding.about(file.name)))
        else:
            findings.append(file.finding.about(file.name))
    return failed, findings


class Assembler:
    """Makes the episodes of one session, which share their layouts and their provenance."""

    def __init__(self, settings: Settings, calibration: Calibration, maps: list[np.ndarray], cache: Cache) -> None:
        self._settings = settings
        self._cache = cache
        self._shelf = Blobs()  # It has no name on the disk, so only this process's own pickles are ever read.
        self._layouts: dict[tuple[object, ...], Layout] = {}
        shaping = settings.shaping_the_data()
        self._shared = Provenance(
            settings={key_of(shaping)[:12]: shaping},
            split_on_purpose=settings.tool == "hands" or settings.episodes.split_at != "none",
        )
        if calibration.cameras:
            text = calibration_text(calibration)
            key = key_of(text)[:12]
            self._shared = replace(self._shared, calibration=key, calibrations={key: json.loads(text)})
        if maps:
            text = map_points.as_text(np.concatenate(maps))
            key = key_of(text)[:12]
            self._shared = replace(self._shared, map=key, maps={key: text})

    def _layout(self, cut: Cut, cameras: Sequence[CameraOfTake]) -> Layout:
        piece = cut.pieces[0]
        settings = self._settings
        views = {
            f"camera{index}": settings.view(_role(cut, index, settings), each.lens, each.gripper)
            for index, each in enumerate(cameras)
        }
        shapes = {name: view.size[::-1] for name, view in views.items()}
        senses = tuple((*each.senses, each.lens.size if "depth" in each.senses else None) for each in cameras)
        kind = tuple(view.role for view in views.values()), senses, piece.robots, round(piece.fps)
        return self._layouts.setdefault(kind, Layout(shapes, piece.fps, piece.robots, views=views))

    def episodes(self, id: str, sections: Iterable[Cut], cameras: Sequence[CameraOfTake]) -> list[Episode]:
        """The episodes of one take. Their rows are put away as they come, so memory does not grow with it."""
        pieces: list[Callable[[], Streams]] = []
        whole = None
        seconds = 0.0
        for section in split_sections(sections, self._settings.episodes):
            pieces += [_put_away(piece, self._shelf) for piece in section.pieces]
            seconds += sum(piece.seconds for piece in section.pieces)
            whole = _joined(whole, section) if whole else section
        assert whole
        score_parts = {"kept": _kept_share(seconds, whole) if pieces else 0.0}
        return [replace(each, score_parts=score_parts) for each in self._episodes(id, whole, pieces, cameras)]

    def _episodes(
        self, id: str, cut: Cut, pieces: list[Callable[[], Streams]], cameras: Sequence[CameraOfTake]
    ) -> list[Episode]:
        with_images = [camera for camera in cameras if camera.decoded]
        provenance = replace(
            self._shared,
            sources=tuple(camera.recording.name for camera in cameras),
            digests=tuple(camera.recording.file.digest for camera in cameras),
            lenses=tuple(camera.lens for camera in with_images),
            image_lenses=tuple(camera.lens.resized(self._settings.images.stored_size) for camera in with_images),
            filmed_s=cut.filmed_s,
            sync_sigma_s=cut.sync_sigma_s,
            hands=cut.hands,
            map=None if cut.world == World.OWN else self._shared.map,
        )
        images = CachedImages(self._cache, tuple(camera.decoded for camera in with_images))
        take = Episode(id, id, _NO_ROWS, provenance, None, images, findings=cut.findings, notes=_notes(cameras))
        capture = cameras[0].recording.probe.capture
        take = replace(take, world=cut.world, metric=cut.metric, tasks=((capture and capture.task) or DEFAULT_TASK,))
        take = replace(take, footage=images.footage if with_images else None)
        if not cut.pieces:
            return [replace(take, status=Status.FAILED, traced=cut.traced)]
        if len(pieces) > 1 and not provenance.split_on_purpose:
            take = replace(take, provenance=replace(provenance, end_poses=_end_poses(pieces[0](), pieces[-1]())))
        layout = self._layout(cut, with_images)
        loaders = (partial(_load_with_senses, piece, cameras, layout.fps) for piece in pieces)
        return [replace(take, id=f"{id}-{n}", layout=layout, load_streams=load) for n, load in enumerate(loaders)]
