"""Finds furniture that has moved since mapping: in one image, two large parts of the map each want another pose."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import angle_between, inverse, norm, transform, unit

from .landmarks import Landmarks
from .place_recognition import Matches, Recognition, recognise
from .scene import Scene

_ERROR_RAD = 0.004
_LEAST_SHIFT_RAD = 0.008
_MOST_SHIFT_M = 0.5  # Beyond these, it is more likely another thing with the same looks.
_MOST_TURN_RAD = 0.35
_LEAST_EXTENT_M = 0.35  # Smaller things are expected to move.
_FEWEST_KEYFRAMES = 2


def _extent(found: Recognition, known: Landmarks) -> float:
    low, high = np.quantile(known.position[found.matches.landmark], [0.1, 0.9], axis=0)
    return float(norm(high - low))


def _errors(scene: Scene, matches: Matches, known: Landmarks, T_map_cam: np.ndarray) -> np.ndarray:
    expected = unit(transform(inverse(T_map_cam), known.position[matches.landmark]))
    return norm(expected - scene.camera.lens.rays(matches.pixels))


def _two_bodies(scene: Scene, matches: Matches, known: Landmarks) -> list[Recognition] | None:
    """The one that has moved, and the room, which is the larger."""
    if not (first := recognise(scene, matches, known, _ERROR_RAD)):
        return None
    others = matches.rows(_errors(scene, matches, known, first.T_map_cam) > _LEAST_SHIFT_RAD)
    if not (second := recognise(scene, others, known, _ERROR_RAD)):
        return None
    between = inverse(first.T_map_cam) @ second.T_map_cam
    if norm(between[:3, 3]) > _MOST_SHIFT_M or angle_between(np.eye(3), between[:3, :3]) > _MOST_TURN_RAD:
        return None
    bodies = sorted([first, second], key=lambda body: _extent(body, known))
    return bodies if _extent(bodies[0], known) > _LEAST_EXTENT_M else None


def _shift_m(moved: Recognition, room: Recognition, known: Landmarks) -> float:
    position = known.position[moved.matches.landmark]
    return float(np.median(norm(transform(room.T_map_cam @ inverse(moved.T_map_cam), position) - position)))


def moved_landmarks(scene: Scene, matches: Sequence[Matches], known: Landmarks) -> tuple[np.ndarray, Finding] | None:
    """Which landmarks have moved, from keyframes in which the gripper has touched nothing yet."""
    pairs = [bodies for each in matches if (bodies := _two_bodies(scene, each, known))]
    if len(pairs) < _FEWEST_KEYFRAMES:
        return None
    moved, room = (np.concatenate([body.matches.landmark for body in bodies]) for bodies in zip(*pairs, strict=True))
    # Each landmark goes with most of the recognised ones that are nearest to it.
    nearest = KDTree(known.position[np.r_[moved, room]]).query(known.position, 5)[1]
    shift_m = np.median([_shift_m(*bodies, known) for bodies in pairs])
    message = f"Part of the scene has moved by about {1e3 * shift_m:.0f} mm since it was mapped."
    message += " Poses follow the rest of the room, not that part."
    finding = Finding("scene_changed", message, "If the table moved, film a new mapping clip for the takes after that.")
    return (nearest < len(moved)).mean(1) > 0.3, finding
