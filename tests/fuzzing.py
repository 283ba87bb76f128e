"""python -m tests.fuzzing [ROUNDS]: damaged files for each parser that we wrote, under a cap on CPU time and memory.

A parser must read a file or raise UmiError. Prints how many of each kind were read.
"""

import contextlib
import json
import resource
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks import synthetic
from benchmarks.simulator.gopro import telemetry
from umi_tools import UmiError, load_episodes
from umi_tools.datasets.curation.decisions import read_decisions
from umi_tools.ingest.encoder.log import read_log
from umi_tools.ingest.metadata import read_metadata
from umi_tools.ingest.recorders import read_clip
from umi_tools.ingest.recorders.gopro import read_dump

from .sample import CALIBRATION

_MORE_BYTES, _SECONDS_A_ROUND = 1 << 30, 0.5
_SPLINTERS = b"\xff\xff\xff\xff", b"\0\0\0\0", b"\x7f\xff\xff\xff", b"1e999", b"nan", b"-1", b'"', b"\n", b",", b"["


def _damaged(data, rng):
    """Mostly near the ends, where headers and indexes are."""
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at = int(min(rng.exponential(1500), rng.uniform(0, len(data) - 1)))
        at = len(data) - 1 - at if rng.random() < 0.5 else at
        new = rng.bytes(1) if rng.random() < 0.5 else _SPLINTERS[rng.integers(len(_SPLINTERS))]
        data[at : at + len(new)] = new
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.1 else data)


def _parsers(folder):
    t, one = np.arange(0, 3, 0.005), synthetic.source(range(1), 0, fps=5)
    waves, log = np.sin(np.outer(t, [1, 2, 3])), "".join(f"{5000 * n},{1000 + n}\n" for n in range(400))
    contents = {
        "clip.mp4": CALIBRATION.read_bytes(),
        "dump.raw": b"".join(telemetry("HERO9", t, waves, waves, t[::7], 0.004)),
        "gripper0.csv": f"t_us,counts\n{log}".encode(),
        "notes.csv": b'Monday\nfile;task;success\nGX01.MP4;"stack; gently";yes\nGX02.MP4;wipe;no\n',
        "notes.yaml": b"operator: Ana\ntask: [stack, pile]\nepisodes:\n  GX01.MP4: {success: yes}\n",
        "review.json": json.dumps({"schema": 1, "steps": [{"id": "a" * 200, "decision": "reject"}]}).encode(),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    shard = next(synthetic.write(folder / "rlds", one, "rlds").glob("*/*.tfrecord*"))
    return {
        folder / "clip.mp4": read_clip,
        folder / "dump.raw": read_dump,
        folder / "gripper0.csv": read_log,
        folder / "notes.csv": lambda path: read_metadata(None, path, {}),
        folder / "notes.yaml": lambda path: read_metadata(None, path, {}),
        folder / "review.json": lambda path: read_decisions(folder),
        synthetic.write(folder / "set.zarr.zip", one): lambda path: list(load_episodes(path)),
        synthetic.write(folder / "set.mcap", one, "mcap"): lambda path: list(load_episodes(path)),
        shard: lambda path: list(load_episodes(folder / "rlds")),
    }


def fuzz(folder, rounds):
    parsers, read = _parsers(folder), Counter()
    cpu_s = int(resource.getrusage(resource.RUSAGE_SELF).ru_utime + 20 + _SECONDS_A_ROUND * rounds)
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + _MORE_BYTES
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s))
    resource.setrlimit(resource.RLIMIT_AS, (size, size))
    for path, parse in parsers.items():
        original, read[path.name] = path.read_bytes(), 0
        for seed in range(rounds):
            path.write_bytes(_damaged(original, np.random.default_rng(seed)))
            with contextlib.suppress(UmiError):
                parse(path)
                read[path.name] += 1
    return read


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(fuzz(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100)))
