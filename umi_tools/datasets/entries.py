"""A manifest's episodes as plain JSON. A large dataset has too many for memory, so most of those wait in a file."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from umi_tools.core.blobs import Blobs
from umi_tools.core.text.documents import parse_json

Entry = dict[str, Any]
_as_json = json.JSONEncoder(check_circular=False).encode
_IN_MEMORY = 8192  # About 40 MB of them.


class _Filed(NamedTuple):
    file: Blobs
    place: int

    def text(self) -> str:
        return self.file[self.place].decode()


def _loaded(held: Entry | _Filed) -> Entry:
    return json.loads(held.text()) if isinstance(held, _Filed) else held


class Entries(Sequence[Entry]):
    def __init__(self, entries: Iterable[Entry | _Filed] = ()) -> None:
        self._held: list[Entry | _Filed] = []
        self._file: Blobs | None = None
        for entry in entries:
            self.append(entry)

    def append(self, entry: Entry | _Filed) -> Entry | _Filed:
        """Gives the entry as it is held: itself, or its place in the file."""
        if len(self) >= _IN_MEMORY and not isinstance(entry, _Filed):
            self._file = self._file or Blobs()
            self._file.append(_as_json(entry).encode())
            entry = _Filed(self._file, len(self._file) - 1)
        self._held.append(entry)
        return entry

    @classmethod
    def joined(cls, parts: Iterable["Entries"]) -> "Entries":
        whole = cls()
        whole._held = [entry for part in parts for entry in part._held]
        return whole

    def __len__(self) -> int:
        return len(self._held)

    def __getitem__(self, index: Any) -> Any:
        held = self._held[index]
        return Entries(held) if isinstance(index, slice) else _loaded(held)

    def __iter__(self) -> Iterator[Entry]:
        return map(_loaded, self._held)

    def texts(self) -> Iterator[str]:
        return (each.text() if isinstance(each, _Filed) else _as_json(each) for each in self._held)


def parse_with_entries(data: str | bytes) -> Any:
    """Parses JSON that holds manifests. A list of their episodes is for `Entries` alone to read."""
    met = Entries()

    def put_away(mapping: Entry) -> object:
        return met.append(mapping) if "demonstration" in mapping and isinstance(mapping.get("rows"), int) else mapping

    return parse_json(data, put_away)
