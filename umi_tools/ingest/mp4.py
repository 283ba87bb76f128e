"""The little of an MP4's box structure that FFmpeg does not tell."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_MOST_BOXES = 100_000
_LARGEST_SETTINGS = 1 << 22


def _boxes(file: BinaryIO, start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Kind, start and claimed end of the body of each box."""
    for _ in range(_MOST_BOXES):
        file.seek(min(start, end))
        header = file.read(16)
        if start + 8 > end or len(header) < 8:
            return
        (size, kind) = struct.unpack_from(">I4s", header)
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
    with path.open("rb") as file:
        return file.read(8)[4:] in (b"ftyp", b"moov", b"mdat", b"wide", b"free")


def is_cut_short(path: Path) -> bool:
    size = path.stat().st_size
    with path.open("rb") as file:
        ends = {kind: end for kind, _, end in _boxes(file, 0, size)}
    return b"moov" not in ends or max(ends[b"moov"], ends.get(b"mdat", 0)) > size


def user_data(path: Path, name: bytes) -> bytes:
    """One of the boxes in which a GoPro notes its settings and highlights, or nothing."""
    start = 0
    end = path.stat().st_size
    with path.open("rb") as file:
        for wanted in (b"moov", b"udta", name):
            start, end = next(((a, min(b, end)) for kind, a, b in _boxes(file, start, end) if kind == wanted), (0, 0))
        file.seek(start)
        return file.read(min(max(end - start, 0), _LARGEST_SETTINGS))
