"""Faults in one episode's stored rows."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import angle_between, norm
from umi_tools.core.streams import JOINTS, POSE, WIDTH, Streams
from umi_tools.datasets.actions.columns import Columns, flat_names

_AGAIN = "Leave the episode out, or record it again."
_UNITS = "Store metres and radians, or say what the state is with --set source.state=..."
_LOADER_TOLERANCE_S = 1e-4
_FARTHEST_M = 15.0
_FASTEST_M_S = 12.0
_WIDEST_M = 0.3


def malformed(columns: Columns, shapes: dict[str, tuple[int, ...]]) -> Iterator[Finding]:
    """`shapes` are those of a row of the first episode."""
    rows = len(columns["timestamp"])
    for name in shapes.keys() | columns.keys():
        if name not in shapes or name not in columns or columns[name].shape != (rows, *shapes[name]):
            found = columns[name].shape if name in columns else "none"
            yield Finding(
                "schema", f"{name} has shape {found}, and should have {(rows, *shapes.get(name, ()))}.", _AGAIN
            )
        elif columns[name].dtype.kind == "f" and (bad := ~np.isfinite(columns[name].reshape(rows, -1)).all(1)).any():
            yield Finding("nan", f"{name} has no number in {bad.sum()} row(s), from row {bad.argmax()}.", _AGAIN)


def mistimed(columns: Columns, fps: float | None, first_row: int) -> Iterator[Finding]:
    """`fps` is for a loader that needs each row at a whole number of periods."""
    times = columns["timestamp"]
    steps = np.diff(times)
    if len(times) < 2 or (steps <= 0).any():
        where = f"do not increase after row {np.argmax(steps <= 0)}" if len(steps) else "are fewer than two"
        yield Finding("timestamps", f"Its timestamps {where}.", _AGAIN)
        return
    if len(gaps := np.flatnonzero(steps > 1.5 * np.median(steps))):
        missing = (steps[gaps] / np.median(steps) - 1).sum()
        message = f"{missing:.0f} row(s) are missing, in {len(gaps)} place(s)."
        yield Finding("dropped_frames", message, _AGAIN, float(times[gaps[0]]), float(times[gaps[-1] + 1]))
    elif fps and (off := np.abs(times - np.arange(len(times)) / fps).max()) > _LOADER_TOLERANCE_S:
        message = f"Its timestamps are up to {1e3 * off:.1f} ms from those of {fps:g} fps, and LeRobot allows 0.1."
        yield Finding("timestamps", message, "Resample it to a whole rate; do not relabel it.")
    for name, start in (("frame_index", 0), ("index", first_row)):
        if name in columns and not len(gaps) and (columns[name] != start + np.arange(len(times))).any():
            yield Finding("schema", f"{name} does not count its rows from {start}.", "Number the rows again.")


def _implausibilities(streams: Streams, robot: int, metric: bool) -> Iterator[str]:
    T = streams[POSE][:, robot]
    width = streams[WIDTH][:, robot]
    position = T[:, :3, 3]
    steps = np.maximum(np.diff(streams.times), 1e-3)
    speed = norm(np.diff(position, axis=0)) / steps
    if metric and norm(position).min() > 10 * _FARTHEST_M:
        yield f"its tool is {norm(position).max():.0f} m from the origin"
    if metric and speed.max() > _FASTEST_M_S:
        yield f"its tool moves at {speed.max():.0f} m/s"
    if width.min() <= -0.02 or width.max() >= _WIDEST_M:
        yield f"its width runs from {width.min():.3g} to {width.max():.3g} m"
    if JOINTS in streams and np.abs(streams[JOINTS][:, robot]).max() > 4 * np.pi + 0.1:
        yield "a joint turns more than twice round"
    if np.percentile(angle_between(T[:-1, :3, :3], T[1:, :3, :3]) / steps, 75) > 8:
        yield "its tool spins, as if its angles were in degrees"


def implausible(streams: Streams, metric: bool) -> Iterator[Finding]:
    for robot in range(streams.robots):
        if found := list(_implausibilities(streams, robot, metric)):
            yield Finding("units", f"For robot {robot}, {', and '.join(found)}.", _UNITS)


def implausible_names(columns: Columns, names: dict[str, Any]) -> Iterator[Finding]:
    """Where nothing is known of a column but the names of its parts."""
    limits = {
        r"[xyz]": _FARTHEST_M,
        r"r[xyz]|roll|pitch|yaw": 4 * np.pi,
        r"q[xyzw]": 1.01,
        r"(gripper_)?width": _WIDEST_M,
    }
    for column, parts in names.items():
        values = columns[column].reshape(len(columns[column]), -1) if column in columns else np.zeros((1, 0))
        for part, most in zip(flat_names(parts), np.abs(values.astype(float)).max(0), strict=False):
            if any(
                re.fullmatch(rf"((robot\d|left|right|eef|ee|tcp)[_.])*({form})", part.lower()) and most > limit
                for form, limit in limits.items()
            ):
                yield Finding(
                    "units", f"{part} of {column} reaches {most:.4g}, too much for metres or radians.", _UNITS
                )
