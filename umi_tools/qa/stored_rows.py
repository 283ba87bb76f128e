"""Faults in one episode's stored rows."""

import re
from collections.abc import Iterator

import numpy as np

from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import norm
from umi_tools.core.records import Columns

_AGAIN = "Leave the episode out, or record it again."
_UNITS = "Store metres and radians, or say what the state is with --set source.state=..."
_LOADER_TOLERANCE_S = 1e-4
_FARTHEST_M, _FASTEST_M_S, _WIDEST_M = 15.0, 12.0, 0.3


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
    times, steps = columns["timestamp"], np.diff(columns["timestamp"])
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


def implausible(episode: Episode) -> Iterator[Finding]:
    for robot, tool in enumerate(episode.tools):
        position, steps = tool.T_world_tool[:, :3, 3], np.maximum(np.diff(tool.times), 1e-3)
        speed = norm(np.diff(position, axis=0)) / steps
        distances = {
            f"its tool is {norm(position).max():.0f} m from the origin": norm(np.ptp(position, axis=0)) > _FARTHEST_M
            or norm(position).min() > 10 * _FARTHEST_M,
            f"its tool moves at {speed.max():.0f} m/s": speed.max() > _FASTEST_M_S,
        }
        causes = distances if episode.metric else {}
        causes |= {
            f"its width runs from {tool.width.min():.3g} to {tool.width.max():.3g} m": not -0.02
            < tool.width.min()
            <= tool.width.max()
            < _WIDEST_M,
            "a joint turns more than twice round": tool.joints is not None
            and np.abs(tool.joints).max() > 4 * np.pi + 0.1,
        }
        turns = np.trace(tool.T_world_tool[1:, :3, :3] @ tool.T_world_tool[:-1, :3, :3].mT, axis1=1, axis2=2)
        causes["its tool spins, as if its angles were in degrees"] = (
            np.percentile(np.arccos(np.clip((turns - 1) / 2, -1, 1)) / steps, 75) > 8
        )
        if found := [cause for cause, present in causes.items() if present]:
            yield Finding("units", f"For robot {robot}, {', and '.join(found)}.", _UNITS)


def implausible_names(columns: Columns, names: dict[str, list[str] | None]) -> Iterator[Finding]:
    """Where nothing is known of a column but the names of its parts."""
    limits = {
        r"[xyz]": _FARTHEST_M,
        r"r[xyz]|roll|pitch|yaw": 4 * np.pi,
        r"q[xyzw]": 1.01,
        r"(gripper_)?width": _WIDEST_M,
    }
    for column, parts in names.items():
        values = columns[column].reshape(len(columns[column]), -1) if column in columns else np.zeros((1, 0))
        for part, most in zip(parts or (), np.abs(values.astype(float)).max(0), strict=False):
            if any(
                re.fullmatch(rf"((robot\d|left|right|eef|ee|tcp)[_.])*({form})", part.lower()) and most > limit
                for form, limit in limits.items()
            ):
                yield Finding(
                    "units", f"{part} of {column} reaches {most:.4g}, too much for metres or radians.", _UNITS
                )
