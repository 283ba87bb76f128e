"""The little of an MP4's box structure that FFmpeg does not tell."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from umi_tools.runtime.storage.stand_ins import fetch

_MOST_BOXES = 100_000
_LARGEST_SETTINGS = 1 << 22
_PICTURE = struct.Struct(">2i28xI4x")  # The end of a track's header: its matrix, width and height.


def _boxes(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Kind, start and claimed end of the body of each box."""
    for _ in range(_MOST_BOXES):
        file.seek(min(start, end))
        header = file.read(16)
        if start + 8 > end or len(header) < 8:
            return
        size, kind = struct.unpack_from(">I4s", header)
        body = start + 8
        if size == 1 and len(header) == 16:
            size = struct.unpack_from(">Q", header, 8)[0]
            body = start + 16
        size = size or end - start
        if start + size < body:
            return
        yield kind, body, start + size
        start += size


def is_mp4(path: Path) -> bool:
    with fetch(path).open("rb") as file:
        return file.read(8)[4:] in (b"ftyp", b"moov", b"mdat", b"wide", b"free")


def is_cut_short(path: Path) -> bool:
    size = path.stat().st_size
    with fetch(path).open("rb") as file:
        ends = {kind: end for kind, _, end in _boxes(file, 0, size)}
    return b"moov" not in ends or max(ends[b"moov"], ends.get(b"mdat", 0)) > size


def user_data(path: Path, name: bytes) -> bytes:
    """One of the boxes in which a GoPro notes its settings and highlights, or nothing."""
    start = 0
    end = path.stat().st_size
    with fetch(path).open("rb") as file:
        for wanted in (b"moov", b"udta", name):
            start, end = next(((a, min(b, end)) for kind, a, b in _boxes(file, start, end) if kind == wanted), (0, 0))
        file.seek(start)
        return file.read(min(max(end - start, 0), _LARGEST_SETTINGS))


def rotation_deg(path: Path) -> float:
    """Anticlockwise, of the first track that has a picture. FFmpeg tells it only once a frame is decoded."""
    with fetch(path).open("rb") as file:
        movies = [box[1:] for box in _boxes(file, 0, path.stat().st_size) if box[0] == b"moov"]
        tracks = [box[1:] for movie in movies for box in _boxes(file, *movie) if box[0] == b"trak"]
        for end in [box[2] for track in tracks for box in _boxes(file, *track) if box[0] == b"tkhd"]:
            file.seek(max(end - _PICTURE.size, 0))
            cosine, sine, width = _PICTURE.unpack(file.read(_PICTURE.size).ljust(_PICTURE.size, b"\0"))
            if width:
                return -math.degrees(math.atan2(sine, cosine))
    return 0.0
