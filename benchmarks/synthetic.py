"""Simulated demonstrations with no rendering: the simulator's motions, under a pattern that slides with the tool."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from umi_tools.config import load_settings
from umi_tools.core.episode import Episode, Layout, Provenance
from umi_tools.core.streams import POSE, SIGMA, WIDTH, Streams
from umi_tools.core.tracks import World
from umi_tools.datasets.dataset_writer import Place, write_dataset
from umi_tools.datasets.plan import plan
from umi_tools.runtime.atomic import Staging
from umi_tools.runtime.workers import quiet

from .simulator import motion

FAULTS = "pause", "retry", "no_grasp", "jerk_spike", "length_outlier", "unusual_end"
GOPRO_FPS = 60000 / 1001
_PATTERN = cv2.resize(np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8), (96, 96))


def demonstration(seed: int, fault: str = "", fps: float = GOPRO_FPS, pace: float = 1.0) -> Streams:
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
    T = track.poses(moments)
    noise = rng.uniform(0.1, 1)
    T[:, :3, 3] += rng.normal(0, 1e-3 * noise / 3**0.5, (len(T), 3))
    if fault == "jerk_spike":
        shift = rng.normal(size=3)
        T[(times >= at) & (times < at + rng.choice([0.04, 0.1, 99])), :3, 3] += (
            shift / np.linalg.norm(shift) * rng.uniform(0.015, 0.05)
        )
    width = track.widths(moments) + rng.normal(0, 5e-4 * noise, len(T))
    return Streams.of_tool(times, None, {POSE: T, WIDTH: width, SIGMA: np.full(len(times), 1e-3 * noise)})


def picture(position: np.ndarray, side: int) -> np.ndarray:
    shift = np.array([[1, 0, 300 * (position[0] + position[2])], [0, 1, 300 * position[1]]], float)
    return cv2.warpAffine(_PATTERN, shift, (side, side), borderMode=cv2.BORDER_REFLECT)


def source(seeds: range, side: int = 32, fps: float = GOPRO_FPS, pace: float = 1.0, **faults: str) -> list[Episode]:
    """`faults` are by id, as in take3="pause". With a side of 0 there are no images."""
    layout = Layout({"camera0": (side, side)} if side else {}, fps)

    def episode(seed: int) -> Episode:
        id = f"take{seed}"
        load = partial(demonstration, seed, faults.get(id, ""), fps, pace)

        def images(camera: int, frames: np.ndarray) -> Iterator[np.ndarray]:
            return (picture(position, side) for position in load()[POSE][frames, 0, :3, 3])

        provenance = Provenance("synthetic", (f"{id}.mp4",))
        return Episode(id, id, layout, provenance, load, images, tasks=("move the block",), world=World.TABLE_TAG)

    return list(map(episode, seeds))


def write(path: Path, episodes: list[Episode], format: str = "zarr", *assignments: str) -> Path:
    """With nothing judged, as another tool's dataset would be."""
    planned = plan(episodes, format, load_settings(assignments=assignments), None, None)
    path.parent.mkdir(exist_ok=True)
    with Staging() as staging:
        write_dataset(Place(path), [replace(each, split="train") for each in episodes], planned, staging, quiet)
    return path
