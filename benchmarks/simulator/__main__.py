"""python -m benchmarks.simulator SCENARIO OUT: writes OUT/session (the footage) and OUT/truth.json."""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from .chores import CHORES
from .recorder import Job, record, write_encoder_log
from .scenarios import SCENARIOS, plan

_TAKES = {fault or "clean": fault for scenario in SCENARIOS.values() for fault in scenario.faults}


def main(arguments: list[str] | None = None) -> None:
    """Render the session that these arguments describe, or else those of the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="another room, camera and motion")
    parser.add_argument("--width", type=int, default=1352, help="pixels; a GoPro records 2704")
    parser.add_argument("--fps", type=int, choices=(30, 60), default=60, help="29.97 or 59.94")
    parser.add_argument("--crf", type=int, default=21, help="H.264 quality; higher is smaller")
    parser.add_argument("--takes", nargs="+", choices=_TAKES, help="demonstrations in place of the scenario's list")
    parser.add_argument("--demos", type=int, help="how many; the scenario's list repeats")
    parser.add_argument("--mapping-seconds", type=float)
    parser.add_argument("--clock-error", type=float, default=0.0, help="seconds that the second camera's clock is off")
    parser.add_argument("--flat", action="store_true", help="leave the files as they come off the card")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args(arguments)

    scenario = SCENARIOS[args.scenario]
    if args.takes:
        scenario = replace(scenario, faults=tuple(_TAKES[name] for name in args.takes))
    if scenario.grippers > 1 and any(fault in CHORES for fault in scenario.faults):
        parser.error("a chore is done with one gripper: choose a scenario that has one")
    scenario = replace(
        scenario,
        faults=(scenario.faults * 60)[: args.demos or len(scenario.faults)],
        mapping_s=args.mapping_seconds or scenario.mapping_s,
    )
    takes = plan(scenario, args.seed, args.width, args.clock_error)
    if scenario.stamped and takes[-1].clips[-1].index > 63:
        parser.error("a frame stamp tells 64 clips apart: ask for fewer demos")
    videos = args.out / "session" / ("" if args.flat else "raw_videos")
    jobs = []
    for take in takes:
        for clip in take.clips:
            sorted_name = {"mapping": "mapping.mp4", "gripper_calibration": f"gripper_calibration/{clip.name}"}
            path = videos / (clip.name if args.flat else sorted_name.get(take.role, clip.name))
            path.parent.mkdir(parents=True, exist_ok=True)
            jobs.append(Job(scenario, args.seed, Fraction(args.fps * 1000, 1001), args.crf, take, clip, path))
    with ProcessPoolExecutor(args.jobs, initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        clips = list(pool.map(record, jobs))
    for clip in takes[-1].clips if scenario.encoder else []:
        (args.out / "session/encoder").mkdir(exist_ok=True)
        write_encoder_log(args.out / f"session/encoder/gripper{clip.hardware}.csv", takes, clip.gripper, args.seed)
    if scenario.egocentric:
        (args.out / "session/intrinsics.json").write_text(json.dumps(takes[0].clips[0].camera.as_openicc(), indent=1))
    truth = {"scenario": args.scenario, "seed": args.seed, "clips": clips}
    (args.out / "truth.json").write_text(json.dumps(truth, default=lambda array: np.round(array, 8).tolist()))
    print(f"{len(clips)} clips, {sum(len(c['time_s']) for c in clips)} frames in {args.out / 'session'}")


if __name__ == "__main__":
    main()
