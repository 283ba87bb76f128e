"""Datasets that are read, each by a `Reader`."""

import importlib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from umi_tools.core.findings import UmiError, naming

from .base import Hints, Reader

_KINDS = "an output folder, UMI Zarr, LeRobot, HDF5, a ROS bag, MCAP, or the original UMI's camera_trajectory.csv"
# Each reader's module, with the suffixes of its files and what its folders hold.
_READERS = {
    "lerobot": ((), ["meta/info.json"]),
    "umi_zarr": ((".zip",), [".zgroup", "zarr.json"]),
    "rlds": ((), ["1.0.0/dataset_info.json", "dataset_info.json"]),
    "hdf5": ((".hdf5", ".h5"), ["*.[hH][dD][fF]5", "*.[hH]5"]),
    "bags": ((".mcap", ".db3", ".bag"), ["metadata.yaml", "*/metadata.yaml", "*.mcap", "*.db3", "*.bag"]),
    "table": ((".csv", ".tsv", ".txt"), ["state.csv"]),
}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever a library raises about a spoilt file becomes an error about this dataset."""
    with naming(path):
        try:
            yield
        except (
            OSError,
            LookupError,
            ValueError,
            TypeError,
            AttributeError,
            RuntimeError,
            EOFError,
            zipfile.BadZipFile,
        ) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split()).rstrip(".")
            message = f"It is not a whole UMI dataset, or other that umi reads: {cause}."
            raise UmiError("bad_dataset", message, f"Copy it again. A source is {_KINDS}.") from error


def open_reader(path: Path, hints: Hints) -> Reader:
    with reading(path):
        if (inside := path / "dataset.zarr.zip").is_file():
            path = inside
        for name, (suffixes, contents) in _READERS.items():
            if (
                any(any(path.glob(pattern)) for pattern in contents)
                if path.is_dir()
                else path.suffix.lower() in suffixes
            ):
                reader = importlib.import_module(f"{__name__}.{name}").reader(path, hints)
                if not reader.count:
                    raise ValueError("it has no episodes")
                return reader
        raise ValueError("its name and contents are those of no dataset")
