"""The messages of a ROS bag or an MCAP file, whichever way they are encoded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from mcap.exceptions import McapError
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import ReaderError
from rosbags.typesys import Stores, get_typestore

from umi_tools.core.findings import UmiError
from umi_tools.core.text.documents import read_yaml

from ._ros_messages import stamp_ns

_Messages = Iterator[tuple[str, int, Any]]
_NAME_THEM = "Name them, as in --topic poses=/tool --topic images=/wrist --topic widths=/gripper."


def _check_topics(bag: Path, wanted: set[str], known: dict[str, str]) -> None:
    missing = wanted - known.keys()
    if missing or not wanted:
        listed = ", ".join(f"{topic} ({kind})" for topic, kind in sorted(known.items()))
        cause = f"It has no topic {min(missing)}." if missing else "No topic of poses or joints is named."
        raise UmiError("bad_setting", cause, f"{_NAME_THEM} It has: {listed}.", bag)


def _check_files(bag: Path) -> None:
    """Renaming a ROS 2 bag's file leaves its metadata.yaml listing the old name."""
    if not bag.is_dir():
        return
    metadata = read_yaml(bag / "metadata.yaml")["rosbag2_bagfile_information"]
    names = [Path(path).name for path in metadata["relative_file_paths"]]
    if missing := [name for name in names if not (bag / name).exists()]:
        remedy = "Copy that file here. If it was renamed, give the .db3 or .mcap file itself as the source."
        raise UmiError("bad_dataset", f"It lacks {missing[0]}, which its metadata.yaml lists.", remedy, bag)


def _protobuf_topics(bag: Path) -> dict[str, str]:
    """Each one's type."""
    if bag.suffix.lower() != ".mcap" or not bag.is_file():
        return {}
    with bag.open("rb") as file:
        summary = make_reader(file).get_summary()
    if not summary:
        return {}
    channels = (each for each in summary.channels.values() if each.message_encoding == "protobuf")
    return {each.topic: summary.schemas[each.schema_id].name for each in channels}


def _from_protobuf(bag: Path, topics: set[str]) -> _Messages:
    with bag.open("rb") as file:
        for each in make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages(topics):
            yield each.channel.topic, each.message.log_time, each.decoded_message


def _from_ros(bag: Path, topics: set[str]) -> _Messages:
    with AnyReader([bag], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as opened:
        _check_topics(bag, topics, {each.topic: each.msgtype for each in opened.connections})
        for connection, logged_ns, data in opened.messages([e for e in opened.connections if e.topic in topics]):
            yield connection.topic, logged_ns, opened.deserialize(data, connection.msgtype)


def messages(bag: Path, topics: set[str]) -> _Messages:
    """Each with its topic, and when it was measured in nanoseconds."""
    try:
        _check_files(bag)
        if known := _protobuf_topics(bag):
            _check_topics(bag, topics, known)
        for topic, logged_ns, message in (_from_protobuf if known else _from_ros)(bag, topics):
            yield topic, stamp_ns(message, logged_ns), message
    except (AnyReaderError, ReaderError, McapError, yaml.YAMLError) as error:
        raise ValueError(f"{bag.name} is damaged, or its recording was not closed") from error
