"""ZIP files with a member for every frame. The standard library keeps half a kilobyte in memory for each."""

import shutil
import struct
import tempfile
import zipfile
import zlib
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_LOCAL, _CENTRAL = struct.Struct("<4s5H3L2H"), struct.Struct("<4s6H3L5H2L")
_END = struct.Struct("<4s4H2LH")
_END64 = struct.Struct("<4sQ2H2L4Q")
_LOCATOR = struct.Struct("<4sLQL")
_IN_EXTRA = 0xFFFFFFFF
_VERSION = 45
_YEAR_1980 = 33
_LARGEST_MEMBER = 1 << 31


class ZipWriter:
    """Stores members uncompressed, as Zip64."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")
        self._count = 0
        self._directory = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115

    def add(self, name: str, data: bytes) -> None:
        named = name.encode()
        offset = self._file.tell()
        self._count = self._count + 1
        facts = _VERSION, 0, zipfile.ZIP_STORED, 0, _YEAR_1980, zlib.crc32(data), len(data), len(data), len(named)
        self._file.write(_LOCAL.pack(b"PK\3\4", *facts, 0) + named + data)
        extra = struct.pack("<2HQ", 1, 8, offset)
        self._directory.write(
            _CENTRAL.pack(b"PK\1\2", _VERSION, *facts, len(extra), 0, 0, 0, 0, _IN_EXTRA) + named + extra
        )

    def finish(self) -> None:
        start, size = self._file.tell(), self._directory.tell()
        self._directory.seek(0)
        shutil.copyfileobj(self._directory, self._file)
        self._file.write(_END64.pack(b"PK\6\6", 44, _VERSION, _VERSION, 0, 0, self._count, self._count, size, start))
        self._file.write(_LOCATOR.pack(b"PK\6\7", 0, start + size, 1))
        self._file.write(_END.pack(b"PK\5\6", 0, 0, 0xFFFF, 0xFFFF, _IN_EXTRA, _IN_EXTRA, 0))

    def close(self) -> None:
        self._directory.close()
        self._file.close()


class ZipReader:
    """Of two members with one name, the later counts, as it does for zarr."""

    def __init__(self, path: Path) -> None:
        # The names of Zarr's own files, which start with a dot.
        self._path = path
        self.metadata = list[str]()
        hashes, places = array("q"), array("q")
        try:
            for name, place in self._directory():
                hashes.append(hash(name))
                places.append(place)
                if name.rpartition("/")[2].startswith(".z"):
                    self.metadata.append(name)
        except struct.error as error:
            raise zipfile.BadZipFile("its directory is cut short") from error
        self._order = np.argsort(hashes, kind="stable")
        self._hashes = np.array(hashes)[self._order]
        self._places = places

    def _directory(self) -> Iterator[tuple[str, int]]:
        with self._path.open("rb") as file:
            file.seek(max(self._path.stat().st_size - 70_000, 0))
            if (end := (tail := file.read()).rfind(b"PK\5\6")) < 0:
                raise zipfile.BadZipFile("it is not a ZIP file, or is cut short")
            start = _END.unpack_from(tail, end)[6]
            if tail[end - _LOCATOR.size :].startswith(b"PK\6\7"):
                start = _END64.unpack_from(tail, end - _LOCATOR.size - _END64.size)[9]
            file.seek(place := min(start, self._path.stat().st_size))
            while (header := file.read(_CENTRAL.size)).startswith(b"PK\1\2"):
                name, *rest = _CENTRAL.unpack(header)[10:13]
                yield file.read(name).decode(errors="replace"), place
                place = file.seek(sum(rest), 1)

    def get(self, name: str) -> bytes | None:
        index = np.searchsorted(self._hashes, hash(name), "right") - 1
        if index < 0 or self._hashes[index] != hash(name):
            return None
        with self._path.open("rb") as file:
            try:
                file.seek(self._places[self._order[index]])
                header = _CENTRAL.unpack(file.read(_CENTRAL.size))
                extra = file.read(header[10] + header[11])[header[10] :]
                while extra and not extra.startswith(b"\1\0"):
                    extra = extra[4 + int.from_bytes(extra[2:4], "little") :]
                wide = (value for (value,) in struct.iter_unpack("<Q", extra[4:][: (len(extra) - 4) // 8 * 8]))
                _, size, offset = [
                    next(wide, 0) if value == _IN_EXTRA else value for value in (header[9], header[8], header[16])
                ]
                file.seek(min(offset, self._path.stat().st_size))
                file.seek(sum(_LOCAL.unpack(file.read(_LOCAL.size))[-2:]), 1)
                data = file.read(min(size, self._path.stat().st_size))
                data = zlib.decompressobj(-15).decompress(data, _LARGEST_MEMBER) if header[4] else data
            except (struct.error, zlib.error) as error:
                raise zipfile.BadZipFile(f"{name} is damaged") from error
        if zlib.crc32(data) != header[7]:
            raise zipfile.BadZipFile(f"{name} is damaged")
        return data
