"""python -m benchmarks.named_object FOLDER: the closed loop with two blocks, of which the instruction names one.

One policy is trained before `umi annotate` has given the takes their words from a sheet, and one after. It needs
PyTorch. What is already in FOLDER is not filmed, processed or trained again.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np

import umi_tools
from umi_tools.core.geometry import base_pose
from umi_tools.deploy.setups import write_setup

from . import small_policy
from .closed_loop import SETUP, WIDTH_PX, drive
from .simulator import __main__ as simulator
from .simulator.chores import two_blocks
from .simulator.recorder import furnished

_INSTRUCTION = "pick up the {} block"
_AT_M = 0.04  # The blocks are 12 cm apart or more.


def _datasets(folder: Path, seed: int) -> dict[str, Path]:
    output = folder / "choosing_out"
    paths = {"with words": folder / "worded.hdf5", "without": folder / "unworded.hdf5"}
    if not (folder / "choosing/truth.json").exists():
        simulator.main(["choosing", str(folder / "choosing"), f"--width={WIDTH_PX}", "--fps=30", f"--seed={seed}"])
    if not (output / "summary.json").exists():
        subprocess.run(["umi", "process", folder / "choosing/session", "-o", output], check=True)
    if not paths["without"].exists():
        umi_tools.export(output, paths["without"], action="lerobot")
    if not paths["with words"].exists():
        clips = json.loads((folder / "choosing/truth.json").read_text())["clips"]
        rows = [f"{clip['file']},0,,{_INSTRUCTION.format(clip['colour'])}" for clip in clips if "colour" in clip]
        (folder / "steps.csv").write_text("\n".join(["file,start_s,end_s,step", *rows]))
        subprocess.run(["umi", "annotate", output, "--steps", folder / "steps.csv"], check=True)
        umi_tools.export(output, paths["with words"], action="lerobot")
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="of the room and the demonstrations")
    parser.add_argument("--first-run", type=int, default=1000, help="the seed of the first run")
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--epochs", type=int, default=8)
    args = parser.parse_args()
    datasets = _datasets(args.folder, args.seed)
    write_setup(args.folder / "robot.json", SETUP)
    base = json.loads((args.folder / "choosing_out/summary.json").read_text())["episodes"][0]["arm"]["bases"][0]
    room = furnished(args.seed, False)[0]
    for name, dataset in datasets.items():
        policy = small_policy.trained(dataset, args.epochs)
        live = umi_tools.Deployment(dataset, setup=args.folder / "robot.json")
        gaps = []
        for seed in range(args.first_run, args.first_run + args.runs):
            rng = np.random.default_rng([seed, 12])
            choice = two_blocks(rng)
            places = {choice.colour: choice.place, choice.other_colour: choice.other_place}
            live.instruction = _INSTRUCTION.format(choice.colour)
            blocks = [room.block(getattr(room, colour), place) for colour, place in places.items()]
            run = drive(policy, live, base_pose(base), args.seed, blocks, rng)
            gaps.append([np.linalg.norm(run.fingers - place) for place in places.values()])
        named, other = np.array(gaps).T
        print(
            f"{name}: of {len(gaps)} runs, {(named < _AT_M).sum()} end within {1e3 * _AT_M:.0f} mm of the named block"
            f" and {(other < _AT_M).sum()} of the other. {(named < other).sum()} end nearer the named one.",
            flush=True,
        )


if __name__ == "__main__":
    main()
