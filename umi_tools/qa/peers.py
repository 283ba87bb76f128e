"""What a demonstration shows beside the others of its task."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from umi_tools.core.findings import Finding

from .signals import Signals
from .verdict import Quality

_FEWEST_PEERS, _FEWEST_FOR_ENDS = 4, 8
_EMPTY_SHARE, _THINNEST_OBJECT_M = 0.2, 0.012
_WATCH = "Watch it, and reject it if the task went wrong."


@dataclass(frozen=True)
class Peer:
    signals: Signals
    task: str
    frame: str  # Peers with the same one have places that can be compared.
    length_s: float


@dataclass(frozen=True)
class Judged:
    findings: tuple[Finding, ...]
    manner: dict[str, float]


def _median(values: list[float]) -> float:
    known = [value for value in values if np.isfinite(value)]
    return float(np.median(known)) if len(known) >= _FEWEST_PEERS else np.nan


def _lonely_ends(peers: list[Peer], rules: Quality) -> dict[int, float]:
    """For those that end far from where any few others do: how far."""
    frames, lonely = defaultdict(list), dict[int, float]()
    for index, peer in enumerate(peers):
        if peer.signals.ends.size:
            frames[peer.frame, peer.signals.ends.shape].append(index)
    for members in (each for each in frames.values() if len(each) >= _FEWEST_FOR_ENDS):
        ends = np.array([peers[index].signals.ends[1].ravel() for index in members])
        apart = KDTree(ends).query(ends, [max(3, len(ends) // 10)])[0][:, 0]
        lonely |= {
            i: float(d) for i, d in zip(members, apart, strict=True) if d > max(rules.end_within, 4 * np.median(apart))
        }
    return lonely


def _task(peers: list[Peer], rules: Quality) -> Iterator[Judged]:
    every = [peer.signals for peer in peers]
    length, lonely = _median([peer.length_s for peer in peers]), _lonely_ends(peers, rules)
    bright, sharp = _median([each.brightness for each in every]), _median([each.sharpness for each in every])
    held = _median([each.held.max() for each in every if len(each.held)])
    measured = [each for each in every if each.measured]
    # In a task of pushing or wiping, most have no grasp.
    grasps = len(measured) < _FEWEST_PEERS or sum(len(each.held) > 0 for each in measured) >= len(measured) / 2
    holding = np.mean([each.ends_holding for each in measured]) if len(measured) >= _FEWEST_FOR_ENDS else 0.5
    for index, (peer, own) in enumerate(zip(peers, every, strict=True)):
        ratio, found = peer.length_s / length, list(own.findings)
        if abs(np.log(ratio)) > np.log(rules.length_ratio):
            found.append(
                Finding(
                    "length_outlier",
                    f"It takes {peer.length_s:.1f} s, and its task usually takes {length:.1f} s.",
                    _WATCH,
                )
            )
        if own.measured and grasps and not len(own.held):
            found.append(Finding("no_grasp", "The fingers never close.", _WATCH))
        elif len(own.held) and held > _THINNEST_OBJECT_M and own.held.max() < _EMPTY_SHARE * held:
            found.append(
                Finding("no_grasp", f"The fingers close on nothing; they usually hold {1e3 * held:.0f} mm.", _WATCH)
            )
        if index in lonely:
            found.append(Finding("unusual_end", f"It ends {100 * lonely[index]:.0f} cm from where others do.", _WATCH))
        elif own.measured and len(own.held) and abs(own.ends_holding - holding) > 0.85:
            found.append(
                Finding(
                    "unusual_end",
                    f"It ends with the fingers {'closed' if own.ends_holding else 'open'}, unlike the rest.",
                    _WATCH,
                )
            )
        if own.brightness < np.fmax(rules.darkest, 0.4 * bright):
            found.append(
                Finding(
                    "dark",
                    f"Its images are dark, at {own.brightness:.0%} of full brightness.",
                    "Add light, and uncover the lens.",
                )
            )
        if own.sharpness < rules.least_sharpness * sharp:
            message = f"Its images have {own.sharpness / sharp:.0%} of the usual detail."
            found.append(Finding("blur", message, "Clean the lens, add light, and move more slowly."))
        manner = {
            "smoothness": 1 - 0.06 * min(own.jolt, 1),
            "length": 1 - 0.05 * min(abs(np.log(ratio)) / np.log(rules.length_ratio), 1),
            "sharpness": 1 - 0.04 * np.clip((1 - own.sharpness / sharp) / max(1 - rules.least_sharpness, 0.01), 0, 1)
            if sharp
            else np.nan,
        }
        yield Judged(
            tuple(found), {name: round(float(factor), 3) for name, factor in manner.items() if np.isfinite(factor)}
        )


def judge(peers: list[Peer], rules: Quality) -> list[Judged]:
    tasks, judged = defaultdict(list), dict[int, Judged]()
    for index, peer in enumerate(peers):
        tasks[peer.task.casefold()].append(index)
    for members in tasks.values():
        judged |= dict(zip(members, _task([peers[index] for index in members], rules), strict=True))
    return [judged[index] for index in range(len(peers))]
