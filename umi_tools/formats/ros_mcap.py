"""One MCAP file of ROS 2 messages, which Foxglove replays. Episodes follow each other, a second apart."""

import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from mcap import writer
from rosbags.typesys import Stores, get_typestore

from umi_tools.core.images import as_jpeg

from . import rotations
from .columns import ACTION, JOINTS, STATE, TOOL, apart
from .writer import Item, Manifest, Writer

MANIFEST = "umi.json"
_BETWEEN_NS = 10**9
TYPES = get_typestore(Stores.ROS2_HUMBLE)


def _message(kind: str, *fields: Any) -> Any:
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def _header(ns: int, frame: str) -> Any:
    return _message("std_msgs/Header", _message("builtin_interfaces/Time", *divmod(ns, 10**9)), frame)


class FormatWriter(Writer):
    def start(self) -> None:
        self._file = self.path.open("wb")
        self._mcap, self._channels = (
            writer.Writer(self._file, compression=writer.CompressionType.NONE),
            dict[str, int](),
        )
        self._mcap.start("ros2", "umi")
        self._episodes, self._start_ns = 0, _BETWEEN_NS

    def _publish(self, topic: str, ns: int, message: Any) -> None:
        kind = message.__msgtype__
        if topic not in self._channels:
            schema = self._mcap.register_schema(kind, "ros2msg", TYPES.generate_msgdef(kind, ros_version=2)[0].encode())
            self._channels[topic] = self._mcap.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
        self._mcap.add_message(self._channels[topic], ns, bytes(TYPES.serialize_cdr(message, kind)), ns)

    def _robot(self, item: Item, robot: int, stamps: list[int]) -> Iterator[dict[str, Any]]:
        robots, name = self.layout.robots, f"robot{robot}"
        state = apart(item.columns.get(TOOL, item.columns[STATE]), robots)[robot].astype(float)
        turns = rotations.as_numbers(rotations.as_matrices(state[:, 3:6], "rotvec"), "quaternion")
        joints = apart(item.columns[JOINTS], robots)[robot] if JOINTS in item.columns else state[:, :0]
        names, none = [*self.layout.joint_names[: joints.shape[1]], "gripper_width"], np.zeros(0)
        for ns, row, turn, angles in zip(stamps, state, turns, joints, strict=True):
            header, turn = _header(ns, "world"), _message("geometry_msgs/Quaternion", *turn)
            place = _message("geometry_msgs/Pose", _message("geometry_msgs/Point", *row[:3]), turn)
            shift = _message("geometry_msgs/Transform", _message("geometry_msgs/Vector3", *row[:3]), turn)
            yield {
                f"/{name}/pose": _message("geometry_msgs/PoseStamped", header, place),
                f"/{name}/joint_states": _message(
                    "sensor_msgs/JointState", header, names, np.r_[angles, row[6]], none, none
                ),
                "/tf": _message(
                    "tf2_msgs/TFMessage", [_message("geometry_msgs/TransformStamped", header, f"{name}_tool", shift)]
                ),
            }

    def _camera(self, item: Item, camera: int, name: str, stamps: list[int]) -> Iterator[dict[str, Any]]:
        for ns, image in zip(stamps, item.images(camera), strict=True):
            data = np.frombuffer(as_jpeg(image), np.uint8)
            yield {f"/{name}/compressed": _message("sensor_msgs/CompressedImage", _header(ns, name), "jpeg", data)}

    def _vectors(self, item: Item) -> Iterator[dict[str, Any]]:
        flat = _message("std_msgs/MultiArrayLayout", [], 0)
        for row in range(len(item.times)):
            values = {"/state": item.columns[STATE][row], "/action": item.columns[ACTION][row]}
            yield {
                topic: _message("std_msgs/Float32MultiArray", flat, np.atleast_1d(each).astype("f4"))
                for topic, each in values.items()
            }

    def add(self, item: Item) -> None:
        stamps = (self._start_ns + np.round(item.times * 1e9).astype(int)).tolist()
        self._publish("/task", stamps[0], _message("std_msgs/String", item.task))
        streams = [self._robot(item, robot, stamps) for robot in range(self.layout.robots)]
        streams += [self._camera(item, camera, name, stamps) for camera, name in enumerate(self.layout.cameras)]
        for ns, *parts in zip(stamps, self._vectors(item), *streams, strict=True):
            for topic, message in (pair for part in parts for pair in part.items()):
                self._publish(topic, ns, message)
        columns: dict[str, Any] = item.columns | {"timestamp": item.times}
        np.savez(buffer := io.BytesIO(), **columns)
        self._mcap.add_attachment(
            stamps[0], stamps[0], f"episode_{self._episodes}.npz", "application/zip", buffer.getvalue()
        )
        self._episodes, self._start_ns = self._episodes + 1, stamps[-1] + _BETWEEN_NS

    def finish(self, manifest: Manifest) -> None:
        self._mcap.add_attachment(0, 0, MANIFEST, "application/json", json.dumps(manifest).encode())
        self._mcap.finish()

    def close(self) -> None:
        self._file.close()
