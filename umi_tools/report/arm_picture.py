"""The arm and its paths in 3D, and each joint against its range."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from umi_tools.core.episode import Episode
from umi_tools.core.geometry import base_pose
from umi_tools.core.maths.spans import spread
from umi_tools.core.streams import FEASIBLE, JOINTS, POSE
from umi_tools.retarget.checks import Stand
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.robot import Robot
from umi_tools.retarget.path_follower import stands_along
from umi_tools.runtime.atomic import replacing

_MOST_EPISODES = 30


def draw_arm(path: Path, title: str, robot: Robot, episodes: Sequence[Episode]) -> None:
    armed = [each for each in episodes if each.arm]
    if not armed:
        return
    arm = Arm(robot)
    figure = Figure(figsize=(14, 8), layout="constrained")
    figure.suptitle(f"{title}: red where the arm cannot follow", parse_math=False)
    grid = figure.add_gridspec(len(robot.joints), 2)
    space = figure.add_subplot(grid[:, 0], projection="3d", xlabel="x (m)", ylabel="y (m)", zlabel="z (m)")
    plots = [figure.add_subplot(grid[row, 1]) for row in range(len(robot.joints))]
    drawn_bases = set()
    for episode in (armed[index] for index in spread(len(armed), _MOST_EPISODES)):
        streams = episode.streams()
        stands = stands_along([Stand(base_pose(base), None) for base in episode.bases], streams)
        for tool, (base, own) in enumerate(zip(episode.bases, arm.for_tools(len(stands)), strict=True)):
            joints = streams[JOINTS][:, tool]
            positions = streams[POSE][:, tool, :3, 3]
            spoilt = ~streams[FEASIBLE][:, tool]
            space.plot(*positions.T, color="tab:blue", linewidth=0.8)
            space.plot(*positions[spoilt].T, ".", color="tab:red", markersize=3)
            if (tool, base) not in drawn_bases:
                drawn_bases.add((tool, base))
                rows = spread(len(joints), 4)
                for later, skeleton in enumerate(stands[tool].rows(rows).in_world(own.skeleton(joints[rows]))):
                    space.plot(*skeleton.T, "o-", color="0.25", linewidth=3, alpha=0.25 if later else 1)
            for plot, values in zip(plots, (joints / arm.units).T, strict=True):
                plot.plot(streams.times, values, color="tab:blue", linewidth=0.8)
                plot.plot(streams.times[spoilt], values[spoilt], ".", color="tab:red", markersize=2)
    space.set_aspect("equal")
    for plot, joint in zip(plots, robot.joints, strict=True):
        plot.set_ylabel(f"{joint.name}\n({'m' if joint.slides else '°'})", parse_math=False, fontsize=9)
        for limit in joint.range or ():
            plot.axhline(limit, color="0.25", linestyle="--", linewidth=1)
    plots[-1].set_xlabel("seconds")
    with replacing(path) as new:
        figure.savefig(new, dpi=100)
