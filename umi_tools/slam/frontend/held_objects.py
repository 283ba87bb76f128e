"""Keeps what moves with the camera out of the solve: a held carton, a pulled drawer, an unmasked part of the gripper.

Such a thing may have most of the points, so a robust loss would side with it. Instead, where a track stands still in
the image between a grasp and a release, that piece is withheld until the rest has shown how the camera moved.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.core.geometry import dot, norm, rotate, unit
from umi_tools.core.grasps import holds
from umi_tools.core.imu import Imu
from umi_tools.core.tracks import WidthTrack
from umi_tools.core.vision.feature_tracks import Sightings, Tracks
from umi_tools.slam.backend.reprojection import misfits
from umi_tools.slam.backend.scene import Points, Scene
from umi_tools.slam.initialisation.triangulation import triangulate, with_points_refined

_STILL_SHARE = 0.3  # Of the flow that a point of the room would have.
_FLOW_NOISE = 12.0  # A still point's squared flow, in sigmas, with room to spare.
_ROOM_POINTS = 8  # While something is held, this many points that move are enough to show that the camera does.
_MOST_ROOM_FLOW_RAD = 0.015  # Counting more would let a passer-by make the room look held.
_STATIC_MISFIT = 2.5


@dataclass(frozen=True)
class Grasp:
    start_s: float  # Infinite where the clip starts or ends with the fingers closed.
    end_s: float
    surface: np.ndarray  # About where the near side of the held thing is, in the camera's frame, in metres.


def grasps(widths: WidthTrack, tool: np.ndarray) -> tuple[Grasp, ...]:
    """`tool` is the fingertips' place in the camera's frame."""
    measured = np.isfinite(widths.width)
    if not measured.any():
        return ()
    width = widths.width[measured]
    times = np.r_[-np.inf, widths.times[measured][1:-1], np.inf]
    return tuple(
        Grasp(float(times[hold][0]), float(times[hold][-1]), tool - unit(tool) * np.median(width[hold]) / 2)
        for hold in holds(width)
    )


def holding(grasps: Sequence[Grasp], times: np.ndarray) -> np.ndarray:
    """For each time, the number of the grasp that it is in, or -1."""
    number = np.full(len(times), -1)
    for index, grasp in enumerate(grasps):
        number[(times >= grasp.start_s) & (times <= grasp.end_s)] = index
    return number


@dataclass(frozen=True)
class Pieces:
    """Tracks, with those that are ever attached cut at each grasp and release. A first piece keeps its number."""

    tracks: Tracks  # Each piece is a point.
    track: np.ndarray  # For each piece.
    attached: np.ndarray  # For each piece: it stands still in the image while the camera moves.

    @property
    def trusted(self) -> Tracks:
        seen = self.tracks.seen
        return replace(self.tracks, seen=seen.rows(~self.attached[seen.point]))


def _cut(seen: Sightings, phase_of_keyframe: np.ndarray) -> tuple[Sightings, np.ndarray]:
    same_track = np.diff(seen.point, prepend=-1) == 0
    later_start = same_track & (np.diff(phase_of_keyframe[seen.keyframe], prepend=0) != 0)
    tracks = seen.point.max(initial=-1) + 1
    numbers = np.where(later_start, tracks + later_start.cumsum() - 1, seen.point)
    starts = later_start | ~same_track
    pieces = numbers[starts][starts.cumsum() - 1]
    return replace(seen, point=pieces).by_point(), np.r_[np.arange(tracks), seen.point[later_start]]


def _felt_flow(imu: Imu, times: np.ndarray, steps: Sightings) -> np.ndarray:
    """In radians. Only changes of spin count, which needs neither the gyroscope's bias nor its axes."""
    spin = imu.mean(times[:-1], times[1:])[steps.keyframe, :3]
    totals = np.stack([np.bincount(steps.point, axis) for axis in spin.T], 1)
    change = spin - totals[steps.point] / steps.times_seen()[:, None]
    measured = imu.missing_s(times[:-1], times[1:]) == 0
    return norm(change) * (np.diff(times) * measured)[steps.keyframe]


def _seen_flow(keyframe: np.ndarray, flow: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The room's flow at each step: that of the usual point or, while something is held, of the fastest few."""
    counts = np.bincount(keyframe)
    rank = np.where(held[: len(counts)], np.minimum(_ROOM_POINTS, counts // 2), counts // 2)
    fastest_first = flow[np.lexsort((-flow, keyframe))]
    return fastest_first[(counts.cumsum() - counts + rank)[keyframe]]


def _attached(tracks: Tracks, imu: Imu | None, held: np.ndarray, focal: float, pieces: int) -> np.ndarray:
    seen = tracks.seen
    rows = np.flatnonzero(seen.point[1:] == seen.point[:-1])
    steps = seen.rows(rows)
    flow = seen.pixels[rows + 1] - steps.pixels
    room = _seen_flow(steps.keyframe, norm(flow) / focal, held)
    room = np.where(held[steps.keyframe], np.minimum(room, _MOST_ROOM_FLOW_RAD), room)
    if imu:
        room = np.maximum(room * held[steps.keyframe], _felt_flow(imu, tracks.times, steps))
    expected = (room * focal) ** 2 * np.abs(np.linalg.det(steps.whitening))
    whitened = rotate(steps.whitening, flow)
    excess = dot(whitened, whitened) + _FLOW_NOISE - _STILL_SHARE**2 * expected
    return np.bincount(steps.point, excess, pieces) < 0


def in_pieces(tracks: Tracks, imu: Imu | None, grasps: Sequence[Grasp], focal: float) -> Pieces:
    grasp = holding(grasps, tracks.times)
    seen, track = _cut(tracks.seen, np.diff(grasp, prepend=-1).astype(bool).cumsum())
    attached = _attached(replace(tracks, seen=seen), imu, grasp >= 0, focal, len(track))
    cut = np.isin(track, track[attached])
    seen = replace(seen, point=np.where(cut[seen.point], seen.point, track[seen.point])).by_point()
    return Pieces(replace(tracks, seen=seen), track, attached)


def _as_static(scene: Scene, seen: Sightings, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The best still position of each point, and each sighting's squared misfit to it. NaN for a lone sighting."""
    position = np.full((count, 3), np.nan)
    position[: len(scene.points)] = scene.points.position
    several = seen.rows(seen.times_seen() > 1).by_point()
    fitted = triangulate(replace(scene, points=replace(Points.unknown(count), position=position), seen=several))
    fitted = with_points_refined(fitted)
    return fitted.points.position, misfits(fitted, seen) ** 2


def _means(seen: Sightings, values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(seen.point, values, count) / np.maximum(np.bincount(seen.point, minlength=count), 1)


def _misfit_if_attached(seen: Sightings, count: int, pixel_noise: float) -> np.ndarray:
    middle = np.stack([_means(seen, axis, count) for axis in seen.pixels.T], 1)
    errors = rotate(seen.whitening, seen.pixels - middle[seen.point]) / pixel_noise
    return _means(seen, dot(errors, errors), count)


def rejoined(scene: Scene, pieces: Pieces) -> tuple[Scene, np.ndarray]:
    """Takes back the withheld pieces, and joins up the tracks, that this motion shows to be still after all.

    Also gives the pieces of the tracks that did move with the camera.
    """
    seen = pieces.tracks.seen
    count = len(pieces.track)
    position, misfit = _as_static(scene, seen, count)
    alone = _means(seen, misfit, count)
    surely_still = (alone < _STATIC_MISFIT**2) & (2 * alone + 1 < _misfit_if_attached(seen, count, scene.pixel_noise))
    moving = pieces.attached & ~surely_still
    handled = np.isin(pieces.track, pieces.track[moving])
    seen = seen.rows(~moving[seen.point])

    scene = replace(scene, points=replace(Points.unknown(count), position=position))
    joined = replace(seen, point=pieces.track[seen.point])
    together, misfit = _as_static(scene, joined, count)
    fits = _means(seen, misfit, count) < _STATIC_MISFIT**2
    whole = ~handled & ~np.isin(pieces.track, pieces.track[~fits])
    seen = replace(seen, point=np.where(whole[seen.point], joined.point, seen.point)).by_point()
    points = replace(scene.points, position=np.where(whole[:, None], together, position))
    return replace(scene, points=points, seen=seen.rows(seen.times_seen() > 1)), np.flatnonzero(handled)
