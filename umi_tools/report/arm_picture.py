"""The arm and its paths in 3D, and each joint against its range."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from umi_tools.core.episode import ToolPath
from umi_tools.core.spans import spread


@dataclass(frozen=True)
class Drawn:
    tool: ToolPath
    skeleton: np.ndarray  # In the world, for each row.
    joints: np.ndarray  # In the units that they are labelled with.


def draw_arm(
    path: Path, title: str, drawn: list[Drawn], joints: list[tuple[str, str, tuple[float, float] | None]]
) -> None:
    """Each joint is its name, its unit and its range."""
    figure = Figure(figsize=(14, 8), layout="constrained")
    figure.suptitle(f"{title}: red where the arm cannot follow", parse_math=False)
    grid = figure.add_gridspec(len(joints), 2)
    space = figure.add_subplot(grid[:, 0], projection="3d", xlabel="x (m)", ylabel="y (m)", zlabel="z (m)")
    plots = [figure.add_subplot(grid[row, 1]) for row in range(len(joints))]
    bases = set()
    for each in drawn:
        times, positions, spoilt = each.tool.times, each.tool.T_world_tool[:, :3, 3], ~np.asarray(each.tool.feasible)
        space.plot(*positions.T, color="tab:blue", linewidth=0.8)
        space.plot(*positions[spoilt].T, ".", color="tab:red", markersize=3)
        if (base := tuple(each.skeleton[0, 0])) not in bases:
            bases.add(base)
            for row in spread(len(times), 4):
                space.plot(*each.skeleton[row].T, "o-", color="0.25", linewidth=3, alpha=0.25 if row else 1)
        for plot, values in zip(plots, each.joints.T, strict=True):
            plot.plot(times, values, color="tab:blue", linewidth=0.8)
            plot.plot(times[spoilt], values[spoilt], ".", color="tab:red", markersize=2)
    space.set_aspect("equal")
    for plot, (name, unit, limits) in zip(plots, joints, strict=True):
        plot.set_ylabel(f"{name}\n({unit})", parse_math=False, fontsize=9)
        for limit in limits or ():
            plot.axhline(limit, color="0.25", linestyle="--", linewidth=1)
    plots[-1].set_xlabel("seconds")
    figure.savefig(path, dpi=100)
