"""One MCAP file of ROS 2 messages, which Foxglove replays. Episodes follow each other, a second apart."""

import io
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapFile
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from umi_tools.core.vision.images import as_jpeg
from umi_tools.datasets.actions import rotations
from umi_tools.datasets.actions.columns import ACTION, JOINT_STATE, STATE, TOOL_STATE, apart
from umi_tools.datasets.manifest import Manifest
from umi_tools.datasets.writer import Record, Writer

MANIFEST = "umi.json"
CARRIED = "streams/"  # In an episode's attachment, before the name of each carried stream.
_BETWEEN_NS = 10**9


@cache
def ros_types() -> Typestore:
    """Made at first use, since it takes a third of a second."""
    return get_typestore(Stores.ROS2_HUMBLE)


def ros_message(kind: str, *fields: Any) -> Any:
    return ros_types().types[kind.replace("/", "/msg/")](*fields)


def ros_header(ns: int, frame: str) -> Any:
    return ros_message("std_msgs/Header", ros_message("builtin_interfaces/Time", *divmod(ns, 10**9)), frame)


class McapWriter(Writer):
    file_name = "dataset.mcap"
    suffixes = (".mcap",)
    loading = """from mcap.reader import make_reader

with open({path!r}, "rb") as file:
    print([channel.topic for channel in make_reader(file).get_summary().channels.values()])"""

    def start(self) -> None:
        self._file = self.path.open("wb")
        self._mcap = McapFile(self._file, compression=CompressionType.NONE)
        self._channels: dict[str, int] = {}
        self._mcap.start("ros2", "umi")
        self._episodes = 0
        self._start_ns = _BETWEEN_NS

    def _publish(self, topic: str, ns: int, message: Any) -> None:
        kind = message.__msgtype__
        if topic not in self._channels:
            schema = self._mcap.register_schema(
                kind, "ros2msg", ros_types().generate_msgdef(kind, ros_version=2)[0].encode()
            )
            self._channels[topic] = self._mcap.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
        self._mcap.add_message(self._channels[topic], ns, bytes(ros_types().serialize_cdr(message, kind)), ns)

    def _robot(self, record: Record, robot: int, stamps: list[int]) -> Iterator[dict[str, Any]]:
        robots = self.layout.robots
        name = f"robot{robot}"
        state = apart(record.columns.get(TOOL_STATE, record.columns[STATE]), robots)[robot].astype(float)
        turns = rotations.as_numbers(rotations.as_matrices(state[:, 3:6], "rotvec"), "quaternion")
        joints = apart(record.columns[JOINT_STATE], robots)[robot] if JOINT_STATE in record.columns else state[:, :0]
        names = [*self.layout.joint_names_of(robot)[: joints.shape[1]], "gripper_width"]
        none = np.zeros(0)
        for ns, row, turn, angles in zip(stamps, state, turns, joints, strict=True):
            header = ros_header(ns, "world")
            turn = ros_message("geometry_msgs/Quaternion", *turn)
            place = ros_message("geometry_msgs/Pose", ros_message("geometry_msgs/Point", *row[:3]), turn)
            shift = ros_message("geometry_msgs/Transform", ros_message("geometry_msgs/Vector3", *row[:3]), turn)
            yield {
                f"/{name}/pose": ros_message("geometry_msgs/PoseStamped", header, place),
                f"/{name}/joint_states": ros_message(
                    "sensor_msgs/JointState", header, names, np.r_[angles, row[6]], none, none
                ),
                "/tf": ros_message(
                    "tf2_msgs/TFMessage", [ros_message("geometry_msgs/TransformStamped", header, f"{name}_tool", shift)]
                ),
            }

    def _camera(self, record: Record, camera: int, name: str, stamps: list[int]) -> Iterator[dict[str, Any]]:
        for ns, image in zip(stamps, record.images(camera), strict=True):
            data = np.frombuffer(as_jpeg(image), np.uint8)
            yield {
                f"/{name}/compressed": ros_message("sensor_msgs/CompressedImage", ros_header(ns, name), "jpeg", data)
            }

    def _vectors(self, record: Record) -> Iterator[dict[str, Any]]:
        flat = ros_message("std_msgs/MultiArrayLayout", [], 0)
        for row in range(len(record.times)):
            values = {"/state": record.columns[STATE][row], "/action": record.columns[ACTION][row]}
            yield {
                topic: ros_message("std_msgs/Float32MultiArray", flat, np.atleast_1d(each).astype("f4"))
                for topic, each in values.items()
            }

    def add(self, record: Record) -> None:
        stamps = (self._start_ns + np.round(record.times * 1e9).astype(int)).tolist()
        self._publish("/task", stamps[0], ros_message("std_msgs/String", record.task))
        streams = [self._robot(record, robot, stamps) for robot in range(self.layout.robots)]
        streams += [self._camera(record, camera, name, stamps) for camera, name in enumerate(self.layout.cameras)]
        for ns, *parts in zip(stamps, self._vectors(record), *streams, strict=True):
            for topic, message in (pair for part in parts for pair in part.items()):
                self._publish(topic, ns, message)
        columns: dict[str, Any] = record.columns | {"timestamp": record.times}
        columns |= {CARRIED + name: stream.values for name, stream in record.streams.items()}
        buffer = io.BytesIO()
        np.savez(buffer, **columns)
        self._mcap.add_attachment(
            stamps[0], stamps[0], f"episode_{self._episodes}.npz", "application/zip", buffer.getvalue()
        )
        self._episodes += 1
        self._start_ns = stamps[-1] + _BETWEEN_NS

    def finish(self, manifest: Manifest) -> None:
        self._mcap.add_attachment(0, 0, MANIFEST, "application/json", manifest.as_json().encode())
        self._mcap.finish()

    def close(self) -> None:
        self._file.close()


writer = McapWriter
