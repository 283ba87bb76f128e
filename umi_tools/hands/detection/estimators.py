"""Hands as another estimator finds them: from a file beside the video, or from a plug-in."""

import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm, unit
from umi_tools.core.hand import MIDDLE_KNUCKLE, WRIST, palm_length
from umi_tools.core.registry import added, load_added
from umi_tools.core.vision.lens import Lens

from .sightings import Sightings

KIND = "hand_estimators"
SUFFIX = ".hands.npz"
_FORM = "Save the arrays that docs/hands.md lists, with one row for each hand in each frame."
_HAWOR_FPS = 30  # It resamples every video to this, and counts those frames.
_PALM_M = 0.04, 0.2
_SIZE_SIGMA = 0.05  # A guess, as a share: these estimators state none.


@dataclass(frozen=True)
class FoundHand:
    """`joints` is (21, 3) in MediaPipe's order: x and y in the image's pixels, and then depth in the same unit."""

    joints: np.ndarray
    is_right: bool
    confidence: float = 1.0


Estimator = Callable[[np.ndarray], Iterable[FoundHand]]  # It is given each frame's RGB, in order.


def file_beside(video: Path) -> Path | None:
    names = (video.stem + SUFFIX).lower(), (video.name + SUFFIX).lower()
    return next((each for each in sorted(video.parent.iterdir()) if each.name.lower() in names), None)


def plugged_in(name: str) -> Estimator:
    if name not in added(KIND):
        remedy = f"Use one of: {', '.join(['mediapipe', *added(KIND)])}."
        raise UmiError("bad_setting", f"There is no hand estimator called {name}.", remedy, "hands.estimator")
    try:
        return load_added(KIND, name)()
    except UmiError:
        raise
    except Exception as error:
        raise UmiError("bad_plugin", f"This plug-in does not start: {error!r}.", "Repair its package.", name) from error


def _arrays(path: Path, fps: float, frame_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Frames, sides, joints in the estimator's own camera, and that camera's focal length."""
    try:
        with np.load(path) as file:
            frames = file["frame"].ravel().astype(int)
            if "joints" in file:
                joints = file["joints"].reshape(len(frames), 21, 3)
                focal = file["focal"]
                if frames.max() <= frame_count / fps * _HAWOR_FPS + 1:  # As FFmpeg's filter `fps` picks them.
                    frames = (np.ceil((frames + 0.5) * fps / _HAWOR_FPS) - 1).astype(int).clip(max=frame_count - 1)
            else:
                joints = file["pred_keypoints_3d"].reshape(len(frames), 21, 3)
                joints = joints + file["pred_cam_t_full"].reshape(len(frames), 1, 3)
                focal = file["scaled_focal_length"]
            return (
                frames,
                file["is_right"].reshape(len(frames)) > 0.5,
                joints,
                np.broadcast_to(focal.ravel(), len(frames)),
            )
    except KeyError as error:
        raise UmiError("unreadable", f"An array is missing: {error.args[0]}.", _FORM, path.name) from error
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise UmiError("unreadable", "It is not arrays of numbers in the right shapes.", _FORM, path.name) from error


def read_hands(path: Path, size: tuple[int, int], frame_count: int, fps: float) -> dict[int, list[FoundHand]]:
    """By frame. These estimators assume a focal length, so their distances are not used: only what they drew is."""
    frames, is_right, joints, focal = _arrays(path, fps, frame_count)
    whole = np.isfinite(joints).all((1, 2))
    if not whole.any() or not 0 <= frames.min() <= frames.max() < frame_count:
        message = f"Its frames are not among the video's {frame_count}, counted from 0."
        raise UmiError("unreadable", message, "Run the estimator on every frame of this very video.", path.name)
    palm_m = np.median(norm(joints[whole, 9] - joints[whole, WRIST]))
    if not _PALM_M[0] < palm_m < _PALM_M[1] or joints[whole, :, 2].min() <= 0:
        message = "Its joints are not a hand in front of the camera, in metres."
        raise UmiError("unreadable", message, "Save them in the camera's frame, with z ahead.", path.name)
    found = defaultdict(list)
    for frame, right, hand, length in zip(frames[whole], is_right[whole], joints[whole], focal[whole], strict=True):
        pixels = length * hand[:, :2] / hand[:, 2:] + np.divide(size, 2)
        found[int(frame)].append(FoundHand(np.c_[pixels, length * hand[:, 2] / hand[:, 2].mean()], bool(right)))
    return found


def as_sightings(hands: Iterable[FoundHand], row: int, lens: Lens) -> Sightings:
    """Each side is one trail. Of two hands on one side, the surer is taken."""
    parts = [Sightings.none()]
    for hand in {each.is_right: each for each in sorted(hands, key=lambda each: each.confidence)}.values():
        joints = np.asarray(hand.joints, float)
        rays = lens.rays(joints[:, :2])
        radians_a_pixel = norm(rays - rays.mean(0)).mean() / norm(joints[:, :2] - joints[:, :2].mean(0)).mean()
        relief = radians_a_pixel * (joints[:, 2] - joints[WRIST, 2])
        shape = rays * np.exp(relief)[:, None]
        shape /= palm_length(shape)
        forearm = unit(shape[WRIST] - shape[MIDDLE_KNUCKLE])
        measured = {"rays": rays, "distances": norm(shape), "sigma": _SIZE_SIGMA, "forearm": forearm}
        beliefs = {"presence": hand.confidence, "rightness": float(hand.is_right), "holding": 0.5}
        parts.append(Sightings.one(row, int(hand.is_right), **measured, **beliefs))
    return Sightings.joined(parts)
