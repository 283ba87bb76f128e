"""Bare hands take what a gripper takes: a sensor, a tracker and a second camera."""

from datetime import datetime, timedelta

import numpy as np
import pytest

import umi_tools
from benchmarks.simulator import gopro
from umi_tools.calibration.files import shipped_camera
from umi_tools.calibration.priors import Priors
from umi_tools.core.geometry import norm
from umi_tools.ingest import video, vrs
from umi_tools.ingest.capture import Capture
from umi_tools.ingest.footage import find_footage
from umi_tools.ingest.probe import probe_clip
from umi_tools.ingest.recorders import read_clip

from . import rigs, sample
from .sample import FPS, codes
from .test_hands import CLIP, LENS, PALM, TRUE

TIMES, WIDTHS, T_WORLD_CAM = (np.array(TRUE[key]) for key in ("time_s", "width_m", "T_world_cam"))
NOON, LATER_S = datetime(2026, 3, 14, 12), 0.4  # The second camera starts so much after the first.


def _film(path, images, start_s, clock_s):
    room = np.random.default_rng(0).normal(0, 0.05, 10 * gopro.AUDIO_HZ)
    sound = np.roll(room, -round(start_s * gopro.AUDIO_HZ))[: int(len(images) / FPS * gopro.AUDIO_HZ)]
    gopro.write_video(path, images, images[0].shape[1::-1], FPS, sound, NOON + timedelta(seconds=start_s + clock_s), 21)


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    """A head camera with no IMU, a tracker on it, a glove on the tracker's clock, and a camera on a stand."""
    session = tmp_path_factory.mktemp("hands")
    images = sample.frames(CLIP)
    _film(session / "head.mp4", images, 0, 0)
    room = sample.frames(CLIP.with_name("mapping.mp4"))[0][::2, ::2]
    views = [room.copy() for _ in images]
    for number, view in enumerate(views):
        view[130:170, 180:220] = 20 + number  # It shows its own frame's number.
    _film(session / "side.mp4", views, LATER_S, 60)
    t, T = rigs.true_path([{"time_s": TIMES, "T_world_tcp": T_WORLD_CAM}])
    tracker = rigs.tracker_columns(T, np.random.default_rng(0))
    rigs.write_table(session / "streams/tracker0.csv", t + rigs.AHEAD_S, **tracker)
    rigs.write_table(session / "streams/glove.csv", t + rigs.AHEAD_S, since=t - TIMES[0])
    return sample.process(session, session / "out", "--pipeline", "egocentric", *LENS, *PALM)


@pytest.fixture(scope="module")
def episodes(output):
    assert "unused" not in codes(output.summary["findings"])
    return list(umi_tools.load_episodes(output.folder))


def test_a_tracker_gives_the_heads_path(output, episodes):
    assert output.entry("head.mp4")["hands"]["camera"] == "tracker"
    frames = np.concatenate([each.frames[:, 0] for each in episodes])
    head = np.concatenate([each.streams["camera0_pose"][:, :3] for each in episodes]).astype(float)
    assert len(frames) > 0.8 * len(TIMES) and sample.aligned_mm(head, T_WORLD_CAM[frames, :3, 3]) < 3
    pinch = np.concatenate([each.poses[:, 0, :3, 3] for each in episodes])
    true = np.array(TRUE["T_world_tcp"])[frames, :3, 3]
    assert np.median(np.abs(norm(pinch - head) - norm(true - T_WORLD_CAM[frames, :3, 3]))) < 0.04


def test_a_sensors_stream_is_on_the_rows_clock(episodes):
    for episode in episodes:
        known = ~episode.streams["glove_missing"]
        assert known.mean() > 0.95
        assert episode.streams["glove"][known].ravel() == pytest.approx(episode.frames[known, 0] / float(FPS), abs=0.01)


def test_a_second_camera_gives_its_images_of_the_same_moments(output, episodes):
    assert [take["sources"] for take in output.summary["episodes"]] == [["head.mp4", "side.mp4"]]
    for episode in episodes:
        assert np.abs(episode.frames[:, 0] - episode.frames[:, 1] - LATER_S * float(FPS)).max() <= 1
        shown = [image[112, 149, 1] - 20.0 for image in episode.images(1)]
        assert shown == pytest.approx(episode.frames[:, 1], abs=3)


class _Aria:
    """Stands in for the makers' package, with the simulated head camera lying on its side."""

    quarter_turns, serial = 3, "1"

    def __init__(self, images, clip, camera):
        self._images, self._imu = images, clip.imu
        self._stored = Capture(TIMES[:1], camera.T_imu_cam[None], camera.lens.resized(clip.size)).turned(1)
        self.times = 100 + TIMES

    def imu(self):
        return self._imu, self._stored.T_world_cam[0]

    def lens(self):
        return self._stored.lens

    def image(self, frame):
        return np.ascontiguousarray(np.rot90(self._images[frame]))


def test_a_lone_vrs_is_upright_footage_with_its_own_imu_and_lens(tmp_path, monkeypatch):
    images, clip, camera = sample.frames(CLIP), read_clip(CLIP), shipped_camera("gopro_max_lens_mod")
    monkeypatch.setattr(vrs, "RgbCamera", lambda path: _Aria(images, clip, camera))
    (tmp_path / "walk.vrs").write_text("VRS")
    (footage,) = find_footage(tmp_path)
    probe = probe_clip(footage.path, None)
    found = Priors.load("gopro_max_lens_mod", None).camera(probe)
    assert probe.clip.imu is clip.imu and found.T_imu_cam == pytest.approx(camera.T_imu_cam)
    assert found.lens.centre == pytest.approx(camera.lens.resized(clip.size).centre)
    frame = next(video.frames(footage.path, from_s=1))
    assert (
        frame.time_s == pytest.approx(TIMES[30] - TIMES[0])
        and np.abs(frame.whole().astype(int) - images[30]).max() == 0
    )
