"""What the HDF5 layouts share."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from umi_tools.core.vision.images import as_rgb
from umi_tools.datasets.actions.columns import ACTION, STATE, Columns
from umi_tools.datasets.writer import Record

EXTRA = "umi"  # The group for the columns that trainers do not read.


class _PatientFile(io.FileIO):
    """Keeps a failed write to itself. The HDF5 library cannot recover from one, and crashes as it closes the file."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and not self.error:  # A full disk takes part of it, and refuses only the next write.
                rest = rest[super().write(rest) or 0 :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return size or 0


@contextmanager
def hdf5_file(path: Path) -> Iterator[h5py.File]:
    """Opens or makes the file, and raises OSError afterwards if any of it could not be written."""
    exists = path.exists()
    with _PatientFile(path, "r+" if exists else "w+") as raw:
        try:
            with h5py.File(raw, "r+" if exists else "w") as file:
                yield file
        finally:
            if raw.error:
                raise raw.error


def stream_path(name: str, observations: str) -> str:
    return re.sub(r"^observation\.", f"{observations}/", name)


def _write_images(group: h5py.Group, name: str, record: Record, camera: int, shape: tuple[int, int]) -> None:
    """Uncompressed, as both trainers record them, and so as they read them fastest."""
    size = len(record.times), *shape, 3
    array = group.create_dataset(name, size, "u1", chunks=(1, *size[1:]), maxshape=(None, *size[1:]))
    for row, image in enumerate(record.images(camera)):
        array.id.write_direct_chunk((row, 0, 0, 0), np.ascontiguousarray(as_rgb(image)).tobytes())


def write_episode(
    group: h5py.Group, record: Record, arrays: Columns, images: dict[str, tuple[int, int]], growable: bool = False
) -> None:
    """`images` has each camera's shape, by the path of its array. Columns that trainers do not read go in EXTRA."""
    for name, values in arrays.items():
        stored = values.astype(h5py.string_dtype()) if values.dtype.kind == "U" else values
        group.create_dataset(name, data=stored, maxshape=(None, *values.shape[1:]) if growable else None)
    for camera, (name, shape) in enumerate(images.items()):
        _write_images(group, name, record, camera, shape)
    for name, values in (record.columns | {"timestamp": record.times}).items():
        if name not in (STATE, ACTION):
            group[f"{EXTRA}/{name}"] = values
