"""ROS messages, and Foxglove's in protobuf, as numbers and images."""

from typing import Any

import cv2
import numpy as np

from umi_tools.core.vision.images import Image

_TO_RGB = {
    "bgr8": cv2.COLOR_BGR2RGB,
    "rgba8": cv2.COLOR_RGBA2RGB,
    "bgra8": cv2.COLOR_BGRA2RGB,
    "mono8": cv2.COLOR_GRAY2RGB,
}
_TO_RGB |= {"yuv422": cv2.COLOR_YUV2RGB_UYVY, "yuv422_yuy2": cv2.COLOR_YUV2RGB_YUY2}


def stamp_ns(message: Any, logged_ns: int) -> int:
    """When it was measured, where it says; that is earlier than when it was logged."""
    if hasattr(message, "header"):
        return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec or logged_ns
    if hasattr(getattr(message, "timestamp", None), "nanos"):
        return message.timestamp.seconds * 10**9 + message.timestamp.nanos or logged_ns
    return logged_ns


def pose_of(message: Any) -> list[float]:
    """x, y, z, qx, qy, qz, qw, from a pose, a transform or odometry."""
    while inner := getattr(message, "pose", None) or getattr(message, "transform", None):
        message = inner
    if not hasattr(message, "translation") and not hasattr(message, "orientation"):
        raise ValueError(f"a {type(message).__name__.replace('__', '/')} holds no pose")
    p, q = (
        (message.translation, message.rotation)
        if hasattr(message, "translation")
        else (message.position, message.orientation)
    )
    return [p.x, p.y, p.z, q.x, q.y, q.z, q.w]


def numbers_of(message: Any) -> dict[str, float]:
    """By name, since the order in a JointState is its publisher's whim."""
    if hasattr(message, "joints"):
        return {joint.name: joint.position for joint in message.joints}
    values = next((getattr(message, name) for name in ("position", "data", "value") if hasattr(message, name)), None)
    if not isinstance(values, float | int | np.ndarray):
        raise ValueError(f"a {type(message).__name__.replace('__', '/')} holds no numbers")
    values = np.atleast_1d(values).tolist()
    return dict(zip(getattr(message, "name", None) or map(str, range(len(values))), values, strict=True))


def image_of(message: Any) -> Image:
    data = bytes(message.data)
    pixels = np.frombuffer(data, np.uint8)
    if not hasattr(message, "encoding"):
        image = data if data.startswith(b"\xff\xd8") else cv2.imdecode(pixels, cv2.IMREAD_COLOR_RGB)
        if image is None:
            raise ValueError(f"an image in {message.format} cannot be decoded")
        return image
    if message.encoding not in ("rgb8", *_TO_RGB):
        raise ValueError(
            f"images in {message.encoding} are not read; rgb8, {', '.join(_TO_RGB)} and compressed ones are"
        )
    channels = {"mono8": 1, "rgba8": 4, "bgra8": 4}.get(message.encoding, 2 if "yuv" in message.encoding else 3)
    rows = pixels.reshape(message.height, message.step)[:, : message.width * channels]
    image = np.array(rows).reshape(message.height, message.width, channels)
    return image if message.encoding == "rgb8" else cv2.cvtColor(image, _TO_RGB[message.encoding])
