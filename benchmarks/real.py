"""Runs one stage of the installed `umi` on real recordings and holds the result against the targets.

Run it as `python -m benchmarks.real CHECK FOLDER`; docs/figures.md says what the folders hold. `rests` takes a
second folder, and `wrist` a lens file.
Exits 1 where a target is missed.
"""

import argparse
import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import av
import h5py
import numpy as np
from scipy.spatial.transform import Rotation, Slerp

# The frames of EuRoC MH_01 in which the camera comes to rest, or stays there.
_MH_01_RESTS = (slice(260, 360), slice(260, 500), slice(300, 420), slice(400, 600))


@dataclass(frozen=True)
class PathError:
    """A camera path against the truth. The defaults stand for no path at all."""

    aligned_mm: float = np.inf
    scale: float = np.nan
    frame_share: float = 0.0
    tilt_deg: float = np.inf


def _succeeds(*args: object) -> bool:
    return subprocess.run(["umi", *map(str, args)], check=False).returncode == 0


def umi(*args: object) -> None:
    if not _succeeds(*args):
        sys.exit(f"umi {args[0]} failed on {Path(str(args[1])).name}")


def _interpolated(times: np.ndarray, known_times: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(times, known_times, axis) for axis in positions.T])


def _aligned(found: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both paths about their centroids, with the found one turned onto the true one."""
    found = found - found.mean(0)
    true = true - true.mean(0)
    return Rotation.align_vectors(true, found)[0].apply(found), true


def _rms(offsets: np.ndarray) -> float:
    return float(np.sqrt((offsets**2).sum(1).mean()))


def _euroc_error(folder: Path, scratch: Path, frames: slice = slice(None)) -> PathError:
    """Run `umi slam` on these frames of a EuRoC recording, and compare its path with the truth."""
    given = Path(tempfile.mkdtemp(dir=scratch))
    shutil.copytree(folder / "mav0", given / "mav0")
    listing = given / "mav0/cam0/data.csv"
    header, *listed = listing.read_text().splitlines()
    listing.write_text("\n".join([header, *listed[frames]]) + "\n")
    if not _succeeds("slam", given, "-o", given / "poses.tum"):
        return PathError()
    found = np.loadtxt(given / "poses.tum", ndmin=2)
    truth = np.loadtxt(folder / "groundtruth_tum.txt")
    frame_share = len(found) / len(listed[frames])
    found = found[(truth[0, 0] <= found[:, 0]) & (found[:, 0] <= truth[-1, 0])]

    # The truth is the IMU's pose, so move it to the camera before comparing.
    (matrix,) = re.findall(r"data: *\[(.*?)\]", (folder / "mav0/cam0/sensor.yaml").read_text(), re.S)
    T_imu_cam = np.array(matrix.split(","), float).reshape(4, 4)
    R_world_imu = Slerp(truth[:, 0], Rotation.from_quat(truth[:, 4:]))(found[:, 0])
    R_world_cam = R_world_imu * Rotation.from_matrix(T_imu_cam[:3, :3])
    camera = _interpolated(found[:, 0], truth[:, 0], truth[:, 1:4]) + R_world_imu.apply(T_imu_cam[:3, 3])

    path, true_path = _aligned(found[:, 1:4], camera)
    R_world_found = (R_world_cam * Rotation.from_quat(found[:, 4:]).inv()).mean()
    return PathError(
        aligned_mm=1e3 * _rms(path - true_path),
        scale=(path * path).sum() / (path * true_path).sum(),
        frame_share=frame_share,
        tilt_deg=np.degrees(np.arccos(min(R_world_found.as_matrix()[2, 2], 1))),
    )


def euroc(folder: Path, scratch: Path) -> tuple[bool, str]:
    """A whole EuRoC recording, against its true path."""
    error = _euroc_error(folder, scratch)
    holds = error.aligned_mm <= 5 and abs(error.scale - 1) <= 0.02 and error.frame_share >= 0.98
    return holds, f"{error.aligned_mm:.1f} mm, scale {error.scale:.3f}, {error.frame_share:.0%} of frames"


def rests(folder: Path, still_folder: Path, scratch: Path) -> tuple[bool, str]:
    """The stretches of EuRoC MH_01 in which the camera mostly stands still, and a recording in which it always does."""
    stretches = [(f"frames {frames.start} to {frames.stop}", folder, frames) for frames in _MH_01_RESTS]
    stretches.append(("all frames", still_folder, slice(None)))
    held = 0
    for name, recording, frames in stretches:
        error = _euroc_error(recording, scratch, frames)
        figures = f"{error.aligned_mm:.1f} mm, {error.frame_share:.0%} of frames, {error.tilt_deg:.1f}° off level"
        print(f"{recording.name}, {name}: {figures}")
        if error.aligned_mm <= 5 and error.frame_share >= 0.98 and error.tilt_deg <= 2:
            held += 1
    return held == len(stretches), f"{held} of {len(stretches)} stretches hold"


def _shape_error(poses: Path, reference: Path, video: Path) -> float:
    """The RMS distance from a `frame,x,y,z` path after a similarity alignment, as a share of that path's extent."""
    found = np.loadtxt(poses, ndmin=2)
    true = np.loadtxt(reference, delimiter=",", skiprows=1)
    with av.open(str(video)) as container:
        times = true[:, 0] / float(container.streams.video[0].average_rate or np.nan)
    path, true_path = _aligned(_interpolated(times, found[:, 0], found[:, 1:4]), true[:, 1:])
    scale = (path * true_path).sum() / (path * path).sum()
    return _rms(scale * path - true_path) / float(np.linalg.norm(np.ptp(true_path, axis=0)))


def wrist(folder: Path, lens: Path, scratch: Path) -> tuple[bool, str]:
    """Gripper footage with no IMU and no table tag: each NAME.mp4 against COLMAP's path, in NAME.sfm.csv."""
    options = ["--calibration", lens, "--set", "episodes.unscaled=keep"]
    references = sorted(folder.glob("*.sfm.csv"))
    poses = scratch / "poses.tum"
    held = 0
    for reference in references:
        session = Path(tempfile.mkdtemp(dir=scratch))
        video = session / reference.name.replace(".sfm.csv", ".mp4")
        shutil.copy(folder / video.name, video)
        processed = _succeeds("process", session, "--robot", "none", *options)
        if not processed or not _succeeds("slam", video, "-o", poses, *options):
            print(f"{video.name}: failed")
            continue
        (entry,) = json.loads((session / "umi_output/summary.json").read_text())["episodes"]
        kept = sum(part["end_s"] - part["start_s"] for part in entry["segments"]) / entry["filmed_s"]
        error = _shape_error(poses, reference, video)
        print(f"{video.name}: {kept:.0%} kept, {error:.1%} of the path's extent from COLMAP's")
        if kept >= 0.95 and error <= 0.03:
            held += 1
    return 0 < held == len(references), f"{held} of {len(references)} clips become episodes of the right shape"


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
    errors, widths, sigmas, in_view = [], [], [], 0
    for video in sorted(folder.rglob("*.mp4")):
        with h5py.File(video.with_suffix(".hdf5")) as file:
            K, T_cam_world = file["camera/intrinsic"][:].astype(float), np.linalg.inv(file["transforms/camera"][:])
            joint = {name: (T_cam_world @ T[:])[:, :3, 3] for name, T in file["transforms"].items()}
        palm = np.median(np.linalg.norm(joint["rightHand"] - joint["rightMiddleFingerKnuckle"], axis=1))
        across = f"hands.field_of_view={np.degrees(2 * np.arctan(K[0, 2] / K[0, 0]))}"
        umi(
            "hands",
            video,
            "--set",
            across,
            "--set",
            f"hands.palm_length={palm}",
            "--sigma",
            "-o",
            scratch / "hands.csv",
        )
        rows = {(row["hand"], int(row["frame"])): row for row in csv.DictReader((scratch / "hands.csv").open())}
        for hand in ("left", "right"):
            thumb, index = joint[f"{hand}ThumbTip"], joint[f"{hand}IndexFingerTip"]
            pinch, width = (thumb + index) / 2, (np.linalg.norm(thumb - index, axis=1) - 0.014).clip(0)
            seen = np.flatnonzero((np.abs(pinch[:, :2] / pinch[:, 2:]) < K[:2, 2] / K[0, 0]).all(1)).tolist()
            in_view += len(seen)
            for frame in (frame for frame in seen if (hand, frame) in rows):
                errors.append(1e3 * np.linalg.norm([float(rows[hand, frame][axis]) for axis in "xyz"] - pinch[frame]))
                sigmas.append(1e3 * float(rows[hand, frame]["sigma"]))
                widths.append(1e3 * (float(rows[hand, frame]["width"]) - width[frame]))
    median, tail, share = np.median(errors), np.percentile(errors, 95), len(errors) / in_view
    figures = f"median {median:.0f} mm, 95th percentile {tail:.0f} mm, {share:.0%} of frames"
    figures += f", {np.sqrt(np.mean(np.divide(errors, sigmas) ** 2)):.2f} times its sigma"
    return (
        median <= 20 and tail <= 70 and share >= 0.95,
        f"{figures}, width {np.sqrt(np.mean(np.square(widths))):.0f} mm",
    )


# Each check, and the paths that it takes before its scratch folder.
CHECKS: dict[str, tuple[Callable[..., tuple[bool, str]], list[str]]] = {
    "euroc": (euroc, ["folder"]),
    "rests": (rests, ["folder", "still_folder"]),
    "wrist": (wrist, ["folder", "lens"]),
    "width": (width, ["folder"]),
    "egodex": (egodex, ["folder"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="check", required=True)
    for name, (check, paths) in CHECKS.items():
        command = commands.add_parser(name, help=check.__doc__)
        for path in paths:
            command.add_argument(path, type=Path)
    args = parser.parse_args()
    if not shutil.which("umi"):
        sys.exit("there is no `umi` on PATH")
    check, paths = CHECKS[args.check]
    with tempfile.TemporaryDirectory() as scratch:
        holds, figures = check(*(getattr(args, path) for path in paths), Path(scratch))
    print(f"{args.check}: {figures}")
    sys.exit(not holds)


if __name__ == "__main__":
    main()
