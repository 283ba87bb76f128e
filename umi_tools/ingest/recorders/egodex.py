"""Apple's EgoDex: N.mp4 with N.hdf5."""

import glob
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from umi_tools.core.hand import SIDES
from umi_tools.ingest import video
from umi_tools.ingest.capture import T_Z_UP_Y_UP, Capture, pinhole

from . import gopro

_FINGERS = "Thumb", "IndexFinger", "MiddleFinger", "RingFinger", "LittleFinger"
_JOINTS = [
    "Hand",
    *(f + joint for f in _FINGERS for joint in ("Knuckle", "IntermediateBase", "IntermediateTip", "Tip")),
]
_LEAST_CONFIDENCE = 0.1  # The headset goes on giving joints for a hand that it has lost.


def holds(path: Path) -> bool:
    return path.suffix.lower() == ".hdf5" and path.is_file()


def files(path: Path) -> list[Path]:
    return [path, next(path.parent.glob(f"{glob.escape(path.stem)}.[mM][pP]4"), path.with_suffix(".mp4"))]


def _task(attributes: h5py.AttributeManager) -> str:
    """A task that can be undone has a description for each way."""
    second = str(attributes.get("which_llm_description")) == "2"
    return str(attributes.get("llm_description2" if second else "llm_description", ""))


def _notes(attributes: h5py.AttributeManager) -> dict[str, str]:
    """Its verbs and objects. It lists the verbs of both ways, so those of its own description are picked out."""
    verbs, objects = ([str(each) for each in np.ravel(attributes.get(key, []))] for key in ("llm_verbs", "llm_objects"))
    if attributes.get("llm_type") == "reversible":
        verbs = [verb for verb in verbs if verb.lower() in _task(attributes).lower()]
    return {key: ", ".join(words) for key, words in (("verbs", verbs), ("objects", objects)) if words}


def read(path: Path) -> list[Capture]:
    clip = gopro.read_clip(files(path)[1])
    with h5py.File(path, "r") as file:
        if (count := len(file["transforms/camera"])) != clip.frames:
            raise ValueError(f"it has {count} poses, and its video has {clip.frames} frames")
        T = T_Z_UP_Y_UP @ file["transforms/camera"][:]
        K = file["camera/intrinsic"][:].astype(float)
        joints = np.array([[file[f"transforms/{side}{joint}"][:, :3, 3] for joint in _JOINTS] for side in SIDES])
        joints = joints.swapaxes(1, 2) @ T_Z_UP_Y_UP[:3, :3].T
        for side, hand in zip(SIDES, joints, strict=True):
            if f"confidences/{side}Hand" in file:
                hand[file[f"confidences/{side}Hand"][:] < _LEAST_CONFIDENCE] = np.nan
        lens = pinhole(clip.size, K)
        return [Capture(np.arange(count) / clip.fps, T, lens, joints, task=_task(file.attrs), notes=_notes(file.attrs))]


def pictures(path: Path, capture: Capture) -> Iterator[video.Frame]:
    return video.frames(files(path)[1])
