"""The ways that a mobile base may take, from standing still to following the tools. Each is for a whole episode."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline
from scipy.optimize import least_squares

from umi_tools.core.geometry import base_numbers, interpolate, norm
from umi_tools.core.streams import POSE, Streams
from umi_tools.retarget.checks import Breach, Stand
from umi_tools.retarget.collision import capsules
from umi_tools.retarget.models.robot import Drive

from .person import facing, stays_put

_KNOT_S = 0.25
_SLACKS_M = 0.2, 0.1, 0.0  # How far the tools may go from their place before the base follows.
_SLACK_TURN = 3.0  # Radians of heading for a metre of that.
_CLEARANCE_M = 0.03
# What each counts as, against a metre between the tools and their place.
_HEADING = 0.2  # A radian between the base and the way that the tools point.
_WITHIN_SLACK = 0.03
_DRIVING = 0.1  # The root of a speed, so that standing still is better than creeping.
_CREEP_M_S = 0.01
_ACCELERATION = 0.35
_TURNING_M = 0.35  # A radian of the base's, as metres.
_SLIP = 10.0
_EXCESS = 5.0
_WITHIN = 0.85  # Of each limit, since the knots do not show the peaks between them.
_SLOWER = "Walk and turn more slowly, or give the base's own limits in arm.drive."


def _along_and_across(vectors: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    turned = (vectors[:, 0] + 1j * vectors[:, 1]) * np.exp(-1j * yaws)
    return np.column_stack([turned.real, turned.imag])


def twists(times: np.ndarray, path: np.ndarray) -> np.ndarray:
    """The speeds ahead, to the left and anticlockwise that lead from each row to the next. The last row rests."""
    steps = np.diff(path, axis=0) / np.diff(times)[:, None]
    ahead = _along_and_across(steps, (path[1:, 2] + path[:-1, 2]) / 2)
    return np.vstack([np.c_[ahead, steps[:, 2]], np.zeros(3)])


def _low_boxes(drive: Drive, stand: Stand) -> dict[str, np.ndarray]:
    """The obstacles that the chassis could hit, by their least and greatest x and y."""
    top = stand.T_world_base[..., 2, 3].max() + drive.top
    return {name: box[:, :2] for name, box in stand.boxes.items() if box[0, 2] < top}


def _beyond(values: np.ndarray, slack: float) -> np.ndarray:
    return values * np.maximum(1 - slack / np.maximum(norm(values), 1e-9), _WITHIN_SLACK)[:, None]


def _costs(
    path: np.ndarray,
    drive: Drive,
    knots: np.ndarray,
    aims: np.ndarray,
    home: np.ndarray,
    slack_m: float,
    boxes: list[np.ndarray],
) -> np.ndarray:
    """A row for each knot, which depends on that knot and the next two."""
    moving = twists(knots, path)
    scale = np.array([1, 1, _TURNING_M])
    changes = np.vstack([np.diff(path, 2, axis=0) / (knots[1] - knots[0]) ** 2, np.zeros((2, 3))])
    shares = [
        norm(moving[:, :2]) / drive.speed,
        np.abs(moving[:, 2]) / np.radians(drive.turning),
        norm(changes[:, :2]) / drive.acceleration,
    ]
    depths = [capsules.into_box(path[:, :2], *box) + drive.radius + _CLEARANCE_M for box in boxes]
    return np.column_stack(
        [
            _beyond(_along_and_across(aims[:, :2] - path[:, :2], path[:, 2]) - home, slack_m),
            _HEADING * _beyond(path[:, 2:] - aims[:, 2:], _SLACK_TURN * slack_m),
            _DRIVING * scale * moving / np.sqrt(np.hypot(norm(scale * moving), _CREEP_M_S))[:, None],
            _ACCELERATION * scale * changes,
            _SLIP * moving[:, 1] * (drive.kind == "differential"),
            _EXCESS * np.maximum(np.column_stack([*(share - _WITHIN for share in shares), *depths]), 0),
        ]
    )


def _without_slip(times: np.ndarray, spline: CubicSpline) -> np.ndarray:
    path = spline(times)
    ahead = _along_and_across(spline(times, 1), path[:, 2])[:, :1]
    velocities = ahead * np.column_stack([np.cos(path[:, 2]), np.sin(path[:, 2])])
    driven = cumulative_trapezoid(velocities, times, axis=0, initial=0)
    return np.c_[driven + (path[:, :2] - driven).mean(0), path[:, 2]]


def _planned(drive: Drive, stand: Stand, streams: Streams, home: np.ndarray, slack_m: float) -> np.ndarray:
    times = streams.times
    knots = np.linspace(times[0], times[-1], max(round((times[-1] - times[0]) / _KNOT_S), 3) + 1)
    places = interpolate(knots, times, streams[POSE][..., :2, 3].mean(1))
    pointing = interpolate(knots, times, facing(streams))
    at_home = home[:, :2, 3].mean(0)
    yaws = np.unwrap(np.arctan2(pointing[:, 1], pointing[:, 0])) - np.arctan2(at_home[1], at_home[0])
    aims = np.c_[places, yaws]
    first = np.c_[places - _along_and_across(np.tile(at_home, (len(knots), 1)), -yaws), yaws]
    boxes = list(_low_boxes(drive, stand).values())

    def costs(flat: np.ndarray) -> np.ndarray:
        return _costs(flat.reshape(-1, 3), drive, knots, aims, at_home, slack_m, boxes).ravel()

    neighbours = sparse.diags_array([1.0, 1.0, 1.0], offsets=[0, 1, 2], shape=(len(knots), len(knots)))
    pattern = sparse.kron(neighbours, np.ones((len(costs(first)) // len(knots), 3)))
    best = least_squares(costs, first.ravel(), jac_sparsity=pattern, ftol=1e-4, max_nfev=200).x
    spline = CubicSpline(knots, best.reshape(-1, 3), bc_type="natural")
    return _without_slip(times, spline) if drive.kind == "differential" else spline(times)


def ways(drive: Drive, stand: Stand, streams: Streams, home: np.ndarray) -> Iterator[np.ndarray]:
    """x, y and yaw for each row, the laziest first. `home` is each tool's pose at ease, from the base.

    Where the person took no step, nor does the robot.
    """
    x, y, _, yaw = base_numbers(stand.T_world_base)
    yield np.tile([x, y, yaw], (len(streams), 1))
    for slack_m in () if stays_put(streams) and not stand.obstacles else _SLACKS_M:
        yield _planned(drive, stand, streams, home, slack_m)


def breaches(drive: Drive, stand: Stand, times: np.ndarray, path: np.ndarray) -> Iterator[Breach]:
    """The base is a cylinder that reaches from the floor to the top of its chassis."""
    moving = twists(times, path)
    velocities = CubicSpline(times, path[:, :2]).derivative()
    for code, verb, values, limit, unit_name in (
        ("joint_speed", "moves at", norm(moving[:, :2]), drive.speed, " m/s"),
        ("joint_speed", "turns at", np.degrees(np.abs(moving[:, 2])), drive.turning, "°/s"),
        ("joint_acceleration", "accelerates at", norm(velocities(times, 1)), drive.acceleration, " m/s²"),
    ):
        message = f"The base {verb} {{value:.3g}}{unit_name}, and its limit is {limit:g}{unit_name}."
        yield Breach(code, values > limit, values, message, _SLOWER)
    for name, box in _low_boxes(drive, stand).items():
        depth = capsules.into_box(path[:, :2], *box) + drive.radius
        message = "The base goes {value:.0f} mm into {part}."
        remedy = "Move it, or hold the gripper so that there is room behind it."
        yield Breach("collision", depth > 0, 1e3 * depth, message, remedy, name)
