"""One run at a time for each output."""

import glob
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from umi_tools.core.findings import UmiError

from .atomic import PARTIAL


@contextmanager
def locked(path: Path, lock: Path | None = None) -> Iterator[None]:
    """The system lets go of the lock when its process dies, so a killed run blocks nothing."""
    try:
        held = FileLock(lock or path.with_name(f".{path.name}.lock"), timeout=0).acquire()
    except Timeout as error:
        message = "Another run is writing to it."
        raise UmiError("output_in_use", message, "Wait for that run to end, or use another -o.", path) from error
    with held:
        name = glob.escape(path.name[:100])
        beside = [each for own in (name, f"{name}.*") for each in path.parent.glob(f"{PARTIAL}{own}-????????")]
        for left_by_a_kill in path.glob(f"{PARTIAL}*") if lock else beside:
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        yield


def locked_folder(folder: Path) -> AbstractContextManager[None]:
    """The lock of a run's output folder."""
    return locked(folder, folder / ".umi-lock")
