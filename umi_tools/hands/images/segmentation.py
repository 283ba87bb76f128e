"""Which pixels are the person's hands and arms: GrabCut, seeded by the skeletons and by where the arms lead."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from umi_tools.core.blobs import Blobs
from umi_tools.core.geometry import norm, unit
from umi_tools.core.hand import BONES, KNUCKLES, WRIST, HandTrack
from umi_tools.core.maths.spans import runs
from umi_tools.core.vision.images import as_rgb
from umi_tools.core.vision.lens import Lens
from umi_tools.hands.detection.sightings import Sightings
from umi_tools.runtime.worker import report_share

_WORKING_HEIGHT = 224
_USUAL_PALM_M = 0.085
_FINGER_M = 0.009
_WRIST_M = 0.028
_WIDENING = 0.09  # Of an arm's radius in the image, along its length: it thickens, and comes nearer.
_HEADINGS = np.radians(np.arange(0, 360, 6))
_BENT_RAD = 0.9  # The sigma of the arm's heading about the palm's.
_STEADYING_ROWS = 4
_COLOUR_STEPS = 32, 6, 6  # In Lab. Shading changes lightness far more than hue.
_COLOUR_BINS = 8, 43, 43
_COMMONER = 0.5
_RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


class Masks:
    """One for each frame, kept small."""

    def __init__(self) -> None:
        self._blobs = Blobs()

    def append(self, mask: np.ndarray) -> None:
        self._blobs.append(cv2.imencode(".png", mask.astype(np.uint8))[1].tobytes())

    def __getitem__(self, row: int) -> np.ndarray:
        return cv2.imdecode(np.frombuffer(self._blobs[row], np.uint8), cv2.IMREAD_GRAYSCALE) > 0


class _Drawn:
    """One hand in one image."""

    def __init__(self, track: HandTrack, row: int, lens: Lens) -> None:
        joints, self.holding = track.joints[row], track.holding[row] > 0.5
        self._shape = lens.size[::-1]
        self.pixels = np.clip(lens.project(joints), -1e3, 1e3)
        self._pixels_a_metre = lens.focal[0] / norm(joints).mean()
        self._wrist_px = _WRIST_M * self._pixels_a_metre

    def hand(self, thickness: float) -> np.ndarray:
        mask = self.palm().astype(np.uint8)
        width = int(np.clip(2 * thickness * _FINGER_M * self._pixels_a_metre, 1, 500))
        cv2.polylines(mask, list(self.pixels[BONES].round().astype(np.int32)), False, 1, width)
        return mask > 0

    def palm(self) -> np.ndarray:
        corners = cv2.convexHull(self.pixels[[WRIST, 1, *KNUCKLES]].round().astype(np.int32))
        return cv2.fillConvexPoly(np.zeros(self._shape, np.uint8), corners, 1) > 0

    def grasp(self) -> np.ndarray:
        """The space between the fingers and the thumb."""
        corners = cv2.convexHull(np.delete(self.pixels, [WRIST, 1, 2, *KNUCKLES], 0).round().astype(np.int32))
        mask = cv2.fillConvexPoly(np.zeros(self._shape, np.uint8), corners, 1)
        return cv2.polylines(mask, [corners], True, 1, int(np.clip(self._wrist_px, 1, 500))) > 0

    def arm(self, heading: float, thickness: float) -> np.ndarray:
        """From the wrist to beyond the image's edge."""
        ahead = np.array([np.cos(heading), np.sin(heading)])
        aside = thickness * ahead[::-1] * [-1, 1]
        length = 2 * max(self._shape)
        near = self.pixels[WRIST]
        far = near + length * ahead
        wide = self._wrist_px + _WIDENING * length
        corners = [near - self._wrist_px * aside, near + self._wrist_px * aside, far + wide * aside, far - wide * aside]
        return cv2.fillConvexPoly(np.zeros(self._shape, np.uint8), np.round(corners).astype(np.int32), 1) > 0

    @property
    def palm_heading(self) -> float:
        x, y = self.pixels[WRIST] - self.pixels[KNUCKLES].mean(0)
        return float(np.arctan2(y, x))


def _colours(lab: np.ndarray) -> np.ndarray:
    """Each pixel's bin."""
    return np.ravel_multi_index(np.moveaxis(lab // _COLOUR_STEPS, -1, 0), _COLOUR_BINS)


def _shares(colours: np.ndarray) -> np.ndarray:
    return np.bincount(colours, minlength=np.prod(_COLOUR_BINS)) / max(len(colours), 1)


def _heading_scores(lab: np.ndarray, drawn: _Drawn) -> np.ndarray:
    """An arm is a strip whose colours differ from those on both sides of it."""
    colours = _colours(lab)
    bends = (_HEADINGS - drawn.palm_heading + np.pi) % (2 * np.pi) - np.pi
    scores = -0.1 * (bends / _BENT_RAD) ** 2
    for index in np.flatnonzero(np.abs(bends) < 2 * _BENT_RAD):
        inside = colours[drawn.arm(_HEADINGS[index], 0.6)]
        around = colours[drawn.arm(_HEADINGS[index], 3) & ~drawn.arm(_HEADINGS[index], 1.6)]
        if len(inside) and len(around):
            scores[index] += 1 - np.sqrt(_shares(inside) * _shares(around)).sum()
    return scores


def _colour_counts(lab: np.ndarray, drawn: _Drawn) -> np.ndarray:
    """How often each colour is on the hand, and around it. Fingers that hold a thing may be behind it."""
    colours = _colours(lab)
    around = drawn.hand(6) & ~drawn.hand(2) & ~drawn.arm(drawn.palm_heading, 2)
    parts = (drawn.palm() & ~drawn.grasp() if drawn.holding else drawn.hand(0.7)), around
    return np.array([np.bincount(colours[part], minlength=np.prod(_COLOUR_BINS)) for part in parts])


def _skin_colours(counts: np.ndarray) -> np.ndarray:
    """Whether each colour is commoner on the hands than around them. So no tone of skin or of light is assumed."""
    on_hands, around = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    return on_hands > _COMMONER * around


def _mask(rgb: np.ndarray, hands: list[tuple[_Drawn, float]], skin_colours: np.ndarray) -> np.ndarray:
    """The hands and arms in one image, with a rim, and without what they hold."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    skin = skin_colours[_colours(lab)]
    possible, likely, certain, within_grasp, body = np.zeros((5, *rgb.shape[:2]), bool)
    for drawn, heading in hands:
        possible |= drawn.hand(4) | drawn.arm(heading, 3)
        likely |= (drawn.hand(2) & skin) | drawn.arm(heading, 1)
        certain |= (drawn.hand(1) & skin) | drawn.arm(heading, 0.15)
        within_grasp |= drawn.grasp() & drawn.holding
        body |= drawn.palm() | drawn.arm(heading, 1)
    if min(likely.sum(), (~likely).sum()) < 50:  # Too few to learn colours from.
        return likely
    # Opened, so that a nail or a shadow between two fingers is not taken for a thing.
    held = cv2.morphologyEx((within_grasp & ~skin & ~body).astype(np.uint8), cv2.MORPH_OPEN, _RIM) > 0
    kinds = [cv2.GC_BGD, cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD]
    labels = np.select([held, certain, likely, possible], kinds, cv2.GC_BGD)
    cv2.setRNGSeed(0)
    labels = cv2.grabCut(lab, labels.astype(np.uint8), None, None, None, 2, cv2.GC_INIT_WITH_MASK)[0]
    _, parts = cv2.connectedComponents(np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.uint8))
    person = np.isin(parts, parts[certain]) | np.any([drawn.palm() for drawn, _ in hands], axis=0)
    return (cv2.dilate(person.astype(np.uint8), _RIM) > 0) & ~held


def _with_every_sighting(hands: list[HandTrack], seen: Sightings) -> list[HandTrack]:
    """The hands, and any other that was sighted, at the distance of a usual hand."""
    unfitted = HandTrack.unseen(len(hands[0].joints))
    for row, rays in zip(seen.row, seen.rays, strict=True):
        extent = norm(rays - rays.mean(0)).mean()
        if not any(norm(unit(hand.joints[row]) - rays).mean() < extent for hand in hands):
            unfitted.joints[row] = rays * _USUAL_PALM_M / (2 * extent)
    return [*hands, unfitted]


def _shrunk(images: Blobs, lens: Lens) -> Iterator[np.ndarray]:
    return (cv2.resize(as_rgb(each), lens.size, interpolation=cv2.INTER_AREA) for each in images)


def person_masks(images: Blobs, hands: list[HandTrack], seen: Sightings, lens: Lens) -> Masks:
    """`lens` is that of the images."""
    scale = min(_WORKING_HEIGHT / lens.size[1], 1)
    small = lens.resized((round(scale * lens.size[0]), round(scale * lens.size[1])))
    tiny = small.resized((small.size[0] // 2, small.size[1] // 2))
    tracks = _with_every_sighting(hands, seen)
    known = np.array([np.isfinite(track.joints).all((1, 2)) for track in tracks])
    scores = np.zeros((*known.shape, len(_HEADINGS)))
    counts = np.zeros((2, np.prod(_COLOUR_BINS)))
    for row, rgb in enumerate(_shrunk(images, tiny)):
        lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
        for hand in np.flatnonzero(known[:, row]):
            outline = _Drawn(tracks[hand], row, tiny)
            scores[hand, row] = _heading_scores(lab, outline)
            counts += _colour_counts(lab, outline)
        report_share(0.2 * row / known.shape[1])
    for own, there in zip(scores, known, strict=True):
        for run in runs(there):
            own[run] = gaussian_filter1d(own[run], _STEADYING_ROWS, axis=0, mode="nearest")
    headings = _HEADINGS[scores.argmax(2)]
    skin_colours = _skin_colours(counts)
    masks = Masks()
    for row, rgb in enumerate(_shrunk(images, small)):
        drawn = [(_Drawn(tracks[hand], row, small), headings[hand, row]) for hand in np.flatnonzero(known[:, row])]
        masks.append(cv2.resize(_mask(rgb, drawn, skin_colours).astype(np.uint8), lens.size))
        report_share(0.2 + 0.6 * row / known.shape[1])
    return masks
