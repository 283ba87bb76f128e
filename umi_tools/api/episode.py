"""The public face of an episode: plain arrays, in fields that stay put while the inside of umi changes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.align.resampling import at_rate
from umi_tools.core import episode as inner
from umi_tools.core.captions import Caption
from umi_tools.core.convention import parse
from umi_tools.core.episode import DEFAULT_TASK, Layout, Provenance, in_memory
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.streams import (
    FEASIBLE,
    FRAME,
    GOAL_JOINTS,
    GOAL_POSE,
    GOAL_WIDTH,
    GRASPING,
    HAND_JOINTS,
    JOINTS,
    POSE,
    POSE_BRIDGED,
    SIGMA,
    SOURCE_FRAME,
    VISIBLE,
    WIDTH,
    WIDTH_BRIDGED,
    Stream,
    Streams,
    is_of_a_robot,
)
from umi_tools.core.vision.images import Image, as_rgb
from umi_tools.datasets.actions.columns import ACTION, STATE, states_and_actions
from umi_tools.datasets.loader import Dataset

from .images import Images

_FROM_PYTHON = "Python"
_ARRAYS = {
    "poses": POSE,
    "widths": WIDTH,
    "joints": JOINTS,
    "sigmas": SIGMA,
    "feasible": FEASIBLE,
    "hand_joints": HAND_JOINTS,
    "grasping": GRASPING,
    "visible": VISIBLE,
    "state": STATE,
    "action": ACTION,
}
_MAY_BE_UNKNOWN = "sigmas", "hand_joints"


@dataclass(frozen=True)
class Episode:
    """Arrays have a row for each time, and then an axis of robots, the right one first.

    Make one with an `id`, `times`, `poses` and `widths`. Change one with `dataclasses.replace`.
    """

    id: str
    tasks: tuple[str, ...] = (DEFAULT_TASK,)
    status: str | None = None
    score: float | None = None
    split: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    cameras: tuple[str, ...] = ()
    times: np.ndarray = field(default_factory=lambda: np.zeros(0))
    poses: np.ndarray | None = None  # (rows, robots, 4, 4): the tool in the world.
    widths: np.ndarray | None = None
    joints: np.ndarray | None = None
    state: np.ndarray | None = None  # As stored, where what it means is not known and there are no poses.
    action: np.ndarray | None = None
    metric: bool = True  # If not, the poses' positions are the camera's, in an arbitrary unit.
    findings: tuple[Finding, ...] = ()
    sigmas: np.ndarray | None = None  # The predicted error of each position; NaN where it is not known.
    feasible: np.ndarray | None = None
    streams: dict[str, np.ndarray] = field(default_factory=dict)  # Everything else that has a value for each row.
    units: dict[str, str] = field(default_factory=dict)  # Of the streams, where they are known.
    hand_joints: np.ndarray | None = None  # (rows, robots, 21, 3): a bare hand in the world, in MediaPipe's order.
    grasping: np.ndarray | None = None
    visible: np.ndarray | None = None  # False while a bare hand is out of view, and its rows are filled in.
    captions: tuple[Caption, ...] = ()  # Its steps, each for a span of the first column of `frames`.
    _images: dict[str, Callable[[np.ndarray], Iterator[Image]]] = field(default_factory=dict, repr=False)  # By rows.
    _loaded: inner.Episode | None = field(default=None, repr=False)  # What it was before any change.

    @property
    def frames(self) -> np.ndarray:
        """(rows, cameras): the number of each row's frame in the video that was filmed."""
        return _inner_episode(self).streams().source_frames

    def images(self, camera: int | str = 0) -> Images:
        if camera not in (*self.cameras, *range(len(self.cameras))):
            raise UmiError("bad_setting", f"There is no camera {camera}.", f"Use one of: {', '.join(self.cameras)}.")
        read = self._images[camera if isinstance(camera, str) else self.cameras[camera]]
        return Images(len(self.times), lambda rows: map(as_rgb, read(rows)))

    def actions(self, convention: str = "") -> np.ndarray:
        """(rows, columns), as an export in this convention would store them."""
        episode = _inner_episode(self)
        if not episode.layout.robots:
            return episode.streams()[ACTION]
        return states_and_actions(episode, episode.streams(), episode.layout, parse(convention))[ACTION]

    def with_images(self, camera: str, images: Sequence[np.ndarray] | np.ndarray) -> "Episode":
        """With a camera added or replaced: an RGB array of uint8 for each row."""
        first = np.asarray(images[0]) if len(images) else np.zeros(0)
        if len(images) != len(self.times) or first.dtype != np.uint8 or first.shape[2:] != (3,):
            raise _refusal(
                self, f"{camera} needs {len(self.times)} images, each of uint8 and shaped (height, width, 3)"
            )
        cameras = tuple(dict.fromkeys([*self.cameras, camera]))
        return replace(
            self, cameras=cameras, _images=self._images | {camera: lambda rows: (images[row] for row in rows)}
        )

    def rows(self, start: int | None = None, stop: int | None = None) -> "Episode":
        """Trimmed to these rows. It keeps its id."""
        episode = _inner_episode(self)
        return public_episode(_changed(episode, episode.streams().rows(slice(start, stop))))


def _refusal(episode: Episode, cause: str) -> UmiError:
    return UmiError("bad_setting", f"{cause}.", "Correct it; docs/python.md has the shapes.", f"episode {episode.id}")


def _read_rows(episode: inner.Episode, camera: int, frames: np.ndarray, rows: np.ndarray) -> Iterator[Image]:
    return episode.pictures(camera, frames[rows])


def public_episode(episode: inner.Episode) -> Episode:
    streams = episode.streams()
    own = {name: key for name, key in _ARRAYS.items() if not (streams.robots and name in ("state", "action"))}
    arrays: dict[str, Any] = {name: streams[key].copy() for name, key in own.items() if key in streams}
    others = {name: stream for name, stream in streams.carried.items() if name not in own.values()}
    cameras = tuple(episode.layout.cameras)
    return Episode(
        id=episode.id,
        tasks=episode.tasks,
        status=episode.status and episode.status.value,
        score=episode.score,
        split=episode.split,
        metadata=episode.metadata,
        sources=episode.provenance.sources,
        cameras=cameras,
        times=streams.times.copy(),
        **arrays,
        _images={name: partial(_read_rows, episode, n, streams[FRAME][:, n]) for n, name in enumerate(cameras)},
        metric=episode.metric,
        findings=episode.findings,
        captions=episode.captions,
        streams={name: stream.values for name, stream in others.items()},
        units={name: stream.unit for name, stream in others.items() if stream.unit},
        _loaded=episode,
    )


def at_most(episode: inner.Episode, fps: float | None) -> inner.Episode:
    """The episode at this rate, if one is given."""
    if not fps:
        return episode
    return replace(
        episode, layout=replace(episode.layout, fps=fps), load_streams=in_memory(at_rate(episode.streams(), fps))
    )


def _changed(episode: inner.Episode, streams: Streams) -> inner.Episode:
    """With other rows, by which it has not been judged."""
    return replace(episode, load_streams=in_memory(streams), packets=None, status=None)


def _check_shapes(episode: Episode, arrays: dict[str, np.ndarray]) -> None:
    times = np.asarray(episode.times, float)
    if times.ndim != 1 or len(times) < 2 or not (np.diff(times) > 0).all():
        raise _refusal(episode, "It needs two or more times, which increase")
    if not ({"poses", "widths"} <= arrays.keys() or "action" in arrays):
        raise _refusal(episode, "It needs poses and widths, or else an action")
    robots = arrays["poses"].shape[1:2] if "poses" in arrays else ()
    ends = dict.fromkeys(("widths", "sigmas", "feasible", "grasping", "visible"), robots)
    ends |= {"poses": (*robots, 4, 4), "hand_joints": (*robots, 21, 3)}
    for name, values in {**episode.streams, **arrays}.items():
        shape = (len(times), *ends.get(name, ()))
        if np.shape(values)[: len(shape)] != shape or (name in ends and np.ndim(values) != len(shape)):
            raise _refusal(episode, f"{name} has shape {np.shape(values)}, and should start with {shape}")
        if name in arrays and name not in _MAY_BE_UNKNOWN and not np.isfinite(values).all():
            raise _refusal(episode, f"{name} has a value that is not a number")
    if "poses" in arrays:
        R = arrays["poses"][..., :3, :3]
        if not np.allclose(R @ R.mT, np.eye(3), atol=1e-3) or (np.linalg.det(R) < 0).any():
            raise _refusal(episode, "A pose's upper left 3 by 3 is not a rotation")


def _streams(episode: Episode, before: Streams | None) -> tuple[Streams, bool]:
    """Its rows, and whether its motion is not what was loaded."""
    arrays = {name: np.asarray(getattr(episode, name)) for name in _ARRAYS if getattr(episode, name) is not None}
    _check_shapes(episode, arrays)
    times = np.asarray(episode.times, float)
    if before is not None and len(before) != len(times):
        raise _refusal(episode, "Its number of rows has changed, which only `rows` can do to everything that it holds")
    base = before or Streams.of_camera(times)

    def is_new(name: str) -> bool:
        old = base.get(_ARRAYS[name])
        return not np.array_equal(arrays.get(name, ()), () if old is None else old, equal_nan=True)

    moved = not np.array_equal(times, base.times) or any(map(is_new, ("poses", "widths", "state")))
    stale = []
    has_new_hands = "hand_joints" in arrays and is_new("hand_joints")
    if before and (is_new("poses") or has_new_hands):  # What was worked out for the old path says nothing of the new.
        stale = [GOAL_POSE, GOAL_WIDTH, GOAL_JOINTS]
        if not has_new_hands:
            stale += [HAND_JOINTS]
        if not is_new("joints"):
            stale += [JOINTS, FEASIBLE, *filter(is_of_a_robot, base.carried)]
    known = {_ARRAYS[name]: values for name, values in arrays.items() if _ARRAYS[name] not in stale}
    carried = dict(episode.streams) | {name: known.pop(name) for name in (STATE, ACTION) if name in known}
    if POSE in known:
        unmarked = np.zeros(known[WIDTH].shape, bool)
        defaults = {SIGMA: np.full(unmarked.shape, np.nan), POSE_BRIDGED: unmarked, WIDTH_BRIDGED: unmarked}
        known = {name: each for name, each in defaults.items() if name == SIGMA or name not in base} | known
    others = {}
    for name, values in carried.items():
        old = base.carried.get(name, Stream(times))
        others[name] = replace(old, values=np.asarray(values), unit=episode.units.get(name, ""))
    frames = {FRAME: np.tile(np.arange(len(times))[:, None], max(len(episode.cameras), 1))}
    frames[SOURCE_FRAME] = base.source_frames
    streams = replace(base, times=times).without(
        *stale, JOINTS, FEASIBLE, HAND_JOINTS, GRASPING, VISIBLE, *base.carried
    )
    return streams.with_values(known | frames).with_streams(others).without(*filter(is_of_a_robot, stale)), moved


def _loaded_cameras(episode: Episode) -> list[str]:
    """Those whose images `with_images` has not replaced."""
    return [name for name in episode.cameras if isinstance(episode._images[name], partial)]


def _layout(episode: Episode, streams: Streams, before: Layout | None) -> Layout:
    cameras = {name: episode.images(name)[0].shape[:2] for name in episode.cameras}
    layout = before or Layout({}, 0.0)
    loaded = _loaded_cameras(episode)
    views = {name: view for name, view in layout.views.items() if name in loaded}
    layout = replace(layout, cameras=cameras, robots=streams.robots, views=views)
    if abs(streams.fps - layout.fps) > 0.002 * streams.fps:
        layout = replace(layout, fps=streams.fps)
    joints = streams[JOINTS].shape[2] if JOINTS in streams else 0
    if episode.metric and streams.robots and joints != len(layout.joint_names):
        layout = replace(layout.without_arm(), joint_names=tuple(f"joint{index}" for index in range(joints)))
    return layout


def _inner_episode(episode: Episode) -> inner.Episode:
    loaded = episode._loaded
    streams, moved = _streams(episode, loaded.streams() if loaded else None)
    layout = _layout(episode, streams, loaded.layout if loaded else None)
    base = loaded or inner.Episode(episode.id, episode.id, layout, Provenance(dataset=_FROM_PYTHON), None)
    metadata = {key: str(value) for key, value in episode.metadata.items()}
    review = {key: metadata.pop(key) for key in ("decision", *base.review) if key in metadata}
    provenance = replace(base.provenance, sources=episode.sources)
    if _loaded_cameras(episode) != list(episode.cameras) or layout.cameras != base.layout.cameras:
        provenance = replace(provenance, lenses=(), image_lenses=())
    if moved:
        provenance = replace(provenance, end_poses=(), map=None, joints_recorded=False)
    result = replace(
        base,
        id=episode.id,
        layout=layout,
        provenance=provenance,
        load_streams=in_memory(streams),
        images=lambda camera, rows: episode._images[episode.cameras[camera]](rows),
        packets=None,
        findings=tuple(episode.findings),
        tasks=(episode.tasks,) if isinstance(episode.tasks, str) else tuple(episode.tasks) or (DEFAULT_TASK,),
        captions=tuple(episode.captions),
        notes=metadata,
        review=review,
        split=episode.split,
        metric=episode.metric,
        bases=base.bases if JOINTS in streams else (),
    )
    if result.tasks != base.tasks:
        result = replace(result, task_by="", phrasings=())
    return _changed(result, streams) if moved else result


def dataset_of(episodes: Sequence[Episode], images: bool) -> Dataset:
    ids = Counter(episode.id for episode in episodes)
    if twice := [episode for episode in episodes if ids[episode.id] > 1]:
        raise _refusal(twice[0], "Two episodes have this id, and each needs its own")
    wanted = episodes if images else [replace(episode, cameras=()) for episode in episodes]
    return Dataset(
        Path(_FROM_PYTHON), list(map(_inner_episode, wanted)), format="episodes", meaning="as they were given"
    )
