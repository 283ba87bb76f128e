"""One video of bare hands by itself, as a session of one with a cache that does not last."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from umi_tools.calibration.priors import Priors
from umi_tools.calibration.session import Session
from umi_tools.config import Settings
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.hand import SIDES, pinch
from umi_tools.ingest.session import Footage
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress, cores, scratch_workers

from .grip import width_of
from .overlays import write_overlay
from .recordings import decode_recordings
from .session import HandTake, follow_hands


@dataclass(frozen=True)
class HandsFound:
    """A row for each hand in each frame that shows it, in the frames' order."""

    frame_count: int
    frames: np.ndarray
    sides: np.ndarray
    values: np.ndarray  # The pinch in the camera's frame, the width, and the sigma.
    scale: tuple[str, ...]
    findings: list[Finding]


def _rows(session: Session, take: HandTake) -> Iterator[np.ndarray]:
    done = -1
    for decoded, job in zip(take.recording.decoded, take.hands, strict=True):
        if isinstance(hands := session.workers.outcome(job), Finding):
            raise UmiError.of(hands)
        frames = session.workers.cache.result(decoded).frames
        for side, hand in enumerate(hands.tracks):
            rows = np.c_[frames, np.full(len(frames), side), pinch(hand.joints), width_of(hand.joints), hand.sigma]
            yield rows[hand.known & (frames > done)]
        done = frames[-1]


def hands_of(
    path: Path, settings: Settings, calibration: Path | None, overlay: Path | None, progress: Progress
) -> HandsFound:
    use_one_thread()
    with scratch_workers(cores(), progress) as workers:
        session = Session(settings, Priors.load(settings.default_camera, calibration), workers)
        recordings, unusable = decode_recordings(session, path.parent, [], [Footage(path, "video", None, False)])
        if unusable:
            raise UmiError.of(unusable[0].finding)
        (take,) = follow_hands(session, recordings)
        rows = np.concatenate(list(_rows(session, take)))
        if overlay:
            write_overlay(session, take, overlay)
    assert take.size
    frames, sides = rows[:, :2].astype(int).T
    order = np.lexsort((sides, frames))
    found = frames[order], np.array(SIDES)[sides[order]], rows[order, 2:]
    return HandsFound(take.recording.film.frames, *found, take.size.sources, list(take.findings))
