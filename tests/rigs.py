"""Loggers on the sample's gripper, and made-up takes for what needs no video."""

import json
import shutil

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, Slerp

from benchmarks.simulator import motion
from benchmarks.simulator.camera import T_CAM_TCP
from umi_tools.core.geometry import exp, inverse, pose
from umi_tools.trackers.motion import Seen

from . import sample

AHEAD_S = 4321.0  # The logger's clock, of the truth's.
T_ROOM_WORLD = pose(Rotation.from_euler("zx", [2.0, -np.pi / 2]).as_matrix(), np.array([0.5, 1.0, -2.0]))  # y is up.
T_TOOL_TRACKER = pose(exp(np.array([0.7, -1.9, 0.4])), np.array([0.02, -0.15, -0.17]))


def write_table(path, times, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(
        path, np.column_stack([times, *columns.values()]), "%.6f", ",", header=",".join(["t", *columns]), comments=""
    )
    return path


def tracker_columns(T_world_tool, rng):
    T = T_ROOM_WORLD @ T_world_tool @ T_TOOL_TRACKER
    turns = Rotation.from_matrix(T[:, :3, :3] @ exp(rng.normal(0, 3e-4, (len(T), 3))))
    numbers = np.c_[T[:, :3, 3] + rng.normal(0, 2e-4, (len(T), 3)), turns.as_quat()]
    return dict(zip(["x", "y", "z", "qx", "qy", "qz", "qw"], numbers.T, strict=True))


def true_path(clips, hz=120):
    """Times and tool poses, through these clips of a truth."""
    known, T = (np.concatenate([clip[key] for clip in clips]) for key in ("time_s", "T_world_tcp"))
    t = np.concatenate([np.arange(clip["time_s"][0], clip["time_s"][-1], 1 / hz) for clip in clips])
    return t, pose(Slerp(known, Rotation.from_matrix(T[:, :3, :3]))(t).as_matrix(), CubicSpline(known, T[:, :3, 3])(t))


def with_cache(processed, folder):
    """A copy of the sample whose output has the cache of `processed`, so that only what is new is worked out."""
    shutil.copytree(sample.SESSION, folder / "session")
    shutil.copytree(processed.folder / ".umi-cache", folder / "out/.umi-cache")
    return folder / "session", folder / "out"


def summary_of(output):
    return json.loads((output / "summary.json").read_text())


def made_up(seed, takes=3):
    """Each take's start and track, what a video with no scale would show of it, and the tracker's log of them all."""
    rng = np.random.default_rng(seed)
    tracks = [(20.0 * n, motion.pick_and_place(rng, 0, 0.3, 1.0, "", 0.6).track) for n in range(takes)]
    clips = []
    for _, track in tracks:
        times = np.arange(0, track.end, 1 / 30)
        T = pose(exp(rng.normal(0, 2, 3)), np.zeros(3)) @ track.poses(times) @ inverse(T_CAM_TCP)
        T = pose(
            T[:, :3, :3] @ exp(rng.normal(0, 3e-4, (len(T), 3))),
            rng.uniform(2, 9) * (T[:, :3, 3] + rng.normal(0, 2e-4, (len(T), 3))),
        )
        clips.append(Seen(times, T, np.ones(len(times), bool)))
    own = [np.arange(-1, track.end + 1, 1 / 120) for _, track in tracks]
    times = np.concatenate([start + t for (start, _), t in zip(tracks, own, strict=True)])
    return (
        tracks,
        clips,
        times + AHEAD_S,
        np.concatenate([track.poses(t) for (_, track), t in zip(tracks, own, strict=True)]),
    )
