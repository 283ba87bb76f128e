"""The outlines of a gripper that is not the design's: learnt from what never changes in its footage, or drawn."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import unit
from umi_tools.core.gripper import Gripper, GripperMask, Polygon
from umi_tools.core.vision.lens import Lens
from umi_tools.core.vision.tags import homography
from umi_tools.ingest.probe import Probe
from umi_tools.ingest.recordings import Recording

_HEIGHT_PX = 240
_FRAMES_WATCHED = 600
_SAMPLES_A_CLIP = 24
_CHANGED = 32  # Grey levels.
_RARELY = 92  # The percentile of a pixel's changes that counts.
_BLACK = 40
_UNLIKE_THE_TABLE = 30
_MOST_OF_DESIGN_CHANGED = 0.35
_LEAST_OF_SCENE_CHANGED = 0.2
_LEAST_OPENING = 0.02  # Of the image's width.
_MOST_ASKEW_RAD = np.radians(20)
_SMALLEST_PART = 0.005
_GREY = 64, 192  # In a picture, these are the fingers. Brighter is the body.


def _tag_corners(probes: Sequence[Probe]) -> np.ndarray:
    """(tags, 4, 2), for every finger tag that was found."""
    corners = np.concatenate([each.fingers.corners for each in probes if each.fingers] or [np.zeros((0, 2, 4, 2))])
    return corners[np.isfinite(corners).all((2, 3))]


def tags_under_body(probes: Sequence[Probe], gripper: Gripper) -> bool:
    """The design's body cannot be where this gripper's finger tags are."""
    size = probes[0].clip.size
    x, y = _tag_corners(probes).reshape(-1, 2).clip(0, np.subtract(size, 1)).astype(int).T
    return bool(len(x) and np.mean(gripper.mask(size, ["body"])[y, x] > 127) > 0.5)


def tags_askew(probes: Sequence[Probe], lens: Lens) -> bool:
    """The original's finger tags lie square to the camera."""
    H = homography(_tag_corners(probes), lens)
    across = np.abs(unit(H.mT[:, :2])[..., 0]).max(1)
    return bool(len(H) and np.median(across) < np.cos(_MOST_ASKEW_RAD))


def _samples(clips: Sequence[Recording], size: tuple[int, int]) -> np.ndarray:
    found = []
    for each in clips:
        frames = islice(each.pictures(), _FRAMES_WATCHED)
        stride = max(min(each.clip.frames, _FRAMES_WATCHED) // _SAMPLES_A_CLIP, 1)
        found += [frame.rgb(size) for frame in islice(frames, 0, None, stride) if not frame.damaged]
    if not found:
        raise UmiError("unreadable", "No frame of its clips can be decoded.", "Copy them from the card again.")
    return np.array(found)


def _small_size(probe: Probe) -> tuple[int, int]:
    width, height = probe.clip.size
    return round(_HEIGHT_PX * width / height), _HEIGHT_PX


def _traced(design: Gripper, body: np.ndarray, fingers: np.ndarray) -> Gripper:
    outlines: dict[str, Polygon] = {}
    for part, mask in {"body": body, "fingers": fingers}.items():
        contours = cv2.findContours(np.pad(mask, 2, "edge").astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        simpler = (cv2.approxPolyDP(each, len(mask) / 400, True)[:, 0] - 1.5 for each in contours)
        polygons = [list(map(tuple, each.tolist())) for each in simpler if len(each) > 2]
        outlines |= {f"{part}_{number}": polygon for number, polygon in enumerate(polygons, 1)}
    return replace(design, outline_size=(body.shape[1], body.shape[0]), outlines=outlines, symmetric=False)


def _finger_region(tags: np.ndarray, tip: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """From the fingertips, past wherever the tags were, to the bottom of the image."""
    reach = np.ptp(tags[:, 0]) / 2
    points = np.r_[
        tags,
        tip + np.array([[-reach, 0], [reach, 0]]) / 2,
        np.c_[tip[0] + 2 * (tags[:, 0] - tip[0]), np.full(len(tags), size[1])],
    ]
    return cv2.fillConvexPoly(np.zeros(size[::-1], np.uint8), cv2.convexHull(points.astype(np.int32)), 1) > 0


def _body(usual: np.ndarray, still: np.ndarray, tags: np.ndarray, tip: np.ndarray, opened: bool) -> np.ndarray:
    """A bare table is still too, and so is a thing that is held throughout. Neither may be blacked out."""
    y, x = np.mgrid[: len(usual), : usual.shape[1]]
    beside = (x < tags[:, 0].min()) | (x > tags[:, 0].max())
    may_be = (y > tags[:, 1].max()) | (opened & beside & (y > tip[1]))
    ahead = (np.abs(x - tip[0]) < len(usual) / 4) & (np.abs(y - tip[1] + len(usual) / 16) < len(usual) / 16)
    table = np.median(usual[ahead], axis=0) if ahead.any() else np.zeros(3)
    is_unlike = np.abs(usual - table).max(2) > _UNLIKE_THE_TABLE
    is_black = usual.max(2) <= _BLACK
    found = (still & may_be & is_unlike & ~is_black).astype(np.uint8)
    found = cv2.morphologyEx(found, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    found = cv2.morphologyEx(found, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    # The body is fixed to the camera, so it reaches the picture's edge.
    edge = (y == len(usual) - 1) | (cv2.dilate((still & is_black).astype(np.uint8), np.ones((9, 9))) > 0)
    parts = cv2.connectedComponents(found)[1]
    is_large = np.bincount(parts.ravel())[parts] > _SMALLEST_PART * parts.size
    return np.isin(parts, parts[edge & is_large & (found > 0)])


def learn_mask(clips: Sequence[Recording], lens: Lens, design: Gripper, insist: bool) -> GripperMask | None:
    """None where the design's outlines fit this footage after all, unless `insist`."""
    probes = [each.probe for each in clips]
    size = _small_size(probes[0])
    samples = _samples(clips, size)
    usual = np.median(samples, axis=0)
    changes = np.array([cv2.absdiff(each, usual.astype(np.uint8)).max(2) for each in samples])
    still = np.percentile(changes, _RARELY, axis=0) < _CHANGED
    designed = (design.mask(size, ["body"]) > 127) & (usual.max(2) > _BLACK)
    if not insist and designed.any() and np.mean(~still[designed]) < _MOST_OF_DESIGN_CHANGED:
        return None
    body = fingers = np.zeros(still.shape, bool)
    seen = [each.fingers.corners for each in probes if each.fingers and not (each.capture and each.capture.finger_lens)]
    if seen:
        corners = np.concatenate(seen) * _HEIGHT_PX / probes[0].clip.size[1]
        tags = corners[np.isfinite(corners).all((2, 3))].reshape(-1, 2)
        tip = lens.resized(size).project(np.array(design.tool_in_camera))
        lefts = corners[:, 0, 0, 0][np.isfinite(corners[:, 0, 0, 0])]
        opened = bool(len(lefts) and np.ptp(lefts) > _LEAST_OPENING * size[0])
        fingers = _finger_region(tags, tip, size)
        if np.mean(~still[: _HEIGHT_PX // 2]) > _LEAST_OF_SCENE_CHANGED:  # Or the room would be as still as the body.
            body = _body(usual, still, tags, tip, opened)
    return GripperMask(_traced(design, body, fingers), "learnt from the footage", samples[len(samples) // 2])


def read_drawn_mask(path: Path, state: object, clip: Recording, design: Gripper) -> GripperMask:
    """`state` is only for the cache's key."""
    remedy = (
        "Give auto, design, learn, or a picture that is white on the body, grey on the fingers and black elsewhere."
    )
    stored = np.fromfile(path, np.uint8) if path.is_file() else np.zeros(0)
    picture = cv2.imdecode(stored, cv2.IMREAD_GRAYSCALE) if len(stored) else None
    if picture is None:
        raise UmiError("bad_setting", "It is not a picture.", remedy, path)
    size = _small_size(clip.probe)
    if abs(picture.shape[1] / picture.shape[0] * size[1] / size[0] - 1) > 0.01:
        width, height = clip.probe.clip.size
        message = f"It is {picture.shape[1]}x{picture.shape[0]}, and the footage is {width}x{height}."
        raise UmiError("bad_setting", message, "Draw it on a whole upright frame, at any size.", path)
    if np.mean(picture >= _GREY[1]) > 0.6:
        raise UmiError("bad_setting", "Most of it is white, which would black out the scene.", remedy, path)
    picture = cv2.medianBlur(picture, 3)
    gripper = _traced(design, picture >= _GREY[1], picture >= _GREY[0])
    return GripperMask(gripper, f"from {path.name}", _samples([clip], size)[0])
