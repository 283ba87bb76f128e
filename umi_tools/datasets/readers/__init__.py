"""A module for each kind of dataset. Its `reader(path, settings)` gives a `Reader`, or None for another kind."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.core.findings import UmiError, naming
from umi_tools.core.registry import Registry
from umi_tools.datasets.reader import Reader

READERS = Registry("readers", __name__, "reader", first=("original_umi", "zarr", "lerobot", "rlds", "hdf5", "bags"))
_KINDS = "an output folder, UMI Zarr, LeRobot, HDF5, a ROS bag, MCAP, or the original UMI's camera_trajectory.csv"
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


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever a library raises about a spoilt file becomes an error about this dataset."""
    with naming(path):
        try:
            yield
        except _LIBRARY_ERRORS as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split()).rstrip(".")
            message = f"It is not a whole UMI dataset, or other that umi reads: {cause}."
            raise UmiError("bad_dataset", message, f"Copy it again. A source is {_KINDS}.") from error


def open_reader(path: Path, settings: Settings) -> Reader:
    with reading(path):
        for name in READERS:
            if reader := READERS[name](path, settings):
                if not reader.count:
                    raise ValueError("it has no episodes")
                return reader
        raise ValueError("its name and contents are those of no dataset")
