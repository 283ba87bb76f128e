"""Lends an export the videos of a run's own LeRobot dataset. So a merge copies what each session has encoded."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.episode import Episode
from umi_tools.core.findings import UmiError
from umi_tools.datasets.loader import open_dataset
from umi_tools.datasets.readers import reading

from .summary import read_summary


def _packets(written: Episode, camera: int, frames: np.ndarray, fps: float) -> list[bytes] | None:
    """A video that cannot be read whole is encoded again."""
    with suppress(UmiError), reading(Path(written.provenance.dataset)):
        if written.packets and np.array_equal(written.streams().source_frames[:, camera], frames):
            packets = list(written.packets(camera, np.arange(len(frames)), fps) or ())
            return packets if len(packets) == len(frames) else None
    return None


def with_own_videos(episodes: list[Episode], output: Path, settings: Settings) -> list[Episode]:
    """For an output folder's measured episodes, with their images as its datasets have them."""
    written: dict[str, Episode] = {}
    with suppress(UmiError):
        for name in (each for each in read_summary(output).datasets if each.startswith("lerobot")):
            written = written or {each.id: each for each in open_dataset(output / name, settings).episodes}
    return [
        replace(each, packets=partial(_packets, written[each.id]))
        if each.id in written and written[each.id].layout.cameras == each.layout.cameras
        else each
        for each in episodes
    ]
