"""ROS bags and MCAP files, by the topics that the user names. A bag is an episode, or several if a topic has gaps."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import ReaderError
from rosbags.typesys import Stores, get_typestore

from umi_tools.config import Settings
from umi_tools.core.convention import parse
from umi_tools.core.episode import Layout
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.images import Image, as_rgb, picked
from umi_tools.core.spans import runs
from umi_tools.datasets.columns import Columns
from umi_tools.datasets.reader import NO_WIDTH, Reader, is_or_holds

from ..columns import ACTION, STATE
from . import _own_mcap
from ._ros_messages import image_of, numbers_of, pose_of, stamp_ns
from ._topics import Topic

_SHORTEST_S = 0.3
_MOST_ROWS = 5_000_000
_SUFFIXES = ".mcap", ".db3", ".bag"


@dataclass(frozen=True)
class _Piece:
    bag: Path
    columns: Columns
    ages: np.ndarray


@contextmanager
def _opened(bag: Path) -> Iterator[AnyReader]:
    try:
        with AnyReader([bag], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as opened:
            yield opened
    except (AnyReaderError, ReaderError) as error:
        raise ValueError(f"{bag.name}: {error}") from error


def _messages(bag: Path, topics: set[str]) -> Iterator[tuple[str, int, Any]]:
    with _opened(bag) as opened:
        known = {connection.topic: connection.msgtype for connection in opened.connections}
        if not topics or topics - known.keys():
            listed = ", ".join(f"{topic} ({kind})" for topic, kind in sorted(known.items()))
            lacking = (
                f"It has no topic {min(topics - known.keys())}." if topics else "No topic of poses or joints is named."
            )
            remedy = (
                f"Name them, as in --topic poses=/tool --topic images=/wrist --topic widths=/gripper. It has: {listed}."
            )
            raise UmiError("bad_setting", lacking, remedy, bag)
        for connection, logged_ns, data in opened.messages(
            [each for each in opened.connections if each.topic in topics]
        ):
            message = opened.deserialize(data, connection.msgtype)
            yield connection.topic, stamp_ns(message, logged_ns), message


def _bags(path: Path) -> list[Path]:
    if path.is_file() or (path / "metadata.yaml").exists():
        return [path]
    return [each for each in sorted(path.iterdir()) if each.suffix in _SUFFIXES or (each / "metadata.yaml").exists()]


class BagReader(Reader):
    format = "bag"

    def open(self) -> None:
        topics = self.hints.topics
        path = self.path
        self._states = topics.poses or topics.joints
        self._pieces = list[_Piece]()
        self._names = dict[str, list[str]]()
        for role in ("widths", "actions"):
            if len(getattr(topics, role)) not in (0, len(self._states)):
                raise UmiError("bad_setting", f"Each robot needs one topic of {role}.", "Name one for each, or none.")
        self._shapes: dict[str, tuple[int, int]] = {}
        self._fps = self.hints.fps
        for bag in _bags(path):
            self._cut(bag, self._topics(bag))
        cameras = {topic.strip("/").replace("/", "_"): self._shapes[topic] for topic in topics.images}
        gripper = ["gripper"] if topics.widths else []
        names = [name for topic in self._states for name in (*self._names.get(topic, ()), *gripper)]
        self.count = len(self._pieces)
        self.commanded = bool(topics.actions)
        self.layout = Layout(cameras, self._fps or 1, len(self._states), names={} if topics.poses else {STATE: names})
        self.meaning = parse("quaternion" if topics.poses else "joints")
        if topics.poses and not topics.widths:
            self.remarks.append(NO_WIDTH)

    def _topics(self, bag: Path) -> dict[str, Topic]:
        topics = self.hints.topics
        rows = defaultdict[str, list](list)
        posed = {*topics.poses, *(topics.actions if topics.poses else ())}
        wanted = {topic for each in asdict(topics).values() for topic in each} if self._states else set()
        for topic, ns, message in _messages(bag, wanted):
            if topic in topics.images:
                values: list[Any] = [len(rows[topic])]
                self._shapes[topic] = self._shapes.get(topic) or as_rgb(image_of(message)).shape[:2]
            elif topic in posed:
                values = pose_of(message)
            else:
                numbers = numbers_of(message)
                like = self._names.get(self._states[topics.actions.index(topic)], []) if topic in topics.actions else []
                order = self._names.setdefault(topic, like if like and set(like) <= set(numbers) else list(numbers))
                values = [numbers[name] for name in order]
            rows[topic].append((ns, values))
        if silent := [topic for topic in wanted if len(rows[topic]) < (1 if topic in topics.widths else 2)]:
            raise ValueError(f"{min(silent)} has too few messages in {bag.name}")
        zero = rows[self._states[0]][0][0]
        streams = {}
        for topic, each in rows.items():
            times = np.array([ns - zero for ns, _ in each]) / 1e9
            table = np.array([row for _, row in each], float)
            sparse = topic in topics.widths and len(each) < len(rows[self._states[0]]) / 10
            streams[topic] = Topic.of(times, table, "held" if sparse else "pose" if topic in posed else "numbers")
        return streams

    def _cut(self, bag: Path, streams: dict[str, Topic]) -> None:
        topics = self.hints.topics
        lead = streams[[*topics.images, *self._states][0]]
        self._fps = self._fps or max(round(1 / lead.period_s), 1)
        if (count := int(np.ptp(lead.times) * self._fps + 1e-3) + 1) > _MOST_ROWS:
            raise ValueError(
                f"the stamps in {bag.name} span {np.ptp(lead.times):.0f} s, beyond the limit of {_MOST_ROWS} rows"
            )
        ticks = lead.times[0] + np.arange(count) / self._fps
        covered = np.all([stream.covers(ticks) for stream in streams.values()], axis=0)
        pieces = [ticks[run] for run in runs(covered) if np.ptp(ticks[run]) >= _SHORTEST_S]
        if (lost_s := (count - sum(map(len, pieces))) / self._fps) > _SHORTEST_S or len(pieces) != 1:
            message = (
                f"For {lost_s:.1f} s a topic is silent, or its stamps are on another clock."
                f" That is cut, leaving {len(pieces)} episode(s)."
            )
            self.remarks.append(
                Finding("dropped_frames", message, "Record on one machine, to a fast disk.", source=bag.name)
            )
        for t in pieces:
            widths = [streams[topic].at(t)[:, :1] for topic in topics.widths] or [
                np.zeros((len(t), int(bool(topics.poses))))
            ] * len(self._states)
            columns = {"timestamp": t - t[0]}
            for name, each in {STATE: self._states, ACTION: topics.actions}.items():
                parts = [np.c_[streams[topic].at(t), width] for topic, width in zip(each, widths, strict=False)]
                if (
                    name == ACTION
                    and parts
                    and topics.joints
                    and parts[0].shape[1] > columns[STATE].shape[1] // len(each)
                ):
                    parts = [part[:, :-1] for part in parts]  # The command has the gripper's own.
                columns |= {name: np.hstack(parts)} if parts else {}
            nearest = [(streams[topic], streams[topic].nearest(t)) for topic in topics.images]
            if nearest:
                columns["source_frame"] = np.column_stack([stream.values[rows, 0] for stream, rows in nearest]).astype(
                    int
                )
            self._pieces.append(_Piece(bag, columns, np.array([t - stream.times[rows] for stream, rows in nearest]).T))

    def columns(self, episode: int) -> Columns:
        return self._pieces[episode].columns

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        piece = self._pieces[episode]
        if (np.diff(frames := piece.columns["source_frame"][:, camera]) < 0).any():
            raise ValueError(f"the images in {piece.bag.name} were logged out of order")
        messages = (message for _, _, message in _messages(piece.bag, {self.hints.topics.images[camera]}))
        return map(image_of, picked(messages, frames))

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
