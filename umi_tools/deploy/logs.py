"""The plain logs of a robot's driver: a sheet with a column of times, and a row for each reading or command."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from umi_tools.core.findings import UmiError, naming
from umi_tools.core.geometry import norm, pose
from umi_tools.core.text.sheets import Sheet, plain_name, read_sheet
from umi_tools.datasets.actions.rotations import NAMES, as_matrices
from umi_tools.retarget.kinematics.arm import Arm

# Each name for the times, and its unit in seconds.
_TIMES = {"time_s": 1, "t": 1, "time": 1, "timestamp": 1, "time_ms": 1e-3, "time_us": 1e-6, "time_ns": 1e-9}
_FEWEST_ROWS = 20
_LONGEST_STEP_S = 0.25
_FARTHEST_M = 10
_MOST_TURNS = 2.1


def _bad(path: Path, message: str, remedy: str) -> UmiError:
    return UmiError("bad_log", message, remedy, path)


@dataclass(frozen=True)
class Log:
    path: Path
    times: np.ndarray
    sheet: Sheet

    @property
    def names(self) -> list[str]:
        """Of its columns, but for the times."""
        return [name for name in self.sheet.names if name and name not in _TIMES]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        with naming(self.path):
            values = self.sheet.numbers(list(names))
        if len(empty := np.argwhere(~np.isfinite(values))):
            row, column = empty[0]
            raise _bad(self.path, f"Line {self.sheet.rows[row][0]} has no {names[column]}.", "Take that line out.")
        return values

    def poses(self) -> np.ndarray:
        form = next((form for form in ("quaternion", "rotvec") if {*"xyz", *NAMES[form]} <= set(self.names)), None)
        if not form:
            remedy = "Give x, y, z and either qx, qy, qz, qw or rx, ry, rz. For a log of joints, add --robot."
            raise _bad(self.path, "It has no poses.", remedy)
        positions = self.numbers("xyz")
        turns = self.numbers(NAMES[form])
        if np.abs(positions).max() > _FARTHEST_M:
            raise _bad(self.path, f"A position is {np.abs(positions).max():.0f}.", "Give metres, not millimetres.")
        if np.abs(norm(turns) - 1).max() > 0.01 if form == "quaternion" else norm(turns).max() > 2.01 * np.pi:
            raise _bad(self.path, "Its rotations are not what their names say.", "Give unit quaternions, or radians.")
        return pose(as_matrices(turns, form), positions)

    def joints(self, arm: Arm) -> np.ndarray:
        wanted = [plain_name(joint.name) for joint in arm.robot.joints]
        names = [name if name in self.names else f"{name}_joint" for name in wanted]
        if not set(names) <= set(self.names):
            raise _bad(self.path, "It lacks a joint of that robot.", f"Name its columns {', '.join(wanted)}.")
        joints = self.numbers(names)
        if np.abs(joints).max() > 2 * np.pi * _MOST_TURNS:
            raise _bad(self.path, f"A joint is at {np.abs(joints).max():.0f}.", "Give radians, not degrees.")
        return joints


def read_log(path: Path) -> Log:
    sheet = read_sheet(path, lambda names: bool(names & _TIMES.keys()), "a column called time_s")
    name = next(name for name in _TIMES if name in sheet.names)
    times = Log(path, np.zeros(0), sheet).numbers([name])[:, 0] * _TIMES[name]
    if len(times) < _FEWEST_ROWS:
        raise _bad(path, f"It has only {len(times)} rows.", "Log ten seconds or more, many times a second.")
    if (steps := np.diff(times)).min() <= 0:
        line = sheet.rows[np.argmax(steps <= 0) + 1][0]
        raise _bad(path, f"Its time does not go forward at line {line}.", "Log one run, on a monotonic clock.")
    if np.median(steps) > _LONGEST_STEP_S:
        remedy = "Log many times a second. If the times are not seconds, call them time_ms, time_us or time_ns."
        raise _bad(path, f"Its rows are {np.median(steps):.3g} s apart.", remedy)
    return Log(path, times, sheet)
