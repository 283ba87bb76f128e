"""Cutting, merging and resampling paths whose motion is known."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from umi_tools.align.clocks import ClockMap, Link, Sync
from umi_tools.align.cutting import Cut
from umi_tools.align.merging import merge
from umi_tools.align.resampling import at_rate
from umi_tools.align.rig import Rig
from umi_tools.align.splitting import rests
from umi_tools.align.takes import group_takes
from umi_tools.core.clip import Clip, Role
from umi_tools.core.geometry import pose
from umi_tools.core.streams import FRAME, POSE, SIGMA, WIDTH, Streams
from umi_tools.core.tracks import World
from umi_tools.ingest.chapters import join_chapters
from umi_tools.ingest.frame_faults import faults
from umi_tools.ingest.probe import File, Probe
from umi_tools.ingest.recordings import Recording


def _taken(x, fps=59.94, world=World.TABLE_TAG):
    times = np.arange(int(12 * fps)) / fps
    T, zeros = pose(np.eye(3), np.outer(x(times), [1, 0, 0])), 0 * times
    return Cut((Streams.of_tool(times, None, {POSE: T, WIDTH: zeros, SIGMA: zeros}),), (), 12, world)


def _take(name, serial, gripper=0, start_s=0.0):
    probe = Probe(Clip((4, 3), 60, 720, None, serial=serial), None, ())
    return Recording(name, File(Path(name), name), probe, Role.DEMONSTRATION, start_s, gripper)


@pytest.mark.parametrize("fps", [10, 25, 30, 50])
def test_resampled_rows_are_evenly_spaced_and_true_to_their_times(fps):
    tool = at_rate(_taken(np.sin).pieces[0], fps)
    assert np.abs(tool[POSE][:-1, 0, 0, 3] - np.sin(tool.times[:-1])).max() < 1e-6
    assert np.median(np.diff(tool.times)) == pytest.approx(1 / fps, rel=0.0011) and abs(len(tool) - 12 * fps) <= 1
    assert np.abs(tool[FRAME][:, 0] / 59.94 - tool.times).max() < 0.0084


def test_rests_between_movements_are_found_and_short_pauses_are_not():
    taken = _taken(lambda t: np.interp(t, [2, 4, 6.5, 7.5, 8, 9], [0, 0.3, 0.3, 0.6, 0.6, 0.9]))
    assert rests(taken.pieces[0], 1.5) == pytest.approx([5.25], abs=0.05)


@pytest.mark.parametrize(
    ("clock", "fps", "skewed"),
    [(ClockMap(0.008, 1, 0.001), 59.94, False), (ClockMap(0, 1, 0.02), 59.94, True), (ClockMap(0.015), 29.97, True)],
)
def test_clock_skew_is_raised_past_10_ms(clock, fps, skewed):
    merged = merge([_taken(np.sin, fps)] * 2, [ClockMap(), clock], 12)
    assert [finding.code for finding in merged.findings] == ["clock_skew"] * skewed


def _combined(right_gripper, world=World.TABLE_TAG):
    takes = [_take("left", "A", 0), _take("right", "B", 1)]
    cuts = {t.id: _taken(lambda times, t=t: 0 * times + t.gripper, world=world) for t in takes}
    rig = Rig({take.camera: [take] for take in takes}, {"B": Sync(0, 0, (Link(0, 0, ClockMap()),))})
    return group_takes(takes, {id: partial(iter, [cut]) for id, cut in cuts.items()}, rig, right_gripper)[0]


def test_geometry_tells_right_from_left_unless_overridden():
    assert [each.name for each in _combined(None).recordings] == ["right", "left"]
    assert [each.name for each in _combined(0).recordings] == ["left", "right"]


def test_two_grippers_in_frames_of_their_own_make_no_episode():
    assert not next(_combined(None, World.OWN).cuts()).pieces


def test_a_chapter_carries_on_the_one_before_it():
    first = _take("GX010041.MP4", "A", start_s=100)
    second, fourth = (replace(first, name=f"{n}", file=File(Path(f"gx0{n}0041.mp4"), f"{n}")) for n in (2, 4))
    first = replace(first, file=File(Path("GX010041.MP4"), "1"))
    joined, stray, other = join_chapters([second, first, fourth, _take("GX010042.MP4", "A", start_s=500)])
    assert (joined.start_s, joined.clip.seconds, joined.file.chapters) == (100, 24, ((12, second.file),))
    assert [finding.code for finding in stray.clip.findings] == ["chapter_missing"] and other.start_s == 500


def test_time_that_runs_backwards_is_cut():
    times = np.r_[0:20, 15:40] / 30
    found = faults(times, np.ones(45), np.zeros(45, bool), None)
    assert np.flatnonzero(found.unusable).tolist() == [20, 21, 22, 23, 24]
    assert [finding.code for finding in found.findings] == ["time_reversed"]
