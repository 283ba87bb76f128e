"""Where footage joins the one path: the pieces of each take become episodes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from umi_tools.calibration.files import calibration_text
from umi_tools.calibration.session import Session
from umi_tools.config import Settings
from umi_tools.core import map_points
from umi_tools.core.clip import Clip, Role, clock_text
from umi_tools.core.episode import DEFAULT_TASK, Episode, Layout, Provenance, Status
from umi_tools.core.geometry import log
from umi_tools.core.gripper import Gripper
from umi_tools.core.lens import Lens
from umi_tools.core.streams import POSE, Streams
from umi_tools.core.tracks import World
from umi_tools.core.views import CameraRole
from umi_tools.ingest.decoding import CachedImages, Decoded
from umi_tools.ingest.recordings import Recording, Unusable
from umi_tools.runtime.cache import Job, key_of

from .camera_senses import Sense, sensed, senses_of
from .clocks import ClockMap
from .cutting import Cut
from .splitting import split_as_asked

_NO_ROWS = Layout({}, 0.0, robots=0)


@dataclass(frozen=True)
class CameraOfTake:
    name: str  # Of its file.
    digest: str
    clip: Clip
    start_s: float | None
    lens: Lens
    decoded: Job[Decoded] | None  # None where it has no images.
    task: str = ""  # Where its recorder noted one.
    gripper: Gripper | None = None  # With the outlines that this camera sees.
    senses: dict[str, Sense] = field(default_factory=dict)
    clock: ClockMap = field(default_factory=ClockMap)  # From the take's time to its own.

    @classmethod
    def of(cls, recording: Recording, session: Session, decoded: Job[Decoded], clock: ClockMap) -> "CameraOfTake":
        probe = recording.probe
        senses = senses_of(recording.file, probe.device, probe.capture, session.settings.streams)
        lens = session.camera(recording).lens
        known = recording.name, recording.file.digest, recording.clip, recording.start_s
        return cls(
            *known,
            lens,
            decoded,
            probe.capture.task if probe.capture else "",
            session.gripper(recording),
            senses,
            clock,
        )


def _notes(cameras: Sequence[CameraOfTake]) -> dict[str, str]:
    notes = {}
    if serials := sorted({camera.clip.serial for camera in cameras} - {""}):
        notes["rig"] = "+".join(serials)
    if cameras[0].start_s:
        notes["started"] = clock_text(cameras[0].start_s)
    return notes


def _end_poses(pieces: Sequence[Streams]) -> tuple[tuple[float, ...], ...]:
    """Each is a position and a rotation vector, for each robot in turn."""
    ends = pieces[0][POSE][0], pieces[-1][POSE][-1]
    return tuple(tuple(np.c_[T[:, :3, 3], log(T[:, :3, :3])].ravel().tolist()) for T in ends)


def _role(cut: Cut, camera: int, settings: Settings) -> CameraRole:
    if settings.tool == "gripper" or settings.hands.source == "camera":
        return "wrist" if camera < cut.pieces[0].robots else "scene"
    return "scene" if cut.hands and cut.hands.camera == "fixed" else "head"


class Assembler:
    """Make it once the session's cameras and grippers are calibrated."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._layouts: dict[tuple[object, ...], Layout] = {}
        settings = session.settings
        shaping = settings.shaping_the_data()
        self._shared = Provenance(
            settings={key_of(shaping)[:12]: shaping},
            split_on_purpose=settings.tool == "hands" or settings.episodes.split_at != "none",
        )
        if session.calibration.cameras:
            text = calibration_text(session.calibration)
            key = key_of(text)[:12]
            self._shared = replace(self._shared, calibration=key, calibrations={key: json.loads(text)})
        if session.map_points:
            text = map_points.as_text(np.concatenate(session.map_points))
            key = key_of(text)[:12]
            self._shared = replace(self._shared, map=key, maps={key: text})

    def _layout(self, cut: Cut, cameras: Sequence[CameraOfTake]) -> Layout:
        piece = cut.pieces[0]
        settings = self._session.settings
        views = {
            f"camera{index}": settings.view(_role(cut, index, settings), each.lens, each.gripper)
            for index, each in enumerate(cameras)
        }
        shapes = {name: view.size[::-1] for name, view in views.items()}
        senses = tuple((*each.senses, each.lens.size if "depth" in each.senses else None) for each in cameras)
        kind = tuple(view.role for view in views.values()), senses, piece.robots, round(piece.fps)
        return self._layouts.setdefault(kind, Layout(shapes, piece.fps, piece.robots, views=views))

    def failures(self, files: list[Unusable]) -> list[Episode]:
        """A file that is not a demonstration's is only noted."""
        failed = []
        for file in files:
            if file.role in (None, Role.DEMONSTRATION):
                episode = Episode(file.id, file.id, _NO_ROWS, Provenance(sources=(file.name,)), None)
                failed.append(episode.failing(file.finding.about(file.name)))
            else:
                self._session.note(file.name, file.finding)
        return failed

    def episodes(self, id: str, cut: Cut, cameras: Sequence[CameraOfTake]) -> list[Episode]:
        cut = split_as_asked(cut, self._session.settings.episodes)
        decoded = tuple(camera.decoded for camera in cameras if camera.decoded)
        provenance = replace(
            self._shared,
            sources=tuple(camera.name for camera in cameras),
            digests=tuple(camera.digest for camera in cameras),
            lenses=tuple(camera.lens for camera in cameras if camera.decoded),
            filmed_s=cut.filmed_s,
            sync_sigma_s=cut.sync_sigma_s,
            hands=cut.hands,
            map=None if cut.world == World.OWN else self._shared.map,
        )
        size = self._session.settings.images.stored_size
        provenance = replace(provenance, image_lenses=tuple(lens.resized(size) for lens in provenance.lenses))
        images = CachedImages(self._session.workers.cache, decoded)
        take = Episode(id, id, _NO_ROWS, provenance, None, images, findings=cut.findings, notes=_notes(cameras))
        take = replace(take, world=cut.world, metric=cut.metric, tasks=(cameras[0].task or DEFAULT_TASK,))
        take = replace(take, footage=images.footage if decoded else None)
        if not cut.pieces:
            return [replace(take, status=Status.FAILED, traced=cut.traced)]
        if len(cut.pieces) > 1 and not provenance.split_on_purpose:
            take = replace(take, provenance=replace(provenance, end_poses=_end_poses(cut.pieces)))
        layout = self._layout(cut, [camera for camera in cameras if camera.decoded])
        senses = [(camera.senses, camera.clock) for camera in cameras]
        return [
            replace(take, id=f"{id}-{number}", layout=layout, load_streams=partial(sensed, piece, senses, layout.fps))
            for number, piece in enumerate(cut.pieces)
        ]
