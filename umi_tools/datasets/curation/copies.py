"""Marks the takes that are copies of others: encoded again, trimmed or cropped."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from umi_tools.core.episode import Episode, by_demonstration, load_take
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.geometry import interpolate, norm
from umi_tools.core.maths.spans import nearest
from umi_tools.core.streams import FRAME, POSE, WIDTH
from umi_tools.core.vision.images import as_rgb

from .likeness import Overlap, Prints, find_overlaps

COPY_OF = "copy_of"  # A copy's note, with the other take's id.
DUPLICATE = "duplicate"
Link = tuple[str, str]  # Two takes that must be in one split.
_SHARES = 0.1, 0.37, 0.63, 0.9  # Of an overlap, at which pictures are compared.
_SLIPS_S = np.arange(-3, 4) / 30  # A fingerprint gives the offset only to a sample or so.
_HEIGHT_PX = 224
_LEAST_AGREEMENT = 0.8
_SAME_PATH_M = 0.001
_LEAST_EXTENT_M = 0.03
_LEAST_SHARE = 0.8  # Of a take. With less of it in the other, both are used.
_REMEDY = "It is left out. If it is no copy, accept it in `umi review`. To have copies anyway, add --keep duplicates."


def prints_of(episodes: Iterable[Episode]) -> Prints:
    return [(each.demonstration, each.provenance.fingerprint) for each in episodes if each.provenance.fingerprint]


def _greys(take: Sequence[Episode], wanted_s: np.ndarray) -> np.ndarray:
    """The picture that is nearest to each time."""
    pieces = load_take(take)
    owners = np.repeat(np.arange(len(pieces)), list(map(len, pieces)))
    frames = np.concatenate([piece[FRAME][:, 0] for piece in pieces])
    rows, places = np.unique(nearest(np.concatenate([piece.times for piece in pieces]), wanted_s), return_inverse=True)
    images = (
        as_rgb(image)
        for own in np.unique(owners[rows])
        for image in take[own].pictures(0, frames[rows[owners[rows] == own]])
    )
    greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in images]
    scale = min(_HEIGHT_PX / len(greys[0]), 1)
    small = [cv2.resize(each, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for each in greys]
    return np.array(small)[places]


def _crop_between(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """The affine map from the second's pixels to the first's, by the features of all their pairs of pictures."""
    sift, matcher = cv2.SIFT_create(300, contrastThreshold=0.02), cv2.BFMatcher(crossCheck=True)
    pairs = []
    for a, b in zip(first, second, strict=True):
        (points_a, looks_a), (points_b, looks_b) = sift.detectAndCompute(a, None), sift.detectAndCompute(b, None)
        matches = matcher.match(looks_a, looks_b) if points_a and points_b else ()
        pairs += [(points_b[each.trainIdx].pt, points_a[each.queryIdx].pt) for each in matches]
    if len(pairs) <= 12:
        return None
    return cv2.estimateAffine2D(*np.array(pairs, np.float32).swapaxes(0, 1).copy(), ransacReprojThreshold=2)[0]


def _agreement(first: np.ndarray, second: np.ndarray, crop: np.ndarray) -> float:
    """The least correlation between what changes in each, from one picture to the next. A still room is ignored."""
    size = first.shape[:0:-1]
    is_shared = cv2.erode(cv2.warpAffine(np.ones_like(second[0]), crop, size), None, iterations=3) > 0
    if is_shared.mean() < 0.15:
        return 0.0
    warped = [cv2.warpAffine(each, crop, size) for each in second]
    a, b = (
        np.diff([cv2.GaussianBlur(each, (0, 0), size[1] / 100)[is_shared].astype(float) for each in own], axis=0)
        for own in (first, warped)
    )
    sizes = norm(a) * norm(b)
    correlations = (a * b).sum(1) / np.maximum(sizes, 1e-9)
    return float(correlations[sizes >= 0.05 * sizes.max()].min())


def _same_pictures(first: Sequence[Episode], second: Sequence[Episode], overlap: Overlap) -> bool:
    known_s = np.concatenate([piece.times for piece in load_take(first)])
    theirs_s = np.concatenate([piece.times for piece in load_take(second)]) - overlap.offset_s
    is_shared = (known_s >= overlap.start_s) & (known_s <= overlap.end_s)
    is_shared &= np.abs(theirs_s[nearest(theirs_s, known_s)] - known_s) < 0.1
    if not is_shared.any():
        return False
    times = np.quantile(known_s[is_shared], _SHARES, method="nearest")
    a = _greys(first, times)
    slipped = _greys(second, (times + overlap.offset_s + _SLIPS_S[:, None]).ravel())
    slipped = slipped.reshape(len(_SLIPS_S), len(times), *slipped.shape[1:])
    uncropped = np.diag([a.shape[2] / slipped.shape[3], a.shape[1] / slipped.shape[2], 1])[:2]
    if any(_agreement(a, b, uncropped) >= _LEAST_AGREEMENT for b in slipped):
        return True
    if (crop := _crop_between(a, slipped[len(slipped) // 2])) is None:
        return False
    best = max(slipped, key=lambda b: _agreement(a, b, crop))
    crops = crop, _crop_between(a, best)
    return any(_agreement(a, best, each) >= _LEAST_AGREEMENT for each in crops if each is not None)


def _same_path(first: Sequence[Episode], second: Sequence[Episode], overlap: Overlap) -> bool:
    def path(take: Sequence[Episode], times: np.ndarray) -> np.ndarray:
        pieces = load_take(take)
        values = np.concatenate([np.c_[each[POSE][:, 0, :3, 3], each[WIDTH][:, 0]] for each in pieces])
        return interpolate(times, np.concatenate([each.times for each in pieces]), values)

    times = np.linspace(overlap.start_s + _SLIPS_S[-1], overlap.end_s - _SLIPS_S[-1], 30)
    own = path(first, times)
    a = own[:, :3] - own[:, :3].mean(0)
    if norm(a).max() < _LEAST_EXTENT_M:
        return False
    slips_s = np.linspace(_SLIPS_S[0], _SLIPS_S[-1], 49)
    others = path(second, (times + overlap.offset_s + slips_s[:, None]).ravel()).reshape(len(slips_s), len(times), -1)
    centred = others[..., :3] - others[..., :3].mean(1, keepdims=True)
    best = np.abs(norm(centred) - norm(a)).mean(1).argmin()
    miss_m = Rotation.align_vectors(a, centred[best])[1] / np.sqrt(len(a))
    return bool(max(miss_m, np.abs(others[best, :, 3] - own[:, 3]).mean()) < _SAME_PATH_M)


def _is_true(first: Sequence[Episode], second: Sequence[Episode], overlap: Overlap) -> bool:
    """Their pictures decide, or else their rows."""
    with suppress(UmiError):  # What cannot be read is dealt with where it is next read.
        if first[0].layout.cameras and second[0].layout.cameras:
            return _same_pictures(first, second, overlap)
        return bool(first[0].layout.robots and second[0].layout.robots) and _same_path(first, second, overlap)
    return False


def _span_s(take: Sequence[Episode]) -> float:
    pieces = load_take(take)
    return float(pieces[-1].times[-1] - pieces[0].times[0])


def _worth(take: Sequence[Episode]) -> tuple[float, ...]:
    """Of two copies the longer is used, to half a second, and then the one with the larger frames."""
    lenses = take[0].provenance.lenses
    return round(2 * _span_s(take)), float(np.prod(lenses[0].size)) if lenses else 0.0


def find_copies(new: Sequence[Episode], old: Sequence[Episode] = ()) -> tuple[dict[str, str], list[Link]]:
    """For each new take that is a copy, the take that is used in its place. Also gives all that share any footage."""
    takes = by_demonstration(each for each in (*old, *new) if each.has_rows and COPY_OF not in each.notes)
    places = {id: place for place, id in enumerate(takes)}
    settled = {each.demonstration for each in old}
    originals: dict[str, str] = {}
    links = [(each.demonstration, each.notes[COPY_OF]) for each in (*old, *new) if COPY_OF in each.notes]
    tried = set()
    for overlap in find_overlaps(prints_of(each for take in takes.values() for each in take), takes.keys() - settled):
        pair = overlap.first, overlap.second
        is_new = pair[::-1] not in tried
        tried.add(pair)
        if not (is_new and _is_true(takes[overlap.first], takes[overlap.second], overlap)):
            continue
        links.append(pair)
        copy, original = sorted(pair, key=lambda id: (id in settled, _worth(takes[id]), -places[id]))
        if overlap.end_s - overlap.start_s >= _LEAST_SHARE * _span_s(takes[copy]) - 0.3:
            originals.setdefault(copy, original)
    for copy in originals:
        while originals[copy] in originals:
            originals[copy] = originals[originals[copy]]
    return originals, links


def mark_copies(new: list[Episode], old: Sequence[Episode]) -> tuple[list[Episode], list[Link]]:
    """`old` are those of a dataset that is being added to, which stay whatever comes."""
    originals, links = find_copies(new, old)
    names = {each.demonstration: (*each.provenance.sources, each.demonstration)[0] for each in (*old, *new)}

    def marked(episode: Episode) -> Episode:
        if (original := originals.get(episode.demonstration)) is None:
            return episode
        finding = Finding(DUPLICATE, f"It is a copy of {names[original]}, or of a part of it.", _REMEDY)
        return replace(episode.with_findings([finding]), notes=episode.notes | {COPY_OF: original})

    return list(map(marked, new)), links
