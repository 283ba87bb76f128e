"""A take's times, frames and measured events, which words are tied to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from umi_tools.core.episode import Episode, read_take
from umi_tools.core.grasps import grasps_and_releases, holding
from umi_tools.core.hand import SIDES
from umi_tools.core.maths.spans import nearest, runs
from umi_tools.core.streams import FRAME, POSE, Streams

_SHORTEST_ACTION_S = 0.7  # A guess. What is shorter is a fumble, and belongs to the action after it.
_LEAST_TRAVEL = 0.5  # Of the busier tool's. With nothing held, a tool that moves less than this is not at work.


@dataclass(frozen=True)
class Timeline:
    """Times are seconds from the first frame of the first camera's clip."""

    times: np.ndarray  # Of every row of the take.
    frames: np.ndarray  # For each row and camera.
    spans: np.ndarray  # Each episode's first and last time.
    events: np.ndarray  # The times of its grasps, its releases and its episodes' starts.
    is_many_actions: bool  # Whether it is a long recording that was split, and not one demonstration.

    @classmethod
    def of(cls, take: Sequence[Episode]) -> "Timeline":
        times, frames, events = [], [], []
        for piece in read_take(take):
            times.append(piece.times)
            frames.append(piece.source_frames)
            events += [piece.times[:1], *(grasps_and_releases(piece) if piece.robots else ())]
        spans = np.array([each[[0, -1]] for each in times])
        is_split = len(take) > 1 and take[0].provenance.split_on_purpose
        return cls(np.concatenate(times), np.concatenate(frames), spans, np.unique(np.concatenate(events)), is_split)

    def frames_between(self, start_s: float, end_s: float) -> tuple[int, int] | None:
        """The first camera's first and last frame from one time up to another. None where the take has no such rows."""
        half_s = np.median(np.diff(self.times[:100])) / 2
        start, stop = np.searchsorted(self.times, [start_s - half_s, end_s - half_s])
        if stop <= start:
            return None
        is_followed = stop < len(self.times) and self.times[stop] - self.times[stop - 1] < 4 * half_s
        return int(self.frames[start, 0]), int(self.frames[stop, 0] - 1 if is_followed else self.frames[stop - 1, 0])

    def on_first_clock(self, camera: int, seconds: float) -> float:
        """A time in another camera's clip, as a time of the take."""
        if not camera:
            return seconds
        first_frame_s = np.polyfit(self.frames[:, camera], self.times, 1)[1]
        return seconds + first_frame_s


@dataclass(frozen=True)
class Action:
    """From one release to the next: a reach, and what is done with the thing that is grasped."""

    episode: Episode
    first_frame: int
    last_frame: int
    hand: str  # Empty for a lone gripper.
    images: np.ndarray  # What to ask the episode for: its start, its grasp, the middle of its hold, and its end.


def _ends(streams: Streams, held: np.ndarray) -> list[int]:
    """The row after each action's last. What follows the last release belongs to the action before it."""
    ends = [0]
    for release in sorted(hold.stop for tool in held.T for hold in runs(tool)):
        before_s, after_s = np.diff(streams.times[[ends[-1], release - 1, -1]])
        is_new_grasp_ahead = (held[release:] & ~held[release - 1 : -1]).any()
        if min(before_s, after_s) >= _SHORTEST_ACTION_S and is_new_grasp_ahead:
            ends.append(release)
    return [*ends[1:], len(streams)]


def _hand(episode: Episode, streams: Streams, held: np.ndarray) -> str:
    hands = episode.provenance.hands
    sides = hands.sides if hands else SIDES[: streams.robots] if streams.robots > 1 else ()
    if not sides:
        return ""
    travel = np.linalg.norm(np.diff(streams[POSE][..., :3, 3], axis=0), axis=2).sum(0)
    at_work = held.any(0) if held.any() else travel >= _LEAST_TRAVEL * travel.max()
    return "both" if at_work.sum() > 1 else sides[at_work.argmax()]


def find_actions(episode: Episode) -> Iterator[Action]:
    whole = episode.streams()
    held = holding(whole) & whole.visible if whole.robots else np.zeros((len(whole), 1), bool)
    start = 0
    for stop in _ends(whole, held):
        streams, own = whole.rows(slice(start, stop)), held[start:stop]
        during = streams.times[own.any(1)] if own.any() else streams.times[len(streams) // 3 :]
        rows = nearest(streams.times, np.array([streams.times[0], during[0], np.median(during), streams.times[-1]]))
        last = whole.source_frames[stop, 0] - 1 if stop < len(whole) else whole.source_frames[-1, 0]
        hand = _hand(episode, streams, own)
        yield Action(episode, int(streams.source_frames[0, 0]), int(last), hand, streams[FRAME][rows, 0])
        start = stop
