"""What is unsafe in the commands for an arm's joints, a dexterous hand or a mobile base."""

from collections.abc import Iterator

import numpy as np

from umi_tools.core.geometry import norm
from umi_tools.retarget.dexterous.fingers import Fingers
from umi_tools.retarget.models.robot import DexterousHand, Drive

_FINGER_NOISE_DEG = 3.0  # A demonstration's fingers rest on their limits, so a policy's go a little past them.
_SLIP_M_S = 0.02


def speed_faults(names: list[str], limits: np.ndarray, times: np.ndarray, path: np.ndarray) -> Iterator[str]:
    shares = (np.abs(np.diff(path, axis=0)) / np.diff(times)[:, None] / limits).max(0)
    if shares.max() > 1:
        yield f"{names[shares.argmax()]} moves at {shares.max():.2f} times its limit."


def finger_faults(hand: DexterousHand, times: np.ndarray, path: np.ndarray) -> Iterator[str]:
    """`path` begins with the joints that were last reported."""
    fingers = Fingers(hand)
    low, high = np.array([joint.range for joint in hand.joints]).T
    beyond = np.maximum(low - np.degrees(path[1:]), np.degrees(path[1:]) - high).max(0)
    if beyond.max() > _FINGER_NOISE_DEG:
        yield f"{fingers.names[beyond.argmax()]} goes {beyond.max():.0f}° beyond its range."
    yield from speed_faults(fingers.names, fingers.speeds, times, path)


def base_faults(drive: Drive, speeds: np.ndarray) -> Iterator[str]:
    if (speed := norm(speeds[:, :2]).max()) > drive.speed:
        yield f"The base moves at {speed:.2f} m/s, and its limit is {drive.speed:g}."
    if (turning := np.degrees(np.abs(speeds[:, 2]).max())) > drive.turning:
        yield f"The base turns at {turning:.0f}°/s, and its limit is {drive.turning:g}."
    if drive.kind == "differential" and (sideways := np.abs(speeds[:, 1]).max()) > _SLIP_M_S:
        yield f"The base moves sideways at {sideways:.2f} m/s, which its wheels cannot."
