"""Simulated takes whose positions are not metres."""

from dataclasses import replace

import numpy as np

from benchmarks import synthetic
from umi_tools.align.episodes import cut_episodes
from umi_tools.core.episode import PoseTrack, WidthTrack, World
from umi_tools.core.findings import Finding
from umi_tools.pipeline.settings import load_settings

UNITS_A_METRE = 100  # So many that `umi check` would object to them as metres.
KEEP = load_settings(assignments=["episodes.unscaled=keep"]).episodes
_NO_SCALE = Finding("no_scale", "Its positions are not metres.", "Film the table tag.")


def without_scale(poses):
    T = poses.T_world_cam.copy()
    T[:, :3, 3] *= UNITS_A_METRE
    findings = (*poses.findings, _NO_SCALE)
    return replace(poses, T_world_cam=T, world=World.OWN, findings=findings, metric=False)


def poses_of(tool):
    """Of a camera that follows this path, with an error of a whole unit."""
    covariance = np.tile(np.eye(6), (len(tool), 1, 1))
    never = np.zeros(len(tool), bool)
    return without_scale(PoseTrack(tool.times, tool.T_world_tool, covariance, tool.pose_bridged, never, World.OWN))


def cut(tool, cutting=KEEP):
    never = np.zeros(len(tool), bool)
    widths = WidthTrack(tool.times, tool.width, np.full(len(tool), 2), never)
    return cut_episodes(poses_of(tool), widths, tool.frames, never, np.array([0, 0.086, 0.22]), cutting)


def source(seeds, *ids, **faults):
    """In which the takes with these ids are unscaled."""
    made = synthetic.source(seeds, fps=10, **faults)

    def load(index):
        record = made.load(index)
        if made.cards[index].id not in ids:
            return record
        return replace(record, episode=cut(record.episode.tools[0]).episodes[0])

    marks = {"metric": False, "world": "own", "findings": ("no_scale",)}
    cards = [replace(card, **marks) if card.id in ids else card for card in made.cards]
    return replace(made, cards=cards, load=load)
