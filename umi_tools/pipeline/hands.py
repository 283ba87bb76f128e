"""`umi hands`: one video of bare hands by itself, as a session of one with a cache that does not last."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from umi_tools.calibration.equipment import Equipment
from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.hand import SIDES, pinch
from umi_tools.hands.first_pass import decode_bare_hands
from umi_tools.hands.grip import width_of
from umi_tools.hands.images.overlays import write_overlay
from umi_tools.hands.session import BareHands, Followed
from umi_tools.ingest.footage import Footage
from umi_tools.ingest.recordings import read_recordings
from umi_tools.runtime.cache import Cache
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, Workers, cores


@dataclass(frozen=True)
class HandsFound:
    """A row for each hand in each frame that shows it, in the frames' order."""

    frame_count: int
    frames: np.ndarray
    sides: np.ndarray
    values: np.ndarray  # The pinch in the camera's frame, the width, and the sigma.
    scale: tuple[str, ...]
    findings: list[Finding]


def _rows(first_pass: BareHands, followed: Followed) -> Iterator[np.ndarray]:
    done = -1
    for part, job in followed.hands.items():
        if isinstance(hands := first_pass.workers.outcome(job), Finding):
            raise UmiError.of(hands)
        frames = first_pass.workers.cache.result(first_pass.decoded[part]).frames
        for side, hand in enumerate(hands.tracks):
            rows = np.c_[frames, np.full(len(frames), side), pinch(hand.joints), width_of(hand.joints), hand.sigma]
            yield rows[hand.known & (frames > done)]
        done = frames[-1]


def hands_of(
    path: Path, settings: Settings, calibration: Path | None, overlay: Path | None, progress: Progress
) -> HandsFound:
    use_one_thread()
    with Workers(Cache(), cores(), progress) as workers:
        equipment = Equipment(Priors.load(settings.default_camera, calibration), settings.gripper)
        recordings, unusable, _ = read_recordings([Footage(path, "video")], settings, workers)
        first_pass = decode_bare_hands(recordings, equipment, settings, workers)
        for file in (*unusable, *first_pass.unusable):
            raise UmiError.of(file.finding)
        located = first_pass.localiser.locate(first_pass.recordings, first_pass.equipment)
        followed = first_pass.follow(located.trajectories, located.equipment)
        rows = np.concatenate(list(_rows(first_pass, followed)))
        (take,) = first_pass.takes
        if overlay:
            write_overlay(take, followed.paths, settings.images.blur_faces, overlay)
    frames, sides = rows[:, :2].astype(int).T
    order = np.lexsort((sides, frames))
    found = frames[order], np.array(SIDES)[sides[order]], rows[order, 2:]
    last = take.sections[-1]
    return HandsFound(
        last.first + last.frames, *found, followed.sizes[take.id].sources, list(followed.remarks[take.id])
    )
