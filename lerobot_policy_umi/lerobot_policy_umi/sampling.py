"""Has lerobot-train draw a mix's rows by its weights. LeRobot has no plug-in point for a sampler."""

import numpy as np
from lerobot.datasets.sampler import EpisodeAwareSampler

from .mixes import Mix, weighted_position

_GOLDEN = (5**0.5 - 1) / 2
_stock_frame_index = EpisodeAwareSampler._frame_index


def sample_by_weights(mix: Mix) -> None:
    """Only the row that a position stands for changes, so shuffling, sharding and resuming stay LeRobot's own."""

    def frame_index(sampler: EpisodeAwareSampler, position: int) -> int:
        if sampler.shuffle:
            ends = sampler._cum_lengths
            if not hasattr(sampler, "share_ends"):
                sampler.share_ends = np.cumsum(mix.shares(sampler._starts, np.diff(ends, prepend=0)))
            # It differs by the epoch, so that every row of an embodiment that is thinned out has its turn.
            offset = (0.5 + sampler._epoch * _GOLDEN) % 1
            position = weighted_position(position + offset, ends, sampler.share_ends)
        return _stock_frame_index(sampler, position)

    EpisodeAwareSampler._frame_index = frame_index
