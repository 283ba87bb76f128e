"""From the finger tags' corners to the gripper's width."""

from dataclasses import replace

import numpy as np

from umi_tools.core.findings import Finding
from umi_tools.core.geometry import dot, norm, unit
from umi_tools.core.gripper import Gripper, Rail
from umi_tools.core.maths.spans import runs, seconds, spread
from umi_tools.core.tracks import WidthTrack
from umi_tools.core.vision import tags
from umi_tools.core.vision.lens import Lens

_SAMPLES = 24
_STEADY_M = 0.002
_SPIKE_M = 0.004
_OFF_RAIL_RAD = 0.15  # Some fingers swing in a shallow arc.
_KNOCKED_RAD = np.radians(1.5)


def _along(corners: np.ndarray, lens: Lens, rail: Rail) -> np.ndarray:
    """Each tag's place on the rail. Its direction gives this far more exactly than its size would."""
    rays = tags.centre_rays(corners, lens)
    return norm(rail.offsets) * dot(rays, rail.axis) / norm(np.cross(rays, rail.axis))


def measure_rail(corners: np.ndarray, lens: Lens, gripper: Gripper) -> Rail | None:
    """`corners` is (frames, 2, 4, 2). The closed separation is the least seen. None if no frame has both tags."""
    corners = corners[np.isfinite(corners).all((1, 2, 3))]
    if not len(corners):
        return None
    sample = corners[spread(len(corners), _SAMPLES)]
    centres = np.array([[tags.locate(tag, lens, gripper.tag_size)[:3, 3] for tag in pair] for pair in sample])
    axis = unit(np.median(centres[:, 1] - centres[:, 0], axis=0))
    rail = Rail(axis, np.median(centres - dot(centres, axis)[..., None] * axis, axis=0), 0, 0)
    along = _along(corners, lens, rail)
    separation = along[:, 1] - along[:, 0]
    shut = separation < np.sort(separation)[min(2, len(separation) - 1)] + 0.0004
    return replace(rail, middle=float(np.median(along.mean(1))), closed=float(np.median(separation[shut])))


def knocked(rail: Rail, reference: Rail) -> Finding | None:
    turns = norm(unit(rail.offsets.mean(0)) - unit(reference.offsets.mean(0))), norm(rail.axis - reference.axis) / 2
    turn = max(*turns, abs(rail.middle - reference.middle) / norm(reference.offsets).mean())
    if turn < _KNOCKED_RAD:
        return None
    message = f"The fingers sit {np.degrees(turn):.1f}° from where they were calibrated,"
    message += " so the camera's mount has moved and the tool's pose is off by as much."
    return Finding("calibration_drift", message, "Seat and tighten the mount, then film the gripper calibration again.")


def _without_strays(corners: np.ndarray, lens: Lens, rail: Rail) -> np.ndarray:
    """The places on the rail, but NaN where a tag was found off it, or far from both frames either side."""
    along = _along(corners, lens, rail)
    rays = tags.centre_rays(corners, lens)
    off_rail = np.abs(dot(rays, unit(np.cross(rail.axis, rail.offsets)))) > _OFF_RAIL_RAD
    steps = np.diff(along, axis=0, prepend=np.nan, append=np.nan)
    spike = (steps[1:] * steps[:-1] < 0) & (np.minimum(np.abs(steps[1:]), np.abs(steps[:-1])) > _SPIKE_M)
    return np.where(off_rail | spike, np.nan, along)


def widths(corners: np.ndarray, times: np.ndarray, lens: Lens, rail: Rail) -> WidthTrack:
    along = _without_strays(corners, lens, rail)
    count = np.isfinite(along).sum(1)
    both = count == 2
    # The fingers move as mirror images, so one tells of both.
    middle = np.interp(times, times[both], along[both].mean(1)) if both.any() else np.full(len(times), rail.middle)
    halves = np.nansum((along - middle[:, None]) * [-1, 1], axis=1) / np.where(count, count, np.nan)
    return WidthTrack(times, np.maximum(2 * halves - rail.closed, 0), count, np.zeros(len(times), bool))


def bridge_gaps(track: WidthTrack, longest_bridge_s: float) -> WidthTrack:
    """A gap is bridged if it is short, or up to 2.5 times as long if the fingers are the same either side of it."""
    times = track.times
    width = track.width.copy()
    findings = list(track.findings)
    for gap in runs(np.isnan(width)):
        ends = [row for row in (gap.start - 1, gap.stop) if 0 <= row < len(times)]
        span = np.ptp(times[[*ends, gap.start, gap.stop - 1]])
        steady = len(ends) == 2 and np.ptp(width[ends]) < _STEADY_M
        if len(ends) == 2 and span <= longest_bridge_s * (2.5 if steady else 1):
            width[gap] = np.interp(times[gap], times[ends], width[ends])
        elif span > longest_bridge_s or not ends:
            message = "Neither finger tag can be seen, so the width is unknown and this stretch is cut."
            remedy = "Keep hands and objects off the tags, and keep the tags clean and flat."
            findings.append(Finding("tags_hidden", message, remedy, *seconds(times, gap)))
    filled = np.isnan(track.width) & np.isfinite(width)
    return replace(track, width=width, bridged=track.bridged | filled, findings=tuple(findings))


def closings(corners: np.ndarray, lens: Lens) -> int:
    """How many times the fingers go from well open to their narrowest."""
    rays = tags.centre_rays(corners[np.isfinite(corners).all((1, 2, 3))], lens)
    apart = norm(rays[:, 1] - rays[:, 0])
    if not len(apart) or apart.max() < 1.5 * apart.min():
        return 0
    share = (apart - apart.min()) / np.ptp(apart)
    shut = share[(share < 0.1) | (share > 0.6)] < 0.1
    return int((shut[1:] & ~shut[:-1]).sum())
