"""Cards as they come back from the field, inspected on site and then processed."""

import shutil
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from benchmarks.simulator import gopro
from umi_tools.align.rig import find_rig, timed_cameras
from umi_tools.ingest import folders
from umi_tools.ingest.probe import File, probe_clip
from umi_tools.ingest.recordings import Recording
from umi_tools.runtime.cache import Cache
from umi_tools.runtime.workers import Workers, quiet

from . import sample
from .sample import CALIBRATION, DEMO, FPS, MAPPING, OTHER_DEMO, codes, copy_of, told, umi

NOON, RESET = datetime(2026, 3, 14, 12), datetime(2016, 1, 1, 0, 5)
FIRST, SECOND = "cámara 1/DCIM/100GOPRO", "cámara 1/DCIM/old/DCIM/101GOPRO"


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    folder, images = tmp_path_factory.mktemp("jour d'été"), sample.frames(OTHER_DEMO)
    for name, clip in {"GX010001.MP4": MAPPING, "GX010002.MP4": CALIBRATION, "GX010003.MP4": DEMO}.items():
        copy_of(clip, folder / FIRST / name)
    for name in ("GL010003.LRV", "GX010003.THM", "._GX010003.MP4", "GX010003 (1).mp4"):
        copy_of(DEMO, folder / FIRST / name)
    copy_of(MAPPING, folder / SECOND / "GX010001.mp4", mark=1)
    sample.refilm(OTHER_DEMO, folder / SECOND / "GX010004.MP4", images[:30])
    (folder / SECOND / "GX010005.MP4").write_bytes(DEMO.read_bytes()[:300_000])
    (folder / SECOND / "phone.mkv").write_bytes(b"video")
    slow, silence = folder / SECOND / "GX010003.MP4", np.zeros(6 * gopro.AUDIO_HZ)
    gopro.write_video(slow, images[::2], (960, 720), FPS / 2, silence, RESET, 21)
    sample.add_imu(OTHER_DEMO, slow, len(images), None)
    return folder


def test_inspect_says_what_will_go_wrong(card):
    found = told("inspect", card)
    files = {file["file"]: file for file in found["files"]}
    roles = [files[f"{FIRST}/GX01000{number}.MP4"]["role"] for number in (1, 2, 3)]
    assert roles == ["mapping", "gripper_calibration", "demonstration"] and len(found["cameras"]) == 1
    assert {"clock_reset", "mixed_modes"} <= codes(found["findings"])
    assert {"duplicate", "too_short", "unreadable"} == codes(f for file in files.values() for f in file["findings"])


def test_every_video_is_used_once_or_named_with_a_reason(card, processed, tmp_path):
    output = sample.process(card, out := shutil.copytree(processed.folder, tmp_path / "out"))
    entries = {entry["sources"][0]: entry for entry in output.summary["episodes"]}
    said = {finding["code"]: finding["source"] for finding in output.summary["findings"]}
    assert {entries.pop(f"{SECOND}/GX01000{n}.MP4")["status"] for n in (3, 4)} <= {"accepted", "flagged"}
    assert codes(entries.pop(f"{SECOND}/GX010005.MP4")["findings"]) == {"unreadable"}
    assert {*entries, said["duplicate"]} == {f"{FIRST}/GX010003.MP4", f"{FIRST}/GX010003 (1).mp4"}
    assert "mixed_modes" in said and "phone.mkv" in output.printed
    assert np.median(np.diff(output.root["data/timestamp"][:])) == pytest.approx(2 / FPS, abs=1e-3)
    assert output.errors(next(iter(entries)).split("/")[-1], DEMO).worst_mm < 30  # Its frames are the nearest.
    assert len(list(out.glob(".umi-cache/*/decode_clip-*"))) <= 4 + 5, "the clips that were known are not watched again"


def _take(path, camera, start, seed):
    sound = np.random.default_rng(seed).normal(0, 0.05, 3 * gopro.AUDIO_HZ)
    gopro.write_video(path, [np.zeros((48, 64, 3), np.uint8)] * 90, (64, 48), FPS, sound, start, 30)
    seen = probe_clip(path, None)
    seen = replace(seen, clip=replace(seen.clip, serial=camera), fingers=True)
    return Recording(path.name, File(path, path.name.ljust(12)), seen, None, seen.clip.start_s, 0)


def test_takes_are_paired_before_and_after_one_clock_is_reset(tmp_path):
    starts = [timedelta(seconds=seconds) for seconds in (0, 31, 75, 140)]
    takes = [
        _take(tmp_path / f"{camera}{n}.MP4", camera, (RESET if camera == "B" and n > 1 else NOON) + start, n)
        for camera in "AB"
        for n, start in enumerate(starts)
    ]
    with Workers(Cache(tmp_path), 1, quiet) as workers:
        rig, _ = find_rig(timed_cameras(takes), {take.id for take in takes}, workers)
    pairs = [[take.name for take, _ in group.clips] for group in rig.groups({take.id: take for take in takes})]
    assert pairs == [[f"A{n}.MP4", f"B{n}.MP4"] for n in range(4)]


@pytest.mark.parametrize("command", ["process", "batch", "inspect"])
def test_a_folder_beyond_the_limits_is_refused(tmp_path, monkeypatch, command):
    copy_of(CALIBRATION, tmp_path.joinpath("deep", *"a" * 25, "GX010001.MP4"))
    assert "24 folders deep" in umi(command, tmp_path / "deep", status=1).stderr
    monkeypatch.setattr(folders, "MOST_ENTRIES", 5)
    assert "5 files" in umi(command, tmp_path / "deep/a/a/a", status=1).stderr
