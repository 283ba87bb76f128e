"""Convex hulls around a robot's meshes, and how deep one is in another, by coal."""

from dataclasses import dataclass

import coal
import numpy as np
from scipy.spatial import ConvexHull, QhullError

from umi_tools.core.geometry import angle_between, norm
from umi_tools.retarget.kinematics.forward import vector
from umi_tools.retarget.models.robot import Hull, Robot

APART_M = 1.0  # Minus this is the depth of whatever is clear.
_DIRECTIONS = 150


def ball(count: int) -> np.ndarray:
    """Points that are spread evenly over a unit sphere."""
    heights = np.linspace(-1, 1, count)
    turns = np.pi * (3 - 5**0.5) * np.arange(count)
    across = np.sqrt(1 - heights**2)
    return np.column_stack([across * np.cos(turns), across * np.sin(turns), heights])


def hull_of(points: np.ndarray) -> Hull | None:
    """Its furthest points in many directions, which are few enough to store. None for a shape with no thickness."""
    centred = points - points.mean(0)
    along_axes = centred @ np.linalg.eigh(centred.T @ centred)[1]
    as_a_ball = along_axes / np.maximum(np.ptp(along_axes, axis=0), 1e-6)  # So that a long link keeps its round sides.
    corners = points[np.unique((as_a_ball @ ball(_DIRECTIONS).T).argmax(0))].round(4)
    try:
        return [vector(corner) for corner in corners[ConvexHull(corners).vertices]]
    except QhullError:
        return None


@dataclass(frozen=True)
class Solid:
    """Its corners are measured from its centre, which is in the frame of the joint that carries it."""

    joint: int  # -1 for the base.
    centre: np.ndarray
    corners: np.ndarray
    radius: float
    planes: np.ndarray  # Each face's outward normal, and its offset.
    shape: coal.Convex

    @classmethod
    def around(cls, points: np.ndarray, joint: int) -> "Solid":
        centre = (points.min(0) + points.max(0)) / 2
        corners = points[ConvexHull(points).vertices] - centre
        hull = ConvexHull(corners)
        vertices = coal.StdVec_Vec3s()
        vertices.extend(list(corners))
        faces = coal.StdVec_Triangle()
        faces.extend([coal.Triangle(*face) for face in hull.simplices.tolist()])
        return cls(joint, centre, corners, float(norm(corners).max()), hull.equations, coal.Convex(vertices, faces))


def solids_of(robot: Robot, joints: int) -> list[Solid]:
    """Those of its base, and of so many of its first joints."""
    hulls = enumerate([robot.base_hulls, *(joint.hulls for joint in robot.joints[:joints])], -1)
    return [Solid.around(np.array(hull), joint) for joint, own in hulls for hull in own]


def depths(first: Solid, second: Solid, T_first_second: np.ndarray) -> np.ndarray:
    """For each row. After each measure, the rows in which they cannot yet have met are passed over."""
    R = T_first_second[:, :3, :3]
    shifts = T_first_second[:, :3, 3]
    steps = norm(np.diff(shifts, axis=0)) + second.radius * angle_between(R[1:], R[:-1])
    moved = np.r_[0, steps.cumsum()]
    measure = coal.ComputeDistance(first.shape, second.shape)
    request = coal.DistanceRequest()
    origin = coal.Transform3s()
    found = np.full(len(R), -APART_M)
    row = 0
    while row < len(R):
        distance = measure(origin, coal.Transform3s(R[row].copy(), shifts[row].copy()), request, coal.DistanceResult())
        found[row] = -distance
        row = max(row + 1, int(np.searchsorted(moved, moved[row] + distance)))
    return found
