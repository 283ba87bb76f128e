"""MediaPipe's models of hands and of faces: the file that the user names, or one that is fetched once into a cache."""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from umi_tools.core.findings import UmiError
from umi_tools.runtime.atomic import replacing

# The last release in which Google packs the networks. pip reaches it through whatever index and proxy it is set to.
_RELEASE = "mediapipe==0.10.21"
_ANY_ONE_WHEEL = "--python-version", "3.11", "--platform", "manylinux_2_28_x86_64", "--only-binary", ":all:"


@dataclass(frozen=True)
class Model:
    subject: str
    file_name: str
    networks: dict[str, tuple[str, str]]  # By their names in that file: their places in the wheel, and their SHA-256.
    remedy: str

    def refusal(self, cause: str, path: Path | None = None) -> UmiError:
        return UmiError(f"no_{self.subject}_model", cause, self.remedy, path)


HANDS = Model(
    "hand",
    "hand_landmarker.task",
    {
        "hand_detector.tflite": (
            "mediapipe/modules/palm_detection/palm_detection_full.tflite",
            "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54",
        ),
        "hand_landmarks_detector.tflite": (
            "mediapipe/modules/hand_landmark/hand_landmark_full.tflite",
            "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
        ),
    },
    "With no network, copy hand_landmarker.task from another machine's cache, or from"
    " https://ai.google.dev/edge/mediapipe/solutions/vision/hand_landmarker,"
    " and name it in UMI_HAND_MODEL or with --set hands.model=FILE.",
)
FACES = Model(
    "face",
    "face_detector.task",
    {
        "face_detector.tflite": (
            "mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite",
            "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
        )
    },
    "With no network, copy face_detector.task from another machine's cache, and name it in UMI_FACE_MODEL.",
)


def read_networks(path: Path, model: Model = HANDS) -> list[bytes]:
    """A model's networks. For hands, they are the palm detector and the landmark network."""
    try:
        with zipfile.ZipFile(path) as bundle:
            return [bundle.read(name) for name in model.networks]
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        cause = (
            f"It is not MediaPipe's {model.subject} model."
            if path.exists()
            else f"The {model.subject} model is not there."
        )
        raise model.refusal(cause, path) from error


def _is_whole(path: Path, model: Model) -> bool:
    try:
        digests = [hashlib.sha256(network).hexdigest() for network in read_networks(path, model)]
    except UmiError:
        return False
    return digests == [digest for _, digest in model.networks.values()]


def _fetch(path: Path, model: Model) -> None:
    print(
        f"Fetching MediaPipe's {model.subject} model (Apache-2.0), once: pip download {_RELEASE}, 36 MB.",
        file=sys.stderr,
    )
    with tempfile.TemporaryDirectory() as scratch, replacing(path) as new:
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--disable-pip-version-check"]
        options = *_ANY_ONE_WHEEL, "--retries", "2", "--dest", scratch
        done = subprocess.run([*command, *options, _RELEASE], stdout=2, stderr=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise model.refusal(f"The {model.subject} model could not be fetched ({cause}).")
        with zipfile.ZipFile(next(Path(scratch).iterdir())) as wheel, zipfile.ZipFile(new, "w") as bundle:
            for name, (member, _) in model.networks.items():
                if member in wheel.namelist():
                    bundle.writestr(zipfile.ZipInfo(name), wheel.read(member))
        if not _is_whole(new, model):
            raise model.refusal(f"The {model.subject} model that was fetched fails its checksum.")
    print(f"It is kept as {path}.", file=sys.stderr)


def find_model(model: Model, named: str | None = None) -> Path:
    """The model's file, which is fetched if need be. `named` is a setting that names it."""
    if name := named or os.environ.get(f"UMI_{model.subject.upper()}_MODEL"):
        path = Path(name).expanduser().absolute()
        read_networks(path, model)
        return path
    path = user_cache_path("umi") / model.file_name
    if not _is_whole(path, model):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _is_whole(path, model):
                _fetch(path, model)
    return path


def hand_model(named: str | None) -> Path:
    return find_model(HANDS, named)
