"""LeRobot's language columns, as streams of text: a line of JSON for each entry of a row.

A persistent entry's timestamp is counted from its own row, so that it stays right when rows are cut away.
"""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from umi_tools.core.streams import Resampling, Stream

PERSISTENT = "language_persistent"
FEATURE = {"dtype": "language", "shape": [1], "names": None}
# In a stream's feature: the list of texts that LeRobot stores it as indices into.
INDEXES, TASKS, SUBTASKS = "indexes", "tasks", "subtasks"


def _shifted(entry: dict, by_s: float) -> dict:
    return entry | {"timestamp": entry["timestamp"] + by_s} if "timestamp" in entry else entry


def as_stream(name: str, column: pa.ChunkedArray, times: np.ndarray) -> Stream:
    rows = zip(column.to_pylist(), (times - times[0]).tolist(), strict=True)
    lines = ["\n".join(json.dumps(_shifted(entry, -time_s)) for entry in row or ()) for row, time_s in rows]
    return Stream(np.array(lines), "", Resampling.NEAREST if name == PERSISTENT else Resampling.EVENT, FEATURE)


def as_column(name: str, lines: np.ndarray) -> pa.Array:
    """An episode's persistent entries are the same in every row."""
    kinds = dict.fromkeys(("role", "content", "style"), pa.string())
    kinds |= {"timestamp": pa.float32()} if name == PERSISTENT else {}
    stored = pa.struct(kinds | {"camera": pa.string(), "tool_calls": pa.list_(pa.string())})
    rows = [lines[0]] * len(lines) if name == PERSISTENT else lines
    return pa.array([list(map(json.loads, row.splitlines())) for row in rows], pa.list_(stored))


def persistent_stream(steps: Mapping[float, str], phrasings: Sequence[str], rows: int) -> Stream:
    """The steps, by when each starts, and the task's phrasings, in the roles that `lerobot-annotate` gives them."""
    entries = [{"role": "user", "content": text, "style": "task_aug", "timestamp": 0.0} for text in phrasings]
    entries += [
        {"role": "assistant", "content": steps[at], "style": "subtask", "timestamp": at} for at in sorted(steps)
    ]
    return Stream(np.broadcast_to("\n".join(map(json.dumps, entries)), rows), feature=FEATURE)
