"""A module for each kind of dataset. Its `reader(path, settings)` gives a `Reader`, or None for another kind."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.core.findings import UmiError, cause_of, naming
from umi_tools.core.registry import Registry
from umi_tools.datasets.privacy import whole_manifest
from umi_tools.datasets.reader import Reader
from umi_tools.runtime.storage.addresses import is_storage_error

READERS = Registry("readers", __name__, "reader", first=("original_umi", "zarr", "lerobot", "rlds", "hdf5", "bags"))
_KINDS = "an output folder, Zarr, LeRobot, HDF5, RLDS, a ROS bag, MCAP, or a CSV of poses"
_LIBRARY_ERRORS = (
    OSError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    EOFError,
    zipfile.BadZipFile,
)
_POINTER = b"version https://git-lfs"
_DATA = {".parquet", ".mp4", ".json", ".jsonl", ".hdf5", ".h5", ".zip", ".bag", ".mcap", ".db3", ".csv", ""}
_LARGEST_POINTER = 1024
_MOST_FILES_LOOKED_AT = 5000


def _lfs_pointer(path: Path) -> Path | None:
    folders = [path / name for name in ("meta", "data", "videos")] if (path / "meta/info.json").exists() else [path]
    for file in (path, *islice(chain(*(folder.rglob("*") for folder in folders)), _MOST_FILES_LOOKED_AT)):
        if not (file.suffix.lower() in _DATA or file.suffix.startswith(".tfrecord")) or not file.is_file():
            continue
        if file.stat().st_size < _LARGEST_POINTER and file.read_bytes().startswith(_POINTER):
            return file
    return None


def _explained(error: Exception, path: Path) -> UmiError:
    """Readers raise a plain KeyError or ValueError for what is not as the format has it."""
    if pointer := _lfs_pointer(path):
        return UmiError("bad_dataset", "It is a Git LFS pointer, and not the data.", "Run `git lfs pull`.", pointer)
    if isinstance(error, FileNotFoundError):
        missing = Path(error.filename).name if error.filename else "a file"
        return UmiError("bad_dataset", f"It lacks {missing}.", "Download or copy the rest of it.")
    if type(error) in (KeyError, ValueError):
        cause = f"it has no {error}" if isinstance(error, KeyError) else cause_of(error)
        message = f"umi cannot read it: {cause}."
        return UmiError("bad_dataset", message, f"Correct that where it was made. A source is {_KINDS}.")
    message = "umi cannot read it: a file is damaged or cut short."
    return UmiError("bad_dataset", message, f"Compare it with its origin, and copy it again. A source is {_KINDS}.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever a library raises about a spoilt file becomes an error about this dataset."""
    with naming(path):
        try:
            yield
        except _LIBRARY_ERRORS as error:
            if is_storage_error(error):
                raise
            raise _explained(error, path) from error


def reader_of(path: Path, settings: Settings) -> Reader | None:
    with reading(path):
        return next(filter(None, (READERS[name](path, settings) for name in READERS)), None)


def open_reader(path: Path, settings: Settings) -> Reader:
    reader = reader_of(path, settings)
    with reading(path):
        if not reader:
            raise ValueError("its name and contents are those of no dataset")
        if not reader.count:
            raise ValueError("it has no episodes")
        if reader.manifest:
            reader.manifest = whole_manifest(reader.manifest, reader.path)
    return reader
