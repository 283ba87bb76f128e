"""python -m benchmarks.robot_setup: plants a mounting and three delays, and has `umi calibrate` recover them."""

import argparse
import json
import subprocess
import tempfile
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.geometry import angle_between, base_pose, exp, inverse, pose

from .simulator.camera import Camera
from .simulator.recorder import furnished
from .simulator.robot_cell import WristCamera

FPS = 30
_EPOCH_S = 1.8e9
_T_TAG_BASE = base_pose((0.1, -0.6, 0.0, 1.4))


@dataclass(frozen=True)
class Planted:
    T_flange_camera: np.ndarray
    T_base_tag: np.ndarray
    latencies_s: dict[str, float]


def waves(rng: np.random.Generator, columns: int, hertz: tuple[float, float]):
    """A smooth motion between -1 and 1 that does not repeat, as a function of time."""
    rates = 2 * np.pi * rng.uniform(*hertz, (2, columns))
    phases = rng.uniform(0, 2 * np.pi, (2, columns))
    return lambda t: np.sin(rates * np.asarray(t)[..., None, None] + phases).mean(-2)


def write_log(path: Path, times: np.ndarray, **columns: np.ndarray) -> None:
    rows = np.column_stack([times + _EPOCH_S, *columns.values()])
    np.savetxt(path, rows, "%.6f", ",", header=",".join(["time_s", *columns]), comments="")


def log_drive(folder: Path, part: str, latency_s: float, rng: np.random.Generator) -> None:
    """Commands at 30 Hz, and noisy readings at 100 Hz with jitter in their stamps."""
    names, size = (["x", "y", "z"], 0.1) if part == "arm" else (["width"], 0.04)
    motion = waves(rng, len(names), (0.2, 0.9))
    sent = np.arange(0, 15, 1 / 30)
    read = np.arange(0, 15, 1 / 100)
    measured = size * (1 + motion(read - latency_s)) + rng.normal(0, 2e-4, (len(read), len(names)))
    write_log(folder / f"{part}_commanded.csv", sent, **dict(zip(names, size * (1 + motion(sent)).T, strict=True)))
    stamps = read + rng.uniform(-1e-3, 1e-3, len(read))
    write_log(folder / f"{part}_measured.csv", stamps, **dict(zip(names, measured.T, strict=True)))


def _circling(rng: np.random.Generator):
    """The camera over the tag, looking roughly at it."""
    motion = waves(rng, 6, (0.08, 0.3))

    def T_tag_camera(t: np.ndarray) -> np.ndarray:
        share = motion(t)
        around = Rotation.from_euler("ZX", share[..., :2] * [1.0, 0.45] + [0, np.pi + 0.55]).as_matrix()
        position = -around[..., 2] * (0.27 + 0.09 * share[..., 2:3])
        return pose(around @ exp(share[..., 3:] * [0.4, 0.75, 0.6] + [-0.25, 0, 0]), position)

    return T_tag_camera


def film(folder: Path, seed: int, width: int, seconds: float) -> Planted:
    """Writes wrist.mp4, frames.csv and arm.csv, and the logs of the arm's and the gripper's drives."""
    rng = np.random.default_rng([seed, 11])
    camera = Camera.random(rng, width)
    T_flange_camera = pose(exp(rng.normal(0, 0.1, 3)), rng.normal([0, -0.086, 0.015], 0.01))
    latencies = {"camera": rng.uniform(0.08, 0.2), "arm": rng.uniform(0.04, 0.15), "gripper": rng.uniform(0.05, 0.25)}
    T_tag_camera = _circling(rng)
    wrist = WristCamera(camera, seed, rng, [furnished(seed, False)[0].table_tag()])
    exposed = np.arange(0, seconds, 1 / FPS)
    with av.open(str(folder / "wrist.mp4"), "w") as container:
        stream = container.add_stream("libx264", Fraction(FPS), {"preset": "ultrafast", "crf": "20"})
        stream.width, stream.height = camera.size
        for t in exposed:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(wrist.frame(T_tag_camera, t, 0.08), "rgb24")))
        container.mux(stream.encode())
    write_log(folder / "frames.csv", exposed + latencies["camera"] + rng.uniform(-0.004, 0.004, len(exposed)))

    read = np.arange(-2, seconds + 1, 1 / 125)
    T = inverse(_T_TAG_BASE) @ T_tag_camera(read) @ inverse(T_flange_camera)
    T = T @ pose(exp(rng.normal(0, 1e-4, (len(T), 3))), rng.normal(0, 5e-5, (len(T), 3)))
    numbers = np.c_[T[:, :3, 3], Rotation.from_matrix(T[:, :3, :3]).as_quat()]
    write_log(folder / "arm.csv", read, **dict(zip(["x", "y", "z", "qx", "qy", "qz", "qw"], numbers.T, strict=True)))
    for part in ("arm", "gripper"):
        log_drive(folder, part, latencies[part], rng)
    return Planted(T_flange_camera, inverse(_T_TAG_BASE), latencies)


COMMANDS = {
    "mounting": ["hand-eye", "wrist.mp4", "arm.csv"],
    "camera": ["latency", "camera", "wrist.mp4", "frames.csv", "arm.csv"],
    "arm": ["latency", "arm", "arm_commanded.csv", "arm_measured.csv"],
    "gripper": ["latency", "gripper", "gripper_commanded.csv", "gripper_measured.csv"],
}


def errors(setup: dict, planted: Planted) -> dict[str, float]:
    found = np.array(setup["T_flange_camera"])
    return {
        "mounting_mm": 1e3 * np.linalg.norm(found[:3, 3] - planted.T_flange_camera[:3, 3]),
        "mounting_deg": np.degrees(angle_between(found[:3, :3], planted.T_flange_camera[:3, :3])),
        **{f"{part}_ms": 1e3 * abs(setup[f"{part}_latency_s"] - true) for part, true in planted.latencies_s.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--width", type=int, default=1440)
    parser.add_argument("--seconds", type=float, default=20)
    args = parser.parse_args()
    for seed in args.seeds:
        with tempfile.TemporaryDirectory() as folder:
            planted = film(Path(folder), seed, args.width, args.seconds)
            said = {}
            for name, words in COMMANDS.items():
                command = ["umi", "calibrate", *words, "-o", "robot.json", "--json"]
                report = json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)
                said |= {f"{name}_{key}": value for key, value in report.items() if key.startswith("sigma")}
            figures = errors(json.loads(Path(folder, "robot.json").read_text()), planted) | said
        print(f"seed {seed}:", ", ".join(f"{name} {value:.3f}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
