"""Leaves out, on request, what adds little to training: repeats, the excess of a common kind, and idle ends."""

from collections.abc import Iterator, Sequence
from statistics import median_low

import numpy as np

from umi_tools.align.stillness import stillness
from umi_tools.core.episode import Episode, by_demonstration
from umi_tools.core.findings import UmiError

from .copies import Link
from .edits import cut_rows
from .splits import value_of

_REST_S = 0.25  # That is kept at each end, so that a policy still sees a start from rest.
_HANDS_SLACK = 3.0


def _best_first(episodes: Sequence[Episode]) -> list[list[Episode]]:
    """Their takes. What a review has decided on comes first."""
    takes = by_demonstration(episodes).values()
    return sorted(takes, key=lambda take: ("decision" not in take[0].review, -(take[0].score or 0), take[0].id))


def thin_repeats(episodes: list[Episode], repeats: Sequence[Link]) -> list[Episode]:
    """Leaves out each take that repeats a better one of its task. One of several episodes is no mere repeat."""
    near: dict[str, set[str]] = {}
    for one, other in repeats:
        near.setdefault(one, set()).add(other)
        near.setdefault(other, set()).add(one)
    kept: dict[str, str] = {}
    for first, *rest in _best_first(episodes):
        task = value_of(first, "task")
        if rest or "decision" in first.review or task not in map(kept.get, near.get(first.demonstration, ())):
            kept[first.demonstration] = task
    return [each for each in episodes if each.demonstration in kept]


def balance(episodes: list[Episode], key: str) -> list[Episode]:
    """In training, no value of the key keeps much more time than the median value has. The lowest scores go first."""
    trained = [each for take in _best_first(episodes) for each in take if each.split != "eval"]
    seconds = {each.id: each.streams().seconds for each in trained}
    groups: dict[str, list[Episode]] = {}
    for each in trained:
        groups.setdefault(value_of(each, key), []).append(each)
    if trained and not any(groups):
        remedy = "Name session, task, or a key of their metadata."
        raise UmiError("bad_setting", f"No episode has {key}.", remedy, "--balance-by")
    running_s = [np.cumsum([seconds[each.id] for each in group]) for group in groups.values()]
    most_s = median_low([each[-1] for each in running_s] or [0])
    # Each keeps the episodes that bring it nearest to that.
    counts = [int(np.abs(each - most_s).argmin()) + 1 for each in running_s]
    dropped = {each.id for group, count in zip(groups.values(), counts, strict=True) for each in group[count:]}
    return [each for each in episodes if each.id not in dropped]


def trim_idle(episodes: list[Episode]) -> Iterator[Episode]:
    """Without the rows before the tools first move and after they last do. One that never moves stays whole."""
    for episode in episodes:
        if not (episode.has_rows and episode.layout.robots and episode.metric):
            yield episode
            continue
        streams = episode.streams()
        moving_s = streams.times[~stillness(streams, _HANDS_SLACK if episode.provenance.hands else 1.0)]
        ends_s = [moving_s[0] - _REST_S, moving_s[-1] + _REST_S] if len(moving_s) else [-np.inf, np.inf]
        rows = slice(*np.searchsorted(streams.times, ends_s).tolist())
        yield from cut_rows(episode, streams.source_frames[:, 0], [rows]) if rows.stop - rows.start > 1 else [episode]
