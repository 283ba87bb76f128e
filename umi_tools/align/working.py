"""Cuts hands' paths into the stretches in which they are at work."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.episode import Episode, ToolPath
from umi_tools.core.findings import Finding
from umi_tools.core.grasps import holds
from umi_tools.core.spans import runs, seconds
from umi_tools.core.stillness import stillness

from .episodes import stretches

_SHORTEST_REPORTED_S, _AROUND_WORK_S = 0.1, 0.5
_HANDS_JITTER = 2.5  # How much more than a gripper's a still hand's path moves.
_LEAST_CLOSING_M, _STEADYING_S, _SHORTEST_HOLD_S = 0.015, 0.12, 0.3
_IN_VIEW = "Keep the whole hand in view and well lit. If one hand does the work, name it: --set hands.use=right."


def _with_grasps(tool: ToolPath) -> ToolPath:
    grasping = np.zeros(len(tool), bool)
    rate = 1 / np.median(np.diff(tool.times))
    for hold in holds(gaussian_filter1d(tool.width, _STEADYING_S * rate, mode="nearest"), _LEAST_CLOSING_M, 0.55):
        grasping[hold] = hold.stop - hold.start > _SHORTEST_HOLD_S * rate
    return replace(tool, grasping=grasping)


def at_work(hands: dict[str, ToolPath], usable: np.ndarray, idle_s: float) -> tuple[list[Episode], list[Finding]]:
    """Each path has a row for every frame, with NaN where the hand is not known."""
    whole, findings, kept = Episode(tuple(hands.values())), [], usable.copy()
    times = whole.times
    for side, tool in hands.items():
        kept &= (known := np.isfinite(tool.T_world_tool).all((1, 2)))
        findings += [
            Finding(
                "hand_lost", f"The {side} hand is not seen, so this stretch is cut.", _IN_VIEW, *seconds(times, run)
            )
            for run in runs(usable & ~known)
            if np.ptp(times[run]) > _SHORTEST_REPORTED_S
        ]
    for rows in stretches(times, kept):
        for run in runs(stillness(whole.rows(rows), _HANDS_JITTER)):
            start, end = seconds(times[rows], run)
            if end - start > idle_s:
                start, end = start + _AROUND_WORK_S * (run.start > 0), end - _AROUND_WORK_S * (run.stop < len(rows))
                kept[(times >= start) & (times <= end)] = False
                message = "No hand is at work, so this stretch is cut."
                findings.append(Finding("idle", message, "To keep it, raise hands.idle_s.", start, end))
    episodes = [Episode(tuple(map(_with_grasps, whole.rows(rows).tools))) for rows in stretches(times, kept)]
    return episodes, findings
