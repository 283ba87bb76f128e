"""Writes ZIP files with a member for every frame. The standard library keeps half a kilobyte in memory for each."""

import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

_LOCAL, _CENTRAL = struct.Struct("<4s5H3L2H"), struct.Struct("<4s6H3L5H2L")
_END = struct.Struct("<4s4H2LH")
_END64 = struct.Struct("<4sQ2H2L4Q")
_LOCATOR = struct.Struct("<4sLQL")
_IN_EXTRA = 0xFFFFFFFF
_VERSION = 45
_YEAR_1980 = 33


class ZipWriter:
    """Stores members uncompressed, as Zip64."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")
        self._count = 0
        self._directory = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115

    def add(self, name: str, data: bytes) -> None:
        self._start(name, zlib.crc32(data), len(data))
        self._file.write(data)

    def add_parts(self, name: str, parts: Iterable[bytes]) -> None:
        """For a member that is too large for memory."""
        with tempfile.TemporaryFile(dir=Path(self._file.name).parent) as member:
            checksum = 0
            for part in parts:
                checksum = zlib.crc32(part, checksum)
                member.write(part)
            self._start(name, checksum, member.tell())
            member.seek(0)
            shutil.copyfileobj(member, self._file)

    def _start(self, name: str, checksum: int, size: int) -> None:
        named = name.encode()
        offset = self._file.tell()
        self._count += 1
        facts = _VERSION, 0, zipfile.ZIP_STORED, 0, _YEAR_1980, checksum, size, size, len(named)
        self._file.write(_LOCAL.pack(b"PK\3\4", *facts, 0) + named)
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
