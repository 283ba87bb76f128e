"""One untidy card, on which each demonstration has a trouble of its own."""

import shutil
import zipfile

import av
import cv2
import numpy as np
import pytest

from . import sample
from .sample import CALIBRATION, DEMO, MAPPING, OTHER_DEMO, frames, refilm


def _without_samples(times, readings):
    kept = (times < 3.05) | (times > 3.95)
    return times[kept], readings[kept]


def _with_tags_hidden(images, rows, columns):
    images = [image.copy() for image in images]
    for image in images[rows]:
        image[480:620, columns] = 90
    return images


def _with_wobble(images):
    """As stabilisation does, but unannounced: every frame is shifted anew."""
    shifts = 25 * np.sin(np.arange(len(images))[:, None] * [0.31, 0.23])
    wobbled = [
        cv2.warpAffine(image, np.c_[np.eye(2), shift], (960, 720)) for image, shift in zip(images, shifts, strict=True)
    ]
    return [np.concatenate([moved[:480], image[480:]]) for moved, image in zip(wobbled, images, strict=True)]


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    session = tmp_path_factory.mktemp("día uno")
    for clip, name in (
        (MAPPING, "GX010001.MP4"),
        (CALIBRATION, "GX010002.MP4"),
        (DEMO, "good.mp4"),
        (DEMO, "twice.MP4"),
    ):
        shutil.copy(clip, session / name)
    images = frames(OTHER_DEMO)
    black, turned = np.zeros_like(images[0]), [image[::-1, ::-1] for image in images]
    spoilt = {
        "upside_down": {"images": turned, "serial": "B", "codec": "libx265", "pixels": "yuv420p10le"},
        "wide": {"images": [image[90:630] for image in images]},
        "tall": {"images": [image[:, 68:892] for image in images]},
        "axes": {"serial": "C", "imu": lambda times, readings: (times, readings[:, [1, 2, 0, 4, 5, 3]])},
        "frozen": {"images": images[:100] + [images[99]] * 15 + images[115:]},
        "covered": {"images": images[:8] + [black] * 12 + images[20:]},
        "dark": {"images": images[:70] + [black] * 60 + images[130:]},
        "dropped": {"dropped": range(100, 106)},
        "imu_gap": {"imu": _without_samples},
        "no_telemetry": {"imu": None},
        "one_tag": {"images": _with_tags_hidden(images, slice(30, 170), slice(0, 480))},
        "wobbling": {"images": _with_wobble(images)},
    }
    for name, how in spoilt.items():
        refilm(OTHER_DEMO, session / f"{name}.MP4", **({"images": images} | how))
    (session / "notes.MP4").write_text("This is not a video.")
    (session / "truncated.MP4").write_bytes(DEMO.read_bytes()[:500_000])
    (session / "._good.mp4").write_bytes(b"\0\5\26\7")
    return sample.process(session, tmp_path_factory.mktemp("card"), "--keep", "duplicates")  # All are of one clip.


def test_roles_come_from_content_and_a_copy_is_used_once(card):
    names = {entry["sources"][0] for entry in card.summary["episodes"]}
    assert not names & {"GX010001.MP4", "GX010002.MP4", "twice.MP4", "._good.mp4"}
    assert card.findings()["duplicate"]["source"] == "twice.MP4"


def test_bad_clips_do_not_touch_a_good_one(card):
    errors = card.errors("good.mp4", DEMO)
    assert card.entry("good.mp4")["status"] == "accepted"
    assert errors.kept == 1 and errors.worst_mm < 1.5 and errors.width_mm < 0.3


@pytest.mark.parametrize("name", ["upside_down", "wide", "tall", "axes"])
def test_another_camera_calibrates_itself(card, name):
    errors = card.errors(f"{name}.MP4", OTHER_DEMO)
    assert errors.kept == 1 and errors.worst_mm < 3 and errors.tilt_deg < 0.3
    assert errors.width_mm < 1.5  # Some have no gripper calibration of their own.


@pytest.mark.parametrize(
    ("name", "code", "span", "kept"),
    [
        ("frozen", "frozen_frames", (3.34, 3.8), 0.9),
        ("covered", "pose_bridged", (0.27, 0.63), 1),
        ("dark", "tracking_lost", (2.34, 4.3), 0.6),
        ("imu_gap", "imu_gap", (3.05, 3.95), 1),
    ],
)
def test_a_fault_is_named_where_it_is_and_the_rest_is_right(card, name, code, span, kept):
    finding, errors = card.findings(f"{name}.MP4")[code], card.errors(f"{name}.MP4", OTHER_DEMO)
    assert (finding["start_s"], finding["end_s"]) == pytest.approx(span, abs=0.3)
    assert card.entry(f"{name}.MP4")["status"] == "flagged"
    assert card.entry(f"{name}.MP4")["score"] < card.entry("good.mp4")["score"]
    assert errors.kept >= kept and errors.worst_mm < 4


def test_frozen_frames_are_cut_and_bridged_rows_are_marked(card):
    assert not set(range(100, 115)) & set(card.column("frozen.MP4", "camera0_frame"))
    for key in ("robot0_pose_bridged", "robot0_width_bridged"):
        marked = card.column("covered.MP4", key)
        assert marked[8:20].all() and not marked[30:].any()


def test_an_episode_does_not_span_dropped_frames(card):
    before, after = card.entry("dropped.MP4")["segments"]
    assert "dropped_frames" in card.findings("dropped.MP4")
    assert (before["end_s"], after["start_s"]) == pytest.approx((99 / 29.97, 106 / 29.97), abs=0.01)


def test_one_tag_is_enough(card):
    errors = card.errors("one_tag.MP4", OTHER_DEMO)
    assert errors.kept == 1 and errors.width_mm < 0.3


def test_a_clip_with_no_telemetry_takes_its_scale_from_the_map(card):
    errors = card.errors("no_telemetry.MP4", OTHER_DEMO)
    assert errors.kept > 0.95 and errors.worst_mm < 5
    assert card.findings("no_telemetry.MP4")["no_telemetry"]["remedy"]


def test_images_that_contradict_the_imu_give_no_poses(card):
    assert card.entry("wobbling.MP4")["status"] == "failed"
    assert "tracking_lost" in card.findings("wobbling.MP4")


@pytest.mark.parametrize(("name", "cause"), [("notes.MP4", "not an MP4"), ("truncated.MP4", "truncated")])
def test_an_unreadable_file_gets_its_cause_and_a_remedy(card, name, cause):
    finding = card.findings(name)["unreadable"]
    assert card.entry(name)["status"] == "failed" and cause in finding["message"]
    assert f"{name}: {finding['message']} {finding['remedy']}" in card.printed


def test_no_gps_position_leaves_the_footage(tmp_path):
    clip = refilm(DEMO, tmp_path / "in/clip.mp4", frames(DEMO)[:60], imu=None)
    with av.open(str(clip)) as container:
        assert container.metadata["location"].startswith("+48.858")
    formats = "--format", "zarr", "--format", "lerobot"
    output = sample.process(
        clip.parent, tmp_path / "out", *formats, "--robot", "none", "--set", "episodes.unscaled=keep"
    )
    with zipfile.ZipFile(output.folder / "dataset.zarr.zip") as archive:
        archive.extractall(output.folder / "unpacked")
    videos = list(output.folder.rglob("*.mp4"))
    for video in videos:
        with av.open(str(video)) as container:
            assert not any("location" in key for key in container.metadata)
    assert videos and not any(b"+48.858" in path.read_bytes() for path in output.folder.rglob("*") if path.is_file())


def test_the_closing_table_says_how_to_leave_flagged_episodes_out(card):
    assert "--only accepted" in card.printed and "dataset.zarr.zip" in card.printed
