"""Paths made from joint motions, whose feasibility is known, and what retargeting makes of them.

python -m benchmarks.arms feasible [--paths 200]
python -m benchmarks.arms speed          Needs pin-pink and quadprog.
python -m benchmarks.arms recorded CSV   One episode: x,y,z,rx,ry,rz,gripper_width at 59.94 Hz.
python -m benchmarks.arms urdfs FOLDER   Against the `robots` folder of example-robot-data.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pinocchio as pin

from umi_tools.core import shipped
from umi_tools.core.geometry import exp, pose
from umi_tools.core.streams import FEASIBLE, JOINTS, POSE, WIDTH, Streams
from umi_tools.retarget import checks
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.ik import Solved
from umi_tools.retarget.models.robot import Robot
from umi_tools.retarget.path_follower import Followed, follow
from umi_tools.retarget.placement.fixed_base import place_arms
from umi_tools.runtime.worker import use_one_thread

NAMES = list(shipped.known("calibration/robots"))
TIMES = np.arange(240) / 60
FREE = checks.Stand(np.eye(4), None)


def load(name: str, payload_kg: float = 0.0) -> Arm:
    return Arm(shipped.load(Robot, "calibration/robots", name), payload_kg)


def episode(poses: np.ndarray, width: float | np.ndarray = 0.04, times: np.ndarray = TIMES) -> Streams:
    return Streams.of_tool(times, None, {POSE: poses, WIDTH: np.zeros(len(times)) + width})


def followed(arm: Arm, taken: Streams, stands=(FREE,), retime=False, fit_width=False) -> Followed:
    return follow(arm, list(stands), taken, retime, fit_width)


def easy_motions(arm: Arm, seed: int) -> Iterator[np.ndarray]:
    """Anywhere in the middle 70% of each range, on any branch, at up to 40% of the limits on speed and acceleration.

    Those that collide, need 80% of a torque limit or come within three times the singularity bound are left out.
    """
    rng = np.random.default_rng(seed)
    low, high = np.maximum(arm.low, -np.pi), np.minimum(arm.high, np.pi)
    low, high = np.where(np.isfinite(arm.low) & (arm.high - arm.low < 6), [arm.low, arm.high], [low, high])
    while True:
        pace = rng.uniform(0.5, 2, len(low))
        swing = np.min([0.4 * arm.speeds / pace, 0.4 * arm.accelerations / pace**2, (high - low) / 10], axis=0)
        middle = (low + high) / 2 + rng.uniform(-0.25, 0.25, len(low)) * (high - low)
        phases, swing = TIMES[:, None] * pace + rng.uniform(0, 7, len(low)), swing * rng.uniform(0.3, 1, len(low))
        joints = middle + swing * np.sin(phases)
        solved = Solved(joints, 0 * TIMES, np.array([arm.jacobian(row) for row in joints]))
        torques = arm.torque(joints, swing * pace * np.cos(phases), -swing * pace**2 * np.sin(phases))
        clear = arm.dexterity(solved.jacobians).min() > 3 * checks.LEAST_DEXTERITY
        if (
            clear
            and (np.abs(torques) < 0.8 * arm.torques).all()
            and not checks.postures(arm, FREE, solved, arm.replay(joints))
        ):
            yield joints


def feasible(paths: int, seed: int) -> None:
    for name in NAMES:
        arm = load(name)
        motions = easy_motions(arm, seed)
        results = [followed(arm, episode(arm.replay(next(motions)))) for _ in range(paths)]
        good = [each for each in results if each.streams[FEASIBLE].all()]
        step = max(np.abs(np.diff(each.streams[JOINTS][:, 0], axis=0)).max() for each in good)
        worst = f"{1e3 * max(each.replay_m for each in good):.4f} mm, {max(each.replay_deg for each in good):.4f}°"
        print(f"{name}: {len(good)} of {paths} feasible; worst {worst}; largest step {np.degrees(step):.1f}°")


def _pink_rows_a_second(arm: Arm, paths: list[np.ndarray]) -> float:
    """Two steps of differential IK for each row, and no checks."""
    import pink

    model = arm.model.copy()
    model.lowerPositionLimit, model.upperPositionLimit = np.maximum(arm.low, -10), np.minimum(arm.high, 10)
    task, start = pink.FrameTask("tool", position_cost=1.0, orientation_cost=1.0), time.process_time()
    for joints in paths:
        configuration = pink.Configuration(model, model.createData(), joints[0])
        for target in arm.replay(joints):
            task.set_target(pin.SE3(target))
            for _ in range(2):
                configuration.integrate_inplace(
                    pink.solve_ik(configuration, [task], 1.0, solver="quadprog", damping=1e-9), 1.0
                )
    return len(paths) * len(TIMES) / (time.process_time() - start)


def speed() -> None:
    for name in ("ur5e", "panda"):
        arm, rng = load(name), np.random.default_rng(0)
        paths = [arm.home + 0.2 * np.sin(TIMES[:, None] * rng.uniform(0.5, 2, len(arm.home))) for _ in range(100)]
        episodes, start = [episode(arm.replay(joints)) for joints in paths], time.process_time()
        stands = place_arms(arm, episodes, 0.0)
        placed = time.process_time()
        good = sum(followed(arm, taken, stands).streams[FEASIBLE].all() for taken in episodes)
        ours, theirs = len(episodes) * len(TIMES) / (time.process_time() - placed), _pink_rows_a_second(arm, paths[:20])
        print(f"{name}: {ours:.0f} rows/s with all checks, {ours / theirs:.1f} times Pink's {theirs:.0f}")
        print(f"{name}: a base for 100 episodes in {placed - start:.1f} s, from which {good} are feasible")


def recorded(path: str) -> None:
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    taken = episode(pose(exp(rows[:, 3:6]), rows[:, :3]), rows[:, 6], np.arange(len(rows)) / 59.94)
    for name in NAMES:
        arm = load(name)
        stands = place_arms(arm, [taken], 0.0)
        before, after = (followed(arm, taken, stands, retime, fit_width=retime) for retime in (False, True))
        codes = [sorted({finding.code for finding in each.findings[0]}) for each in (before, after)]
        print(f"{name}: as filmed {codes[0]}; slowed {after.slowing and round(after.slowing, 2)} times {codes[1]}")


def urdfs(folder: str) -> None:
    """The package's UR5 and UR10 are other arms than the e-Series, and it has no FR3, Gen3 or ViperX."""
    for name, file in (("panda", "panda.urdf"), ("xarm7", "xarm7.urdf"), ("so101", "so101.urdf")):
        ours, model = load(name), pin.buildModelFromUrdf(str(next(Path(folder).rglob(file))))
        count, data, worst = len(ours.home), model.createData(), 0.0
        for joints in np.random.default_rng(0).uniform(ours.low, ours.high, (100, count)):
            pin.forwardKinematics(model, data, np.r_[joints, np.zeros(model.nq - count)])
            theirs = np.array([T.translation for T in data.oMi[1 : count + 1]])
            worst = max(worst, np.abs(ours.skeleton(joints[None])[0, 1 : count + 1] - theirs).max())
        ranges = np.abs(
            [ours.low - model.lowerPositionLimit[:count], ours.high - model.upperPositionLimit[:count]]
        ).max()
        print(f"{name}: joints within {1e3 * worst:.3f} mm, ranges within {np.degrees(ranges):.3f}°")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=("feasible", "speed", "recorded", "urdfs"))
    parser.add_argument("path", nargs="?")
    parser.add_argument("--paths", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    use_one_thread()
    if args.check == "feasible":
        feasible(args.paths, args.seed)
    elif args.check == "speed":
        speed()
    else:
        {"recorded": recorded, "urdfs": urdfs}[args.check](args.path)
