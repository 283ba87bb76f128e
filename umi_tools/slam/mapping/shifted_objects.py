"""Finds mapped things that have shifted by too little to be missed: a jar put back nearly where it was, a nudged table.

Their landmarks agree with each other, so no robust loss rejects them. Instead each nearby cluster of landmarks is let
loose, and the rest of the map says how far it has gone.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from umi_tools.core.geometry import dot, norm
from umi_tools.slam.backend.scene import Scene
from umi_tools.slam.backend.solution import Solution
from umi_tools.slam.backend.uncertainty import map_error

from .landmarks import Landmarks
from .scene_change import Change, change_of

_NEAR_M = 1.0
_LINK_M = 0.1
_FEWEST_ON_FURNITURE = 20
_MOST_CLUSTERS = 8
_LOOSE_SIGMA_M = 0.03
_LEAST_SHIFT_M = 0.003
_LEAST_SHIFT_SIGMAS = 5.0


def _near_clusters(scene: Scene) -> list[np.ndarray]:
    """The points of each, the largest first. Even one counts: a near landmark outweighs a far room."""
    seen = scene.seen
    near = np.unique(seen.point[scene.points.known[seen.point] & (norm(scene.offsets(seen)) < _NEAR_M)])
    if not len(near):
        return []
    tree = KDTree(scene.points.position[near])
    labels = connected_components(tree.sparse_distance_matrix(tree, _LINK_M), directed=False)[1]
    clusters = sorted((near[labels == label] for label in set(labels)), key=len, reverse=True)
    return clusters[:_MOST_CLUSTERS]


def _shifts(solution: Solution, clusters: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """How far each cluster would go, in metres and in sigmas."""
    scene = solution.scene
    loose = len(scene.map_error) + np.arange(3 * len(clusters)).reshape(-1, 3)
    points = scene.points.with_modes(loose.max() + 1)
    for cluster, modes in zip(clusters, loose, strict=True):
        points.modes[np.ix_(cluster, np.arange(3), modes)] = _LOOSE_SIGMA_M * np.eye(3)
    scene = replace(scene, points=points, map_error=np.pad(scene.map_error, (0, loose.size)))
    shifts, covariance = map_error(scene, solution.problem, loose)
    sigmas = np.sqrt(dot(shifts, np.linalg.solve(covariance, shifts[..., None])[..., 0]))
    return _LOOSE_SIGMA_M * norm(shifts), sigmas


def shifted_landmarks(solution: Solution, known: Landmarks) -> Change | None:
    """For a take that is localised."""
    if not (clusters := _near_clusters(solution.scene)):
        return None
    shifts_m, sigmas = _shifts(solution, clusters)
    shifted = np.flatnonzero((shifts_m > _LEAST_SHIFT_M) & (sigmas > _LEAST_SHIFT_SIGMAS))
    if not len(shifted):
        return None
    places = [solution.scene.points.position[clusters[index]] for index in shifted]
    moved = KDTree(np.concatenate(places)).query(known.position)[0] < _LINK_M
    extent_m = norm(np.ptp(places[0], axis=0)) if len(places[0]) >= _FEWEST_ON_FURNITURE else 0.0
    return change_of(moved, float(extent_m), shifts_m[shifted[0]])
