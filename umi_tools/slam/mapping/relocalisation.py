"""Places a demonstration in the map, from wherever in it the map is recognised."""

from dataclasses import replace

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import angle_between, dot, inverse, norm, pose, rotate, unit
from umi_tools.core.maths.spans import spread
from umi_tools.core.vision.feature_tracks import Sightings
from umi_tools.slam.backend.bundle_adjustment import adjust, refine
from umi_tools.slam.backend.scene import Scene
from umi_tools.slam.backend.solution import Solution
from umi_tools.slam.frontend.held_objects import holding

from .landmarks import Landmarks
from .loop_closure import with_loops_closed
from .maps import Map
from .place_recognition import ENOUGH_FOUND, THOROUGH, TURNED, USUAL, Effort, Recognition, match, recognise, search
from .scene_change import Change, moved_landmarks
from .shifted_objects import shifted_landmarks

_ATTEMPTS = 3
_MOST_TILT_RAD = 0.12
_MOST_GAP_M = 0.15
_DRIFT_M_A_SECOND = 0.02
_FEWEST_LANDMARKS = 25
_LEAST_AGREEING = 0.5
_ELSEWHERE_RAD = 0.6
_FEWEST_ELSEWHERE = 6
_FEWEST_UNIQUE = 10
_LEAST_UNIQUE_SHARE = 1 / 3  # A room that is alike from two sides has a few unique corners that fit from both.
_SEARCHES = 2
_SETTLED_PX = 3.0
_LOOSE_RAD = 0.001
_ANCHORING = 10  # Landmarks in a keyframe.
_LONGEST_ADRIFT_S = 5.0
_EXTENSIONS = 3
_UNTOUCHED_QUERIES = 5
_HELD_RANGE_M = 1.0
_LEAST_PARALLAX_RAD = 0.02
_QUERIES = {USUAL: 4, THOROUGH: 10, TURNED: 4}  # Keyframes, for a take of up to `_SHORT_TAKE`.
_SHORT_TAKE = 100


def _recognitions(solution: Solution, keyframes: np.ndarray, known: Landmarks, effort: Effort) -> list[Recognition]:
    scene = solution.scene
    queries = min(_QUERIES[effort] * (1 + len(keyframes) // _SHORT_TAKE), len(keyframes) // 4 + 1)
    asked = keyframes[spread(len(keyframes), queries)]
    each = (recognise(scene, match(scene, solution.tracks, k, known, effort), known) for k in asked)
    return [found for found in each if found]


def _moved_to(scene: Scene, found: Recognition, known: Landmarks) -> Scene:
    T = scene.T_world_cam[found.keyframe]
    own_ranges = norm(scene.points.position[found.matches.point] - T[:3, 3])
    ranges = norm(known.position[found.matches.landmark] - found.T_map_cam[:3, 3])
    scale = 1.0 if scene.imu else np.median(ranges / own_ranges)
    return scene.moved(found.T_map_cam @ inverse(pose(T[:3, :3], scale * T[:3, 3])), scale)


def _agreeing(scene: Scene, recognised: list[Recognition], sure_keyframes: np.ndarray) -> Sightings:
    """The matches of those that put the camera about where the scene has it, allowing for drift."""
    parts = [Sightings.none()]
    times = scene.states.times
    for found in recognised:
        T = scene.T_world_cam[found.keyframe]
        elapsed = np.abs(times[sure_keyframes] - times[found.keyframe]).min()
        near = norm(T[:3, 3] - found.T_map_cam[:3, 3]) < _MOST_GAP_M + _DRIFT_M_A_SECOND * elapsed
        if near and angle_between(T[:3, :3], found.T_map_cam[:3, :3]) < _MOST_TILT_RAD:
            parts.append(found.matches.as_sightings())
    return Sightings.joined(parts)


def _candidates(scene: Scene, recognised: list[Recognition], map: Map) -> list[tuple[Scene, Sightings]]:
    """Placings of the scene that keep it upright, each with the matches that agree with it; the best first."""
    candidates = []
    for found in sorted(recognised, key=lambda found: -len(found.matches)):
        moved = _moved_to(scene, found, map.landmarks)
        if not scene.imu or map.gravity is None or dot(unit(moved.gravity), unit(map.gravity)) > np.cos(_MOST_TILT_RAD):
            candidates.append((moved, _agreeing(moved, recognised, np.array([found.keyframe]))))
    return sorted(candidates, key=lambda candidate: -len(candidate[1]))


def _surely_not_held(solution: Solution, seen: Sightings, known: Landmarks) -> Sightings:
    """A drawer that has only begun to move is still found near where it was mapped, and would hold the camera back."""
    scene = solution.scene
    times = solution.tracks.times
    grasp = holding(solution.grasps, times)
    grasped_at = np.array([np.argmax(grasp == number) for number in grasp])
    now = known.position[seen.point] - scene.centres[seen.keyframe]
    then = known.position[seen.point] - scene.centres[grasped_at[seen.keyframe]]
    left_behind = norm(unit(now) - unit(then)) > _LEAST_PARALLAX_RAD
    return seen.rows((grasp[seen.keyframe] < 0) | left_behind | (norm(then) > _HELD_RANGE_M))


def _doubting_loose(scene: Scene, seen: Sightings, known: Landmarks) -> Scene:
    """Landmarks that the map placed from short tracks err alike, so the loosest from here count for less."""
    offsets = known.position[seen.point] - scene.centres[seen.keyframe]
    covariance = known.covariance[seen.point]
    along = dot(unit(offsets), rotate(covariance, unit(offsets)))
    across = (np.trace(covariance, axis1=1, axis2=2) - along) / dot(offsets, offsets)
    points, index, counts = np.unique(seen.point, return_inverse=True, return_counts=True)
    doubt = 1 + np.bincount(index, across) / counts / _LOOSE_RAD**2
    information = scene.points.information.copy()
    information[points - len(known.position)] = known.as_known().information[points] / doubt[:, None, None]
    return replace(scene, points=replace(scene.points, information=information))


def _has_moved(before: Scene, after: Scene) -> bool:
    """By so much that a search from the first may have missed whole parts of the room."""
    turn = angle_between(before.T_world_cam[:, :3, :3], after.T_world_cam[:, :3, :3])
    shift = norm(before.centres - after.centres) / after.usual_range()
    return bool(np.median(turn + shift) * after.camera.lens.focal[0] > _SETTLED_PX)


def _searched(
    solution: Solution, matches: Sightings, keyframes: np.ndarray, known: Landmarks
) -> tuple[Scene, Sightings]:
    """The scene, drawn to the matches, and the landmarks whose patches are then found in these keyframes."""
    first = len(solution.scene.points) - len(known.position)
    scene = solution.scene
    if len(matches):
        pulled = scene.also_seeing(_surely_not_held(solution, matches, known), first)
        scene = replace(adjust(pulled, replace(solution.problem, outlier=4), 5, tolerance=0.01), seen=scene.seen)
    known = replace(known, position=known.position + known.modes @ scene.map_error)
    found = [Sightings.none()]
    for keyframe in keyframes:
        # Where there are plenty, the clip's own tracks carry them to the next keyframe.
        plenty = len(found[-1]) >= ENOUGH_FOUND
        found.append(Sightings.none() if plenty else search(scene, solution.tracks, keyframe, known))
    seen = _surely_not_held(replace(solution, scene=scene), Sightings.joined(found), known)
    return _doubting_loose(scene, seen, known), seen


def _landmark_sightings(scene: Scene) -> Sightings:
    return scene.seen.rows(scene.points.known[scene.seen.point])


def _anchored(scene: Scene) -> np.ndarray:
    counts = np.bincount(_landmark_sightings(scene).keyframe, minlength=len(scene.states))
    return counts + np.r_[0, counts[:-1]] >= 2 * _ANCHORING


def _is_this_place(landmarks: np.ndarray, seen_from: np.ndarray, known: Landmarks) -> bool:
    """A moved object is recognised too, and so is a tiled floor, one tile off."""
    if len(landmarks) < _FEWEST_LANDMARKS:
        return False
    rays = unit(known.position[landmarks] - seen_from)
    elsewhere = norm(rays - unit(np.median(rays, axis=0))) > _ELSEWHERE_RAD
    fewest_unique = max(_FEWEST_UNIQUE, _LEAST_UNIQUE_SHARE * len(landmarks))
    return bool(elsewhere.sum() >= _FEWEST_ELSEWHERE and known.unique(landmarks).sum() >= fewest_unique)


def _confirmed(solution: Solution, matches: Sightings, known: Landmarks) -> Solution | None:
    """Adjusted to the map's own patches, if enough of them are where they should be."""
    first = len(solution.scene.points)
    solution = replace(solution, scene=solution.scene.with_points(known.as_known()))
    # One far poster places the camera only roughly. Once adjusted to it, the rest of the room may be found.
    confirmed = None
    for _ in range(_SEARCHES):
        rough, found = _searched(solution, matches, np.arange(len(solution.tracks.times)), known)
        if len(set(found.point)) < _FEWEST_LANDMARKS:
            break
        scene = refine(rough.also_seeing(found, first), solution.problem)
        kept = _landmark_sightings(scene)
        if len(kept) < _LEAST_AGREEING * len(found):
            break
        once = kept.rows(kept.first_rows())
        if _is_this_place(once.point - first, scene.centres[once.keyframe], known):
            confirmed = replace(solution, scene=scene)
            if not _has_moved(rough, scene):
                break
        solution = replace(solution, scene=replace(scene, seen=scene.seen.rows(~scene.points.known[scene.seen.point])))
        matches = Sightings.none()
    return confirmed


def _adrift_s(scene: Scene) -> float:
    return float(np.diff(scene.states.times)[~_anchored(scene)[1:]].sum())


def _check_not_elsewhere(solution: Solution, recognised: list[Recognition], known: Landmarks) -> None:
    """Raises UmiError if the map is plainly seen from a place that the clip's own motion does not lead to."""
    scene = solution.scene
    anchored = np.flatnonzero(_anchored(scene))
    for found in recognised:
        if len(_agreeing(scene, [found], anchored)):
            continue
        seen = search(_moved_to(scene, found, known), solution.tracks, found.keyframe, known)
        if _is_this_place(_surely_not_held(solution, seen, known).point, found.T_map_cam[:3, 3], known):
            message = "Its own motion and the map disagree about where it is: something large moved in its view."
            raise UmiError("tracking_lost", message, "Keep people out of the view, and leave the furniture as it was.")


def _extended(solution: Solution, known: Landmarks) -> Solution:
    """Looks for the map again where the take had drifted too far from it for the patches to be found."""
    first = len(solution.scene.points) - len(known.position)
    for _ in range(_EXTENSIONS):
        anchored = _anchored(solution.scene)
        if _adrift_s(solution.scene) < 1 or not anchored.any():
            break
        adrift = np.flatnonzero(~anchored)
        recognised = _recognitions(solution, adrift, known, THOROUGH)
        _check_not_elsewhere(solution, recognised, known)
        matches = _agreeing(solution.scene, recognised, np.flatnonzero(anchored))
        scene, found = _searched(solution, matches, adrift, known)
        if (np.bincount(found.keyframe) >= _ANCHORING).sum() < 2:
            break
        stale = scene.points.known[scene.seen.point] & ~anchored[scene.seen.keyframe]
        scene = replace(scene, seen=scene.seen.rows(~stale)).also_seeing(found, first)
        solution = replace(solution, scene=refine(scene, solution.problem))
    return solution


def _placed(solution: Solution, map: Map) -> Solution | None:
    scene = solution.scene
    known = map.landmarks
    for effort in _QUERIES:
        recognised = _recognitions(solution, np.arange(len(scene.states)), known, effort)
        for moved, matches in _candidates(scene, recognised, map)[:_ATTEMPTS]:
            if confirmed := _confirmed(replace(solution, scene=moved), matches, known):
                return _extended(confirmed, known)
    return None


def _without(change: Change, solution: Solution, map: Map) -> tuple[Solution, Map]:
    solution = replace(solution, findings=(*solution.findings, *change.findings))
    return solution, replace(map, landmarks=map.landmarks.only(~change.moved))


def _untouched_keyframes(solution: Solution) -> np.ndarray:
    times = solution.tracks.times
    touched_s = min((grasp.start_s for grasp in solution.grasps if grasp.start_s > times[0]), default=np.inf)
    return spread(int(np.searchsorted(times, touched_s)), _UNTOUCHED_QUERIES)


def localised(solution: Solution, map: Map) -> Solution | None:
    """In the map's frame, with its landmarks as the scene's last points."""
    problem = replace(solution.problem, gravity=map.gravity if solution.scene.imu else None)
    solution = replace(solution, problem=problem, world=map.world, metric=map.metric, scale_sigma=map.scale_sigma)
    placed = _placed(solution, map)
    if placed and (change := moved_landmarks(placed.scene, placed.tracks, _untouched_keyframes(placed), map.landmarks)):
        solution, map = _without(change, solution, map)
        placed = _placed(solution, map)
    if placed and (change := shifted_landmarks(placed, map.landmarks)):
        placed = _placed(*_without(change, solution, map))
    if placed and _adrift_s(placed.scene) > _LONGEST_ADRIFT_S:
        return with_loops_closed(placed, map.landmarks.descriptor)
    return placed
