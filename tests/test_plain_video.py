"""Video of bare hands with no IMU, lens file or tag: the simulated head camera's, saved as people have it."""

from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import umi_tools
from umi_tools.calibration.priors import Priors
from umi_tools.core.geometry import norm
from umi_tools.hands import first_pass
from umi_tools.hands.head import level
from umi_tools.hands.head.lens_estimate import Clue, estimate_lens
from umi_tools.ingest.recorders import gopro
from umi_tools.slam.initialisation.vanishing_points import Guess

from . import sample
from .sample import told
from .test_hands import CLIP, PINCH_IN_CAMERA, TRUE

NO_TAG = "--set", "table_tag.number=49"
T_WORLD_CAM, PINCH = np.array(TRUE["T_world_cam"]), np.array(TRUE["T_world_tcp"])[:, :3, 3]


@pytest.fixture(scope="module")
def images():
    return sample.frames(CLIP)


def processed(folder, images, *options):
    sample.refilm(CLIP, folder / "in/clip.mp4", images, imu=None)
    output = sample.process(folder / "in", folder / "out", *NO_TAG, *options)
    return output, list(umi_tools.load_episodes(output.folder))


def frames_of(episode):
    return episode.frames[:, 0]


def in_camera(episode):
    camera = episode.streams["camera0_pose"]
    return Rotation.from_rotvec(camera[:, 3:]).inv().apply(episode.poses[:, 0, :3, 3] - camera[:, :3])


def test_it_is_recognised_and_becomes_episodes_with_nothing_given(tmp_path, images):
    output, (episode,) = processed(tmp_path, images, "--format", "zarr", "--format", "lerobot")
    frames, entry = frames_of(episode), output.entry("clip.mp4")
    assert "bare_hands" in output.findings() and "scale_estimated" in output.findings("clip.mp4")
    assert len(frames) > 0.9 * len(images) and entry["hands"]["sides"] == ["right"] and episode.joints is None
    errors = norm(in_camera(episode) - PINCH_IN_CAMERA[frames])
    assert np.median(errors) < 0.07 and np.sqrt(np.mean((errors / episode.sigmas[:, 0]) ** 2)) < 2
    assert sample.aligned_mm(episode.poses[:, 0, :3, 3], PINCH[frames]) < 35
    ups = Rotation.from_rotvec(episode.streams["camera0_pose"][:, 3:]).as_matrix()[:, 2]
    assert np.degrees(norm(ups - T_WORLD_CAM[frames, 2, :3])).max() < 15
    widths = np.array(TRUE["width_m"])[frames]
    assert np.mean(episode.grasping[:, 0] == (widths < widths.min() + 2e-5)) > 0.85
    assert next(episode.images()).shape == (224, 298, 3) and told("check", output.folder / "lerobot")["passed"]


def test_no_episode_crosses_a_cut_between_shots(tmp_path, images):
    _, episodes = processed(tmp_path, [*images[120:200], *(image[:, ::-1] for image in images[10:90])])
    spans = [frames_of(each)[[0, -1]] for each in episodes]
    assert not any(first < 80 <= last for first, last in spans) and sum(np.ptp(spans, axis=1)) > 140
    assert [each.visible.mean(0).round().tolist() for each in (episodes[0], episodes[-1])] == [[1, 0], [0, 1]]


def test_a_portrait_video_of_varying_rate_gives_even_rows_of_the_right_frames(tmp_path, images):
    chosen = [*range(60), *range(60, 120, 2), *range(120, 150)]
    (tmp_path / "in").mkdir()
    with av.open(str(tmp_path / "in/phone.mov"), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "19"})
        stream.width, stream.height = 440, 600
        for number in chosen:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(images[number][:, 180:620]), format="rgb24")
            frame.pts, frame.time_base = number, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    sample.process(tmp_path / "in", tmp_path / "out", *NO_TAG)
    episodes = list(umi_tools.load_episodes(tmp_path / "out"))
    assert sum(len(each.times) for each in episodes) > 130 and next(episodes[0].images()).shape == (224, 164, 3)
    for episode in episodes:
        assert np.diff(episode.times) == pytest.approx(1 / 30, abs=1e-4)
        filmed = np.array(chosen)[frames_of(episode)]
        assert np.abs(filmed - filmed[0] - np.arange(len(filmed))).max() <= 1


def test_a_long_video_is_worked_on_in_sections_and_no_frame_is_lost_or_used_twice(tmp_path, images, monkeypatch):
    monkeypatch.setattr(first_pass, "_SECTION_S", 8.0)
    there_and_back = [image[::2, ::2] for image in (*images, *images[-2::-1], *images[1:])]
    output, episodes = processed(tmp_path, there_and_back, "--jobs", 1, "--set", "hands.camera=slam")
    frames = np.concatenate(list(map(frames_of, episodes)))
    assert len(output.summary["episodes"]) == 1 and len(episodes) >= 3
    assert (np.diff(frames) > 0).all() and len(frames) > 0.85 * len(there_and_back)


def test_video_with_no_hands_says_so(tmp_path):
    sample.refilm(CLIP, tmp_path / "in/room.mp4", sample.frames(CLIP.with_name("mapping.mp4"))[:40], imu=None)
    said = sample.umi("process", tmp_path / "in", "--pipeline", "egocentric", *NO_TAG, status=1).stdout
    assert "No hand of the camera's wearer" in " ".join(said.split())


def test_motion_outweighs_other_clues_to_the_lens_and_without_it_the_doubt_is_told():
    guess = Priors.load("gopro_max_lens_mod", None).default
    guess = replace(guess, covariance=np.diag(np.full(len(guess.covariance), 0.35**2)))
    reach = Clue("reach", -0.3, 0.25, (0, 9))
    motion = Clue("motion", 0.2, 0.01, (0, 9), np.zeros(len(guess.covariance)))
    zoomed = replace(motion, log_zoom=0.9, span_s=(9, 11))
    sure, unsure = estimate_lens(guess, [reach, motion, zoomed]), estimate_lens(guess, [reach])
    assert np.log(sure.camera.lens.focal[0] / guess.lens.focal[0]) == pytest.approx(0.2, abs=0.005)
    assert not sure.findings and sure.other_lens_s == ((9, 11),)
    assert [each.code for each in unsure.findings] == ["lens_assumed"] and unsure.sigma > 0.15


@pytest.mark.parametrize(("pitches", "is_seen"), [((0.3, 0.3, 0.3, 1.1), True), ((0.3, 0.3, 1.1, 1.1), False)])
def test_edges_show_which_way_is_up_only_where_most_views_agree(monkeypatch, pitches, is_seen):
    ups = iter([0, -np.cos(pitch), -np.sin(pitch)] for pitch in 2 * pitches)
    monkeypatch.setattr(level, "find_edges", lambda *_: ())
    monkeypatch.setattr(level, "fit_vanishing_points", lambda _: Guess(np.array(next(ups)), 1e4 * np.eye(3), 0, 0))
    tracks = SimpleNamespace(times=np.arange(8.0), image=lambda _: None)
    T, findings = level.level_frame(tracks, np.tile(np.eye(3), (8, 1, 1)), None, np.zeros((0, 3)), 0.7)
    assert np.arcsin(-T[2, 2]) == pytest.approx(0.3 if is_seen else 0.7, abs=0.02)
    assert [finding.code for finding in findings] == ([] if is_seen else ["up_assumed"])


def test_a_file_that_names_its_lens_is_believed():
    iphone = gopro._lens_hint({}, {"com.apple.quicktime.camera.focal_length.35mm_equivalent": "14"})
    assert iphone.focal_share == pytest.approx(14 / 36, rel=0.06) and gopro._lens_hint({"VFOV": "W"}, {}).is_fisheye
    assert gopro._lens_hint({}, {"com.apple.quicktime.camera.focal_length.35mm_equivalent": "wide"}) is None
