"""What a trainer needs of umi's manifest: each embodiment's scales and weight, and which numbers were measured."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.dataset

from .chunks import rows_ahead, shape_of, state_statistics, step_statistics

MANIFEST = "meta/umi.json"
_STATE, _ACTION = "observation.state", "action"


def _shift_and_scale(figures: dict[str, np.ndarray], by_range: bool) -> list[list[float]]:
    low, high = figures["min"], figures["max"]
    return np.array([(low + high) / 2, (high - low) / 2] if by_range else [figures["mean"], figures["std"]]).tolist()


def version_of(manifest: dict[str, Any]) -> str:
    return manifest["versions"][-1]["id"] if manifest.get("versions") else manifest.get("private_id", "")


class Mix:
    """A dataset that umi wrote. One that is no mix has one embodiment."""

    def __init__(self, root: Path) -> None:
        manifest = json.loads((root / MANIFEST).read_bytes())
        self._manifest = manifest
        self.version = version_of(manifest)
        whole = {"name": "", "weight": 1.0, "robot_slots": range(manifest["robots"]), "streams": {}, "statistics": {}}
        self._embodiments = manifest.get("embodiments") or [whole]
        self._names = manifest["names"][_ACTION]
        self._ends = np.cumsum([each["rows"] for each in manifest["episodes"]])
        names = [each["name"] for each in self._embodiments]
        self._of_episodes = np.array(
            [names.index(each["metadata"]["embodiment"]) if names[0] else 0 for each in manifest["episodes"]]
        )
        self._is_measured = self._read_measured(root)

    def _read_measured(self, root: Path) -> np.ndarray:
        """For each row and robot: false for padding, and for a hand that is out of view."""
        rows = pyarrow.dataset.dataset(sorted(map(str, root.glob("data/*/*.parquet"))))
        owners = np.repeat(self._of_episodes.astype(np.int16), np.diff(self._ends, prepend=0))
        is_measured = np.zeros((len(owners), self._manifest["robots"]), bool)
        for number, own in enumerate(self._embodiments):
            slots = list(own["robot_slots"])
            seen: Any = True
            if (name := own["streams"].get("umi.visible", "visible")) in rows.schema.names:
                column = rows.to_table([name])[name].combine_chunks()
                seen = np.asarray(column.flatten() if column.type.num_fields else column).reshape(len(owners), -1)
                seen = seen[owners == number][:, slots if name == "visible" else slice(None)]
            is_measured[np.ix_(owners == number, slots)] = seen
        return is_measured

    @property
    def cameras(self) -> list[str]:
        return list(self._manifest["cameras"])

    def scales(self, by_range: bool) -> list[dict[str, Any]]:
        """For each embodiment: what to subtract from its states and its actions' steps, and what to divide them by."""
        found = []
        for own in self._embodiments:
            figures = own["statistics"] or self._manifest["statistics"]  # It may have only evaluation episodes.
            layout = shape_of(self._names)[:2] if rows_ahead(self._names) else (1, 1)
            parts = {_STATE: state_statistics(figures[_STATE]), _ACTION: step_statistics(figures[_ACTION], *layout)}
            found.append({"name": own["name"]} | {key: _shift_and_scale(each, by_range) for key, each in parts.items()})
        return found

    def measured(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """For each of these rows, each step of its chunk and each column: whether it belongs in the loss."""
        last = self._ends[np.searchsorted(self._ends, rows, "right"), None] - 1
        stored = rows_ahead(self._names)
        to = np.minimum(rows[:, None] + (stored or np.arange(1, steps + 1)), last)
        start = rows[:, None] if stored else np.minimum(rows[:, None] + np.arange(steps), last)
        names = [name for name in self._names if not stored or rows_ahead([name]) == stored[:1]]
        robots = [int(robot[1]) if (robot := re.match(r"robot(\d+)_", name)) else 0 for name in names]
        return (self._is_measured[start] & self._is_measured[to])[..., robots]

    def shares(self, first_rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The share of the samples that each of these episodes is to have. An embodiment's rows are all as likely."""
        owners = self._of_episodes[np.searchsorted(self._ends, first_rows, "right")]
        weights = np.array([each["weight"] for each in self._embodiments])
        shares = weights[owners] * lengths / np.bincount(owners, lengths)[owners]
        return shares / shares.sum()


def weighted_position(position: float, ends: np.ndarray, share_ends: np.ndarray) -> int:
    """Moves a position among all rows, so that equally likely positions give each episode its share.

    `ends` and `share_ends` are the running totals of the episodes' rows and shares.
    """
    share = position / ends[-1]
    episode = min(int(np.searchsorted(share_ends, share, "right")), len(ends) - 1)
    first, first_share = (ends[episode - 1], share_ends[episode - 1]) if episode else (0, 0.0)
    within = (share - first_share) / (share_ends[episode] - first_share)
    return int(min(first + within * (ends[episode] - first), ends[episode] - 1))
