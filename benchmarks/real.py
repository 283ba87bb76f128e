"""Runs one stage of the installed `umi` on real recordings and holds the result against the targets.

Run it as `python -m benchmarks.real CHECK FOLDER`; docs/figures.md says what the folders hold.
Exits 1 where a target is missed.
"""

import argparse
import csv
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import h5py
import numpy as np
from scipy.spatial.transform import Rotation


def umi(*args: object) -> None:
    if subprocess.run(["umi", *map(str, args)], check=False).returncode:
        sys.exit(f"umi {args[0]} failed on {Path(str(args[1])).name}")


def euroc(folder: Path, scratch: Path) -> tuple[bool, str]:
    """The truth is the IMU's pose, so move it to the camera before comparing."""
    shutil.copytree(folder / "mav0", scratch / "input/mav0")
    umi("slam", scratch / "input", "-o", scratch / "poses.tum")
    found, truth = np.loadtxt(scratch / "poses.tum"), np.loadtxt(folder / "groundtruth_tum.txt")
    matrix = re.search(r"data: *\[(.*?)\]", (folder / "mav0/cam0/sensor.yaml").read_text(), re.S)[1]
    lever = np.array(matrix.split(","), float).reshape(4, 4)[:3, 3]
    camera = truth[:, 1:4] + Rotation.from_quat(truth[:, 4:]).apply(lever)
    a, b = np.column_stack([np.interp(found[:, 0], truth[:, 0], axis) for axis in camera.T]), found[:, 1:4]
    a, b = a - a.mean(0), b - b.mean(0)
    b = Rotation.align_vectors(a, b)[0].apply(b)
    mm, scale = 1e3 * np.sqrt(((a - b) ** 2).sum(1).mean()), (b * b).sum() / (a * b).sum()
    share = len(found) / len(list((folder / "mav0/cam0/data").iterdir()))
    return mm <= 15 and abs(
        scale - 1
    ) <= 0.02 and share >= 0.98, f"{mm:.1f} mm, scale {scale:.3f}, {share:.0%} of frames"


def width(folder: Path, scratch: Path) -> tuple[bool, str]:
    """These clips have no truth: count measured frames, and take jitter from second differences."""
    measured, frames, kinks = 0, 0, []
    for video in sorted(folder.glob("*.mp4")):
        umi("width", video, "-o", scratch / "width.csv")
        rows = list(csv.DictReader((scratch / "width.csv").open()))
        values = np.array([float(row["width"]) if int(row["tags"]) else np.nan for row in rows])
        with av.open(str(video)) as container:
            frames += container.streams.video[0].frames
        measured += np.isfinite(values).sum()
        kinks += list(np.abs(np.diff(values, 2)))
        span = f"{np.nanmin(values):.4f} to {np.nanmax(values):.4f} m"
        print(f"{video.name}: {np.isfinite(values).mean():.0%} measured, {span}")
    jitter, worst = 1e3 * np.nanmedian(kinks) / 1.65, 1e3 * np.nanpercentile(kinks, 99.5)
    share = measured / frames
    return (
        share >= 0.95 and jitter <= 0.3 and worst <= 8,
        f"{share:.0%} measured, jitter {jitter:.2f} mm, spikes {worst:.1f} mm",
    )


def egodex(folder: Path, scratch: Path) -> tuple[bool, str]:
    """`umi hands` gets the video, the lens and the palm's length. The headset's joints are the truth."""
    errors, widths, in_view = [], [], 0
    for video in sorted(folder.rglob("*.mp4")):
        with h5py.File(video.with_suffix(".hdf5")) as file:
            K, T_cam_world = file["camera/intrinsic"][:].astype(float), np.linalg.inv(file["transforms/camera"][:])
            joint = {name: (T_cam_world @ T[:])[:, :3, 3] for name, T in file["transforms"].items()}
        palm = np.median(np.linalg.norm(joint["rightHand"] - joint["rightMiddleFingerKnuckle"], axis=1))
        across = f"hands.field_of_view={np.degrees(2 * np.arctan(K[0, 2] / K[0, 0]))}"
        umi("hands", video, "--set", across, "--set", f"hands.palm_length={palm}", "-o", scratch / "hands.csv")
        rows = {(row["hand"], int(row["frame"])): row for row in csv.DictReader((scratch / "hands.csv").open())}
        for hand in ("left", "right"):
            thumb, index = joint[f"{hand}ThumbTip"], joint[f"{hand}IndexFingerTip"]
            pinch, width = (thumb + index) / 2, (np.linalg.norm(thumb - index, axis=1) - 0.014).clip(0)
            seen = np.flatnonzero((np.abs(pinch[:, :2] / pinch[:, 2:]) < K[:2, 2] / K[0, 0]).all(1))
            in_view += len(seen)
            for frame in (frame for frame in seen if (hand, frame) in rows):
                errors.append(1e3 * np.linalg.norm([float(rows[hand, frame][axis]) for axis in "xyz"] - pinch[frame]))
                widths.append(1e3 * (float(rows[hand, frame]["width"]) - width[frame]))
    median, tail, share = np.median(errors), np.percentile(errors, 95), len(errors) / in_view
    figures = f"median {median:.0f} mm, 95th percentile {tail:.0f} mm, {share:.0%} of frames"
    return (
        median <= 35 and tail <= 100 and share >= 0.85,
        f"{figures}, width {np.sqrt(np.mean(np.square(widths))):.0f} mm",
    )


if __name__ == "__main__":
    checks = {"euroc": euroc, "width": width, "egodex": egodex}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    if not shutil.which("umi"):
        sys.exit("there is no `umi` on PATH")
    with tempfile.TemporaryDirectory() as scratch:
        holds, figures = checks[args.check](args.folder, Path(scratch))
    print(f"{args.check}: {figures}")
    sys.exit(not holds)
