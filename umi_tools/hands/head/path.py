"""The path of a head in metres, with z up, from a plain video: no IMU, no tag and no map.

Where the images show how it travels, that is scaled by the hands. Elsewhere it is taken only to turn, with an error bar
for the travel that is missed. So the path goes on for as long as anything can be tracked.
"""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import inverse, norm, pose, rotate
from umi_tools.core.maths.spans import runs
from umi_tools.core.tracks import PoseTrack, Scenery, World
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.hands.detection.sightings import Sightings
from umi_tools.hands.fitting.size import USUAL_PALM_M
from umi_tools.slam.backend.interpolation import poses_between
from umi_tools.slam.backend.scene import Scene
from umi_tools.slam.backend.solution import Observations
from umi_tools.slam.fixed_camera import is_still
from umi_tools.slam.initialisation.rotation_only import find_turns
from umi_tools.slam.initialisation.triangulation import well_placed
from umi_tools.slam.trajectory import scenery_of
from umi_tools.slam.windows import solved_parts

from .level import level_frame
from .scale import SeenHand, scale_by_body

_LOOSEST_POINT = 0.05  # A point's sigma, as a share of its range.
_FEWEST_PLACED = 20  # Points in the usual keyframe, for the images to show travel.
_FEWEST_SIGHTINGS = 5
_LOOSEST_TURN_RAD = 0.02
# Errors are those of the motion over a second, since nothing else matters in a frame of its own.
_PARALLAX_TO_METRES = 1.5  # As measured against motion capture.
_WORST_TRAVEL_M = 0.15
_STEADYING_KEYFRAMES = 3
_BEYOND_KEYFRAMES_S = 0.05
_BETTER = "For better, set hands.palm_length, lay the table tag in view, or use a camera that records its IMU."

Sides = tuple[Sightings, Sightings]


@dataclass(frozen=True)
class _Steps:
    """From each keyframe to the next."""

    T_this_next: np.ndarray
    sigma_m: np.ndarray  # Of a second's travel. Infinite where the camera is lost.
    scale_sigma: np.ndarray  # NaN where it is taken only to turn.
    scenes: list[Scene]  # Of the stretches that show travel, at that scale.


def _shows_travel(scene: Scene) -> bool:
    """A head that only turns, or a box that moves in a bare view, also gives a solution, but places few points."""
    placed = scene.seen.keyframe[well_placed(scene, scene.seen, _LOOSEST_POINT)]
    return bool(np.median(np.bincount(placed, minlength=len(scene.states))) >= _FEWEST_PLACED)


def _scale(scene: Scene, sides: Sides, times: np.ndarray) -> tuple[float, float] | None:
    knots = scene.states.times
    hands = []
    for side in sides:
        seen = side.rows((times[side.row] >= knots[0]) & (times[side.row] <= knots[-1]))
        if len(seen) >= _FEWEST_SIGHTINGS:
            own = times[seen.row]
            hands.append(SeenHand(own, poses_between(own, knots, scene.T_world_cam), USUAL_PALM_M * seen.joints))
    nearest_range = float(np.nanpercentile(norm(scene.offsets(scene.seen)), 10))
    return scale_by_body(hands, knots, scene.T_world_cam, scenery_of(scene), nearest_range) if hands else None


def _find_steps(tracks: Tracks, camera: Camera, sides: Sides, times: np.ndarray) -> _Steps:
    turns = find_turns(tracks, camera.lens)
    periods = np.diff(tracks.times)
    missed = _PARALLAX_TO_METRES * gaussian_filter1d(turns.parallax_rad / periods, _STEADYING_KEYFRAMES, mode="nearest")
    is_lost = (turns.sigma_rad > _LOOSEST_TURN_RAD) | (missed > _WORST_TRAVEL_M)
    steps = _Steps(pose(turns.R_this_next, np.zeros(3)), np.where(is_lost, np.inf, missed), np.nan * missed, [])
    try:
        scenes = [] if is_still(tracks) else [part.scene for part in solved_parts(Observations(tracks, None, camera))]
    except UmiError:
        return steps
    for scene in filter(_shows_travel, scenes):
        if found := _scale(scene, sides, times):
            first, last = np.searchsorted(tracks.times, scene.states.times[[0, -1]])
            links = slice(first, last)
            steps.scenes.append(scaled := scene.moved(np.eye(4), found[0]))
            T = poses_between(tracks.times[first : last + 1], scene.states.times, scaled.T_world_cam)
            speeds = gaussian_filter1d(norm(np.diff(T[:, :3, 3], axis=0)) / periods[links], _STEADYING_KEYFRAMES)
            steps.T_this_next[links] = inverse(T[:-1]) @ T[1:]
            steps.scale_sigma[links] = found[1]
            steps.sigma_m[links] = found[1] * speeds
    return steps


def _level_stretch(
    tracks: Tracks, T_this_next: np.ndarray, camera: Camera, seen: Sightings, times: np.ndarray, pitch: float
) -> tuple[np.ndarray, list[Finding]]:
    """The poses of an unbroken run of keyframes, from the first camera's place."""
    T_first_cam = np.array(list(accumulate(T_this_next, np.matmul, initial=np.eye(4))))
    seen = seen.rows((times[seen.row] >= tracks.times[0]) & (times[seen.row] <= tracks.times[-1]))
    reaches = rotate(T_first_cam[np.searchsorted(tracks.times, times[seen.row]), :3, :3], seen.rays.mean(1))
    T_level_first, findings = level_frame(tracks, T_first_cam[:, :3, :3], camera.lens, reaches, pitch)
    return T_level_first @ T_first_cam, findings


def _scale_finding(scale_sigmas: np.ndarray) -> Finding:
    if np.isnan(scale_sigmas).all():
        message = "Its metres come from the size of the hands. The camera is seen only to turn, and not to travel."
    else:
        message = "Its metres come from the size of the hands."
        message += f" Against those, the camera's travel may be {np.nanmedian(scale_sigmas):.0%} off."
    return Finding("scale_estimated", message, _BETTER)


def follow_head(
    shots: list[Tracks], camera: Camera, sides: Sides, times: np.ndarray, pitch: float
) -> tuple[PoseTrack, Scenery]:
    """The poses and the scenery, if the hands are of the usual size. Each unbroken stretch is in a frame of its own."""
    T_world_cam = np.tile(np.eye(4), (len(times), 1, 1))
    sigma = np.full(len(times), np.inf)
    scale_sigmas = [np.zeros(0)]
    findings = []
    scenes = []
    for tracks in shots:
        steps = _find_steps(tracks, camera, sides, times)
        scenes += steps.scenes
        scale_sigmas.append(steps.scale_sigma)
        for run in runs(np.isfinite(steps.sigma_m)):
            own = tracks.only(np.arange(run.start, run.stop + 1))
            T, assumed = _level_stretch(own, steps.T_this_next[run], camera, Sightings.joined(sides), times, pitch)
            findings += assumed
            start, stop = np.searchsorted(times, own.times[[0, -1]] + [-_BEYOND_KEYFRAMES_S, _BEYOND_KEYFRAMES_S])
            T_world_cam[start:stop] = poses_between(times[start:stop], own.times, T)
            sigma[start:stop] = np.interp(times[start:stop], own.times[:-1], steps.sigma_m[run])
            sigma[max(start - 1, 0) : start] = np.inf  # A row that is cut keeps two frames apart.
    lost = np.isinf(sigma)
    covariance = np.where(lost, 0, sigma**2 / 3)[:, None, None] * np.diag([0, 0, 0, 1, 1, 1])
    findings.append(_scale_finding(np.concatenate(scale_sigmas)))
    poses = PoseTrack(times, T_world_cam, covariance, np.zeros(len(times), bool), lost, World.OWN, tuple(findings))
    parts = [scenery_of(each).moved(each.states.times, each.T_world_cam, poses) for each in scenes]
    return poses, Scenery.joined([Scenery.none(), *parts])
