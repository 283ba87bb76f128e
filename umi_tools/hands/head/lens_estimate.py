"""The lens of a plain video, from its own footage. A hand's distance is in proportion to the focal length.

The camera's motion shows it best, distortion and all. A camera that hardly moves has only the room's straight edges,
and the length of the wearer's arms.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import log, norm
from umi_tools.core.maths.spans import spread
from umi_tools.core.vision.camera import FOCAL, Camera
from umi_tools.core.vision.feature_tracks import Tracks
from umi_tools.hands.decoding import DecodedHands
from umi_tools.hands.fitting.arms import REACH_SIGMA, reach_ratio
from umi_tools.hands.fitting.sides import sort_by_side
from umi_tools.hands.fitting.size import SIZE_SIGMA
from umi_tools.slam.backend.solution import Observations
from umi_tools.slam.backend.uncertainty import uncertainty
from umi_tools.slam.fixed_camera import is_still
from umi_tools.slam.initialisation.rotation_only import find_turns
from umi_tools.slam.initialisation.vanishing_points import find_edges, fit_vanishing_points
from umi_tools.slam.odometry import odometry

from .level import posture_prior

# Sigmas are of the logarithm of the focal length.
_KEYFRAMES = 70  # Of a shot, of which every other is solved.
_UNDERSTATED = 12.0  # True errors over the adjustment's own sigma, on real clips with known lenses.
_LEAST_SIGMA = 0.01
_SHOWN_SIGMA = 0.06  # Motion that is surer than this needs no other clue, and shows the distortion too.
_EDGE_VIEWS = 5
_EDGES_SIGMA = 0.12
_OTHER_LENS = 0.2
_REMEDY = "Give --calibration (`umi calibrate lens` makes one), or --set hands.field_of_view=DEGREES across."


@dataclass(frozen=True)
class Clue:
    """What one shot says of the lens."""

    source: str  # motion, edges or reach.
    log_zoom: float  # Of the focal length, against the guess.
    sigma: float
    span_s: tuple[float, float]
    step: np.ndarray | None = None  # From the guessed camera to the one that motion shows.


def _by_motion(tracks: Tracks, camera: Camera) -> Clue | None:
    """From the stretch in which the camera turns most."""
    turns = find_turns(tracks, camera.lens)
    turning = np.where(np.isinf(turns.sigma_rad), -1, np.minimum(norm(log(turns.R_this_next)), 0.06))
    middle = uniform_filter1d(turning, _KEYFRAMES, mode="constant").argmax()
    first = np.clip(middle - _KEYFRAMES // 2, 0, max(len(tracks.times) - _KEYFRAMES, 0))
    keyframes = np.arange(first, min(first + _KEYFRAMES, len(tracks.times)), 2)
    try:
        solution = odometry(Observations(tracks.only(keyframes).renumbered(), None, camera))
        sigma = _UNDERSTATED * uncertainty(solution.scene, solution.problem).camera[FOCAL, FOCAL] ** 0.5
    except UmiError:
        return None
    step = solution.scene.camera.minus(camera.resized(tracks.size))
    return Clue("motion", step[FOCAL], max(sigma, _LEAST_SIGMA), _span(tracks), step)


def _span(tracks: Tracks) -> tuple[float, float]:
    return float(tracks.times[0]), float(tracks.times[-1])


def _by_edges(tracks: Tracks, camera: Camera, reaches: np.ndarray, pitch: float) -> Clue | None:
    prior = replace(posture_prior(np.eye(3)[None], reaches, pitch), zoom_sigma=_sigma_of(camera))
    views = (find_edges(tracks.image(keyframe), camera.lens) for keyframe in spread(len(tracks.times), _EDGE_VIEWS))
    fits = [fit_vanishing_points(*edges, prior) for edges in views]
    zooms = [fit.log_zoom for fit in fits if fit.zoom_sigma < _EDGES_SIGMA]
    if len(zooms) < _EDGE_VIEWS / 2:
        return None
    return Clue("edges", float(np.median(zooms)), float(np.hypot(_EDGES_SIGMA, 1.5 * np.std(zooms))), _span(tracks))


def _sigma_of(camera: Camera) -> float:
    return float(camera.covariance[FOCAL, FOCAL] ** 0.5)


def find_clues(decoded: DecodedHands, camera: Camera, pitch: float) -> list[Clue]:
    clues = []
    for tracks in decoded.shots:
        is_worn = not is_still(tracks)
        by_motion = _by_motion(tracks, camera) if is_worn else None
        clues.append(by_motion)
        if by_motion and by_motion.sigma < _SHOWN_SIGMA:
            continue
        times = decoded.times[decoded.hands.row]
        sides = sort_by_side(
            decoded.hands.rows((times >= tracks.times[0]) & (times <= tracks.times[-1])), decoded.times, is_worn
        )
        reaches = np.concatenate([seen.rays.mean(1) for seen in sides if is_worn] or [np.zeros((0, 3))])
        clues.append(_by_edges(tracks, camera, reaches, pitch))
        if is_worn and (ratio := reach_ratio(sides)):
            clues.append(Clue("reach", np.log(ratio), float(np.hypot(REACH_SIGMA, SIZE_SIGMA)), _span(tracks)))
    return [clue for clue in clues if clue]


@dataclass(frozen=True)
class LensEstimate:
    camera: Camera
    sigma: float  # Of the focal length, as a share.
    findings: tuple[Finding, ...] = ()
    other_lens_s: tuple[tuple[float, float], ...] = ()  # The shots that were filmed through another.


def _typical(clues: list[Clue]) -> Clue:
    """The weighted median. Shots of one film err alike, so together they are no surer than the surest."""
    ordered = sorted(clues, key=lambda clue: clue.log_zoom)
    weights = np.cumsum([np.ptp(clue.span_s) / max(clue.sigma, _SHOWN_SIGMA) ** 2 for clue in ordered])
    return ordered[np.searchsorted(weights, weights[-1] / 2)]


def estimate_lens(guess: Camera, clues: list[Clue]) -> LensEstimate:
    """One lens for a whole film, from the clues of all its shots."""
    by_source = [own for source in ("motion", "edges", "reach") if (own := [c for c in clues if c.source == source])]
    typical = list(map(_typical, by_source))
    weights = np.array([_sigma_of(guess), *(clue.sigma for clue in typical)]) ** -2.0
    log_zoom = np.average([0, *(clue.log_zoom for clue in typical)], weights=weights)
    sigma = float(weights.sum() ** -0.5)
    step = np.zeros(len(guess.covariance))
    if typical and typical[0].step is not None:
        step = typical[0].step / (1 + (typical[0].sigma / _SHOWN_SIGMA / 2) ** 2)
    step[FOCAL] = log_zoom
    camera = guess.plus(step)
    others = [
        c
        for c in clues
        if c.source == "motion" and abs(c.log_zoom - log_zoom) > _OTHER_LENS + 3 * np.hypot(c.sigma, sigma)
    ]
    findings = []
    if sigma > _SHOWN_SIGMA:
        across = 2 * np.arccos(camera.lens.rays(np.array([0, camera.lens.centre[1]]))[2])
        message = f"The footage hardly shows its lens, which is taken to see {np.degrees(across):.0f}° across."
        findings.append(Finding("lens_assumed", f"{message} Distances may be {sigma:.0%} off for that.", _REMEDY))
    return LensEstimate(camera, sigma, tuple(findings), tuple(clue.span_s for clue in others))
