"""Runs `umi process` on a simulated session and holds the result against the targets.

Run it as `python -m benchmarks.sessions CASE`, on Linux, with `umi` on PATH. Sessions are rendered once
(about five CPU minutes each) and kept in the user's cache folder. Options after `--` go to `umi process`.
Exits 1 where a target is missed. The targets hold for any seed, not only the first.
"""

import argparse
import contextlib
import ctypes
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import av

from . import rigs
from .simulator.scenarios import SCENARIOS
from .simulator.score import score

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    simulate: str
    at_most: dict[str, float]
    kept_share: float = 0.99
    options: str = ""
    rig: rigs.Rig = rigs.gopro
    own_worlds: bool = False  # Whether an episode that says it has a world of its own is judged by its shape alone.


_PR_SET_CHILD_SUBREAPER = 36
_SOUND = {"wrong_share": 0, "swapped_episodes": 0, "stray_episodes": 0}
_PRECISE = _SOUND | {"position_mm": 1.5, "aligned_mm": 0.7, "rotation_deg": 0.15, "width_mm": 0.3, "sigma_off_by": 3}
_HONEST = _SOUND | {"overconfident_by": 2.5, "width_mm": 0.3}
_SHAPE = {"aligned_mm": 20, "one_second_deg": 0.3, "width_mm": 0.3}
_VIDEO_ONLY = "--calibration {session}/lens.json --robot none"
_PAIR = _SOUND | {
    "position_mm": 2,
    "between_grippers_mm": 2.5,
    "worst_image_skew_ms": 9.5,
    "width_mm": 0.3,
    "worst_width_mm": 1.5,
}
CASES = {
    "first": Case(
        "desk",
        _SOUND
        | {"position_mm": 5, "rotation_deg": 0.6, "width_mm": 1.0, "joint_replay_mm": 0.5, "infeasible_share": 0.2},
        0.98,
    ),
    "card": Case("desk --flat --demos 3", _SOUND | {"position_mm": 5, "width_mm": 1.0}, 0.98),
    "desk": Case("desk", _PRECISE),
    "hard": Case(
        "hard",
        _SOUND
        | {"position_mm": 4, "rotation_deg": 0.3, "worst_width_mm": 3, "sigma_off_by": 3, "overconfident_by": 2.5},
        0.92,
    ),
    "other_camera": Case("other_camera", _SOUND | {"position_mm": 3, "rotation_deg": 0.3, "width_mm": 0.6}),
    "bimanual": Case("bimanual", _PAIR, 0.98),
    "unsynced": Case("bimanual --clock-error 41.3", _PAIR, 0.98),
    "faults": Case(
        "faults --fps 30", _SOUND | {"missed_faults": 0, "false_alarms": 0, "faults_ranked_above_clean": 0}, 0.95
    ),
    "ego": Case(
        "ego --fps 30",
        {"position_mm": 40, "aligned_mm": 25, "width_mm": 15, "stray_episodes": 0},
        0.75,
        "--pipeline egocentric --calibration {session}/intrinsics.json --set hands.palm_length=0.086",
    ),
    "kitchen": Case("kitchen --fps 30", _HONEST | {"position_mm": 2, "not_localised": 0}, own_worlds=True),
    "roaming": Case(
        "roaming --fps 30", _HONEST | {"position_mm": 5, "aligned_mm": 2.5, "not_localised": 1}, 0.98, own_worlds=True
    ),
    "worn": Case(
        "worn --fps 30",
        _HONEST | {"position_mm": 1.5, "rotation_deg": 0.15, "not_localised": 0, "sigma_off_by": 3},
        0.995,
        own_worlds=True,
    ),
    # The world may follow the table or stay with the room, so only the paths' shapes have a target.
    "bumped": Case(
        "bumped --fps 30",
        {"aligned_mm": 0.7, "not_localised": 0, "stray_episodes": 0, "change_unnoticed": 0},
        own_worlds=True,
    ),
    # A shift this small need not be named, but the error bars must cover what it does.
    "nudged": Case(
        "nudged --fps 30", _HONEST | {"position_mm": 5, "aligned_mm": 0.7, "not_localised": 0}, own_worlds=True
    ),
    "awkward": Case(
        "awkward --fps 30", _HONEST | {"position_mm": 2, "rotation_deg": 0.3, "not_localised": 0}, 0.98, own_worlds=True
    ),
    "video_only": Case(
        "desk --fps 30 --demos 4 --mapping-seconds 8", _SHAPE, 0.98, _VIDEO_ONLY, rigs.video_only, own_worlds=True
    ),
    # With no common world there is no `wrong_share`, so `worst_aligned_mm` catches a jump after the gap.
    "video_only_covered": Case(
        "covered --fps 30 --mapping-seconds 8",
        _SHAPE | {"worst_aligned_mm": 50, "overconfident_by": 2.5, "stray_episodes": 0},
        0.93,
        _VIDEO_ONLY,
        rigs.video_only,
        own_worlds=True,
    ),
    "full_size": Case("desk --width 2704 --crf 19", _PRECISE | {"cpu_per_decode": 1.7, "peak_mb": 1500}),
}
FAULT_CODES = {
    "pause": {"pause"},
    "retry": {"retry"},
    "no_grasp": {"no_grasp"},
    "too_fast": {"joint_speed", "torque"},
    "out_of_reach": {"out_of_reach"},
    "frozen": {"frozen_frames"},
    "imu_gap": {"imu_gap"},
}


def rendered(simulate: str, seed: int) -> Path:
    source = b"".join(p.read_bytes() for p in sorted((HERE / "simulator").glob("*.py")) if p.name != "score.py")
    name = f"{simulate.split()[0]}-{seed}-{hashlib.sha256(source + simulate.encode()).hexdigest()[:8]}"
    folder = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "umi-sessions" / name
    if not (folder / "truth.json").exists():
        command = [sys.executable, "-m", "benchmarks.simulator", *simulate.split(), str(folder), "--seed", str(seed)]
        subprocess.run(command, cwd=HERE.parent, check=True)
    return folder


def decode_seconds(session: Path) -> float:
    """CPU time to decode every video once, with all cores busy, and do nothing with it: the floor for any pipeline."""

    def decode(path: Path) -> None:
        with av.open(str(path)) as container:
            container.streams.video[0].thread_count = 1
            for _ in container.decode(video=0):
                pass

    videos = sorted((p for p in session.rglob("*") if p.suffix.lower() == ".mp4"), key=lambda p: -p.stat().st_size)
    start = time.process_time()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(decode, videos))
    return time.process_time() - start


def run_and_account(command: list) -> tuple[float, int]:
    """CPU seconds of a command and all that it starts, and the megabytes of the largest process."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child, cpu_s, peak_kb = subprocess.Popen(command), 0.0, 0
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, status, usage = os.wait4(-1, 0)
            if pid == child.pid and status:
                sys.exit(f"umi process ended with status {os.waitstatus_to_exitcode(status)}")
            cpu_s, peak_kb = cpu_s + usage.ru_utime + usage.ru_stime, max(peak_kb, usage.ru_maxrss)
    return cpu_s, peak_kb // 1024


def _codes(episode: dict) -> set[str]:
    return {finding["code"] for finding in episode.get("findings", [])}


def judge_summary(truth: dict, summary: dict, position_mm: float) -> dict[str, float]:
    """Are the planted faults named, the clean takes left alone, every take localised, and the error bars honest?"""
    episodes = {Path(source).name: e for e in summary["episodes"] for source in e["sources"]}
    demos = [
        (c["fault"], episodes.get(c["file"], {})) for c in truth["clips"] if c["role"] == "demo" and c["gripper"] == 0
    ]
    clean = [e for fault, e in demos if not fault]
    planted = [(FAULT_CODES[fault], e) for fault, e in demos if fault in FAULT_CODES]
    sigmas = [e["position_sigma_mm"] for _, e in demos if e.get("position_sigma_mm")]
    predicted = (sum(s * s for s in sigmas) / len(sigmas)) ** 0.5 if sigmas else 1e-9
    result = {
        "missed_faults": sum(not codes & _codes(e) or e["status"] == "accepted" for codes, e in planted),
        "false_alarms": sum(
            e.get("status") != "accepted" or any(codes & _codes(e) for codes in FAULT_CODES.values()) for e in clean
        ),
        "faults_ranked_above_clean": sum(
            (e.get("score") or 0) >= min(c.get("score") or 0 for c in clean) for _, e in planted
        ),
        "not_localised": sum(e.get("world") != "table_tag" for _, e in demos),
        "sigma_off_by": round(max(predicted / position_mm, position_mm / predicted), 2),
    }
    if SCENARIOS[truth["scenario"]].table_shift:
        result["change_unnoticed"] = sum("scene_changed" not in _codes(e) | _codes(summary) for _, e in demos)
    return result


def judge(truth: dict, out: Path, own_worlds: bool) -> dict[str, float]:
    """The scores of the dataset and the summary that `umi process` wrote to `out`."""
    summary = json.loads((out / "summary.json").read_text())
    adrift = [part["episode_index"] for e in summary["episodes"] if e.get("world") == "own" for part in e["segments"]]
    result = score(truth, out / "dataset.zarr.zip", adrift if own_worlds else ())
    return result | judge_summary(truth, summary, result.get("position_mm", 1e9))


def measure(case: Case, seed: int, options: list[str]) -> dict[str, float]:
    folder = rendered(case.simulate, seed)
    truth = json.loads((folder / "truth.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        session = Path(scratch, "session")
        out = Path(scratch, "out")
        case.rig(folder / "session", session, truth)
        own = [part.format(session=session) for part in case.options.split()]
        start = time.perf_counter()
        cpu_s, peak_mb = run_and_account(["umi", "process", session, "-o", out, *own, *options])
        wall_s = time.perf_counter() - start
        return judge(truth, out, case.own_worlds) | {
            "wall_s": round(wall_s, 1),
            "cpu_s": round(cpu_s, 1),
            "peak_mb": peak_mb,
            "cpu_per_decode": round(cpu_s / decode_seconds(session), 2),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--where", action="store_true", help="only render, and print the folder")
    own, _, passed = " ".join(sys.argv[1:]).partition(" -- ")
    args = parser.parse_args(own.split())
    case = CASES[args.case]
    if args.where:
        print(rendered(case.simulate, args.seed))
        return
    if not shutil.which("umi"):
        sys.exit("there is no `umi` on PATH")
    result = measure(case, args.seed, passed.split())
    print(json.dumps(result, indent=1))
    short = [
        f"{name} {result.get(name)} > {limit}"
        for name, limit in case.at_most.items()
        if not result.get(name, 1e9) <= limit
    ]
    if result["kept_share"] < case.kept_share:
        short.append(f"kept_share {result['kept_share']} < {case.kept_share}")
    error_mm = result.get("position_mm" if "position_mm" in case.at_most else "aligned_mm")
    print(f"{args.case}: " + ("; ".join(short) or f"holds, at {error_mm} mm"))
    sys.exit(bool(short))


if __name__ == "__main__":
    main()
