"""A tracker's poses in one clip, held against the video. That undoes its jumps, and bridges its gaps."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import angle_between, exp, inverse, log, norm, pose
from umi_tools.core.maths.spans import runs, seconds

from .motion import Seen, moves, pairs

_TURN_M = 0.25  # What a radian counts as: about the way to the fingertips.
_JUMP_M = 0.004
_BLIND_JUMP_M = 0.02  # Where the video cannot say.
_STEP_DOUBT = 0.2  # Of a step between two frames.
_VIDEO_DOUBT = 0.03  # Of a longer way.
_SHORTEST_STRETCH_S = 0.3
_COMPARED_S = 1.0
_DISAGREE_M = 0.008
_TRACKER_SIGMA_M = 0.0005
_SIGHT = (
    "Keep the tracker in sight of its base stations or headset, fix it firmly, and do not re-centre it while filming."
)


@dataclass(frozen=True)
class Checked:
    T_room_cam: np.ndarray
    sigma_m: np.ndarray
    bridged: np.ndarray
    lost: np.ndarray
    findings: tuple[Finding, ...]
    moved: bool  # Whether the tracker's world is another at the end of the clip.
    scale: float  # Metres for each unit of the video's own path.


def _size(T: np.ndarray) -> np.ndarray:
    return norm(T[..., :3, 3]) + _TURN_M * angle_between(np.eye(3), T[..., :3, :3])


def _jumps(T: np.ndarray, known: np.ndarray, video: np.ndarray, good: np.ndarray) -> np.ndarray:
    """The frames either side of a step that the tracker alone makes, all at once."""
    steps = inverse(T[:-1]) @ T[1:]
    kinks = np.pad(_size(inverse(steps[:-1]) @ steps[1:]), 1, "edge")
    sudden = np.maximum(kinks[:-1], kinks[1:])
    seen = inverse(video[:-1]) @ video[1:]
    unseen = _size(inverse(seen) @ steps) > _JUMP_M + _STEP_DOUBT * _size(seen)
    jumped = np.where(good[:-1] & good[1:], unseen & (sudden > _JUMP_M / 2), sudden > _BLIND_JUMP_M)
    jumped &= known[:-1] & known[1:]
    return np.r_[jumped, False] | np.r_[False, jumped]


def _bridge(carried: np.ndarray, T_after: np.ndarray) -> np.ndarray:
    """A gap's poses. `carried` goes on to the frame after it, and what it misses that by is spread along the gap."""
    share = np.arange(1, len(carried))[:, None] / len(carried)
    R = exp(share * log(T_after[:3, :3] @ carried[-1, :3, :3].T)) @ carried[:-1, :3, :3]
    return pose(R, carried[:-1, :3, 3] + share * (T_after[:3, 3] - carried[-1, :3, 3]))


def _disagreement(times: np.ndarray, T: np.ndarray, video: np.ndarray, good: np.ndarray) -> np.ndarray:
    """For each frame: how far the two drift apart in the second around it, beyond what the video may be off by."""
    rows = pairs(times, good, _COMPARED_S, len(times))
    seen = moves(video, rows)
    apart = _size(inverse(seen) @ moves(T, rows))
    found = np.zeros(len(times))
    for first, second, size in zip(*rows, apart * (apart > _DISAGREE_M + _VIDEO_DOUBT * _size(seen)), strict=True):
        found[first : second + 1] = np.maximum(found[first : second + 1], size)
    return found


class _Mending:
    def __init__(self, seen: Seen, scale: float, T_room_cam: np.ndarray) -> None:
        self.times = seen.times
        self.good = seen.good
        self.video = pose(seen.T_world_cam[:, :3, :3], scale * seen.T_world_cam[:, :3, 3])
        self.T = T_room_cam.copy()
        self.sigma_m = np.full(len(self.T), _TRACKER_SIGMA_M)
        self.lost = np.zeros(len(self.T), bool)
        self.findings: list[Finding] = []
        self.T_first_now = np.eye(4)  # From the tracker's world as it is to that in which the clip began.
        self._logged = T_room_cam

    def note(self, code: str, message: str, gap: slice) -> None:
        self.findings.append(Finding(code, message, _SIGHT, *seconds(self.times, gap)))

    def _carried(self, start: int, rows: slice) -> np.ndarray:
        """The poses of these rows, as the video gives them from the frame `start`."""
        return self.T[start] @ inverse(self.video[start]) @ self.video[rows]

    def _doubt_m(self, start: int, rows: slice) -> np.ndarray:
        """How far off those poses may be."""
        return _VIDEO_DOUBT * _size(inverse(self.video[start]) @ self.video[rows])

    def end(self, gap: slice) -> None:
        """For a gap at either end of the clip."""
        start = gap.stop if gap.start == 0 else gap.start - 1
        self.T[gap] = self._carried(start, gap)
        self.sigma_m[gap] += self._doubt_m(start, gap)
        breaks = np.cumsum(~self.good)
        self.lost[gap] = (breaks[gap] != breaks[start]) | ~self.good[gap] | ~self.good[start]
        self.note("tracker_gap", "The tracker has no pose here.", gap)

    def middle(self, gap: slice, jumped: bool) -> None:
        across = slice(gap.start - 1, gap.stop + 1)
        rest = slice(gap.stop, None)
        if not self.good[across].all():
            self.lost[slice(gap.start, None) if jumped else gap] = True
            what = "jumps here, and the rest is cut" if jumped else "has no pose here"
            code = "tracker_jump" if jumped else "tracker_gap"
            self.note(code, f"The tracker {what}. Nor does the video give one.", gap)
            return
        carried = self._carried(gap.start - 1, slice(gap.start, gap.stop + 1))
        expected = carried[-1]
        doubt_m = float(self._doubt_m(gap.start - 1, across).max())
        off_m = float(_size(inverse(expected) @ self.T[gap.stop]))
        if off_m > _JUMP_M + 2 * doubt_m:
            logged_off_m = _size(inverse(expected) @ self._logged[gap.stop])
            is_back = logged_off_m < 2 * (_JUMP_M + self.sigma_m[gap.stop] + doubt_m)
            self.T_first_now = np.eye(4) if is_back else expected @ inverse(self._logged[gap.stop])
            self.T[rest] = self.T_first_now @ self._logged[rest]
            self.sigma_m[rest] = _TRACKER_SIGMA_M if is_back else self.sigma_m[rest] + doubt_m + _TRACKER_SIGMA_M
            self.note("tracker_jump", f"The tracker jumps by {1e3 * off_m:.0f} mm, which is undone by the video.", gap)
        elif jumped:
            self.note("tracker_jump", "The tracker jumps and comes back. The video bridges that.", gap)
        else:
            self.note("tracker_gap", "The tracker has no pose here. The video bridges that.", gap)
        self.T[gap] = _bridge(carried, self.T[gap.stop])
        self.sigma_m[gap] += doubt_m / 2


def checked(seen: Seen, scale: float, T_room_cam: np.ndarray, known: np.ndarray) -> Checked | None:
    """None if the tracker has no stretch of the clip."""
    mending = _Mending(seen, scale, T_room_cam)
    times = seen.times
    jumps = _jumps(T_room_cam, known, mending.video, seen.good)
    trusted = known & ~jumps
    for run in runs(trusted):
        trusted[run] = np.ptp(times[run]) >= _SHORTEST_STRETCH_S
    if not trusted.any():
        return None
    for gap in runs(~trusted):
        if gap.start == 0 or gap.stop == len(times):
            mending.end(gap)
        else:
            mending.middle(gap, bool(jumps[gap].any()))
    apart_m = _disagreement(times, mending.T, mending.video, seen.good & ~mending.lost)
    for run in runs(apart_m > 0):
        message = f"The tracker and the video drift {1e3 * apart_m[run].max():.0f} mm apart within a second."
        mending.note("tracker_disagrees", message, run)
    moved = bool(_size(mending.T_first_now) > 0)
    return Checked(
        mending.T, np.hypot(mending.sigma_m, apart_m), ~trusted, mending.lost, tuple(mending.findings), moved, scale
    )
