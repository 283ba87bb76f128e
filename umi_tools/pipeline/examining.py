"""Quality control of one demonstration, from a run or from a dataset."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from umi_tools.core.episode import Episode
from umi_tools.core.images import Image, as_rgb
from umi_tools.core.records import Layout, Record
from umi_tools.core.spans import spread
from umi_tools.formats.columns import STATE
from umi_tools.qa import traces
from umi_tools.qa.signals import Signals, look_of, signals
from umi_tools.qa.traces import Trace
from umi_tools.qa.verdict import Quality
from umi_tools.report.portraits import Portrait, portrait

from .watching import Watched

_IMAGES, _POINTS = 10, 100


@dataclass(frozen=True)
class Examined:
    signals: Signals
    portrait: Portrait


def portrait_of(trace: Trace, images: list[np.ndarray], points: int) -> Portrait:
    motion = trace.motion if trace.places is None else trace.places
    return portrait(trace.times, trace.piece, motion, trace.widths, trace.sigma, images, points)


def _examined(
    trace: Trace, frames: np.ndarray, pictures: Callable[[np.ndarray], Iterator[Image]] | None, rules: Quality
) -> Examined:
    images = list(map(as_rgb, pictures(frames[spread(len(frames), _IMAGES)]))) if pictures else []
    return Examined(signals(trace, rules, look_of(images)), portrait_of(trace, images, _POINTS))


def examine_take(episodes: tuple[Episode, ...], watched: Watched | None, rules: Quality) -> Examined:
    frames = np.concatenate([episode.views[0].frames for episode in episodes])
    return _examined(traces.of_episodes(episodes), frames, watched.pictures if watched else None, rules)


def trace_of(record: Record, layout: Layout) -> Trace:
    if record.native is None:
        return traces.of_episodes((record.episode,))
    return traces.of_numbers(record.episode.times, record.native[STATE], layout.names.get(STATE))


def examine_record(record: Record, layout: Layout, rules: Quality, images: bool = True) -> Examined:
    pictures = (lambda frames: record.images(0, frames)) if images and layout.cameras else None
    return _examined(trace_of(record, layout), record.episode.views[0].frames, pictures, rules)
