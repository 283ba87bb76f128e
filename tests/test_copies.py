"""Copies are used once, and neither they nor repeats straddle the splits. Thinning, balancing and trimming."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from benchmarks import copies, synthetic
from umi_tools import load_episodes
from umi_tools.align.resampling import at_rate
from umi_tools.core.episode import in_memory
from umi_tools.core.geometry import base_pose
from umi_tools.core.streams import POSE
from umi_tools.datasets.curation.copies import find_copies

from . import sample
from .sample import codes, told, umi


def like(episode, id, streams, **changes):
    return replace(episode, id=id, demonstration=id, load_streams=in_memory(streams), **changes)


def ids(source):
    return sorted(each.id for each in load_episodes(source, images=False))


def test_a_clip_that_was_trimmed_cropped_and_encoded_again_is_found_and_another_take_is_not(tmp_path):
    takes = [copies.take_of(clip, clip.stem) for clip in (sample.DEMO, sample.OTHER_DEMO)]
    path = copies.copy_clip(
        sample.frames(sample.DEMO), 29.97, tmp_path / "a.mp4", "trimmed and cropped", np.random.default_rng(0)
    )
    assert find_copies([copies.take_of(path, "copy"), *takes])[0] == {"copy": sample.DEMO.stem}


def test_a_copy_of_slow_footage_is_found_though_its_frames_differ_mostly_by_noise(tmp_path):
    frames = [cv2.resize(each, (224, 168), interpolation=cv2.INTER_AREA) for each in sample.frames(sample.DEMO)]
    slow = [cv2.addWeighted(a, 1 - share, b, share, 0) for a, b in pairwise(frames) for share in np.arange(4) / 4]
    rng = np.random.default_rng(0)
    paths = [copies.copy_clip(slow, 10, tmp_path / f"{way}.mp4", way, rng) for way in ("encoded", "trimmed")]
    assert find_copies([copies.take_of(path, path.stem) for path in paths])[0] == {"trimmed": "encoded"}


def test_a_copy_from_another_session_is_left_out_of_a_merge_and_of_an_append(processed, tmp_path):
    sample.refilm(sample.DEMO, tmp_path / "later/again.mp4", sample.frames(sample.DEMO)[:-30])
    umi("process", tmp_path / "later", "-o", tmp_path / "out", "--task", "move the block")
    report = told("export", tmp_path / "out", processed.folder, "-o", tmp_path / "both")
    assert report["left_out"] == {"that are copies of others": 1} and ids(tmp_path / "both") == ids(processed.folder)
    assert (
        told("export", tmp_path / "out", processed.folder, "-o", tmp_path / "both", "--keep", "duplicates")["episodes"]
        == 3
    )
    umi("export", processed.folder, "-o", tmp_path / "grown", "--format", "lerobot")
    report = told("export", tmp_path / "out", "-o", tmp_path / "grown", "--append")
    assert report["episodes"] == 2 and "left_out" in codes(report["findings"])


def test_with_no_images_a_copy_is_known_by_its_motion_in_any_frame_and_at_any_rate(tmp_path):
    takes = synthetic.source(range(40), side=0)
    part = at_rate(takes[7].streams().rows(slice(37, -50)), 30)
    moved = part.with_values({POSE: base_pose((1, 2, 0, 0.7)) @ part[POSE]})
    copy = like(takes[7], "copy", moved, layout=replace(takes[7].layout, fps=30))
    sources = synthetic.write(tmp_path / "a.zarr.zip", takes), synthetic.write(tmp_path / "b.zarr.zip", [copy])
    umi("export", *sources, "-o", tmp_path / "all")
    assert ids(tmp_path / "all") == sorted(each.id for each in takes)


@pytest.fixture(scope="module")
def repeated(tmp_path_factory):
    """Twelve takes, each done a second time, a little slower and 3 mm to one side."""
    takes = synthetic.source(range(12), side=0, fps=15)
    for each in takes[:12]:
        streams = each.streams()
        again = replace(streams, times=1.2 * streams.times).with_values(
            {POSE: base_pose((0.003, 0, 0, 0)) @ streams[POSE]}
        )
        takes.append(like(each, f"{each.id}again", at_rate(again, 15)))
    return synthetic.write(tmp_path_factory.mktemp("repeated") / "set.zarr.zip", takes)


def test_repeats_stay_in_one_split_and_are_thinned_only_on_request(repeated, tmp_path):
    assert told("export", repeated, "-o", tmp_path / "all", "--eval-share", 0.5)["episodes"] == 24
    splits = {each.id: each.split for each in load_episodes(tmp_path / "all")}
    assert all(splits[id] == splits[id.removesuffix("again")] for id in splits) and len({*splits.values()}) == 2
    report = told("export", repeated, "-o", tmp_path / "thin", "--thin-repeats")
    assert report["left_out"] == {"repeating another": 12} and "filter_cost" in codes(report["findings"])
    assert len({id.removesuffix("again") for id in ids(tmp_path / "thin")}) == 12


def test_balancing_caps_a_common_scene_and_trimming_cuts_only_idle_ends(tmp_path):
    scenes = ["kitchen"] * 9 + ["Desk", "desk ", "shed", "shed"]
    takes = [
        replace(each, notes={"scene": scene})
        for each, scene in zip(synthetic.source(range(13), 0, 15), scenes, strict=True)
    ]
    streams = takes[0].streams()
    rows = np.r_[[0] * 45, np.arange(len(streams)), [len(streams) - 1] * 30]
    waiting = streams.rows(rows).with_values({"umi.frame": np.arange(len(rows))[:, None]})
    takes[0] = like(takes[0], "take0", replace(waiting, times=np.arange(len(rows)) / 15))
    source = synthetic.write(tmp_path / "set.zarr.zip", takes)
    umi("export", source, "-o", tmp_path / "even", "--balance-by", "scene")
    kept = [each.metadata["scene"] for each in load_episodes(tmp_path / "even")]
    assert kept.count("kitchen") == kept.count("shed") == 2 and len(kept) == 6
    umi("export", source, "-o", tmp_path / "short", "--trim-idle", "--where", "id=take0")
    (short,) = load_episodes(tmp_path / "short")
    assert short.frames[0, 0] >= 45 - 7 and short.frames[-1, 0] <= len(rows) - 30 + 7
    assert short.poses[[0, -1], 0, :3, 3] == pytest.approx(streams[POSE][[0, -1], 0, :3, 3], abs=0.005)
