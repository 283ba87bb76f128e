"""How naturally a body does what people were filmed doing.

python -m benchmarks.posture SOURCE ... [--robot g1] [--set arm.mobile=fixed] [--picture FILE]

Each SOURCE is an output folder or a dataset. The time is of one core, as a share of the footage's length.
Upright is a waist within 20°. Hemmed in is a joint as near to a stop, or to another link, as the solver lets it go.
"""

import argparse
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from umi_tools.config import Settings, load_settings
from umi_tools.core.episode import Episode
from umi_tools.core.geometry import norm
from umi_tools.core.maths.spans import spread
from umi_tools.core.streams import BASE_POSE, FEASIBLE, FRAME, JOINTS
from umi_tools.core.vision.images import as_rgb
from umi_tools.datasets.loader import open_dataset
from umi_tools.retarget.episodes import ARM_CODES, retarget
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.loader import load_robot
from umi_tools.retarget.models.robot import Robot
from umi_tools.runtime.cache import Cache, Job
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Workers, quiet

_AT_A_STOP_RAD = np.radians(2)


class _InThisProcess(Workers):
    def _do(self, title: str, waiting: list[Job], costs: Mapping[Job, float]) -> None:
        for job in waiting:
            self.cache.compute(job)


def fitted(source: Path, robot: Robot, settings: Settings) -> tuple[list[Episode], float]:
    """And the seconds that it took."""
    episodes = open_dataset(source, settings).episodes
    with _InThisProcess(Cache(), 1, quiet) as workers:
        start = time.process_time()
        episodes = retarget(episodes, robot, "robot", settings.arm, workers)[0]
        seconds = time.process_time() - start
        return [
            replace(each, load_streams=partial(replace, each.streams())) for each in episodes if each.has_rows
        ], seconds


def by_row(episode: Episode, robot: Robot) -> dict[str, np.ndarray]:
    streams = episode.streams()
    arms = Arm(robot).for_tools(streams.robots)
    joints = streams[JOINTS]
    low, high, clear_low, clear_high = np.stack([(a.low, a.high, a.clear_low, a.clear_high) for a in arms], 1)
    turns = ~arms[0].slides
    waist = np.abs(joints[:, 0, : robot.shared][:, turns[: robot.shared]]).max(1, initial=0)
    path = streams[BASE_POSE][:, :2] if BASE_POSE in streams else np.zeros((len(streams), 2))
    return {
        "feasible": streams[FEASIBLE].all(1),
        "upright": np.degrees(waist) <= 20,
        "at a stop": np.minimum(joints - low, high - joints)[..., turns].min((1, 2)) < _AT_A_STOP_RAD,
        "hemmed in": np.minimum(joints - clear_low, clear_high - joints)[..., turns].min((1, 2)) < _AT_A_STOP_RAD,
        "driven": np.r_[0, norm(np.diff(path, axis=0))],
    }


def describe(rows: dict[str, np.ndarray]) -> str:
    done = rows["feasible"]
    shares = (
        f"{name} {rows[name][done].sum() / max(done.sum(), 1):.1%}" for name in ("upright", "at a stop", "hemmed in")
    )
    return f"{done.mean():4.0%} of {len(done):4} rows feasible; of those, {', '.join(shares)}"


def draw(episode: Episode, robot: Robot, path: Path) -> None:
    """Some frames, and below each the robot, from behind and above and from its right."""
    streams = episode.streams()
    rows = spread(len(streams), 6)
    arms = Arm(robot).for_tools(streams.robots)
    skeletons = [arm.skeleton(streams[JOINTS][rows, tool]) for tool, arm in enumerate(arms)]
    figure = Figure((12, 6), layout="constrained")
    columns = figure.subplots(3, len(rows), subplot_kw={"xticks": [], "yticks": [], "frame_on": False}).T
    for column, (axes, image) in enumerate(zip(columns, episode.pictures(0, streams[FRAME][rows, 0]), strict=True)):
        axes[0].imshow(as_rgb(image))
        axes[0].set_title(f"{streams.times[rows[column]]:.1f} s")
        for plot, view in zip(axes[1:], ([[0, -1, 0], [0.6, 0, 0.8]], [[1, 0, 0], [0, 0, 1]]), strict=True):
            seen = [each @ np.transpose(view) for each in skeletons]
            for points, colour in zip(seen, ("tab:red", "tab:blue"), strict=False):
                plot.plot(*points[column, robot.shared + 1 :].T, color=colour, linewidth=4)
                plot.plot(*points[column, : robot.shared + 2].T, color="grey", linewidth=6, solid_capstyle="round")
                plot.plot(*points[column, -1], "o", color="black")
            plot.update_datalim(np.reshape(seen, (-1, 2)))
            plot.set_aspect("equal")
    figure.savefig(path, dpi=70)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--robot", default="g1")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--picture", type=Path, help="Of the last source's longest episode.")
    args = parser.parse_args()
    use_one_thread()
    settings = load_settings(assignments=tuple(args.set))
    robot = load_robot(args.robot, settings.arm)
    fitted(args.sources[0], robot, settings)  # Loads the compiled code.
    for source in args.sources:
        episodes, seconds = fitted(source, robot, settings)
        every = [by_row(each, robot) for each in episodes]
        for episode, rows in zip(episodes, every, strict=True):
            codes = dict(Counter(each.code for each in episode.findings if each.code in ARM_CODES))
            print(f"  {episode.id}: {describe(rows)}; drives {100 * rows['driven'].sum():.0f} cm {codes}")
        share = seconds / sum(each.streams().seconds for each in episodes)
        whole = {name: np.concatenate([rows[name] for rows in every]) for name in every[0]}
        print(f"{source.name}: {describe(whole)}; time {share:.3f}")
    if args.picture:
        draw(max(episodes, key=lambda each: len(each.streams())), robot, args.picture)


if __name__ == "__main__":
    main()
