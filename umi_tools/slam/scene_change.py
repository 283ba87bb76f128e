"""Finds furniture that has moved since mapping: in one image, two large parts of the map each want another pose."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.feature_tracks import Sightings, Tracks
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import angle_between, inverse, norm, transform, unit

from .estimators import absolute_pose
from .landmarks import Landmarks
from .place_recognition import match, recognise, search
from .scene import Scene

_ERROR_RAD = 0.004
_LEAST_SHIFT_RAD = 0.007
_MOST_SHIFT_M = 0.5  # Beyond these, it is more likely another thing with the same looks.
_MOST_TURN_RAD = 0.35
_FEWEST_HINTS = 6  # Descriptor matches; the patches then decide.
_FEWEST_LANDMARKS = 12
_LEAST_EXTENT_M = 0.35  # Smaller things are expected to move.
_FEWEST_KEYFRAMES = 2
_REFITS = 2


@dataclass(frozen=True)
class Change:
    moved: np.ndarray  # For each landmark.
    findings: tuple[Finding, ...]


def _extent(position: np.ndarray) -> float:
    if len(position) < _FEWEST_LANDMARKS:
        return 0.0
    low, high = np.quantile(position, [0.1, 0.9], axis=0)
    return float(norm(high - low))


def change_of(moved: np.ndarray, extent_m: float, shift_m: float) -> Change:
    """`extent_m` is the size of the largest thing that has moved."""
    message = f"Part of the scene has moved by about {1e3 * shift_m:.0f} mm since it was mapped."
    message += " Poses follow the rest of the room, not that part."
    finding = Finding("scene_changed", message, "If the table moved, film a new mapping clip for the takes after that.")
    return Change(moved, (finding,) if extent_m > _LEAST_EXTENT_M else ())


@dataclass(frozen=True)
class _Body:
    T_map_cam: np.ndarray
    landmarks: np.ndarray


def _errors(scene: Scene, seen: Sightings, known: Landmarks, T_map_cam: np.ndarray) -> np.ndarray:
    expected = unit(transform(inverse(T_map_cam), known.position[seen.point]))
    return norm(expected - scene.camera.lens.rays(seen.pixels))


def _two_poses(scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks) -> list[np.ndarray]:
    """The one that most matches agree with, and a nearby one for those that do not. Or none."""
    matches = match(scene, tracks, keyframe, known)
    if not (first := recognise(scene, matches, known, _ERROR_RAD)):
        return []
    errors = _errors(scene, matches.as_sightings(), known, first.T_map_cam)
    others = matches.rows((errors > _LEAST_SHIFT_RAD) & (errors < 2 * _MOST_TURN_RAD))
    if not (second := recognise(scene, others, known, _ERROR_RAD, _FEWEST_HINTS)):
        return []
    if norm(np.ptp(known.position[second.matches.landmark], axis=0)) < _LEAST_EXTENT_M:
        return []
    between = inverse(first.T_map_cam) @ second.T_map_cam
    near = norm(between[:3, 3]) < _MOST_SHIFT_M and angle_between(np.eye(3), between[:3, :3]) < _MOST_TURN_RAD
    return [first.T_map_cam, second.T_map_cam] if near else []


def _found_from(T_map_cam: np.ndarray, scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks) -> Sightings:
    return search(scene.moved(T_map_cam @ inverse(scene.T_world_cam[keyframe])), tracks, keyframe, known)


def _found_only_from(
    T_map_cam: np.ndarray, T_other: np.ndarray, scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks
) -> Sightings:
    """The corner of a tile is found from two poses a tile apart, and so speaks for neither."""
    seen = _found_from(T_map_cam, scene, tracks, keyframe, known)
    seen = seen.rows(_errors(scene, seen, known, T_map_cam) < _ERROR_RAD)
    seen = seen.rows(_errors(scene, seen, known, T_other) > _LEAST_SHIFT_RAD)
    these = known.only(np.isin(np.arange(len(known.position)), seen.point))
    return seen.rows(~np.isin(seen.point, _found_from(T_other, scene, tracks, keyframe, these).point))


def _pose_of(scene: Scene, seen: Sightings, known: Landmarks, fewest: int) -> np.ndarray | None:
    found = absolute_pose(scene.camera.lens.rays(seen.pixels), known.position[seen.point], _ERROR_RAD, fewest)
    return found[0] if found else None


def _found_from_each(
    poses: list[np.ndarray], scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks
) -> list[Sightings]:
    return [_found_only_from(T, T_other, scene, tracks, keyframe, known) for T, T_other in (poses, poses[::-1])]


def _two_bodies(scene: Scene, tracks: Tracks, keyframe: int, known: Landmarks) -> list[_Body]:
    """The one that has moved, and the room, which is the larger. Or none."""
    if not (poses := _two_poses(scene, tracks, keyframe, known)):
        return []
    found = _found_from_each(poses, scene, tracks, keyframe, known)
    # A pose from a few matches finds only the patches beside them. Those give a better pose, which finds the rest.
    for _ in range(_REFITS):
        refitted = (_pose_of(scene, seen, known, _FEWEST_HINTS) for seen in found)
        poses = [T for T in refitted if T is not None]
        if len(poses) < 2:
            return []
        found = _found_from_each(poses, scene, tracks, keyframe, known)
    bodies = [_Body(T, seen.point) for T, seen in zip(poses, found, strict=True)]
    bodies.sort(key=lambda body: _extent(known.position[body.landmarks]))
    if _extent(known.position[bodies[0].landmarks]) < _LEAST_EXTENT_M:
        return []
    # Two poses from few matches may both be a little wrong, and a third fit everything.
    both = Sightings.joined(found)
    most = len(both) - min(map(len, found)) // 3
    return bodies if _pose_of(scene, both, known, most) is None else []


def _shift_m(moved: _Body, room: _Body, known: Landmarks) -> float:
    position = known.position[moved.landmarks]
    return float(np.median(norm(transform(room.T_map_cam @ inverse(moved.T_map_cam), position) - position)))


def moved_landmarks(scene: Scene, tracks: Tracks, keyframes: np.ndarray, known: Landmarks) -> Change | None:
    """Which landmarks have moved, from keyframes in which the gripper has touched nothing yet."""
    pairs = [bodies for keyframe in keyframes if (bodies := _two_bodies(scene, tracks, keyframe, known))]
    if len(pairs) < _FEWEST_KEYFRAMES:
        return None
    moved, room = (np.concatenate([body.landmarks for body in bodies]) for bodies in zip(*pairs, strict=True))
    # Each landmark goes with those that were found nearest to it.
    nearest = KDTree(known.position[np.r_[moved, room]]).query(known.position, 5)[1]
    shift_m = np.median([_shift_m(moved_body, room_body, known) for moved_body, room_body in pairs])
    return change_of((nearest < len(moved)).mean(1) > 0.3, _extent(known.position[moved]), shift_m)
