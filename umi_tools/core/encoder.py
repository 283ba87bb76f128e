"""What a gripper's angle sensor logged."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class EncoderRun:
    """From one start of the logger to the next. Each has a clock of its own."""

    times: np.ndarray
    turns: np.ndarray  # Unwrapped.
    marks_s: np.ndarray


@dataclass(frozen=True)
class EncoderLog:
    runs: list[EncoderRun]
    counts_a_turn: int
    bus_errors: int
    magnet_faults: tuple[str, ...]
    unreadable_lines: int
