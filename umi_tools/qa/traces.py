"""A demonstration as quality control sees it, whether it has poses or only numbers."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.episode import Episode
from umi_tools.core.table import Table

_LEVER_M = 0.1  # A turn counts as the movement of a point this far from the tool.
_USUAL_TRAVEL_M, _USUAL_STROKE_M = 0.4, 0.08


@dataclass(frozen=True)
class Trace(Table):
    times: np.ndarray
    piece: np.ndarray  # Which of the demonstration's episodes each row is in.
    motion: np.ndarray  # (rows, robots, any), in metres or like them.
    widths: np.ndarray  # (rows, robots); NaN where nothing measures them.
    places: np.ndarray | None = None  # (rows, robots, 3)
    sigma: np.ndarray | None = None
    grasping: np.ndarray | None = None  # Where the source knows.
    metric: np.ndarray | None = None

    @property
    def unscaled(self) -> bool:
        """Whether it has places, in a unit that no threshold in metres applies to."""
        return self.metric is not None and not self.metric.all()


def of_episodes(episodes: tuple[Episode, ...]) -> Trace:
    traces = []
    for piece, episode in enumerate(episodes):
        tools = episode.tools
        T = np.stack([tool.T_world_tool for tool in tools], 1)
        motion = np.concatenate([T[..., :3, 3], _LEVER_M * T[..., :3, 0], _LEVER_M * T[..., :3, 2]], -1)
        widths = np.column_stack([tool.width * (np.nan if tool.width_bridged.all() else 1) for tool in tools])
        grasping = None if tools[0].grasping is None else np.column_stack([np.asarray(tool.grasping) for tool in tools])
        sigma = np.max([tool.position_sigma for tool in tools], axis=0)
        pieces = np.full(len(T), piece)
        metric = np.full(len(T), episode.metric)
        traces.append(Trace(episode.times, pieces, motion, widths, T[..., :3, 3], sigma, grasping, metric))
    return Trace.joined(traces)


def of_numbers(times: np.ndarray, state: np.ndarray, names: list[str] | None) -> Trace:
    """Units are unknown, so each kind of part is scaled to what is usual. A part named gripper grows as it opens."""
    state = state.reshape(len(times), -1).astype(float)
    names = names if names and len(names) == state.shape[1] else [""] * state.shape[1]
    grips = np.array(["grip" in name.lower() for name in names])
    motion, widths = state[:, ~grips], state[:, grips] if grips.any() else np.full((len(times), 1), np.nan)
    motion = motion * _USUAL_TRAVEL_M / max(np.ptp(motion, axis=0).max(initial=0), 1e-9)
    widths = widths * _USUAL_STROKE_M / max(np.abs(widths).max(), 1e-9)
    return Trace(times, np.zeros(len(times), int), np.repeat(motion[:, None], widths.shape[1], 1), widths)
