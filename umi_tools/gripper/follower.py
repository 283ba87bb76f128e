"""Follows the finger tags from frame to frame by their known patterns, where a detector would often miss them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from umi_tools.core.geometry import dot, norm, unit
from umi_tools.core.vision import tag_fit, tags
from umi_tools.core.vision.lens import Lens
from umi_tools.core.vision.tag_fit import Fit
from umi_tools.ingest.finger_tags import Fingers, detect

_LEAST_MATCH = 0.85
_LEAST_VISIBLE = 0.65
_MOST_RESIZED = 0.2
_MOST_RESHAPED = 0.45
_CLEAR = 0.9
_SLOW = 0.05
_SLIDES = np.arange(-9, 9, 0.12)  # Along the rail, in half tags.
_DETECT_EVERY = 15  # Frames, while a tag stays missing.
_Detected = Callable[[], dict[int, np.ndarray]]


def _on_own_side(H: np.ndarray, outward: np.ndarray) -> np.ndarray:
    """When blurred, the two tags look alike."""
    return dot(H[..., 2], outward) > 0


class _Tag:
    def __init__(self, number: int, lens: Lens, sightings: np.ndarray) -> None:
        self._number = number
        self._lens = lens
        found = tags.homography(sightings[np.isfinite(sightings).all((1, 2))], lens)
        self._usual = found[np.argsort(norm(found[..., 2]))[len(found) // 2]] if len(found) else None
        self._clear: np.ndarray | None = None  # Where it was last seen whole and sharp.
        self._last: Fit | None = None
        self._slide = np.zeros((3, 3))

    def _guesses(self, luma: np.ndarray, outward: np.ndarray, detected: _Detected) -> Iterator[Fit]:
        if self._last:
            yield replace(self._last, H=self._last.H + self._slide)
        for H in (self._clear, self._usual):
            if H is not None:
                tries = H + _SLIDES[:, None, None] * np.outer(outward, [0, 0, 1])
                likeness = tag_fit.likeness(luma, self._lens, self._number, tries) * _on_own_side(tries, outward)
                if likeness.max() > 0.5:
                    yield Fit(tries[likeness.argmax()])
        if self._number in detected():
            yield Fit(tags.homography(detected()[self._number], self._lens))

    def _confirmed(self, luma: np.ndarray, guess: Fit) -> Fit | None:
        """A pattern that may stretch without limit can be laid on almost anything."""
        fit = tag_fit.fit(luma, self._lens, self._number, guess)
        if fit is None or fit.match < _LEAST_MATCH or fit.visible < _LEAST_VISIBLE:
            return None
        resized = np.log(norm(fit.H[:, 2]) / norm(guess.H[:, 2]))
        reshaped = np.abs(fit.H - guess.H)[:, :2].max()
        return fit if abs(resized) < _MOST_RESIZED and reshaped < _MOST_RESHAPED else None

    def find(self, luma: np.ndarray, outward: np.ndarray, detected: _Detected) -> np.ndarray:
        fits = (self._confirmed(luma, guess) for guess in self._guesses(luma, outward, detected))
        fit = next((fit for fit in fits if fit and _on_own_side(fit.H, outward)), None)
        slide = 0.0
        if fit and self._last:
            slide = outward @ (unit(fit.H[:, 2]) - unit(self._last.H[:, 2])) * norm(fit.H[:, 2])
        self._last = fit
        self._slide = np.outer(slide * outward, [0, 0, 1])
        if fit and min(fit.match, fit.visible) > _CLEAR and abs(slide) < _SLOW:
            self._clear = fit.H
        return tags.corners_of(fit.H, self._lens) if fit else np.full((4, 2), np.nan)


class Follower:
    """Give it every frame in order."""

    def __init__(self, fingers: Fingers, lens: Lens) -> None:
        self._tags = [_Tag(number, lens, fingers.corners[:, side]) for side, number in enumerate(fingers.numbers)]
        both = fingers.corners[np.isfinite(fingers.corners).all((1, 2, 3))]
        across = np.diff(tags.centre_rays(both, lens), axis=1).sum((0, 1))
        self._outward = np.outer([-1, 1], unit(across) if len(both) else [1, 0, 0])
        self._frames_missing = 0

    def corners(self, luma: np.ndarray) -> np.ndarray:
        """(2, 4, 2), with NaN for a tag that is not found."""
        detected = cache(lambda: {} if self._frames_missing % _DETECT_EVERY else detect(luma))
        found = np.array(
            [tag.find(luma, outward, detected) for tag, outward in zip(self._tags, self._outward, strict=True)]
        )
        self._frames_missing = self._frames_missing + 1 if np.isnan(found).any() else 0
        return found
