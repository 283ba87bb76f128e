"""python -m benchmarks.closed_loop FOLDER: from filmed demonstrations to a policy that drives a simulated UR5e.

It needs PyTorch. What is already in FOLDER is not filmed, processed or trained again. Nothing in the room can be
pushed, so a run is judged by where the fingers are as they close.
"""

import argparse
import json
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import umi_tools
from umi_tools.config import load_settings
from umi_tools.core.geometry import base_pose, inverse
from umi_tools.core.streams import SOURCE_FRAME
from umi_tools.datasets.loader import open_dataset
from umi_tools.deploy.setups import Setup, write_setup
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.ik import Solver
from umi_tools.retarget.models.loader import load_robot

from . import small_policy
from .simulator import __main__ as simulator
from .simulator.camera import T_CAM_TCP, Camera
from .simulator.chores import block_place, reaching_start
from .simulator.motion import OBJECT_WIDTH, OPEN_WIDTH, Track
from .simulator.recorder import furnished
from .simulator.robot_cell import Drive, WristCamera
from .simulator.scene import Box

WIDTH_PX = 800
SETUP = Setup(camera_latency_s=0.12, arm_latency_s=0.1, gripper_latency_s=0.15)
_THINKING_S = 0.05
_REPORT_S = 1 / 60
_REPORTS_A_PLAN = 12
_LONGEST_RUN_S = 8.0
_CLOSED_M = OBJECT_WIDTH + 0.005
_WITHIN_M = 0.015
_WRONG_ACTION = "relative,base,6d,chunk=32"  # The policy's are in the tool's frame.


@dataclass(frozen=True)
class Run:
    fingers: np.ndarray  # Where they closed, or else where the run ended.
    has_closed: bool
    refusals: int


def _datasets(folder: Path, seed: int) -> tuple[Path, Path]:
    """The export, and the same with the true poses in place of ours."""
    if not (folder / "reach/truth.json").exists():
        simulator.main(["reaching", str(folder / "reach"), f"--width={WIDTH_PX}", "--fps=30", f"--seed={seed}"])
    output = folder / "out"
    if not (output / "summary.json").exists():
        subprocess.run(["umi", "process", folder / "reach/session", "-o", output], check=True)
    paths = folder / "ours.hdf5", folder / "true.hdf5"
    if all(path.exists() for path in paths):
        return paths
    umi_tools.export(output, paths[0], action="lerobot")
    clips = {clip["file"]: clip for clip in json.loads((folder / "reach/truth.json").read_text())["clips"]}
    frames = {each.id: each.streams()[SOURCE_FRAME] for each in open_dataset(output, load_settings()).episodes}
    true = [
        replace(each, poses=np.array(clips[Path(each.sources[0]).name]["T_world_tcp"])[frames[each.id]])
        for each in umi_tools.load_episodes(output)
    ]
    base = json.loads((output / "summary.json").read_text())["episodes"][0]["arm"]["bases"]
    umi_tools.export(true, paths[1], action="lerobot", robot="ur5e", settings={"arm.bases": base})
    return paths


def drive(
    policy: small_policy.Policy,
    live: umi_tools.Deployment,
    T_world_base: np.ndarray,
    room: int,
    blocks: list[Box],
    rng: np.random.Generator,
) -> Run:
    """With a camera that no demonstration was filmed with. The policy gets what `observe` gives, and nothing else."""
    camera = WristCamera(
        Camera.random(rng, WIDTH_PX), room, rng, [*blocks, *furnished(room, False)[0].loose_items(rng)]
    )
    controller = umi_tools.Controller(live)
    model = Arm(load_robot("ur5e", load_settings().arm))
    start = inverse(T_world_base) @ Track(rng, reaching_start(rng)).poses(0.0)
    arm = Drive(Solver(model).settle(start, controller.start_joints[0]), SETUP.arm_latency_s)
    fingers = Drive(np.array([OPEN_WIDTH]), SETUP.gripper_latency_s)

    def T_world_cam(t: np.ndarray) -> np.ndarray:
        return T_world_base @ model.replay(arm.at(t)) @ inverse(T_CAM_TCP)

    live.reset()
    refusals = 0
    for tick, t in enumerate(np.arange(0, _LONGEST_RUN_S, _REPORT_S)):
        joints = arm.at(t)[None]
        report = {"poses": model.replay(joints), "widths": fingers.at(t), "time_s": t, "joints": joints}
        place = (T_world_base @ report["poses"][0])[:3, 3]
        if report["widths"][0] < _CLOSED_M:
            return Run(place, True, refusals)
        if tick % _REPORTS_A_PLAN:
            live.record(**report)
            continue
        exposed_s = t - SETUP.camera_latency_s
        frame = camera.frame(T_world_cam, exposed_s, fingers.at(exposed_s)[0])
        actions = policy.act(live.observe(images=[frame], **report))
        now_s = t + _THINKING_S
        try:
            commands = controller.commands(actions, now_s)
        except umi_tools.UmiError:
            refusals += 1
            arm.schedule(now_s, np.zeros(0), joints[:0])
            continue
        arm.schedule(now_s, commands.arm_send_s[:, 0], commands.joints[:, 0])
        fingers.schedule(now_s, commands.gripper_send_s[:, 0], commands.widths)
    return Run(place, False, refusals)


def _reach(
    policy: small_policy.Policy, live: umi_tools.Deployment, base: np.ndarray, room: int, seed: int
) -> tuple[float, int]:
    """How far from the block the fingers closed, if they did, and how many plans were refused."""
    rng = np.random.default_rng([seed, 12])
    place = block_place(rng)
    furniture = furnished(room, False)[0]
    run = drive(policy, live, base, room, [furniture.block(furniture.prints[0], place)], rng)
    return float(np.linalg.norm(run.fingers - place)) if run.has_closed else np.inf, run.refusals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="of the room and the demonstrations")
    parser.add_argument("--first-run", type=int, default=1000, help="the seed of the first run")
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--epochs", type=int, default=15)
    args = parser.parse_args()
    ours, true = _datasets(args.folder, args.seed)
    setup = args.folder / "robot.json"
    write_setup(setup, SETUP)
    base = json.loads((args.folder / "out/summary.json").read_text())["episodes"][0]["arm"]["bases"][0]
    trials = {"our poses": (ours, None), "wrong convention": (ours, _WRONG_ACTION), "true poses": (true, None)}
    for name, (dataset, action) in trials.items():
        policy = small_policy.trained(dataset, args.epochs)
        live = umi_tools.Deployment(dataset, setup=setup, action=action)
        seeds = range(args.first_run, args.first_run + args.runs)
        misses, refusals = np.array([_reach(policy, live, base_pose(base), args.seed, seed) for seed in seeds]).T
        print(
            f"{name}: {(misses <= _WITHIN_M).sum()} of {len(misses)} within {1e3 * _WITHIN_M:.0f} mm,"
            f" median {1e3 * np.median(misses):.1f} mm, {np.isinf(misses).sum()} never closed,"
            f" {refusals.sum():.0f} plans refused",
            flush=True,
        )


if __name__ == "__main__":
    main()
