"""A scratch folder that stands for the places in buckets which a command names, and whose changes go back to them."""

import atexit
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from umi_tools.core.findings import UmiError

from . import commits, objects, stand_ins
from .addresses import MIRROR, address_of, is_storage_error, with_urls
from .objects import Stored

# Those that every reader fetches before it opens them.
_LARGE = re.compile(r".*(\.mp4|\.mov|\.zarr\.zip|/measured/[^/]+\.h5|/data/chunk-\d+/[^/]+\.parquet)", re.IGNORECASE)
# A cache's entries go to the bucket one by one, as they are made. The rest are a running command's.
_NOT_MIRRORED = re.compile(rf".*(/\.umi-(cache|review|lock)|/\.partial-|/\.[^/]*\.lock$|{commits.SUFFIX}/)")
_FILE_SUFFIX = re.compile(r"(_eval)?((\.zarr)?\.[a-zA-Z][a-zA-Z\d]{1,5})?(@\w+)?$")
_TRIES = 5


@dataclass(frozen=True)
class _Unit:
    """What changes as one: a folder or a file, and what lies beside it under its name, such as its evaluation split."""

    folder: str
    stem: str  # Empty for a whole bucket.

    @classmethod
    def of(cls, address: str) -> "_Unit":
        folder, _, name = address.rpartition("/")
        return cls(folder, _FILE_SUFFIX.sub("", name, 1) or name) if address.count("/") > 2 else cls(address, "")

    @property
    def log(self) -> str:
        return f"{self.folder}/.{self.stem}{commits.SUFFIX}"

    def holds(self, address: str) -> bool:
        own = rf"{re.escape(self.stem)}(_eval)?([./]|$)" if self.stem else ""
        return bool(re.match(f"{re.escape(self.folder)}/{own}", address)) or address == self.log

    def _list(self) -> dict[str, Stored]:
        folders, files = objects.list_folder(self.folder)
        found = {address: stored for address, stored in files.items() if self.holds(address)}
        for folder in filter(self.holds, folders):
            found |= objects.list_under(folder)
        return {address: stored for address, stored in found.items() if "/.umi-cache/" not in address}

    def snapshot(self) -> dict[str, Stored]:
        """Its objects between two commits. A listing takes time, so it counts once the next has the same commits."""
        logged = None
        for _ in range(4 * _TRIES):
            listing = self._list()
            for each in (waiting := commits.unfinished(listing)):
                commits.carry_out(each)
            before, logged = logged, {each for each in listing if each.endswith(".done")}
            if logged == before and not waiting:
                return listing
        raise objects.failure(f"{self.folder}/{self.stem}", objects.CHANGED)


def _mirrored(listing: dict[str, Stored]) -> dict[str, Stored]:
    """Without the empty objects by which some tools mark folders."""
    folders = {address[: slash.start()] for address in listing for slash in re.finditer("/", address)}
    return {each: stored for each, stored in listing.items() if each not in folders and not _NOT_MIRRORED.match(each)}


class Mirror:
    def __init__(self) -> None:
        self._root: Path | None = None
        self._is_kept = False
        self._units: list[_Unit] = []
        self._listing: dict[str, Stored] = {}
        self._times: dict[str, int] = {}  # Of the files, as they were pulled.

    def path_of(self, address: str) -> Path:
        """Where it is mirrored, or would be."""
        if not self._root:
            self._root = Path(tempfile.mkdtemp(prefix=MIRROR)).resolve()
            (self._root / stand_ins.FETCHED).mkdir()
        return self._root / address.replace("://", "/", 1)

    def _pull(self, unit: _Unit, names_only: bool) -> None:
        listing = unit.snapshot()
        files = {address: stored for address, stored in _mirrored(listing).items() if address not in self._times}

        def pull_file(address: str) -> None:
            path, stored = self.path_of(address), files[address]
            path.parent.mkdir(parents=True, exist_ok=True)
            if names_only or (_LARGE.fullmatch(address) and stored.size >= stand_ins.SMALLEST_BYTES):
                stand_ins.write_stand_in(path, address, stored)
            else:
                objects.download(address, path, stored.etag)
                stand_ins.stamp(path, stored)

        self.path_of(unit.folder).mkdir(parents=True, exist_ok=True)
        commits.side_by_side(pull_file, files)
        self._times |= {address: self.path_of(address).stat().st_mtime_ns for address in files}
        self._listing = listing | self._listing
        self._units.append(unit)

    def pull(self, address: str, names_only: bool = False) -> Path:
        """Mirrors a place. One in an output folder, or in an export's own, brings that folder with it."""
        unit = _Unit.of(address)
        if unit.folder.count("/") > 2 and not names_only:
            beside = objects.list_folder(unit.folder)[1]
            is_one_file = address.endswith(("/dataset.zarr.zip", "/dataset.mcap", "/robomimic.hdf5"))
            unit = _Unit.of(unit.folder) if is_one_file or f"{unit.folder}/summary.json" in beside else unit
        for tries_left in reversed(range(_TRIES)):
            try:
                if not any(each.holds(address) for each in self._units):
                    self._pull(unit, names_only)
                break
            except OSError as error:
                if error.strerror != objects.CHANGED or not tries_left:
                    raise
                for stale in [each for each in self._files() if unit.holds(each) and each not in self._times]:
                    self.path_of(stale).unlink()
        return self.path_of(address)

    def _files(self) -> Iterator[str]:
        for folder, _, names in os.walk(self._root) if self._root else ():
            addresses = (address_of(f"{folder}/{name}") for name in names)
            yield from (each for each in addresses if each and not _NOT_MIRRORED.match(each))

    def _owner(self, address: str) -> _Unit:
        """An output folder is a unit, whichever way it was reached."""
        path = self.path_of(address)
        outputs = (address_of(each) for each in reversed(path.parents) if (each / "summary.json").is_file())
        if output := next(filter(None, outputs), None):
            return _Unit.of(output)
        return next((unit for unit in self._units if unit.holds(address)), _Unit.of(address))

    def push(self) -> None:
        """Commits what has changed. Raises OSError if another run has changed the same unit since it was pulled."""
        now = {each: self.path_of(each).stat().st_mtime_ns for each in self._files()}
        changes: dict[_Unit, list[str]] = {}
        for address in sorted(now.keys() | self._times.keys()):
            if now.get(address) != self._times.get(address):
                changes.setdefault(self._owner(address), []).append(address)
        for unit, addresses in changes.items():
            names = {each: each.removeprefix(f"{unit.folder}/") for each in addresses}
            listing = unit.snapshot()
            if any(listing.get(each) != self._listing.get(each) for each in addresses):
                raise objects.failure(f"{unit.folder}/{unit.stem}", objects.CHANGED)
            number = commits.last_number(unit.log, self._listing) + 1
            files = {names[each]: self.path_of(each) for each in addresses if each in now}
            commits.commit(unit.log, number, files, [names[each] for each in addresses if each not in now])
            self._note_pushed(addresses, unit.snapshot(), f"{unit.log}/{number:08}.json")

    def _note_pushed(self, addresses: list[str], listing: dict[str, Stored], commit: str) -> None:
        for address in (*addresses, commit):
            self._listing.pop(address, None)
            self._times.pop(address, None)
            self._listing |= {address: listing[address]} if address in listing else {}
        for address in addresses:
            if (path := self.path_of(address)).exists():
                if stand_ins.source_of(path) and address in listing:  # What it stood for may have gone.
                    path.unlink()
                    stand_ins.write_stand_in(path, address, listing[address])
                self._times[address] = path.stat().st_mtime_ns

    def keep(self) -> None:
        """Leaves its folder until the program ends."""
        if self._root and not self._is_kept:
            atexit.register(shutil.rmtree, self._root, ignore_errors=True)
            self._is_kept = True

    def close(self) -> None:
        if self._root and not self._is_kept:
            shutil.rmtree(self._root, ignore_errors=True)


_current = ContextVar[Mirror]("mirror")


@contextmanager
def mirroring() -> Iterator[Mirror]:
    """Within this, `local` mirrors URLs. Changes are pushed at its end, unless that is by an error."""
    mirror = Mirror()
    token = _current.set(mirror)
    try:
        yield mirror
        mirror.push()
    except OSError as error:
        if not is_storage_error(error):
            raise
        raise UmiError("storage", f"{error.strerror}.", "No dataset there is half written.", error.filename) from error
    except UmiError as error:
        if MIRROR not in str(error):
            raise
        raise UmiError(*json.loads(with_urls(json.dumps(error.args, default=str)))) from error
    finally:
        _current.reset(token)
        mirror.close()


def current_mirror() -> Mirror:
    return _current.get()


def local(place: str | os.PathLike) -> Path:
    """A local path for a path or a URL."""
    return current_mirror().pull(address) if (address := address_of(place)) else Path(place)
