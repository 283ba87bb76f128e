"""python -m benchmarks.zarr_writer [FRAMES]: the time and memory of umi's ZIP writer, against zarr's own store.

Each writes the same frames, already encoded. zarr is given the array's length beforehand, and is spared its codec.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import zarr
from zarr.core.buffer.cpu import Buffer
from zarr.core.sync import sync

from umi_tools.datasets.writers._zip import ZipWriter

_FRAME = bytes(1000)


def with_ours(path: Path, frames: int) -> None:
    archive = ZipWriter(path)
    for row in range(frames):
        archive.add(f"data/camera0_rgb/{row}.0.0.0", _FRAME)
    archive.finish()
    archive.close()


def with_zarr(path: Path, frames: int) -> None:
    with zarr.storage.ZipStore(path, mode="w") as store:
        shape, chunks = (frames, 224, 224, 3), (1, 224, 224, 3)
        zarr.create_array(store, name="data/camera0_rgb", shape=shape, chunks=chunks, dtype="u1", zarr_format=2)
        for row in range(frames):
            sync(store.set(f"data/camera0_rgb/{row}.0.0.0", Buffer.from_bytes(_FRAME)))


def measure(write, frames: int) -> tuple[float, float]:
    """Its CPU seconds, and the megabytes by which it grows."""
    before_kb, start_s = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "set.zip"), frames)
    return time.process_time() - start_s, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before_kb) / 1e3


if __name__ == "__main__":
    frames = int(sys.argv[1]) if len(sys.argv) > 1 else 216_000  # An hour at 60 fps.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        (our_s, our_mb), (their_s, their_mb) = pool.map(measure, (with_ours, with_zarr), [frames] * 2)
    print(f"zarr takes {their_s / our_s:.1f} times the CPU, and grows by {their_mb:.0f} MB for our {our_mb:.0f}.")
