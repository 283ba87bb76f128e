"""Head-camera videos with nothing else given, against motion capture or a headset.

python -m benchmarks.plain_video accuracy FOLDER [--lens]   Each NAME.mp4, by NAME.truth.csv or NAME.hdf5
python -m benchmarks.plain_video speed VIDEO PYTHON         CPU time, over that of MediaPipe's own landmarker

With --lens, the true field of view is given too. PYTHON is that of an environment with mediapipe and av.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from scipy.spatial.transform import Rotation

import umi_tools
from umi_tools.core.geometry import inverse, norm, pose, transform
from umi_tools.hands.detection.model import hand_model

_SECOND = 30  # Frames.
_LEAST_TRAVEL_M = 0.1  # A head that moves less has no scale to judge.
_LANDMARKER = """
import sys, av, mediapipe as mp, numpy as np
from mediapipe.tasks.python import BaseOptions, vision
options = vision.HandLandmarkerOptions(BaseOptions(sys.argv[2]), vision.RunningMode.VIDEO, num_hands=2)
landmarker = vision.HandLandmarker.create_from_options(options)
for frame in av.open(sys.argv[1]).decode(video=0):
    image = mp.Image(mp.ImageFormat.SRGB, np.ascontiguousarray(frame.to_ndarray(format="rgb24")))
    landmarker.detect_for_video(image, round(1e3 * frame.time))
"""


@dataclass(frozen=True)
class Truth:
    half_view: np.ndarray  # The tangents of half the angles across and down.
    T_world_cam: np.ndarray
    wrists: dict[str, np.ndarray]  # In the world, by side.

    def in_camera(self, side: str) -> np.ndarray:
        return transform(inverse(self.T_world_cam), self.wrists[side])

    def in_view(self, side: str) -> np.ndarray:
        wrist = self.in_camera(side)
        return (np.abs(wrist[:, :2]) < 0.9 * self.half_view * wrist[:, 2:]).all(1)


def read_truth(video: Path) -> Truth | None:
    if (sheet := video.with_suffix(".truth.csv")).exists():
        lens, position, turn, left, right = np.split(np.loadtxt(sheet, delimiter=",", skiprows=1), [3, 6, 10, 13], 1)
        T = pose(Rotation.from_quat(turn).as_matrix(), position)
        return Truth(np.median(lens[:, 1:] / lens[:, :1], 0), T, {"left": left, "right": right})
    if (headset := video.with_suffix(".hdf5")).exists():
        with h5py.File(headset) as file:
            K, T = file["camera/intrinsic"][:], file["transforms/camera"][:].astype(float)
            wrists = {side: file[f"transforms/{side}Hand"][:, :3, 3].astype(float) for side in ("left", "right")}
        return Truth(K[:2, 2] / K[0, 0], T, wrists)
    return None


def _session_of(video: Path, scratch: str) -> Path:
    (session := Path(scratch) / "session").mkdir()
    (session / video.name).write_bytes(video.read_bytes())
    return session


def _add_errors(figures: dict[str, list], episode: umi_tools.Episode, sides: list[str], truth: Truth) -> None:
    frames, camera = episode.frames[:, 0], episode.streams["camera0_pose"]
    T = pose(Rotation.from_rotvec(camera[:, 3:]).as_matrix(), camera[:, :3])
    R_true_own = Rotation.from_matrix(truth.T_world_cam[frames, :3, :3] @ T[:, :3, :3].mT).mean()
    true_path, path = (each[:, :3, 3] - each[:, :3, 3].mean(0) for each in (truth.T_world_cam[frames], T))
    if norm(np.ptp(true_path, axis=0)) > _LEAST_TRAVEL_M:
        figures["scale"].append(abs(np.vdot(R_true_own.apply(path), true_path) / np.vdot(true_path, true_path) - 1))
    for tool, side in enumerate(sides):
        wrist = episode.hand_joints[:, tool, 0]
        rows = truth.in_view(side)[frames] & episode.visible[:, tool]
        figures["wrist"] += norm(transform(inverse(T), wrist) - truth.in_camera(side)[frames])[rows].tolist()
        figures["sigma"] += episode.sigmas[rows, tool].tolist()
        drift = R_true_own.apply(wrist) - truth.wrists[side][frames]
        figures["motion"] += norm(drift[_SECOND:] - drift[:-_SECOND])[rows[_SECOND:] & rows[:-_SECOND]].tolist()


def _measure(video: Path, with_lens: bool) -> dict[str, list]:
    figures: dict[str, list] = defaultdict(list)
    truth = read_truth(video)
    settings = {}
    if truth:
        figures["in_view"] = [truth.in_view(side).sum() for side in truth.wrists]
        settings = {"hands.field_of_view": float(np.degrees(2 * np.arctan(truth.half_view[0])))} if with_lens else {}
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "out"
        umi_tools.process(_session_of(video, scratch), out, pipeline="egocentric", settings=settings)
        (take,) = json.loads((out / "summary.json").read_text())["episodes"]
        figures["kept"] = [sum(each["end_s"] - each["start_s"] for each in take["segments"]) / take["filmed_s"]]
        for episode in umi_tools.load_episodes(out, images=False) if truth and take["segments"] else ():
            _add_errors(figures, episode, take["hands"]["sides"], truth)
    return figures


def _describe(figures: dict[str, list]) -> str:
    words = [f"{np.mean(figures['kept']):.0%} kept"]
    if figures["wrist"]:
        words.append(f"{len(figures['wrist']) / sum(figures['in_view']):.0%} of the hands in view")
        words += [f"{name} {1e3 * np.median(figures[name]):.0f} mm" for name in ("wrist", "motion")]
        words.append(f"{np.sqrt(np.mean(np.divide(figures['wrist'], figures['sigma']) ** 2)):.2f} times its sigma")
    if figures["scale"]:
        words.append(f"scale off by {np.median(figures['scale']):.0%}")
    return ", ".join(words)


def accuracy(folder: Path, lens: bool) -> None:
    pooled: dict[str, list] = defaultdict(list)
    for video in sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".mp4", ".mov")):
        figures = _measure(video, lens)
        print(f"{video.relative_to(folder)}: {_describe(figures)}", flush=True)
        for name, values in figures.items():
            pooled[name] += values
    print(f"All: {_describe(pooled)}")


def _cpu_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(video: Path, python: Path) -> None:
    """The least of three turns each, so that our first, which may compile, does not count."""
    turns = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as scratch:
            ours = _cpu_seconds("umi", "process", _session_of(video, scratch), "--pipeline", "egocentric")
        turns.append((ours, _cpu_seconds(python, "-c", _LANDMARKER, video, hand_model(None))))
    ours, theirs = np.min(turns, 0)
    print(f"{ours:.1f} CPU seconds, {ours / theirs:.2f} times MediaPipe's landmarker")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("run", choices=["accuracy", "speed"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--lens", action="store_true")
    given = parser.parse_args()
    accuracy(*given.paths, given.lens) if given.run == "accuracy" else speed(*given.paths)
