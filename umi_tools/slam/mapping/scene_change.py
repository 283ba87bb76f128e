"""Finds furniture that has moved since mapping: two large parts of the map each want the take in another place."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import angle_between, inverse, norm, transform, unit
from umi_tools.core.vision.feature_tracks import Sightings, Tracks
from umi_tools.slam.backend.scene import Scene
from umi_tools.slam.initialisation.estimators import rig_pose

from .landmarks import Landmarks
from .place_recognition import match, search

_ERROR_RAD = 0.004
_LEAST_SHIFT_RAD = 0.007
_MOST_SHIFT_M = 0.5  # Beyond these, it is more likely another thing with the same looks.
_MOST_TURN_RAD = 0.35
_FEWEST_HINTS = 8  # Descriptor matches; the patches then decide.
_FEWEST_LANDMARKS = 12
_LEAST_EXTENT_M = 0.35  # Smaller things are expected to move.
_MOST_POSES = 3
_REFITS = 2
_AS_LOCALISED = np.eye(4)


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
class _Rig:
    """A few keyframes of a localised take, moved as one. A pose of it takes the scene's frame to the map's."""

    scene: Scene
    tracks: Tracks
    keyframes: np.ndarray
    known: Landmarks

    def errors(self, T_map_scene: np.ndarray, seen: Sightings) -> np.ndarray:
        T_cam_map = inverse(T_map_scene @ self.scene.T_world_cam[seen.keyframe])
        expected = unit(transform(T_cam_map, self.known.position[seen.point]))
        return norm(expected - self.scene.camera.lens.rays(seen.pixels))

    def pose_for(self, seen: Sightings, fewest: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The one that most of these agree with, and their rows."""
        rays = self.scene.camera.lens.rays(seen.pixels)
        cameras = np.searchsorted(self.keyframes, seen.keyframe)
        T_scene_cams = self.scene.T_world_cam[self.keyframes]
        return rig_pose(rays, self.known.position[seen.point], cameras, T_scene_cams, _ERROR_RAD, fewest)

    def found_from(self, T_map_scene: np.ndarray, among: np.ndarray | None = None) -> Sightings:
        known = self.known
        if among is not None:
            known = known.only(np.isin(np.arange(len(known.position)), among))
        scene = self.scene.moved(T_map_scene)
        seen = Sightings.joined([search(scene, self.tracks, keyframe, known) for keyframe in self.keyframes])
        return seen.rows(self.errors(T_map_scene, seen) < _ERROR_RAD)

    def unexplained_by(self, T_map_scene: np.ndarray, seen: Sightings) -> Sightings:
        """The corner of a tile is found from two poses a tile apart, and so speaks for neither."""
        seen = seen.rows(self.errors(T_map_scene, seen) > _LEAST_SHIFT_RAD)
        return seen.rows(~np.isin(seen.point, self.found_from(T_map_scene, seen.point).point))

    def found_from_each(self, poses: list[np.ndarray]) -> list[Sightings]:
        return [self.unexplained_by(T_other, self.found_from(T)) for T, T_other in (poses, poses[::-1])]


def _other_poses(rig: _Rig) -> Iterator[np.ndarray]:
    """Nearby poses, for the matches that do not agree with where the take was localised. The best first."""
    each = (match(rig.scene, rig.tracks, keyframe, rig.known).as_sightings() for keyframe in rig.keyframes)
    hints = Sightings.joined(list(each))
    hints = hints.rows(rig.errors(_AS_LOCALISED, hints) < 2 * _MOST_TURN_RAD)
    hints = rig.unexplained_by(_AS_LOCALISED, hints)
    for _ in range(_MOST_POSES):
        if not (found := rig.pose_for(hints, _FEWEST_HINTS)):
            return
        T, agreeing = found
        places = rig.known.position[hints.point[agreeing]]
        is_near = _shift_m(T, places) < _MOST_SHIFT_M and angle_between(np.eye(3), T[:3, :3]) < _MOST_TURN_RAD
        if is_near and norm(np.ptp(places, axis=0)) > _LEAST_EXTENT_M:
            yield T
        hints = hints.rows(np.delete(np.arange(len(hints)), agreeing))


def _shift_m(T: np.ndarray, position: np.ndarray) -> float:
    return float(np.median(norm(transform(T, position) - position)))


def _change(rig: _Rig, T_other: np.ndarray) -> Change | None:
    """If each pose has a large part of the map to itself, the smaller part has moved."""
    poses = [_AS_LOCALISED, T_other]
    found = rig.found_from_each(poses)
    # A pose from a few matches finds only the patches beside them. Those give a better pose, which finds the rest.
    for _ in range(_REFITS):
        poses = [fit[0] for seen in found if (fit := rig.pose_for(seen, _FEWEST_LANDMARKS))]
        if len(poses) < 2:
            return None
        found = rig.found_from_each(poses)
    position = rig.known.position
    moved, room = sorted((position[np.unique(seen.point)] for seen in found), key=_extent)
    if _extent(moved) < _LEAST_EXTENT_M:
        return None
    # Both poses may be a little wrong, and a third fit everything.
    both = Sightings.joined(found)
    if rig.pose_for(both, len(both) - min(map(len, found)) // 3):
        return None
    # Each landmark goes with those that were found nearest to it.
    nearest = KDTree(np.r_[moved, room]).query(position, 5)[1]
    shift_m = _shift_m(inverse(poses[0]) @ poses[1], moved)
    return change_of((nearest < len(moved)).mean(1) > 0.3, _extent(moved), shift_m)


def moved_landmarks(scene: Scene, tracks: Tracks, keyframes: np.ndarray, known: Landmarks) -> Change | None:
    """For a take that is localised, from keyframes in which the gripper has touched nothing yet."""
    if not len(keyframes):
        return None
    rig = _Rig(scene, tracks, keyframes, known)
    return next((change for T in _other_poses(rig) if (change := _change(rig, T))), None)
