"""Small datasets with one tool or two, and a pretend robot that lives through their rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import synthetic
from umi_tools.core.episode import Layout
from umi_tools.core.geometry import base_pose, exp, pose
from umi_tools.core.streams import POSE, WIDTH, Streams

FPS = 30
WITHIN_REACH = 0.45, -0.45, 0.0, 2.4  # A base from which a UR5e can do the demonstrations.
BASES = (0.3, -0.6, 0.0, 1.1), (-0.4, -0.5, 0.0, 2.0)


def tumbling(rng, rows=40):
    """It turns far enough to cross every seam of every form of rotation."""
    spin = exp(np.outer(np.arange(rows), rng.normal(0, 0.15, 3))) @ exp(rng.normal(0, 2, 3))
    values = {POSE: pose(spin, rng.normal(0, 0.01, (rows, 3)).cumsum(0)), WIDTH: rng.uniform(0, 0.11, rows)}
    return Streams.of_tool(np.arange(rows) / FPS, None, values)


def _pair(seed):
    own = synthetic.demonstration(seed, fps=FPS)
    other = own.with_values({POSE: base_pose((0.5, 0.1, 0, 0.4)) @ own[POSE][::-1]})
    return Streams.side_by_side([own, other])


def two_grippers(seeds, side=32):
    layout = Layout({"camera0": (side, side), "camera1": (side, side)}, FPS, robots=2)
    episodes = synthetic.source(seeds, side, FPS)
    return [
        replace(each, layout=layout, load_streams=partial(_pair, seed))
        for each, seed in zip(episodes, seeds, strict=True)
    ]
