"""Faults of a dataset as a whole."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from umi_tools.core.findings import Finding

Summaries = dict[str, dict[str, list]]


class Leaks:
    def __init__(self) -> None:
        self._seen = defaultdict[tuple[str, str], list[tuple[str, tuple[str, ...]]]](list)

    def add(self, name: str, splits: set[str], digest: str, demonstration: str) -> None:
        member = name, tuple(splits)
        self._seen["rows", digest].append(member)
        if demonstration:
            self._seen["demonstration", demonstration].append(member)

    def findings(self) -> Iterator[Finding]:
        for (what, _), members in self._seen.items():
            names = " and ".join(name for name, _ in members[:3])
            if len(set().union(*(splits for _, splits in members))) > 1:
                message = (
                    f"The same {what} are in both splits, in {names}."
                    if what == "rows"
                    else f"One demonstration is in both splits, in {names}."
                )
                yield Finding("split_leak", message, "Split by demonstration, as `umi export --eval-share` does.")
            elif what == "rows" and len(members) > 1:
                yield Finding("duplicate", f"{names} have the same rows.", "`umi export` keeps one of them.")


def _agrees(stated: dict[str, list], found: dict[str, list] | None) -> bool:
    if not found:
        return False
    tolerance = 0.01 * np.ravel(found["std"]) + 1e-5 * np.abs(np.ravel(found["mean"])) + 1e-6
    pairs = [
        (np.ravel(stated[key]).astype(float), np.ravel(found[key]))
        for key in ("min", "max", "mean", "std")
        if key in stated
    ]
    return all(a.shape == b.shape and (np.abs(a - b) <= tolerance).all() for a, b in pairs)


def stale_statistics(stated: Summaries, trained: Summaries, whole: Summaries) -> Iterator[Finding]:
    off = [name for name in stated if name in whole and name in trained and not _agrees(stated[name], trained[name])]
    if stale := [name for name in off if not _agrees(stated[name], whole[name])]:
        message = (
            f"The stored statistics of {', '.join(stale)} are not those of its rows,"
            " so a trainer would normalise wrongly."
        )
        yield Finding("stale_statistics", message, "Compute them again, as `umi export` does.")
    elif off:
        yield Finding(
            "split_leak",
            "The stored statistics include the evaluation split.",
            "Compute them from the training split, as `umi export` does.",
        )
