"""A tracker's clock, mounting, spelling and faults, against planted truth."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import umi_tools
from benchmarks.simulator import __main__ as simulator
from benchmarks.simulator.camera import T_CAM_TCP
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import base_pose, exp, inverse, norm, pose
from umi_tools.ingest.sensors.folder import read_sensors
from umi_tools.ingest.sensors.trackers import tracker_log
from umi_tools.trackers.fitting import fit_tracker
from umi_tools.trackers.worlds import levelling

from . import rigs, sample
from .rigs import AHEAD_S, T_ROOM_WORLD

NO_CLOCK = np.full(3, np.nan)


def fitted(folder, clips, times, **columns):
    rigs.write_table(folder / "streams/tracker0.csv", times, **columns)
    return fit_tracker(tracker_log(read_sensors(folder).trackers[0]), clips, NO_CLOCK)


def misses_mm(found, tracks, clips, n):
    """In the tracker's world, as it was at first."""
    true = T_ROOM_WORLD @ tracks[n][1].poses(clips[n].times)
    return 1e3 * norm((found.clips[n].T_room_cam @ T_CAM_TCP - true)[:, :3, 3])


def codes_of(found, n):
    return [finding.code for finding in found.clips[n].findings]


@pytest.fixture
def takes():
    tracks, clips, times, T = rigs.made_up(0)
    return tracks, clips, times, T, lambda T: rigs.tracker_columns(T, np.random.default_rng(1))


def test_its_clock_its_mounting_and_which_way_is_up_are_found(takes, tmp_path):
    tracks, clips, times, T, columns = takes
    found = fitted(tmp_path, clips, times * (1 + 3e-5), **columns(T))
    for n, (start_s, _) in enumerate(tracks):
        assert found.places[n].start_s == pytest.approx((start_s + AHEAD_S) * (1 + 3e-5), abs=0.002)
        assert misses_mm(found, tracks, clips, n).max() < 2.5 and not codes_of(found, n)
    T_world_room, (finding,) = levelling(found.clips[0].T_room_cam, [], None)
    assert (T_world_room @ T_ROOM_WORLD)[2, 2] == pytest.approx(1) and "y is up" in finding.message


@pytest.mark.parametrize("spelling", ["milliseconds", "nanoseconds", "millimetres", "w first", "left-handed"])
def test_the_usual_spellings_are_read_and_said(takes, tmp_path, spelling):
    tracks, clips, times, T, columns = takes
    own = columns(T)
    changed = {
        "millimetres": {name: 1e3 * own[name] for name in "xyz"},
        "w first": dict(zip(["qx", "qy", "qz", "qw"], [own[name] for name in ("qw", "qx", "qy", "qz")], strict=True)),
        "left-handed": {name: -own[name] for name in ("x", "qy", "qz")},
    }
    times = {"milliseconds": 1e3 * times, "nanoseconds": 1e9 * (times + 1.8e9)}.get(spelling, times)
    found = fitted(tmp_path, clips, times, **own | changed.get(spelling, {}))
    assert max(misses_mm(found, tracks, clips, n).max() for n in range(3)) < 2.5
    (said,) = [*read_sensors(tmp_path).findings, *found.log.findings]
    assert {"milliseconds": "in ms", "nanoseconds": "in ns", "w first": "w as"}.get(spelling, spelling) in said.message


@pytest.mark.parametrize("fault", ["recentred", "glitch", "dropout", "frozen"])
def test_a_jump_or_a_dropout_is_told_and_bridged_by_the_video(takes, tmp_path, fault):
    tracks, clips, times, T, columns = takes
    t = times - AHEAD_S - 20
    during = (t > 2.0) & (t < 2.6)
    if fault == "recentred":
        T[t > 2] = base_pose((0.3, -0.1, 0.05, 0.5)) @ T[t > 2]
    if fault == "glitch":
        T[during] = base_pose((0.015, 0, 0, 0)) @ T[during]
    own = columns(T)
    if fault == "frozen":
        own = {name: np.where(during, values[during.argmax() - 1], values) for name, values in own.items()}
    kept = ~during | (fault != "dropout")
    found = fitted(tmp_path, clips, times[kept], **{name: values[kept] for name, values in own.items()})
    assert set(codes_of(found, 1)) == {"tracker_jump" if fault in ("recentred", "glitch") else "tracker_gap"}
    assert found.clips[1].findings[0].start_s == pytest.approx(2, abs=0.1)
    assert misses_mm(found, tracks, clips, 1).max() < 3 and not found.clips[1].lost.any()
    assert found.clips[1].moved == (fault == "recentred") and not codes_of(found, 0)


def test_a_jump_that_the_video_does_not_see_across_is_cut_and_a_drift_is_told(takes, tmp_path):
    _, clips, times, T, columns = takes
    t = times - AHEAD_S
    clips[0].good[55:65] = False
    T[(t > 2) & (t < 15), 0, 3] += 0.1
    T[:, 1, 3] += 0.04 * np.clip(t - 22, 0, 1)
    found = fitted(tmp_path, clips, times, **columns(T))
    assert found.clips[0].lost[62:].all() and not found.clips[0].lost[:58].any()
    assert codes_of(found, 1) == ["tracker_disagrees"] and found.clips[1].sigma_m[75] > 0.02


def test_the_log_of_other_takes_is_not_used(takes, tmp_path):
    _, _, times, T = rigs.made_up(5)
    with pytest.raises(UmiError, match="Nothing in it moves as"):
        fitted(tmp_path, takes[1], times, **takes[4](T))


def test_two_grippers_on_one_system_with_no_imu_no_map_and_no_sound(tmp_path):
    simulator.main(
        ["bimanual", str(tmp_path), "--demos=1", "--width=800", "--fps=30", "--mapping-seconds=1", "--jobs=1"]
    )
    demos = [clip for clip in json.loads((tmp_path / "truth.json").read_text())["clips"] if clip["role"] == "demo"]
    session = tmp_path / "plain"
    rng = np.random.default_rng(0)
    for clip in demos:
        sample.refilm(next(tmp_path.rglob(clip["file"])), session / clip["file"], imu=None)
        t, T = rigs.true_path([clip])
        rigs.write_table(session / f"streams/tracker{clip['gripper']}.csv", t + AHEAD_S, **rigs.tracker_columns(T, rng))
    rigs.write_table(session / "streams/clock.csv", t + AHEAD_S, true_s=t)
    summary = umi_tools.process(session, robot="none")
    assert summary["trackers"].keys() == {"tracker0", "tracker1"}
    (episode,) = umi_tools.load_episodes(session / "umi_output")
    known = ~episode.streams["clock_missing"]
    now = episode.streams["clock"][known, 0]
    right, left = (
        T[np.searchsorted(t, now).clip(max=len(t) - 1)] for t, T in (rigs.true_path([clip], 2000) for clip in demos)
    )
    between = inverse(episode.poses[known, 0]) @ episode.poses[known, 1] - inverse(right) @ left
    assert known.mean() > 0.95 and np.sqrt(np.mean(norm(between[:, :3, 3]) ** 2)) < 0.006
    assert np.abs(episode.poses[known, 0, 2, :3] - right[:, 2, :3]).max() < 0.01  # z is up.


@pytest.mark.parametrize("logger", ["openvr", "quest"])
def test_steamvrs_and_quests_logs_give_their_poses(tmp_path, logger):
    times = np.arange(300) / 90
    T = pose(exp(np.outer(np.sin(times), [0.3, 1, -0.5])), np.outer(np.cos(times), [0.2, 1, 0.4]))
    if logger == "openvr":  # The rows of mDeviceToAbsoluteTracking. For ten rows it is out of range.
        header = ["time", *(f"m{row}{column}" for row, column in np.ndindex(3, 4)), "bPoseIsValid", "eTrackingResult"]
        rows = np.c_[times, T[:, :3].reshape(-1, 12), np.ones(300), 200 + (np.arange(300) >= 290)]
    else:
        header = ["unix_time", "ovr_timestamp", "pos_x", "pos_y", "pos_z", "rot_x", "rot_y", "rot_z", "rot_w"]
        rows = np.c_[1.8e12 + 1e3 * times, times, T[:, :3, 3], Rotation.from_matrix(T[:, :3, :3]).as_quat()][:290]
    (tmp_path / "streams").mkdir()
    np.savetxt(tmp_path / "streams/tracker0.csv", rows, "%.7f", ",", header=",".join(header), comments="")
    log = tracker_log(read_sensors(tmp_path).trackers[0])
    assert log.times - log.times[0] == pytest.approx(times[:290], abs=1e-5)
    assert log.at(log.times) == pytest.approx(T[:290], abs=1e-5)
