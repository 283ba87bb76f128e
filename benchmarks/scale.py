"""How time and memory grow. Each figure is a ratio between two runs that this makes.

python -m benchmarks.scale export            1,000 synthetic episodes against 100, in every format
python -m benchmarks.scale append            adding five episodes to 5,000 against adding them to 50
python -m benchmarks.scale corpus [COUNT]    export and check of 100,000 short episodes with no images against a tenth
python -m benchmarks.scale retarget          5,000 synthetic episodes against 500, and half an hour against a minute
python -m benchmarks.scale cores SESSION     every core against one
python -m benchmarks.scale demonstrations    twenty of the sample's demonstrations against two
python -m benchmarks.scale sessions A B      session B against session A, such as one with a longer mapping clip
python -m benchmarks.scale help              `umi --help` against starting Python
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.episode import Episode, Status, in_memory
from umi_tools.core.geometry import exp, pose
from umi_tools.core.streams import POSE, WIDTH, Streams
from umi_tools.datasets.curation.fingerprints import with_fingerprint
from umi_tools.datasets.writers import WRITERS

from . import synthetic

_SAMPLE = Path(__file__).parents[1] / "data_samples/session"
# In a small process of its own, since a child's peak memory starts from its parent's.
_ACCOUNT = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    " used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
)


def cost(*command: object) -> tuple[float, float, float]:
    """Seconds, CPU seconds, and the largest process's megabytes."""
    start = time.perf_counter()
    cpu_s, megabytes = subprocess.check_output([sys.executable, "-c", _ACCOUNT, *map(str, command)]).split()
    return time.perf_counter() - start, float(cpu_s), float(megabytes)


def compare(label: str, small: tuple[float, ...], large: tuple[float, ...]) -> None:
    parts = (
        f"{name} {b / a:.2f}x ({a:.3g} to {b:.3g} {unit})"
        for name, unit, a, b in zip(("time", "CPU", "memory"), ("s", "s", "MB"), small, large, strict=True)
    )
    print(f"{label}: {', '.join(parts)}", flush=True)


def export(scratch: Path, *formats: str) -> None:
    sources = [
        synthetic.write(scratch / f"{count}.zarr.zip", synthetic.source(range(count), fps=15)) for count in (100, 1000)
    ]
    for format in formats or WRITERS:
        compare(
            format,
            *(
                cost("umi", "export", source, "-o", scratch / f"{format}-{source.stem}", "--format", format)
                for source in sources
            ),
        )


def _short_takes(seeds: range, side: int = 0) -> list[Episode]:
    """Two seconds of a smooth random walk each, which is quicker to make than a demonstration."""

    def walk(seed: int) -> Streams:
        rng = np.random.default_rng(seed)
        steps = gaussian_filter1d(rng.normal(0, 0.02, (20, 7)), 1.5, axis=0).cumsum(0)
        T = pose(exp(3 * steps[:, :3]), rng.uniform(-0.3, 0.3, 3) + steps[:, 3:6])
        return Streams.of_tool(np.arange(20) / 10, None, {POSE: T, WIDTH: 0.04 + 0.03 * np.sin(30 * steps[:, 6])})

    def images(seed: int, camera: int, frames: np.ndarray) -> Iterator[np.ndarray]:
        return (synthetic.picture(position, side) for position in walk(seed)[POSE][frames, 0, :3, 3])

    takes = zip(synthetic.source(seeds, side, 10), seeds, strict=True)
    takes = [replace(each, load_streams=partial(walk, seed), images=partial(images, seed)) for each, seed in takes]
    return [with_fingerprint(replace(each, status=Status.ACCEPTED, score=1.0)) for each in takes]


def append(scratch: Path, *formats: str) -> None:
    new = synthetic.write(scratch / "new.zarr.zip", _short_takes(range(10_000, 10_005), 32))
    takes = _short_takes(range(5000), 32)
    for format in formats or ("lerobot", "zarr_shards"):
        sets = [synthetic.write(scratch / f"{format}{count}" / "set", takes[:count], format) for count in (50, 5000)]
        runs = [[], []]
        for _ in range(5):  # In turn, so that a slow spell of the machine falls on both.
            for path, own in zip(sets, runs, strict=True):
                copy = Path(shutil.copytree(path.parent, scratch / "copy", copy_function=os.link))
                own.append(cost("umi", "export", new, "-o", copy / "set", "--append"))
                shutil.rmtree(copy)
        compare(format, *map(min, runs))


def corpus(scratch: Path, count: str = "100000") -> None:
    """An export includes the search for copies."""
    takes = _short_takes(range(int(count)))
    sources = [synthetic.write(scratch / f"{size}.zarr.zip", takes[:size]) for size in (len(takes) // 10, len(takes))]
    compare("export", *(cost("umi", "export", each, "-o", scratch / f"out{each.name}") for each in sources))
    compare("check", *(cost("umi", "check", each) for each in sources))


def _swaying(minutes: float) -> list[Episode]:
    """One take, played forwards and backwards for so long."""
    take = synthetic.demonstration(0)
    rows = np.arange(round(60 * minutes * take.fps))
    there_and_back = np.abs((rows + len(take) - 1) % (2 * len(take) - 2) - len(take) + 1)
    long = replace(take.rows(there_and_back), times=rows / take.fps)
    return [replace(synthetic.source(range(1), side=0)[0], load_streams=in_memory(long))]


def retarget(scratch: Path) -> None:
    many = [synthetic.source(range(count), side=0, fps=15) for count in (500, 5000)]
    for label, both in (("episodes", many), ("minutes", [_swaying(1), _swaying(30)])):
        sources = [synthetic.write(scratch / f"{label}{index}.zarr.zip", each) for index, each in enumerate(both)]
        compare(label, *(cost("umi", "retarget", source) for source in sources))


def cores(scratch: Path, session: str) -> None:
    together, alone = (
        cost("umi", "process", session, "-o", scratch / str(len(jobs)), *jobs) for jobs in ([], ["--jobs", 1])
    )
    compare("one core against all", together, alone)


def sessions(scratch: Path, *folders: str) -> None:
    compare(
        "sessions",
        *(cost("umi", "process", folder, "-o", scratch / f"out{index}") for index, folder in enumerate(folders)),
    )


def demonstrations(scratch: Path) -> None:
    many = Path(shutil.copytree(_SAMPLE, scratch / "many"))
    for copy in range(18):
        clip = (many / f"raw_videos/GX01004{3 + copy % 2}.MP4").read_bytes()
        # An empty box at the end makes it another file.
        (many / f"raw_videos/GX0101{copy:02}.MP4").write_bytes(clip + b"\0\0\0\x0cfree" + copy.to_bytes(4))
    sessions(scratch, str(_SAMPLE), str(many))


def help_(scratch: Path) -> None:
    compare(
        "umi --help against python",
        *(min(cost(*command) for _ in range(5)) for command in ([sys.executable, "-c", ""], ["umi", "--help"])),
    )


if __name__ == "__main__":
    runs = {
        run.__name__.rstrip("_"): run
        for run in (export, append, corpus, retarget, cores, demonstrations, sessions, help_)
    }
    if not sys.argv[1:] or sys.argv[1] not in runs:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        runs[sys.argv[1]](Path(folder), *sys.argv[2:])
