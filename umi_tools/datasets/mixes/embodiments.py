"""A body whose episodes are in a mix. They are padded to the mix's form as they are written, and back when read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from umi_tools.core.episode import Episode, Layout
from umi_tools.core.streams import FRAME, ROBOT_IS_PAD, SIGMA, SOURCE_FRAME, Resampling, Stream, Streams
from umi_tools.core.vision.images import Image

NOTE = "embodiment"  # An episode's note that names its own.
INDEX = "embodiment_index"
CAMERA_IS_PAD = "camera_is_pad"
STREAM_IS_PAD = "stream_is_pad"
_NO_FRAME = -1


@dataclass(frozen=True)
class Embodiment:
    name: str
    layout: Layout  # Its own.
    robot_slots: tuple[int, ...]  # Where each of its robots is among the mix's.
    camera_slots: tuple[int, ...]
    streams: dict[str, str]  # For those that are not stored under their own names, or that others lack: the names.
    weight: float = 0.0  # Its share of the samples in training.
    rows: int = 0  # In the training split.
    statistics: dict[str, dict[str, list]] = field(default_factory=dict)


def _in_slots(items: Sequence[Any], slots: Sequence[int], count: int, filler: Any) -> tuple[Any, ...]:
    """Nothing stays nothing."""
    by_slot = dict(zip(slots, items, strict=False))
    return tuple(by_slot.get(slot, filler) for slot in range(count)) if items else ()


def _from_slots(items: Sequence[Any], slots: Sequence[int]) -> tuple[Any, ...]:
    return tuple(items[slot] for slot in slots) if items else ()


def _blank(like: Stream, shape: tuple[int, ...]) -> np.ndarray:
    """Zeros, or poses at the origin."""
    values = np.zeros(shape, like.values.dtype)
    return values + np.eye(4) if like.resampling == Resampling.POSE else values


def _of_robots(streams: Streams) -> list[str]:
    return [name for name in streams.named if name not in (*streams.carried, FRAME, SOURCE_FRAME)]


def with_robots_padded(streams: Streams, slots: Sequence[int], robots: int) -> Streams:
    """A robot that is padding stands still at the origin, shut."""
    padded = {}
    for name in _of_robots(streams):
        padded[name] = _blank(streams.named[name], (len(streams), robots, *streams[name].shape[2:]))
        if name == SIGMA:
            padded[name][:] = np.nan
        padded[name][:, slots] = streams[name]
    padded[ROBOT_IS_PAD] = np.tile(~np.isin(range(robots), slots), (len(streams), 1))
    return streams.with_values(padded)


def _with_cameras_padded(streams: Streams, slots: Sequence[int], cameras: int) -> Streams:
    padded = {}
    for name, frames in {FRAME: streams[FRAME], SOURCE_FRAME: streams.source_frames}.items():
        padded[name] = np.full((len(streams), cameras), _NO_FRAME)
        padded[name][:, slots] = frames[:, np.arange(len(slots)).clip(max=frames.shape[1] - 1)]
    return streams.with_values(padded)


def _mask(rows: int, names: Sequence[str], present: Sequence[bool]) -> Stream:
    return Stream(np.tile(np.logical_not(present), (rows, 1)), feature={"names": list(names)})


@dataclass(frozen=True)
class Padding:
    """Brings the episodes of one source to the form that all in a mix have."""

    embodiment: Embodiment
    index: int
    layout: Layout  # With the mix's robots and cameras, and the source's own rate and images.
    samples: dict[str, Stream]  # With no rows: the mix's streams that some embodiment lacks, or has renamed.
    lacks: tuple[str, ...] = ()  # Of its embodiment's.

    def _streams(self, load: Callable[[], Streams]) -> Streams:
        own = self.embodiment
        streams = load()
        rows = len(streams)
        renamed = {stored: streams[name] for name, stored in own.streams.items() if name not in self.lacks}
        streams = with_robots_padded(streams.without(*own.streams), own.robot_slots, self.layout.robots)
        added = {INDEX: Stream(np.full(rows, self.index))}
        for name, sample in self.samples.items():
            values = renamed[name] if name in renamed else _blank(sample, (rows, *sample.values.shape[1:]))
            added[name] = replace(sample, values=values, observed=False)
        if self.samples:
            added[STREAM_IS_PAD] = _mask(rows, list(self.samples), [name in renamed for name in self.samples])
        if cameras := list(self.layout.cameras):
            streams = _with_cameras_padded(streams, own.camera_slots, len(cameras))
            added[CAMERA_IS_PAD] = _mask(rows, cameras, [slot in own.camera_slots for slot in range(len(cameras))])
        return streams.with_streams(added)

    def _images(self, episode: Episode, slot: int, frames: np.ndarray) -> Iterator[Image]:
        if slot in self.embodiment.camera_slots:
            return episode.pictures(self.embodiment.camera_slots.index(slot), frames)
        black = np.zeros((*list(self.layout.cameras.values())[slot], 3), np.uint8)
        return iter([black] * len(frames))

    def apply(self, episode: Episode) -> Episode:
        own = self.embodiment
        lenses, image_lenses = (
            _in_slots(each, own.camera_slots, len(self.layout.cameras), each[0]) if each else ()
            for each in (episode.provenance.lenses, episode.provenance.image_lenses)
        )
        return replace(
            episode,
            layout=self.layout,
            provenance=replace(
                episode.provenance, lenses=lenses, image_lenses=image_lenses, end_poses=(), lacks=self.lacks
            ),
            load_streams=partial(self._streams, episode.streams),
            images=partial(self._images, episode),
            packets=None,
            notes=episode.notes | {NOTE: own.name},
            bases=_in_slots(episode.bases, own.robot_slots, self.layout.robots, (0.0, 0.0, 0.0, 0.0)),
        )


def _own_streams(own: Embodiment, lacks: tuple[str, ...], load: Callable[[], Streams]) -> Streams:
    streams = load().without(ROBOT_IS_PAD)
    values = {name: streams[name][:, own.robot_slots] for name in _of_robots(streams)}
    values |= {name: streams[name][:, own.camera_slots or [0]] for name in (FRAME, SOURCE_FRAME)}
    restored = {name: streams.named[stored] for name, stored in own.streams.items() if name not in lacks}
    masked = streams.named[STREAM_IS_PAD].feature["names"] if STREAM_IS_PAD in streams else []
    streams = streams.without(INDEX, CAMERA_IS_PAD, STREAM_IS_PAD, *masked).with_values(values)
    return streams.with_streams(restored)


def unpadded(episode: Episode, own: Embodiment, layout: Layout) -> Episode:
    """As it was before the mix, so that padding is never judged or retargeted. `layout` is the embodiment's."""

    def images(camera: int, frames: np.ndarray) -> Iterator[Image]:
        return episode.pictures(own.camera_slots[camera], frames)

    lenses = _from_slots(episode.provenance.lenses, own.camera_slots)
    image_lenses = _from_slots(episode.provenance.image_lenses, own.camera_slots)
    return replace(
        episode,
        layout=layout,
        provenance=replace(episode.provenance, lenses=lenses, image_lenses=image_lenses, from_mix=True),
        load_streams=partial(_own_streams, own, episode.provenance.lacks, episode.streams),
        images=images,
        packets=None,
        bases=_from_slots(episode.bases, own.robot_slots),
    )
