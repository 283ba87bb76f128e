"""The recordings of an egocentric session: plain videos, and what other recorders saved."""

import os
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from umi_tools.calibration.priors import Priors
from umi_tools.config import HandSettings
from umi_tools.core.camera import FROM_FILE, Camera
from umi_tools.core.clip import Clip, Picture
from umi_tools.core.findings import UmiError
from umi_tools.core.lens import from_pinhole
from umi_tools.hands.networks import MEMBERS
from umi_tools.ingest.captures import clip_of
from umi_tools.ingest.devices.capture import Capture
from umi_tools.ingest.probing import File, Probe, digest_of_files, pictures

_MODEL = (
    "Download hand_landmarker.task from https://ai.google.dev/edge/mediapipe/solutions/vision/hand_landmarker,"
    " and name it in UMI_HAND_MODEL or with --set hands.model=FILE."
)


@dataclass(frozen=True)
class Film:
    source: File
    clip: Clip
    camera: Camera
    device: str | None = None
    capture: Capture | None = None
    upside_down: bool = False

    def pictures(self) -> Iterator[Picture]:
        return pictures(self.source, self.device, self.capture, self.upside_down)


def plain_film(source: File, probe: Probe, priors: Priors, settings: HandSettings) -> Film:
    """Distance is in proportion to the focal length, so it is never guessed."""
    camera = priors.camera(probe)
    size = probe.clip.size
    if settings.field_of_view and not priors.path:
        focal = size[0] / 2 / np.tan(np.radians(settings.field_of_view) / 2)
        camera = replace(camera, lens=from_pinhole(size, (focal, focal), (size[0] / 2 - 0.5, size[1] / 2 - 0.5), []))
    elif not priors.path and not probe.clip.imu:
        remedy = "Give --calibration (`umi calibrate lens` makes one), or --set hands.field_of_view=DEGREES across."
        raise UmiError("no_lens", "It has no IMU to calibrate its lens by, and no calibration was given.", remedy)
    return Film(source, probe.clip, camera, upside_down=probe.upside_down)


def device_films(device: str, source: File, captures: list[Capture], priors: Priors) -> list[Film]:
    films = []
    for capture in (each for each in captures if not each.calibrates_gripper):
        lens = capture.lens or priors.default.lens
        clip = clip_of(capture, lens.size, device)
        camera = replace(priors.default, lens=lens, covariance=FROM_FILE)
        if priors.path and capture.lens and device == "dexcap":  # Its files do not hold their lens.
            camera = priors.camera(Probe(clip, None, ()))
        films.append(Film(source, clip, camera, device, capture))
    return films


def hand_model(settings: HandSettings) -> File:
    if not (name := settings.model or os.environ.get("UMI_HAND_MODEL")):
        raise UmiError("no_hand_model", "Finding hands needs MediaPipe's hand model, which umi does not ship.", _MODEL)
    return _model_at(name)


@lru_cache(maxsize=1)
def _model_at(name: str) -> File:
    path = Path(name).expanduser().absolute()
    if not (path.is_file() and zipfile.is_zipfile(path) and all(zipfile.Path(path, m).exists() for m in MEMBERS)):
        cause = "It is not MediaPipe's hand model." if path.exists() else "The hand model is not there."
        raise UmiError("no_hand_model", cause, _MODEL, name)
    return File(path, digest_of_files([path]))
