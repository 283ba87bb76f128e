"""From a clip's tracks to its poses, in the best frame that it can be given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.config import Slam, TableTag
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import norm, position_sigma
from umi_tools.core.tracks import PoseTrack, Scenery, World
from umi_tools.core.vision.camera import Camera

from .backend.interpolation import fill
from .backend.scene import Scene
from .backend.solution import Observations, Solution, checked
from .backend.uncertainty import Uncertainty, uncertainty
from .initialisation.grasp_scale import grasp_scale
from .initialisation.triangulation import well_placed
from .mapping.landmarks import unmapped
from .mapping.maps import Map, grown, map_of, settled
from .mapping.relocalisation import localised
from .windows import solved_parts, stitched

_LEAST_DOUBT_M = 0.01
_LOOSEST_SCALE = 0.05
_LOOSEST_POINT = 0.04  # As a share of its range.
_ORIGINAL = "Use the camera's original file, which holds its IMU, or film the table tag."
_NOT_IN_MAP = Finding(
    "not_localised",
    "The mapped scene is not recognised anywhere in this clip. Its motion is kept in a frame of its own, with z up.",
    "Film a mapping clip where the demonstrations are made, in the same light, and leave the surroundings as they are.",
)
_UP_ASSUMED = Finding("up_assumed", "Nothing shows which way is up, so z may be tens of degrees off it.", _ORIGINAL)


@dataclass(frozen=True)
class Trajectory:
    poses: PoseTrack
    camera: Camera  # As this clip shows it.
    scenery: Scenery
    novelty: int = 0  # How many of its sightings are of places that the map lacks.
    source: str = "slam"  # Or device, tracker or fixed.
    in_palms: bool = False  # Its travel is in metres only if the wearer's hands are of the usual size.


def _check_scale(scene: Scene, sure: Uncertainty) -> None:
    travel = norm(scene.centres - scene.centres[0])
    if np.median(position_sigma(sure.poses)) > _LEAST_DOUBT_M + _LOOSEST_SCALE * travel.mean():
        message = "The camera moves too evenly for its IMU to say how far, and no map or tag gives a scale."
        raise UmiError("no_scale", message, "Film a mapping clip with the table tag, or start the take from rest.")


def scenery_of(scene: Scene) -> Scenery:
    """Its well-placed points, and when each was in sight."""
    seen = scene.seen.rows(well_placed(scene, scene.seen, _LOOSEST_POINT))
    points, first, counts = np.unique(seen.point, return_index=True, return_counts=True)
    times = scene.states.times[seen.keyframe]
    return Scenery(scene.points.position[points], times[first], times[first + counts - 1])


def _first_placed(parts: list[Solution], maps: Sequence[Map]) -> tuple[int, Solution, Map] | None:
    for index, part in enumerate(parts):
        for map in maps:
            if placed := localised(part, map):
                return index, checked(placed), map
    return None


def _in_one_frame(
    parts: list[Solution], maps: Sequence[Map], tag: TableTag, settings: Slam
) -> tuple[list[Solution], list[Solution]]:
    """The parts that can be put in one frame, and the others. Each adds to the map in which the next is localised."""
    map: Map | None
    if found := _first_placed(parts, maps):
        start, first, map = found
    else:
        start = int(np.argmax([len(part.tracks.times) for part in parts]))
        first = settled(parts[start], tag, settings)
        map = None
    placed = [first]
    others = []
    unused: Solution | None = first
    for part in [*parts[start + 1 :], *reversed(parts[:start])]:
        if unused:
            map = grown(map, unused) if map else map_of(unused, settings)
        unused = localised(part, map) if map else None
        if unused:
            placed.append(checked(unused))
        else:
            others.append(part)
    return placed, others


def _scaled(parts: list[Solution]) -> list[Solution]:
    """For parts in one frame, which neither an IMU nor a tag has measured."""
    if not (found := grasp_scale(parts)):
        changes = any(np.isfinite([grasp.start_s, grasp.end_s]).any() for grasp in parts[0].grasps)
        cause = "nothing is tracked where the fingers close" if changes else "nothing is grasped or let go in it"
        unscaled = Finding("no_scale", f"It has no IMU or table tag, and {cause}, so it has no metres.", _ORIGINAL)
        return [replace(part, findings=(*part.findings, unscaled, _UP_ASSUMED)) for part in parts]
    scale, sigma = found
    message = (
        f"With no IMU or table tag, its scale comes from where the fingers meet things. It may be {sigma:.0%} off."
    )
    findings = Finding("scale_estimated", message, _ORIGINAL), _UP_ASSUMED
    parts = [
        replace(part, scene=part.scene.moved(np.eye(4), scale), findings=part.findings + findings) for part in parts
    ]
    return [replace(part, metric=True, scale_sigma=sigma) for part in parts]


def _trajectory(parts: list[Solution], times: np.ndarray) -> Trajectory:
    """For parts in one frame."""
    if not parts[0].metric:
        parts = _scaled(parts)
    parts = sorted(parts, key=lambda part: part.tracks.times[0])
    sure = [uncertainty(part.scene, part.problem) for part in parts]
    tracks = []
    for part, its in zip(parts, sure, strict=True):
        if part.scene.imu and not part.scene.points.known.any():
            _check_scale(part.scene, its)
        start, end = part.tracks.times[[0, -1]]
        tracks.append(fill(part, its.poses, times[(times > start - 0.05) & (times < end + 0.05)]))
    findings = {finding.code: finding for part in parts for finding in part.findings}
    poses = replace(stitched(tracks, times), findings=tuple(findings.values()))
    camera = replace(parts[0].scene.camera, covariance=sure[0].camera)
    scenery = Scenery.joined([scenery_of(part.scene) for part in parts])
    return Trajectory(poses, camera, scenery, sum(len(unmapped(part.scene)) for part in parts))


def _also(whole: PoseTrack, more: PoseTrack) -> PoseTrack:
    """With the rows of a stretch in another frame, which a cut keeps apart from the rest."""
    beside = np.convolve(~whole.lost, np.ones(3), "same") > 0
    more = replace(more, lost=more.lost | beside)
    if more.lost.all():
        return whole
    joined = stitched([more, whole], whole.times)
    if whole.world == more.world == World.TABLE_TAG:
        return replace(joined, findings=whole.findings)
    start_s, end_s = more.times[~more.lost][[0, -1]].tolist()
    message = "This stretch could not be tied to the rest of the clip, so it is in a frame of its own."
    apart = Finding("not_localised", message, "Keep still, textured things in view throughout.", start_s, end_s)
    return replace(joined, world=World.OWN, findings=(*whole.findings, apart))


def estimate_trajectory(
    observed: Observations, times: np.ndarray, maps: Sequence[Map], tag: TableTag, settings: Slam
) -> Trajectory:
    """With a pose at each of these times, in the first map that is recognised."""
    placed, others = _in_one_frame(solved_parts(observed), maps, tag, settings)
    found = _trajectory(placed, times)
    poses = found.poses
    if maps and poses.world == World.OWN:
        poses = replace(poses, findings=(*poses.findings, _NOT_IN_MAP))
    # With no IMU, a stretch that cannot be tied to the rest has not even its scale, and is left out.
    while others and observed.imu:
        placed, others = _in_one_frame(others, (), tag, settings)
        poses = _also(poses, _trajectory(placed, times).poses)
    return replace(found, poses=poses)


def grow_by(map: Map, observed: Observations) -> Map:
    """With whatever this take saw that the map had not."""
    for part in solved_parts(observed):
        if placed := localised(part, map):
            map = grown(map, checked(placed))
    return map
