"""ROS bags and MCAP files, by the topics that the user names. A bag is an episode, or several if a topic has gaps."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.convention import parse
from umi_tools.core.episode import Layout
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.maths.spans import nearest, runs
from umi_tools.core.streams import Resampling, Stream, image_stream
from umi_tools.core.vision.images import Image, as_rgb
from umi_tools.datasets.actions.columns import ACTION, STATE, Columns
from umi_tools.datasets.actions.fingers import find_fingers
from umi_tools.datasets.reader import NO_WIDTH, Reader, is_or_holds

from . import _own_mcap, _ros_images
from ._bag_messages import messages
from ._ros_messages import commands_of, numbers_of, pose_of
from ._topics import Topic

_SHORTEST_S = 0.3
_FIELD = "#"  # Between a topic and another field of its messages.
_MOST_ROWS = 5_000_000
_SUFFIXES = ".mcap", ".db3", ".bag"


@dataclass(frozen=True)
class _Piece:
    bag: Path
    columns: Columns
    ages: np.ndarray
    streams: dict[str, Stream]
    depth_frames: dict[str, np.ndarray]  # By topic: the number of each row's message.


@dataclass(frozen=True)
class _Camera:
    shape: tuple[int, int]
    depth_unit: str | None  # None for colour.
    first: int  # The first message that gives an image. Video may start between key frames.


def _name_of(topic: str) -> str:
    return topic.strip("/").replace("/", "_")


def _logged(bag: Path, topic: str) -> Iterator[Any]:
    return (message for _, _, message in messages(bag, {topic}))


def _images(bag: Path, topic: str, frames: np.ndarray) -> Iterator[Image]:
    if (np.diff(frames) < 0).any():
        raise ValueError(f"the images in {bag.name} were logged out of order")
    return _ros_images.images_at(_logged(bag, topic), frames)


def _camera(bag: Path, topic: str) -> _Camera:
    number, image = next(_ros_images.decode(_logged(bag, topic)), (0, None))
    if image is None:
        raise ValueError(f"{topic} has no key frame in {bag.name}")
    unit = _ros_images.unit_of(next(_logged(bag, topic))) if _ros_images.is_depth(image) else None
    return _Camera(as_rgb(image).shape[:2], unit, number)


def _add_commands(rows: list[tuple[int, list[float]]], stamp: int, goals: list[tuple[int, list[float]]]) -> None:
    """A trajectory takes the place of what is left of the one before. The goal that was reached holds until then."""
    unreached = []
    while rows and rows[-1][0] >= stamp:
        unreached = [rows.pop()]
    if rows:
        ends, values = zip(rows[-1], *unreached, strict=True)
        rows.append((stamp - 1, [np.interp(0, np.subtract(ends, stamp), each) for each in np.transpose(values)]))
    rows += goals


def _bags(path: Path) -> list[Path]:
    if path.is_file() or (path / "metadata.yaml").exists():
        return [path]
    return [each for each in sorted(path.iterdir()) if each.suffix in _SUFFIXES or (each / "metadata.yaml").exists()]


class BagReader(Reader):
    format = "bag"

    def open(self) -> None:
        topics = self.hints.topics
        self._states = topics.poses or topics.joints
        self._pieces = list[_Piece]()
        self._names = dict[str, list[str]]()
        for role in ("widths", "actions"):
            if len(getattr(topics, role)) not in (0, len(self._states)):
                raise UmiError("bad_setting", f"Each robot needs one topic of {role}.", "Name one for each, or none.")
        self._cameras: dict[str, _Camera] = {}
        self._fps = self.hints.fps
        for bag in _bags(self.path):
            self._cut(bag, self._topics(bag))
        cameras = {_name_of(topic): self._cameras[topic].shape for topic in self._colour}
        named = {} if topics.poses else {STATE: self._states, ACTION: topics.actions}
        names = {column: self._part_names(each) for column, each in named.items()}
        self.count = len(self._pieces)
        self.commanded = bool(topics.actions)
        self.layout = Layout(cameras, self._fps or 1, len(self._states), names=names)
        self.meaning = parse("quaternion" if topics.poses else "joints")
        if topics.poses and not topics.widths:
            self.remarks.append(NO_WIDTH)

    @property
    def _colour(self) -> list[str]:
        return [topic for topic, camera in self._cameras.items() if camera.depth_unit is None]

    def _takes_width(self, topic: str, robot: int) -> bool:
        """Whether the opening goes after this topic's numbers. A command may have the gripper's own."""
        topics = self.hints.topics
        if topics.poses:
            return True
        return bool(topics.widths) and len(self._names[topic]) <= len(self._names[self._states[robot]])

    def _part_names(self, topics: list[str]) -> list[str]:
        names = []
        for robot, topic in enumerate(topics):
            names += [*self._names[topic], "gripper"] if self._takes_width(topic, robot) else self._names[topic]
        return names

    def _in_order(self, topic: str, numbers: dict[str, float]) -> list[float] | None:
        """In the order of the topic's first message, or a command in that of its state. None for another driver's."""
        actions = self.hints.topics.actions
        like = self._names.get(self._states[actions.index(topic)], []) if topic in actions else []
        order = self._names.setdefault(topic, like if like and set(like) <= set(numbers) else list(numbers))
        if numbers.keys() >= set(order):
            return [numbers[name] for name in order]
        self._note_unread(f"{topic}'s {', '.join(numbers)}")
        return None

    def _topics(self, bag: Path) -> dict[str, Topic]:
        topics = self.hints.topics
        rows = defaultdict[str, list](list)
        posed = {*topics.poses, *(topics.actions if topics.poses else ())}
        kinds = dict.fromkeys(posed, "pose")
        wanted = {topic for each in asdict(topics).values() for topic in each} if self._states else set()
        for topic, ns, message in messages(bag, wanted):
            if topic in topics.images:
                rows[topic].append((ns, [len(rows[topic])]))
            elif topic in posed:
                rows[topic].append((ns, pose_of(message)))
            elif hasattr(message, "points"):
                kinds[topic] = "trajectory"
                goals = [(at, self._in_order(topic, goal)) for at, goal in commands_of(message, ns)]
                _add_commands(rows[topic], ns, [(at, values) for at, values in goals if values])
            elif values := self._in_order(topic, numbers := numbers_of(message)):
                rows[topic].append((ns, values))
                for field in ("velocity", "effort") if topic in self._states else ():
                    if len(more := getattr(message, field, ())) == len(numbers):
                        in_order = self._in_order(topic, dict(zip(numbers, more, strict=True)))
                        rows[f"{topic}{_FIELD}{field}"].append((ns, in_order))
        if silent := [topic for topic in wanted if len(rows[topic]) < (1 if topic in topics.widths else 2)]:
            raise ValueError(f"{min(silent)} has too few messages in {bag.name}")
        for topic in topics.images:
            self._cameras[topic] = _camera(bag, topic)
            del rows[topic][: self._cameras[topic].first]
        zero = rows[self._states[0]][0][0]
        streams = {}
        for topic, each in rows.items():
            times = np.array([ns - zero for ns, _ in each]) / 1e9
            sparse = topic in topics.widths and len(each) < len(rows[self._states[0]]) / 10
            kind = kinds.get(topic, "held" if sparse else "numbers")
            streams[topic] = Topic.of(times, np.array([row for _, row in each], float), kind)
        return streams

    def _note_unread(self, what: str) -> None:
        if what not in self.unread:
            self.unread.append(what)

    def _width(self, streams: dict[str, Topic], robot: int, t: np.ndarray) -> np.ndarray:
        if not self.hints.topics.widths:
            return np.zeros(len(t))
        topic = self.hints.topics.widths[robot]
        fingers = find_fingers(dict(enumerate(self._names[topic])), self.hints)
        self.remarks += [remark for remark in fingers.remarks if remark not in self.remarks]
        return fingers.opening(streams[topic].at(t))

    def _piece(self, bag: Path, streams: dict[str, Topic], t: np.ndarray) -> _Piece:
        topics = self.hints.topics
        columns = {"timestamp": t - t[0]}
        for column, named in {STATE: self._states, ACTION: topics.actions}.items():
            parts = []
            for robot, topic in enumerate(named):
                parts.append(streams[topic].at(t))
                if self._takes_width(topic, robot):
                    parts.append(self._width(streams, robot, t))
            if parts:
                columns[column] = np.column_stack(parts)
        shown = [(streams[topic], nearest(streams[topic].times, t)) for topic in self._colour]
        if shown:
            columns["source_frame"] = np.column_stack([each.values[rows, 0] for each, rows in shown]).astype(int)
        ages = np.array([t - each.times[rows] for each, rows in shown]).T
        carried = {}
        for key in (key for key in streams if _FIELD in key):
            topic, field = key.split(_FIELD)
            name = f"{_name_of(topic)}.{field}"
            carried[name] = Stream(streams[key].at(t), "", Resampling.LINEAR, {"names": self._names[topic]})
        depths = {topic: streams[topic] for topic in topics.images if topic not in self._colour}
        frames = {topic: each.values[nearest(each.times, t), 0].astype(int) for topic, each in depths.items()}
        return _Piece(bag, columns, ages, carried, frames)

    def _cut(self, bag: Path, streams: dict[str, Topic]) -> None:
        topics = self.hints.topics
        lead = streams[[*self._colour, *topics.images, *self._states][0]]
        self._fps = self._fps or max(round(lead.rate_hz), 1)
        span_s = np.ptp(lead.times)
        if (count := int(span_s * self._fps + 1e-3) + 1) > _MOST_ROWS:
            raise ValueError(f"the stamps in {bag.name} span {span_s:.0f} s, beyond the limit of {_MOST_ROWS} rows")
        ticks = lead.times[0] + np.arange(count) / self._fps
        covered = np.all([stream.covers(ticks) for stream in streams.values()], axis=0)
        pieces = [ticks[run] for run in runs(covered) if np.ptp(ticks[run]) >= _SHORTEST_S]
        if (lost_s := (count - sum(map(len, pieces))) / self._fps) > _SHORTEST_S or len(pieces) != 1:
            message = (
                f"For {lost_s:.1f} s a topic is silent, or its stamps are on another clock."
                f" That is cut, leaving {len(pieces)} episode(s)."
            )
            remedy = "Record on one machine, to a fast disk."
            self.remarks.append(Finding("dropped_frames", message, remedy, source=bag.name))
        self._pieces += [self._piece(bag, streams, t) for t in pieces]

    def columns(self, episode: int) -> Columns:
        return self._pieces[episode].columns

    def streams(self, episode: int) -> dict[str, Stream]:
        piece = self._pieces[episode]
        depths = {}
        for topic, frames in piece.depth_frames.items():
            maps = np.array(list(_images(piece.bag, topic, frames)))
            depths[_name_of(topic)] = image_stream(maps, self._cameras[topic].depth_unit or "")
        return piece.streams | depths

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        piece = self._pieces[episode]
        return _images(piece.bag, self._colour[camera], piece.columns["source_frame"][:, camera])

    def name(self, episode: int) -> str:
        return self._pieces[episode].bag.name

    def image_ages(self, episode: int) -> np.ndarray | None:
        return self._pieces[episode].ages if self.layout.cameras else None


def reader(path: Path, settings: Settings) -> Reader | None:
    if not is_or_holds(path, _SUFFIXES, ("metadata.yaml", "*/metadata.yaml", "*.mcap", "*.db3", "*.bag")):
        return None
    file = path / "dataset.mcap" if path.is_dir() else path
    named = settings.source.topics.poses or settings.source.topics.joints
    return _own_mcap.OwnMcap(file, settings) if not named and _own_mcap.is_ours(file) else BagReader(path, settings)
