"""Simulated demonstrations with no rendering: the simulator's motions, under a pattern that slides with the tool."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from umi_tools.core.episode import Episode, ToolPath
from umi_tools.core.records import Card, Layout, Record, Source
from umi_tools.pipeline.datasets.planning import plan
from umi_tools.pipeline.datasets.selecting import merged
from umi_tools.pipeline.datasets.writing import write_dataset
from umi_tools.pipeline.settings import load_settings
from umi_tools.pipeline.workers import quiet

from .simulator import motion

FAULTS = "pause", "retry", "no_grasp", "jerk_spike", "length_outlier", "unusual_end"
GOPRO_FPS = 60000 / 1001
_PATTERN = cv2.resize(np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8), (96, 96))


def demonstration(seed: int, fault: str = "", fps: float = GOPRO_FPS, pace: float = 1.0) -> Episode:
    """At 0.8 to 1.25 times the pace, with up to 1 mm of noise in positions and 0.5 mm in widths."""
    rng = np.random.default_rng([seed, 7])
    pace *= np.exp(rng.uniform(-0.22, 0.22)) if fault != "length_outlier" else rng.choice([0.35, 0.4, 3.2])
    track = motion.pick_and_place(rng, 0, 0.3, pace, fault if fault in ("retry", "no_grasp") else "", 0.6).track
    if fault == "unusual_end":
        track.move(
            0.8, 0, x=rng.choice([-1, 1]) * rng.uniform(0.3, 0.9), y=rng.uniform(-0.5, 0.5), z=rng.uniform(0.1, 0.6)
        )
    stop_s, at = rng.uniform(2.4, 4) * (fault == "pause"), rng.uniform(0.3, 0.7) * track.end
    times = np.arange(0, track.end + stop_s, 1 / fps)
    # Slowing to a stop and starting again each take a few tenths of a second.
    running = cv2.GaussianBlur(
        ((times < at) | (times >= at + stop_s + 0.4 * bool(stop_s))).astype(float)[None], (0, 0), 0.1 * fps
    )[0]
    moments = np.cumsum(running) / fps
    T, noise, rows = track.poses(moments), rng.uniform(0.1, 1), np.arange(len(times))
    T[:, :3, 3] += rng.normal(0, 1e-3 * noise / 3**0.5, (len(T), 3))
    if fault == "jerk_spike":
        shift = rng.normal(size=3)
        T[(times >= at) & (times < at + rng.choice([0.04, 0.1, 99])), :3, 3] += (
            shift / np.linalg.norm(shift) * rng.uniform(0.015, 0.05)
        )
    width = track.widths(moments) + rng.normal(0, 5e-4 * noise, len(T))
    return Episode((ToolPath(times, rows, T, width, 0 * times + 1e-3 * noise, rows < 0, rows < 0),))


def picture(position: np.ndarray, side: int) -> np.ndarray:
    shift = np.array([[1, 0, 300 * (position[0] + position[2])], [0, 1, 300 * position[1]]], float)
    return cv2.warpAffine(_PATTERN, shift, (side, side), borderMode=cv2.BORDER_REFLECT)


def source(seeds: range, side: int = 32, fps: float = GOPRO_FPS, pace: float = 1.0, **faults: str) -> Source:
    """`faults` are by id, as in take3="pause". With a side of 0 there are no images."""

    def load(index: int) -> Record:
        episode = demonstration(seeds[index], faults.get(f"take{seeds[index]}", ""), fps, pace)
        places = episode.tools[0].T_world_tool[:, :3, 3]
        return Record(episode, lambda camera, frames: (picture(places[frame], side) for frame in frames))

    cards = [Card(f"take{seed}", f"take{seed}", (f"take{seed}.mp4",), world="table_tag") for seed in seeds]
    return Source("synthetic", Layout({"camera0": (side, side)} if side else {}, fps), cards, load)


def write(path: Path, made: Source, format: str = "zarr", *assignments: str, eval_share: float = 0) -> Path:
    made = replace(made, name=str(path))
    planned = plan([made], format, None, load_settings(assignments=assignments), None, eval_share)
    chosen = sorted(merged([made], eval_share)[0], key=lambda each: each.card.split == "eval")
    write_dataset(path, path, chosen, planned, quiet)
    return path
