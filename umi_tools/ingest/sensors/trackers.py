"""The log of a tracker that is fixed to a gripper: poses in a world and on a clock of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import dot, norm, pose, unit
from umi_tools.core.maths.spans import runs

from .sensor import Readings, covered

NAME = re.compile(r"tracker_?(\d+)")
_POSITION = r"(?:p|t|pos|position|translation)?[_.]?{}(?:_(m|cm|mm))?"
_QUATERNION = r"(?:q|quat|quaternion|r|rot|rotation|o|orientation)[_.]?{}"
_MATRIX = r"(?:m|mat|matrix|pose)_?{}"
_VALID = r"(b?pose_?)?(is_?)?(valid|tracked)"
_OPENVR_RUNNING_OK = 200
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_FASTEST_M_S = 6
_SLOWEST_MM_S = 200
_FROZEN_S = 0.05
_LEAP_M = 0.002


@dataclass(frozen=True)
class TrackerLog:
    times: np.ndarray
    positions: np.ndarray  # In metres.
    quaternions: np.ndarray  # Of unit length, with w last.
    period_s: float
    findings: tuple[Finding, ...] = ()

    def has(self, t: np.ndarray) -> np.ndarray:
        return covered(self.times, t, self.period_s)

    def at(self, t: np.ndarray) -> np.ndarray:
        after = np.searchsorted(self.times, t).clip(1, len(self.times) - 1)
        share = ((t - self.times[after - 1]) / (self.times[after] - self.times[after - 1]))[:, None]
        share = np.where(self.has(t)[:, None], share, share.clip(0, 1))
        first, second = self.quaternions[after - 1], self.quaternions[after]
        second = np.where(dot(first, second)[:, None] < 0, -second, second)
        R = Rotation.from_quat(first + share * (second - first)).as_matrix()
        return pose(R, self.positions[after - 1] + share * (self.positions[after] - self.positions[after - 1]))

    def _assuming(self, message: str) -> tuple[Finding, ...]:
        return *self.findings, Finding("tracker_assumed", message, "Nothing need be done if that is right.")

    def with_w_first(self) -> "TrackerLog":
        findings = self._assuming("Its quaternions fit the video only with w as their first number, and are read so.")
        return replace(self, quaternions=np.roll(self.quaternions, -1, 1), findings=findings)

    def mirrored(self) -> "TrackerLog":
        """About x, so that y or z stays up."""
        findings = self._assuming("It moves as the mirror image of the video, so its world is taken to be left-handed.")
        positions = self.positions * [-1, 1, 1]
        return replace(self, positions=positions, quaternions=self.quaternions * [1, -1, -1, 1], findings=findings)


def _columns(names: list[str], form: str, parts: Sequence[str]) -> list[int] | None:
    found = [[at for at, name in enumerate(names) if re.fullmatch(form.format(part), name)] for part in parts]
    return [each[0] for each in found] if all(len(each) == 1 for each in found) else None


def _position_unit(readings: Readings, name: str, times: np.ndarray, positions: np.ndarray) -> tuple[str, bool]:
    """And whether it is only assumed."""
    named = re.fullmatch(_POSITION.format("x"), name)
    stated = readings.unit.split(",")[0].strip().lower() or (named and named[1])
    if stated in _METRES:
        return stated, False
    stride = max(round(readings.hz / 10), 1)
    speed = np.percentile(norm(np.diff(positions[::stride], axis=0)) / np.diff(times[::stride]), 98)
    if not stated and not _FASTEST_M_S < speed < _SLOWEST_MM_S:
        return ("m", False) if speed <= _FASTEST_M_S else ("mm", True)
    message = f"It moves by {speed:.0f} a second, in a unit that is not known."
    remedy = f"Write `streams: {{{readings.name}: {{unit: mm}}}}`, or cm or m, in session.yaml."
    raise UmiError("bad_stream", message, remedy)


def _is_frozen(times: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A tracker that has lost its way may repeat its last pose, and then leap."""
    steps = np.r_[np.inf, norm(np.diff(positions, axis=0)), 0]
    frozen = np.zeros(len(times), bool)
    for run in runs(steps[:-1] == 0):
        frozen[run] = times[run.stop - 1] - times[run.start - 1] > _FROZEN_S and steps[run.stop] > _LEAP_M
    return frozen


def _poses(readings: Readings) -> tuple[np.ndarray, np.ndarray, str]:
    """Positions, quaternions, and the name of the first column of positions. OpenVR gives the rows of a matrix."""
    names, values = readings.names, readings.values
    position = _columns(names, _POSITION, "xyz")
    turn = next(filter(None, (_columns(names, _QUATERNION, parts) for parts in ("xyzw", "0123", "1234"))), None)
    if position and turn:
        return values[:, position].astype(float), values[:, turn].astype(float), names[position[0]]
    for first in (0, 1):
        if cells := _columns(names, _MATRIX, [f"{first + row}_?{first + column}" for row, column in np.ndindex(3, 4)]):
            matrices = values[:, cells].astype(float).reshape(-1, 3, 4)
            is_turn = np.abs(np.linalg.det(np.nan_to_num(matrices[..., :3])) - 1) < 0.05
            quaternions = np.zeros((len(values), 4))
            quaternions[is_turn] = Rotation.from_matrix(matrices[is_turn, :, :3]).as_quat()
            return matrices[..., 3], quaternions, "x"
    message = f"Its columns ({', '.join(names)}) are not a position and a quaternion, or a matrix."
    euler = " Euler angles are not read, since each logger means another thing by them." if "yaw" in names else ""
    raise UmiError("bad_stream", message + euler, "Call them t, x, y, z, qx, qy, qz and qw, or t and m00 to m23.")


def tracker_log(readings: Readings) -> TrackerLog:
    names = readings.names
    positions, quaternions, first_name = _poses(readings)
    good = (np.abs(norm(quaternions) - 1) < 0.05) & np.isfinite(positions).all(1) & positions.any(1)
    for name, values in zip(names, readings.values.T, strict=True):
        if re.fullmatch(_VALID, name):
            good &= values > 0
        elif re.fullmatch("e?tracking_?result", name):
            good &= values == _OPENVR_RUNNING_OK
    if good.sum() < readings.hz or good.sum() < 20:
        raise UmiError("bad_stream", "Hardly any row has a position and a unit quaternion.", "Check the logger.")
    times = readings.times[good]
    length, is_assumed = _position_unit(readings, first_name, times, positions[good])
    positions = positions[good] * _METRES[length]
    kept = ~_is_frozen(times, positions)
    log = TrackerLog(times[kept], positions[kept], unit(quaternions[good][kept]), 1 / readings.hz)
    return replace(log, findings=log._assuming("By its speed, its positions are millimetres.")) if is_assumed else log
