"""Simulated takes whose positions are not metres."""

from dataclasses import replace

import numpy as np

from benchmarks import synthetic
from umi_tools.align.cutting import cut_untrusted
from umi_tools.config import load_settings
from umi_tools.core.episode import in_memory
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import pose
from umi_tools.core.streams import FRAME, POSE, POSE_BRIDGED, WIDTH
from umi_tools.core.tracks import PoseTrack, WidthTrack, World

UNITS_A_METRE = 100  # So many that `umi check` would object to them as metres.
KEEP = load_settings(assignments=["episodes.unscaled=keep"]).episodes
_NO_SCALE = Finding("no_scale", "Its positions are not metres.", "Film the table tag.")


def without_scale(poses):
    T = poses.T_world_cam.copy()
    T[:, :3, 3] *= UNITS_A_METRE
    findings = (*poses.findings, _NO_SCALE)
    return replace(poses, T_world_cam=T, world=World.OWN, findings=findings, metric=False)


def poses_of(streams):
    """Of a camera that follows this path, with an error of a whole unit."""
    covariance = np.tile(np.eye(6), (len(streams), 1, 1))
    never = np.zeros(len(streams), bool)
    bridged = streams[POSE_BRIDGED][:, 0]
    return without_scale(PoseTrack(streams.times, streams[POSE][:, 0], covariance, bridged, never, World.OWN))


def cut(streams, cutting=KEEP):
    never = np.zeros(len(streams), bool)
    widths = WidthTrack(streams.times, streams[WIDTH][:, 0], np.full(len(streams), 2), never)
    return cut_untrusted(
        poses_of(streams), widths, streams[FRAME][:, 0], never, pose(np.eye(3), np.array([0, 0.086, 0.22])), cutting
    )


def _unscaled(episode):
    streams = in_memory(cut(episode.streams()).pieces[0])
    return replace(episode, load_streams=streams, metric=False, world=World.OWN, findings=(_NO_SCALE,))


def source(seeds, *ids, **faults):
    """In which the takes with these ids are unscaled."""
    return [_unscaled(each) if each.id in ids else each for each in synthetic.source(seeds, fps=10, **faults)]
