"""The simulated sample, its truth, and ways to spoil its clips."""

import json
import sys
from fractions import Fraction
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import av
import imagecodecs.numcodecs
import numpy as np
import zarr
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from benchmarks.simulator import gopro
from umi_tools.cli import main
from umi_tools.core.streams import POSE, WIDTH
from umi_tools.ingest.recorders import read_clip

ROOT = Path(__file__).parents[1] / "data_samples"
SESSION = ROOT / "session"
MAPPING = SESSION / "raw_videos/mapping.mp4"
CALIBRATION = SESSION / "raw_videos/gripper_calibration/GX010042.MP4"
DEMO, OTHER_DEMO = SESSION / "raw_videos/GX010043.MP4", SESSION / "raw_videos/GX010044.MP4"
FPS = Fraction(30000, 1001)
OPTIONS = "--format", "zarr", "--format", "lerobot", "--task", "move the block"  # Those of `processed`.
COMMAND = [sys.executable, "-c", "from umi_tools.cli import main; main()"]


def umi(*arguments, status=0):
    """An exception that a user would see as a traceback fails the test."""
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def told(*arguments, status=0):
    return json.loads(umi(*arguments, "--json", status=status).stdout)


def codes(findings):
    return {finding["code"] for finding in findings}


@cache
def whole_truth():
    return json.loads((ROOT / "truth.json").read_text())


def truth(clip):
    found = next(each for each in whole_truth()["clips"] if each["file"] == clip.name)
    return {key: np.array(value) if isinstance(value, list) else value for key, value in found.items()}


def copy_of(clip, path, mark=0):
    """With a mark, an empty box at its end makes it another file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(clip.read_bytes() + (b"\0\0\0\x0cfree" + mark.to_bytes(4)) * bool(mark))
    return path


def frames(clip):
    with av.open(str(clip)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def refilm(clip, path, images=None, serial=None, imu=lambda times, readings: (times, readings), **encoding):
    """The clip with other images, or with its IMU samples changed; `imu=None` leaves the telemetry out."""
    images = frames(clip) if images is None else images
    path.parent.mkdir(parents=True, exist_ok=True)
    encode(path, images, **encoding)
    if imu:
        add_imu(clip, path, len(images), serial, imu)
    return path


def add_imu(clip, path, count, serial, change=lambda times, readings: (times, readings)):
    original = read_clip(clip)
    times, readings = change(original.imu.times, original.imu.readings)
    frame_times = np.arange(count) / float(FPS)
    payloads = gopro.telemetry(original.model, times, readings[:, :3], readings[:, 3:], frame_times, 1 / 240)
    camera = SimpleNamespace(serial=serial or original.serial, model=original.model, readout_s=original.readout_s)
    gopro.add_telemetry(path, camera, payloads, count / float(FPS))


def encode(path, images, codec="libx264", pixels="yuv420p", dropped=()):
    with av.open(str(path), "w", format="mp4") as container:
        options = {"preset": "ultrafast", "crf": "19", "g": "30", "bf": "0", "x265-params": "log-level=none"}
        container.metadata["location"] = "+48.8584+002.2945/"  # As a camera with GPS notes it.
        stream = container.add_stream(codec, FPS, options)
        stream.height, stream.width, stream.pix_fmt = *images[0].shape[:2], pixels
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.pts, frame.time_base = number, 1 / FPS
            if number not in dropped:
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


def aligned_mm(found, true):
    """RMS error after a rigid alignment, with no change of scale."""
    a, b = true - true.mean(0), found - found.mean(0)
    return 1e3 * np.sqrt(np.mean(np.sum((Rotation.align_vectors(a, b)[0].apply(b) - a) ** 2, 1)))


def tool_of(streams):
    """The first tool's path."""
    return SimpleNamespace(times=streams.times, poses=streams[POSE][:, 0], widths=streams[WIDTH][:, 0])


class Output:
    def __init__(self, folder, printed=None):
        imagecodecs.numcodecs.register_codecs(verbose=False)
        self.folder, self.printed = folder, printed and " ".join(printed.stdout.split())
        self.summary = json.loads((folder / "summary.json").read_text())
        self.root = zarr.open_group(zarr.storage.ZipStore(folder / "dataset.zarr.zip", mode="r"), mode="r")

    def entry(self, name):
        return next(entry for entry in self.summary["episodes"] if name in [Path(s).name for s in entry["sources"]])

    def findings(self, name=None):
        return {finding["code"]: finding for finding in (self.entry(name) if name else self.summary)["findings"]}

    def column(self, name, key):
        ends = [0, *self.root["meta/episode_ends"][:]]
        indices = [segment["episode_index"] for segment in self.entry(name)["segments"]]
        return np.concatenate([self.root["data"][key][ends[index] : ends[index + 1]] for index in indices])

    def errors(self, name, clip):
        """Of the demonstration in this file, which was made from this clip."""
        rows = self.column(name, "camera0_frame")
        true, widths = truth(clip)["T_world_tcp"][rows], truth(clip)["width_m"]
        position, turn = self.column(name, "robot0_eef_pos"), self.column(name, "robot0_eef_rot_axis_angle")
        up = Rotation.from_rotvec(turn).as_matrix()[:, 2]
        return SimpleNamespace(
            kept=len(rows) / len(widths),
            worst_mm=1e3 * np.linalg.norm(position - true[:, :3, 3], axis=1).max(),
            aligned_mm=aligned_mm(position.astype(float), true[:, :3, 3]),
            tilt_deg=np.degrees(np.linalg.norm(up - true[:, 2, :3], axis=1).max()),
            width_mm=1e3 * np.abs(self.column(name, "robot0_gripper_width")[:, 0] - widths[rows]).max(),
        )


def process(session, output, *options):
    return Output(output, umi("process", session, "-o", output, *options))
