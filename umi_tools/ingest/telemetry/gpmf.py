"""GoPro's metadata format: nested entries of a four-letter key, a type, a sample size and a count."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_HEADER = struct.Struct(">4scBH")
_NUMBERS = {
    "b": "i1", "B": "u1", "s": ">i2", "S": ">u2", "l": ">i4", "L": ">u4", "j": ">i8", "J": ">u8", "f": ">f4",
    "d": ">f8",
}  # fmt: skip


class GpmfError(ValueError):
    pass


@dataclass(frozen=True)
class Entry:
    key: str
    kind: str
    sample_size: int
    data: bytes

    def text(self) -> str:
        return self.data.decode("latin-1").strip("\0 ")

    def numbers(self) -> np.ndarray:
        """A row for each sample."""
        dtype = np.dtype(_NUMBERS.get(self.kind, "V1"))
        if self.kind not in _NUMBERS or not self.sample_size or self.sample_size % dtype.itemsize:
            raise GpmfError(f"{self.key} holds no numbers")
        return np.frombuffer(self.data, dtype).astype(float).reshape(-1, self.sample_size // dtype.itemsize)

    def number(self) -> float:
        values = self.numbers()
        if not values.size or not np.isfinite(values[0, 0]):
            raise GpmfError(f"{self.key} holds no number")
        return float(values[0, 0])


def entries(data: bytes) -> Iterator[Entry]:
    """The entries of one level. Zeros pad the end."""
    at = 0
    while at + _HEADER.size <= len(data):
        key, kind, sample_size, count = _HEADER.unpack_from(data, at)
        if key == bytes(4):
            return
        start = at + _HEADER.size
        length = sample_size * count
        if not key.replace(b" ", b"").isalnum():
            raise GpmfError(f"byte {at} starts no entry")
        if start + length > len(data):
            raise GpmfError(f"{key.decode()} at byte {at} is cut short")
        yield Entry(key.decode(), kind.decode("latin-1"), sample_size, data[start : start + length])
        at = start + length + -length % 4


def devices(data: bytes) -> Iterator[list[Entry]]:
    for entry in entries(data):
        if entry.key == "DEVC":
            yield list(entries(entry.data))


def streams(data: bytes) -> Iterator[dict[str, Entry]]:
    """Each stream's entries by key, with those of its device."""
    for device in devices(data):
        shared = {entry.key: entry for entry in device if entry.key != "STRM"}
        for stream in (entry for entry in device if entry.key == "STRM"):
            yield shared | {entry.key: entry for entry in entries(stream.data)}
