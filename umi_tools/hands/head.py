"""The motion of the camera that films the hands: from a device, by SLAM, from the video alone, or none."""

from dataclasses import dataclass, replace

import numpy as np

from umi_tools.config import HandSettings, Slam, TableTag
from umi_tools.core.camera import FROM_FILE, READOUT, Camera
from umi_tools.core.feature_tracks import Tracks
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.spans import spread
from umi_tools.core.tracks import PoseTrack, Scenery, World
from umi_tools.slam.fixed_camera import fixed_pose, is_still
from umi_tools.slam.mapping import Map
from umi_tools.slam.stages import find_poses
from umi_tools.slam.table_tag import tag_poses

from .decoding import DecodedHands
from .films import Film
from .head_path import follow_head
from .lens_estimate import LensEstimate
from .level import level_frame
from .sides import by_side
from .size import USUAL_PALM_M

_TAG_LOOKS = 10


@dataclass(frozen=True)
class Head:
    poses: PoseTrack
    camera: Camera
    scenery: Scenery
    source: str
    in_palms: bool = False  # Its travel is in metres only if the hands are of the usual size.

    def for_hands_of(self, drawn_m: float) -> "Head":
        """With its travel in metres."""
        if not self.in_palms:
            return self
        T = self.poses.T_world_cam.copy()
        T[:, :3, 3] *= drawn_m / USUAL_PALM_M
        return replace(self, poses=replace(self.poses, T_world_cam=T), in_palms=False)


def _exact(times: np.ndarray, T_world_cam: np.ndarray, world: World = World.OWN) -> PoseTrack:
    no = np.zeros(len(times), bool)
    return PoseTrack(times, T_world_cam, np.zeros((len(times), 6, 6)), no, no, world)


def device_head(film: Film) -> Head:
    assert film.capture
    return Head(_exact(film.capture.times, film.capture.T_world_cam), film.camera, Scenery.none(), "device")


def _on_a_stand(decoded: DecodedHands, film: Film, camera: Camera, tag: TableTag, pitch: float) -> Head:
    assert decoded.tracks
    T_world_cam, world = fixed_pose(decoded.tracks, film.clip.imu, camera, tag)
    findings: list[Finding] = []
    if T_world_cam is None:
        unturned = np.tile(np.eye(3), (len(decoded.tracks.times), 1, 1))
        T_world_cam, findings = level_frame(decoded.tracks, unturned, camera.lens, np.zeros((0, 3)), pitch)
    poses = _exact(decoded.times, np.tile(T_world_cam, (len(decoded.times), 1, 1)), world)
    lost = np.isin(np.arange(len(decoded.times)), decoded.faults.cuts)
    return Head(replace(poses, lost=lost, findings=tuple(findings)), camera, Scenery.none(), "fixed")


def _shows_tag(tracks: Tracks, camera: Camera, tag: TableTag) -> bool:
    some = tracks.only(spread(len(tracks.times), _TAG_LOOKS))
    return bool(len(tag_poses(some, camera.lens.resized(tracks.size), tag)[0]))


def _held(camera: Camera) -> Camera:
    """Footage with little parallax would pull the lens astray. Only the shutter's readout is left to it."""
    covariance = FROM_FILE / 1e4
    covariance[READOUT, READOUT] = 0.008**2
    return replace(camera, covariance=covariance)


def _from_video_alone(decoded: DecodedHands, lens: LensEstimate, pitch: float) -> Head:
    camera = lens.camera
    sides = by_side(decoded.hands.through(decoded.lens, camera.lens), decoded.times, worn=True)
    shots = [each for each in decoded.shots if (each.times[0], each.times[-1]) not in lens.other_lens_s]
    poses = follow_head(shots, _held(camera), sides, decoded.times, pitch)
    message = "This shot was filmed through another lens than the rest, so it is cut."
    own = [span for span in lens.other_lens_s if decoded.times[0] <= span[0] <= decoded.times[-1]]
    others = [Finding("other_lens", message, "Save it as a file of its own.", *span) for span in own]
    return Head(replace(poses, findings=(*poses.findings, *others)), camera, Scenery.none(), "slam", in_palms=True)


def find_head(
    decoded: DecodedHands, film: Film, lens: LensEstimate, tag: TableTag, slam: Slam, settings: HandSettings, *maps: Map
) -> Head:
    """An IMU, a map or the table tag gives metres and a level world best. The hands give them where none does."""
    assert decoded.tracks
    camera = lens.camera
    if settings.camera == "fixed" or (
        settings.camera == "auto" and all(map(is_still, decoded.shots or [decoded.tracks]))
    ):
        return _on_a_stand(decoded, film, camera, tag, settings.camera_pitch)
    if film.clip.imu or maps or _shows_tag(decoded.tracks, camera, tag):
        try:
            found = find_poses(decoded, film.clip, camera, (), slam, tag, *maps)
            if found.poses.metric:
                return Head(found.poses, found.camera.resized(film.clip.size), found.scenery, "slam")
        except UmiError:
            if film.clip.imu:  # Its lens is only a start for the IMU to calibrate.
                raise
    return _from_video_alone(decoded, lens, settings.camera_pitch)
