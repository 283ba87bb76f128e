"""A topic's images, in the encodings that ROS's drivers publish. Depth keeps its own values."""

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import av
import cv2
import numpy as np

from umi_tools.core.vision.images import Image, picked
from umi_tools.datasets.reader import decode_image

# OpenCV's names for what ROS calls these. An image with only a type is in OpenCV's own order.
_ORDERS = {"mono": "GRAY", "8uc1": "GRAY", "8uc3": "BGR", "8uc4": "BGRA"}
_ORDERS |= {name: name.upper() for name in ("rgb", "bgr", "rgba", "bgra")}
_ORDERS |= {f"bayer_{tiles}": f"Bayer{tiles.upper()}" for tiles in ("rggb", "bggr", "gbrg", "grbg")}
_YUV = {"yuv422": "UYVY", "uyvy": "UYVY", "yuv422_yuy2": "YUY2", "yuyv": "YUY2", "nv12": "NV12", "nv21": "NV21"}
_CHANNELS = {"BGR": 3, "RGB": 3, "BGRA": 4, "RGBA": 4}
_MEASURES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_DEPTH_UNITS = {"16uc1": "mm", "32fc1": "m"}  # REP 118. A mono16 may be depth, infrared or heat.
_DEPTH_HEADER = struct.Struct("<i2f")  # Of compressedDepth: its format, and how inverse depth was quantised.
_CODECS = {"h264": "h264|libx264", "hevc": "h265|hevc|libx265", "av1": "av1", "vp9": "vp9"}


def _encoding(message: Any) -> str:
    return str(getattr(message, "encoding", "") or message.format).lower()


def _codec(message: Any) -> str | None:
    return next((name for name, words in _CODECS.items() if re.match(words, _encoding(message))), None)


def unit_of(message: Any) -> str:
    return _DEPTH_UNITS.get(_encoding(message).partition(";")[0], "")


def _pixels(message: Any, dtype: str, channels: int, rows: int) -> np.ndarray:
    """Without the padding at each row's end."""
    kind = np.dtype((">" if getattr(message, "is_bigendian", False) else "<") + dtype)
    data = np.frombuffer(bytes(message.data), np.uint8).reshape(rows, -1)[:, : message.width * channels * kind.itemsize]
    return np.ascontiguousarray(data).view(kind).astype(dtype).reshape(rows, message.width, channels)


def _as_rgb(pixels: np.ndarray, order: str) -> np.ndarray:
    pixels = (pixels >> 8).astype(np.uint8) if pixels.dtype == np.uint16 else pixels
    return pixels if order == "RGB" else cv2.cvtColor(pixels, getattr(cv2, f"COLOR_{order}2RGB"))


def _raw(message: Any) -> np.ndarray:
    encoding, rows = _encoding(message), message.height
    if encoding in _MEASURES:
        return _pixels(message, _MEASURES[encoding], 1, rows)
    if layout := _YUV.get(encoding):
        pixels = _pixels(message, "u1", 1, rows * 3 // 2) if "NV" in layout else _pixels(message, "u1", 2, rows)
        return cv2.cvtColor(pixels, getattr(cv2, f"COLOR_YUV2RGB_{layout}"))
    if order := _ORDERS.get(re.sub("(8|16)$", "", encoding)):
        dtype = "u2" if encoding.endswith("16") else "u1"
        return _as_rgb(_pixels(message, dtype, _CHANNELS.get(order, 1), rows), order)
    raise ValueError(f"a topic has the image encoding {message.encoding}, which umi cannot decode")


def _compressed(message: Any) -> Image:
    """Its format is the first encoding, and then how that was compressed, as in `16UC1; compressedDepth png`."""
    data = bytes(message.data)
    first, _, how = _encoding(message).partition(";")
    has_header = "compresseddepth" in how and not data.startswith(b"\x89PNG")
    is_mosaic = first.startswith("bayer")
    if data.startswith(b"\xff\xd8") and not is_mosaic:
        return data
    fault = f"a topic has images in `{message.format.strip()}`, which umi cannot decode"
    image = decode_image(data[_DEPTH_HEADER.size :] if has_header else data, cv2.IMREAD_UNCHANGED, fault)
    if has_header and first == "32fc1":
        _, scale, offset = _DEPTH_HEADER.unpack_from(data)
        return np.where(image > 0, scale / (image.clip(1).astype(np.float32) - offset), np.nan)[..., None]
    if image.ndim == 3:
        return _as_rgb(image, "BGRA" if image.shape[2] == 4 else "BGR")
    if is_mosaic:
        return _as_rgb(image, _ORDERS[re.sub("(8|16)$", "", first)])
    return _as_rgb(image, "GRAY") if image.dtype == np.uint8 else image[..., None]


def is_depth(image: Image) -> bool:
    return isinstance(image, np.ndarray) and image.shape[2] == 1


def _video(messages: Iterable[Any], codec: str) -> Iterator[tuple[int, av.VideoFrame]]:
    decoder: Any = av.CodecContext.create(codec, "r")
    decoder.thread_count = 1
    for number, message in enumerate(messages):
        packet = av.Packet(bytes(message.data))
        packet.pts = number
        with suppress(av.InvalidDataError):  # A recording may start between key frames.
            yield from ((frame.pts, frame) for frame in decoder.decode(packet))
    yield from ((frame.pts, frame) for frame in decoder.decode(None))


def decode(messages: Iterator[Any]) -> Iterator[tuple[int, Image]]:
    """Each image that can be had, with the number of its message."""
    first = next(messages)
    messages = chain([first], messages)
    if codec := _codec(first):
        return ((number, frame.to_ndarray(format="rgb24")) for number, frame in _video(messages, codec))
    return enumerate(map(_raw if hasattr(first, "step") else _compressed, messages))


def images_at(messages: Iterator[Any], numbers: np.ndarray) -> Iterator[Image]:
    """The images of these messages, whose numbers may repeat but never decrease."""
    first = next(messages)
    messages = chain([first], messages)
    if not _codec(first):
        yield from (image for _, image in decode(picked(messages, numbers)))
        return
    counts, before = np.bincount(numbers), -1
    for number, image in decode(messages):
        if number < before:
            raise ValueError("a topic's video has reordered frames, so its stamps are not those of its images")
        before = number
        yield from [image] * (counts[number] if number < len(counts) else 0)
        if number >= numbers[-1]:
            return
