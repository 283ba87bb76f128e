"""python -m benchmarks.simulator.score OUT/truth.json DATASET: how far a UMI Zarr dataset is from the truth.

Each row is tied to its source frame by the stamp in its own image, so a pose stored beside the
wrong image counts as an error. Poses are compared in the table tag's frame, as they stand.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import imagecodecs.numcodecs
import numpy as np
import zarr
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, Slerp

from . import stamp
from .motion import pose

WRONG_MM, WRONG_DEG = 20.0, 5.0
_UR5E_DH = [(0.1625, 0, 90), (0, -0.425, 0), (0, -0.3922, 0), (0.1333, 0, 90), (0.0997, 0, -90), (0.0996, 0, 0)]


def _open(path: Path) -> Any:
    """The root group, untyped because zarr's types cannot say which members are arrays."""
    imagecodecs.numcodecs.register_codecs(verbose=False)
    return zarr.open_group(zarr.storage.ZipStore(path, mode="r") if path.is_file() else path, mode="r")


def _sources(images: np.ndarray) -> tuple[int, np.ndarray]:
    """The clip that an episode's images come from, and the frame of each."""
    stamps = [stamp.read(image) for image in images]
    if None in stamps:
        raise SystemExit("an image has no frame stamp: its top corners were cropped or painted over")
    clips, frames = np.array(stamps).T
    if len(set(clips)) > 1:
        raise SystemExit("an episode's images come from more than one clip")
    return clips[0], frames


def _true_poses(clip: dict, t: np.ndarray) -> np.ndarray:
    times, T = np.array(clip["time_s"]), np.array(clip["T_world_tcp"])
    t = np.clip(t, times[0], times[-1])
    return pose(CubicSpline(times, T[:, :3, 3])(t), Slerp(times, Rotation.from_matrix(T[:, :3, :3]))(t).as_matrix())


def _errors(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Millimetres and degrees between two stacks of poses."""
    d = np.linalg.inv(a) @ b
    return 1e3 * np.linalg.norm(d[:, :3, 3], axis=1), np.degrees(Rotation.from_matrix(d[:, :3, :3]).magnitude())


def _aligned_mm(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    a, b = (T[:, :3, 3] - T[:, :3, 3].mean(0) for T in (true, found))
    return 1e3 * np.linalg.norm(Rotation.align_vectors(a, b)[0].apply(b) - a, axis=1)


def _joint_replay_mm(joints: np.ndarray, tool: np.ndarray) -> np.ndarray:
    """How far a UR5e at these joints is from the tool path, with its base and tool offset fitted."""
    flange = np.eye(4)
    for angle, (d, a, twist) in zip(joints.T, _UR5E_DH, strict=True):
        turn = pose(np.zeros((len(angle), 3)), Rotation.from_euler("z", angle[:, None]).as_matrix())
        flange = flange @ turn @ pose([a, 0, d], Rotation.from_euler("x", twist, degrees=True).as_matrix())
    turns = [Rotation.from_matrix(T[:, :3, :3] @ T[0, :3, :3].T).as_rotvec() for T in (tool, flange)]
    base = Rotation.align_vectors(*turns)[0].as_matrix()
    system = np.concatenate([base @ flange[:, :3, :3], np.broadcast_to(np.eye(3), (len(tool), 3, 3))], 2).reshape(-1, 6)
    gap = (tool[:, :3, 3] - flange[:, :3, 3] @ base.T).ravel()
    return 1e3 * np.linalg.norm((system @ np.linalg.lstsq(system, gap)[0] - gap).reshape(-1, 3), axis=1)


def _overconfidence(error_mm: np.ndarray, sigma_mm: np.ndarray) -> float:
    """The RMS error over the RMS claimed, in the rows that claim one: a negative sigma is an unknown one."""
    claims = sigma_mm >= 0
    return float(np.sqrt(np.mean(error_mm[claims] ** 2) / np.mean(sigma_mm[claims] ** 2)))


def score(truth: dict, dataset: Path, adrift: Collection[int] = ()) -> dict[str, float]:
    """Errors and counts by name. The episodes in `adrift`, in worlds of their own, are judged by their shape alone.

    `overconfident_by` is that of the worst episode, and is left out where no row has an error bar.
    """
    clips, root = truth["clips"], _open(dataset)
    data, ends = root["data"], root["meta/episode_ends"][:]
    robots = 1 + max(clip["gripper"] for clip in clips)
    errors = defaultdict(list)
    kept_s = 0.0
    swapped = 0
    strays = 0
    seen: set[tuple[int, int]] = set()
    overconfidence = []
    for episode, (begin, end) in enumerate(zip([0, *ends[:-1]], ends, strict=True)):
        cameras = [_sources(data[f"camera{r}_rgb"][begin:end]) for r in range(robots)]
        shown = [np.array(clips[clip]["time_s"])[frames] for clip, frames in cameras]
        (first, frames), steps = cameras[0], np.diff(shown[0])
        rows = {(first, frame) for frame in frames}
        if clips[first]["role"] != "demo" or rows & seen or len(rows) < 10 or not 0 < steps.min() <= steps.max() < 0.11:
            strays += 1
            continue
        seen |= rows
        kept_s += steps.sum()
        swapped += clips[first]["gripper"] != 0
        tracks = []
        for r, (index, _) in enumerate(cameras):
            clip = clips[index]
            found = pose(
                data[f"robot{r}_eef_pos"][begin:end],
                Rotation.from_rotvec(data[f"robot{r}_eef_rot_axis_angle"][begin:end]).as_matrix(),
            )
            # A second gripper may be stated at its own frames or at the first camera's.
            t = min(shown[r], shown[0], key=lambda t: _aligned_mm(found, _true_poses(clip, t)).mean())
            true = _true_poses(clip, t)
            mm, deg = _errors(true, found)
            aligned_mm = _aligned_mm(found, true)
            if episode not in adrift:
                errors["position_mm"].append(mm)
                errors["rotation_deg"].append(deg)
            lag = min(int(np.searchsorted(t, t[0] + 1.0)), len(t) - 1)
            step_mm, step_deg = _errors(*(np.linalg.inv(T[:-lag]) @ T[lag:] for T in (true, found)))
            width = 1e3 * np.abs(
                data[f"robot{r}_gripper_width"][begin:end, 0] - np.interp(t, clip["time_s"], clip["width_m"])
            )
            for name, values in (
                ("aligned_mm", aligned_mm),
                ("one_second_mm", step_mm),
                ("one_second_deg", step_deg),
                ("width_mm", width),
            ):
                errors[name].append(values)
            if f"robot{r}_position_sigma" in data:
                sigma_mm = 1e3 * data[f"robot{r}_position_sigma"][begin:end].ravel()
                if (sigma_mm >= 0).any():
                    overconfidence.append(_overconfidence(aligned_mm if episode in adrift else mm, sigma_mm))
            if f"robot{r}_joint_pos" in data:
                feasible = data[f"robot{r}_feasible"][begin:end].ravel().astype(bool)
                errors["infeasible"].append(~feasible)
                if feasible.sum() > 30:
                    errors["joint_replay_mm"].append(
                        _joint_replay_mm(data[f"robot{r}_joint_pos"][begin:end][feasible], found[feasible])
                    )
            tracks.append((_true_poses(clip, shown[0]), found))
        if robots == 2:
            errors["between_grippers_mm"].append(
                _errors(*(np.linalg.inv(a) @ b for a, b in zip(*tracks, strict=True)))[0]
            )
            errors["image_skew_ms"].append(1e3 * np.abs(shown[0] - shown[1]))
    pooled = {name: np.concatenate(values) for name, values in errors.items()}
    takes = defaultdict(list)
    for clip in (clip for clip in clips if clip["role"] == "demo"):
        takes[clip["take"]].append(clip["time_s"])
    filmed_s = sum(min(t[-1] for t in take) - max(t[0] for t in take) for take in takes.values())
    out = {
        "demos": len(takes),
        "episodes": len(ends),
        "kept_share": kept_s / filmed_s,
        "swapped_episodes": swapped,
        "stray_episodes": strays,
    }
    if overconfidence:
        out["overconfident_by"] = np.max(overconfidence)
    if "infeasible" in pooled:
        out["infeasible_share"] = pooled.pop("infeasible").mean()
    out |= {name: np.sqrt(np.mean(values**2)) for name, values in pooled.items()}
    for name in ("position_mm", "aligned_mm", "width_mm", "image_skew_ms"):
        if name in pooled:
            out[f"worst_{name}"] = pooled[name].max()
    if "position_mm" in pooled:
        out["wrong_share"] = ((pooled["position_mm"] > WRONG_MM) | (pooled["rotation_deg"] > WRONG_DEG)).mean()
    return {name: round(float(value), 4) for name, value in out.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path)
    parser.add_argument("dataset", type=Path)
    args = parser.parse_args()
    print(json.dumps(score(json.loads(args.truth.read_text()), args.dataset), indent=1))
