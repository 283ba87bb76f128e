"""The motion of the camera that films the hands: by SLAM, from the video alone, or none."""

from dataclasses import replace

import numpy as np

from umi_tools.config import HandSettings, Slam, TableTag
from umi_tools.core.clip import Clip
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.maths.spans import spread
from umi_tools.core.tracks import PoseTrack, Scenery
from umi_tools.core.vision.camera import FROM_FILE, READOUT, Camera
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.hands.decoding import DecodedHands
from umi_tools.hands.fitting.sides import sort_by_side
from umi_tools.hands.fitting.size import USUAL_PALM_M
from umi_tools.slam.fixed_camera import fixed_pose, is_still
from umi_tools.slam.mapping.maps import Map
from umi_tools.slam.mapping.table_tag import tag_poses
from umi_tools.slam.stages import find_poses
from umi_tools.slam.trajectory import Trajectory

from .level import level_frame
from .path import follow_head

Spans = tuple[tuple[float, float], ...]
_TAG_LOOKS = 10


def in_metres(head: Trajectory, drawn_m: float) -> Trajectory:
    """Scales a path that rests on the hands' size to hands that are drawn this large."""
    if not head.in_palms:
        return head
    T = head.poses.T_world_cam.copy()
    T[:, :3, 3] *= drawn_m / USUAL_PALM_M
    return replace(head, poses=replace(head.poses, T_world_cam=T), in_palms=False)


def _on_a_stand(decoded: DecodedHands, clip: Clip, camera: Camera, tag: TableTag, pitch: float) -> Trajectory:
    assert decoded.tracks
    T_world_cam, world = fixed_pose(decoded.tracks, clip.imu, camera, tag)
    findings: list[Finding] = []
    if T_world_cam is None:
        unturned = np.tile(np.eye(3), (len(decoded.tracks.times), 1, 1))
        T_world_cam, findings = level_frame(decoded.tracks, unturned, camera.lens, np.zeros((0, 3)), pitch)
    poses = PoseTrack.of(decoded.times, np.tile(T_world_cam, (len(decoded.times), 1, 1)), 0.0, world)
    lost = np.isin(np.arange(len(decoded.times)), decoded.faults.cuts)
    return Trajectory(replace(poses, lost=lost, findings=tuple(findings)), camera, Scenery.none(), source="fixed")


def _shows_tag(tracks: Tracks, camera: Camera, tag: TableTag) -> bool:
    some = tracks.only(spread(len(tracks.times), _TAG_LOOKS))
    return bool(len(tag_poses(some, camera.lens.resized(tracks.size), tag)[0]))


def _held(camera: Camera) -> Camera:
    """Footage with little parallax would pull the lens astray. Only the shutter's readout is left to it."""
    covariance = FROM_FILE / 1e4
    covariance[READOUT, READOUT] = 0.008**2
    return replace(camera, covariance=covariance)


def _from_video_alone(decoded: DecodedHands, camera: Camera, other_lens_s: Spans, pitch: float) -> Trajectory:
    sides = sort_by_side(decoded.hands.through(decoded.lens, camera.lens), decoded.times, worn=True)
    shots = [each for each in decoded.shots if (each.times[0], each.times[-1]) not in other_lens_s]
    poses, scenery = follow_head(shots, _held(camera), sides, decoded.times, pitch)
    message = "This shot was filmed through another lens than the rest, so it is cut."
    own = [span for span in other_lens_s if decoded.times[0] <= span[0] <= decoded.times[-1]]
    others = [Finding("other_lens", message, "Save it as a file of its own.", *span) for span in own]
    return Trajectory(replace(poses, findings=(*poses.findings, *others)), camera, scenery, in_palms=True)


def find_head(
    decoded: DecodedHands,
    clip: Clip,
    camera: Camera,
    grasps: tuple[()],
    slam: Slam,
    tag: TableTag,
    settings: HandSettings,
    other_lens_s: Spans,
    *maps: Map,
) -> Trajectory:
    """The camera's path. An IMU, a map or the table tag gives metres and a level world best; else the hands do."""
    assert decoded.tracks
    if settings.camera == "fixed" or (
        settings.camera == "auto" and all(map(is_still, decoded.shots or [decoded.tracks]))
    ):
        return _on_a_stand(decoded, clip, camera, tag, settings.camera_pitch)
    if clip.imu or maps or _shows_tag(decoded.tracks, camera, tag):
        try:
            found = find_poses(decoded, clip, camera, grasps, slam, tag, *maps)
            if found.poses.metric:
                return replace(found, camera=found.camera.resized(clip.size))
        except UmiError:
            if clip.imu:  # Its lens is only a start for the IMU to calibrate.
                raise
    return _from_video_alone(decoded, camera, other_lens_s, settings.camera_pitch)
