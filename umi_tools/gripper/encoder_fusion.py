"""Learns from the tags what the encoder's angle means, and lets it measure the width where they are hidden."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import Polynomial
from scipy.ndimage import median_filter
from scipy.optimize import least_squares

from umi_tools.align.log_search import HZ, Place, Trace, locate, place_neighbours, ticks_of
from umi_tools.core.encoder import EncoderLog, EncoderRun
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.maths.spans import runs, seconds
from umi_tools.core.tracks import WidthTrack

_LEAST_TRAVEL_M = 0.004
_LEAST_TRAVEL_TURNS = 0.002
_MOST_UNEXPLAINED = 0.1
_NOISE_M = 0.0003
_SLIP_M = 0.0015
_LONGEST_SILENCE_S = 0.06
_BEYOND_RANGE = 0.1  # How far past the angles that the tags have seen the curve is still believed.
_SLIPPING = "Glue or tighten the magnet on its shaft."
_UNMATCHED = "Check the gripper's number in the log's name, and that the logger ran while the camera did."


@dataclass(frozen=True)
class _Clip:
    track: WidthTrack
    run: EncoderRun
    place: Place
    turned: float = 0.0  # Added to its angles: whole turns after a restart, and any slip.

    def angles(self) -> np.ndarray:
        """At each frame; NaN where the log is silent."""
        t = self.place.clock(self.track.times)
        times, turns = self.run.times, self.run.turns
        after = np.searchsorted(times, t).clip(1, len(times) - 1)
        earlier = times[after - 1]
        later = times[after]
        angles = turns[after - 1] + (turns[after] - turns[after - 1]) * (t - earlier) / (later - earlier)
        is_logged = (later - earlier < _LONGEST_SILENCE_S) & (earlier <= t) & (t <= later)
        return np.where(is_logged, angles + self.turned, np.nan)

    def pairs(self) -> np.ndarray:
        both = np.stack([self.angles(), self.track.width])
        return both[:, np.isfinite(both).all(0)]

    def refitted(self, curve: Polynomial) -> "_Clip":
        def moved(x: np.ndarray) -> "_Clip":
            start_s = self.place.start_s + x[0] * self.place.matched
            return replace(self, place=replace(self.place, start_s=start_s), turned=x[1])

        def errors(x: np.ndarray) -> np.ndarray:
            return np.nan_to_num(curve(moved(x).angles()) - self.track.width) / _NOISE_M

        angles, widths = replace(self, turned=0).pairs()
        if not len(angles):
            return self
        line = curve.truncate(2)
        start = np.array([0, np.median((widths - line(angles)) / line.deriv()(0))])
        return moved(least_squares(errors, start, loss="soft_l1", x_scale=0.005, diff_step=1e-6, max_nfev=20).x)


def _curve(clips: list[_Clip]) -> Polynomial:
    angles, widths = np.concatenate([clip.pairs() for clip in clips], axis=1)
    weights = np.ones(len(angles))
    for _ in range(5):
        curve = Polynomial.fit(angles, widths, 4 if np.ptp(widths) > 0.04 else 2, w=weights)
        weights = (1 + ((curve(angles) - widths) / (2 * _NOISE_M)) ** 2) ** -0.5
    return curve


def _fused(clip: _Clip, curve: Polynomial) -> WidthTrack:
    """The tags are the more exact, so they stand where both are seen, and pin the encoder either side of a gap."""
    track = clip.track
    angles = clip.angles()
    low, high = curve.domain
    angles[np.abs(angles - (low + high) / 2) > (0.5 + _BEYOND_RANGE) * (high - low)] = np.nan
    encoded = curve(angles)
    findings = list(track.findings)
    both = np.isfinite(encoded - track.width)
    marks = (clip.run.marks_s - clip.place.start_s) / clip.place.rate
    track = replace(track, marks_s=tuple(marks[(marks > 0) & (marks < track.times[-1])].tolist()))
    if not both.any():
        return track
    apart = np.interp(track.times, track.times[both], median_filter((track.width - encoded)[both], 9, mode="nearest"))
    width = np.where((track.tags < 2) & np.isfinite(encoded), np.maximum(encoded + apart, 0), track.width)
    for gap in runs(~both):  # If it slipped while the tags were hidden, nothing says when.
        if np.ptp(apart[max(gap.start - 5, 0) : gap.stop + 5]) > _SLIP_M:
            width[gap] = track.width[gap]
    if np.ptp(apart) > 2 * _SLIP_M:
        span = seconds(track.times, runs(np.abs(apart - apart[0]) > _SLIP_M)[0])
        message = f"The encoder and the tags drift {1e3 * np.ptp(apart):.1f} mm apart: its magnet is slipping."
        findings.append(Finding("encoder_slip", message, _SLIPPING, *span))
    return replace(track, width=width, findings=tuple(findings))


@dataclass(frozen=True)
class Fusion:
    tracks: list[WidthTrack]
    unplaced: list[int]
    places: dict[int, Place]
    rms_m: float
    turns: np.ndarray  # The learnt curve, as a table.
    widths: np.ndarray


def _with_slips(clips: dict[int, _Clip], curve: Polynomial) -> dict[int, _Clip]:
    """Names each clip that finds the magnet turned since the one before."""
    measured = {number: clip for number, clip in clips.items() if clip.pairs().size}
    steps = np.diff([clip.turned for clip in measured.values()])
    slips = np.abs((steps - steps.round()) * curve.truncate(2).deriv()(0))
    for (number, clip), slip in zip(list(measured.items())[1:], slips, strict=True):
        if slip > _SLIP_M:
            message = (
                f"The encoder's magnet has slipped by {1e3 * slip:.1f} mm since the clip before. That was allowed for."
            )
            findings = (*clip.track.findings, Finding("encoder_slip", message, _SLIPPING))
            clips = clips | {number: replace(clip, track=replace(clip.track, findings=findings))}
    return clips


def _widths(track: WidthTrack) -> Trace | None:
    seen = np.isfinite(track.width)
    if not seen.any() or np.ptp(track.width[seen]) < _LEAST_TRAVEL_M:
        return None
    ticks = np.arange(track.times[seen][0], track.times[seen][-1], 1 / HZ)
    return Trace(ticks, np.interp(ticks, track.times, track.width)[:, None])


def _turns(run: EncoderRun) -> Trace:
    ticks = ticks_of(run.times)
    return Trace(ticks, np.interp(ticks, run.times, run.turns - run.turns.mean())[:, None])


def fuse(log: EncoderLog, tracks: list[WidthTrack], starts: np.ndarray) -> Fusion:
    """The tracks are one camera's, in order, and `starts` on its clock or NaN."""
    logged = list(map(_turns, log.runs))
    places = locate(list(map(_widths, tracks)), starts, logged, _MOST_UNEXPLAINED, _LEAST_TRAVEL_TURNS / 4)
    clips = {n: _Clip(tracks[n], log.runs[place.run], place) for n, place in sorted(places.items())}
    clips = {n: clip for n, clip in clips.items() if clip.pairs().shape[1] > 10}
    if not clips:
        message = "Nothing in it moves as the gripper's fingers do, so it is not used."
        raise UmiError("encoder_unmatched", message, _UNMATCHED)
    curve = _curve([max(clips.values(), key=lambda clip: np.ptp(clip.pairs()[1]))])
    for _ in range(3):
        clips = {n: clip.refitted(curve) for n, clip in clips.items()}
        curve = _curve(list(clips.values()))
    spans = [(run.times[0], run.times[-1]) for run in log.runs]
    places = place_neighbours({n: clip.place for n, clip in clips.items()}, starts, spans)
    clips = {n: _Clip(tracks[n], log.runs[place.run], place).refitted(curve) for n, place in sorted(places.items())}
    clips = _with_slips(clips, curve)
    angles, widths = np.concatenate([clip.pairs() for clip in clips.values()], axis=1)
    fused = [_fused(clips[n], curve) if n in clips else track for n, track in enumerate(tracks)]
    unplaced = [n for n in range(len(tracks)) if n not in clips or np.isnan(clips[n].angles()).all()]
    rms_m = float(np.sqrt(np.mean((curve(angles) - widths) ** 2)))
    return Fusion(fused, unplaced, {n: clip.place for n, clip in clips.items()}, rms_m, *curve.linspace(21))
