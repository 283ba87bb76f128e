"""Bodies with two arms, and mobile bases, on paths whose feasibility is known.

python -m benchmarks.bodies g1 [--paths 200]   Two-armed motions made from the G1's own joints.
python -m benchmarks.bodies walk [SOURCE]      A made-up walk, or a dataset's episodes, with and without a base.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from umi_tools.config import load_settings
from umi_tools.core.geometry import exp, pose
from umi_tools.core.streams import FEASIBLE, Streams
from umi_tools.datasets.loader import open_dataset
from umi_tools.retarget import checks
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.branches import postures_of
from umi_tools.retarget.kinematics.ik import Solved, Solver
from umi_tools.retarget.models.loader import load_robot
from umi_tools.retarget.placement.fixed_base import place_arms
from umi_tools.runtime.worker import use_one_thread

from .arms import FREE, TIMES, episode, followed


def body(name: str, *assignments: str) -> Arm:
    return Arm(load_robot(name, load_settings(assignments=tuple(f"arm.{each}" for each in assignments)).arm))


def two_armed_motions(robot: Arm, seed: int) -> Iterator[Streams]:
    """About anywhere in the middle half of each joint's range, swinging by up to a tenth of it.

    Those that collide, need 80% of a torque limit or come within three times the singularity bound are left out.
    """
    rng = np.random.default_rng(seed)
    arms = robot.for_tools(2)
    solver = Solver(*arms)
    shared = robot.robot.shared
    span = solver.high - solver.low
    while True:
        phases = TIMES[:, None] * rng.uniform(0.5, 2, len(span)) + rng.uniform(0, 7, len(span))
        middle = solver.low + span * rng.uniform(0.25, 0.75, len(span))
        joints = middle + span * rng.uniform(0.03, 0.1, len(span)) * np.sin(phases)
        chains = joints[:, : len(robot.home)], np.c_[joints[:, :shared], joints[:, len(robot.home) :]]
        poses = np.stack([arm.replay(chain) for arm, chain in zip(arms, chains, strict=True)], 1)
        solved = []
        is_easy = True
        for arm, chain in zip(arms, chains, strict=True):
            solved.append(Solved(chain, 0 * TIMES, np.array([arm.jacobian(row) for row in chain])))
            is_easy &= arm.dexterity(solved[-1].jacobians).min() > 3 * checks.LEAST_DEXTERITY
            is_easy &= (np.abs(arm.torque(chain, 0 * chain, 0 * chain)) < 0.8 * arm.torques).all()
        if is_easy and not any(postures_of(solver, FREE, solved, poses)):
            yield Streams.side_by_side([episode(poses[:, tool]) for tool in range(2)])


def g1(paths: int, seed: int) -> None:
    robot = body("g1")
    motions = two_armed_motions(robot, seed)
    results = [followed(robot, next(motions), [FREE] * 2) for _ in range(paths)]
    good = [each for each in results if each.streams[FEASIBLE].all()]
    print(f"{len(good)} of {paths} feasible; worst {1e3 * max(each.replay_m for each in good):.4f} mm")


def walk() -> Streams:
    """Three metres in ten seconds and round a corner, with the gripper swaying ahead of the operator."""
    times = np.arange(300) / 30
    share = (1 - np.cos(np.pi * times / times[-1])) / 2
    yaws = np.pi / 2 * share
    places = np.column_stack([2 * np.sin(yaws), 2 - 2 * np.cos(yaws), 0.25 + 0.02 * np.sin(9 * times)])
    turns = exp(np.outer(yaws, [0, 0, 1])) @ exp(np.array([0, 2.2, 0])) @ exp(np.array([0, 0, -np.pi / 2]))
    return episode(pose(turns, places + 0.05 * np.sin(times[:, None] * [2, 3, 1])), times=times)


def walks(source: Path | None) -> None:
    takes = [each.streams() for each in open_dataset(source, load_settings(), False).episodes] if source else [walk()]
    for name in ("ur5e", "g1", "tiago_pro"):
        for kind in ("fixed", "holonomic", "differential"):
            robot = body(name, f"mobile={kind}")
            stands = place_arms(robot, takes, 0.0, -0.75)
            results = [followed(robot, take, stands, fit_width=True) for take in takes]
            shares = " ".join(f"{each.streams[FEASIBLE].mean():.0%}" for each in results)
            codes = sorted({finding.code for each in results for finding in each.findings[0]})
            print(f"{name}, {kind}: rows feasible {shares} {codes}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=("g1", "walk"))
    parser.add_argument("source", nargs="?", type=Path)
    parser.add_argument("--paths", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    use_one_thread()
    if args.check == "g1":
        g1(args.paths, args.seed)
    else:
        walks(args.source)
