"""MediaPipe's hand model: the file that the user names, or else one that is fetched once into their cache."""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from umi_tools.core.findings import UmiError
from umi_tools.runtime.atomic import replacing

# The last release in which Google packs the two networks. pip reaches it through whatever index and proxy it is set to.
_RELEASE = "mediapipe==0.10.21"
_ANY_ONE_WHEEL = "--python-version", "3.11", "--platform", "manylinux_2_28_x86_64", "--only-binary", ":all:"
# By their names in hand_landmarker.task: their places in the wheel, and their SHA-256.
_NETWORKS = {
    "hand_detector.tflite": (
        "mediapipe/modules/palm_detection/palm_detection_full.tflite",
        "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54",
    ),
    "hand_landmarks_detector.tflite": (
        "mediapipe/modules/hand_landmark/hand_landmark_full.tflite",
        "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
    ),
}
_NAME_A_FILE = (
    "With no network, copy hand_landmarker.task from another machine's cache, or from"
    " https://ai.google.dev/edge/mediapipe/solutions/vision/hand_landmarker,"
    " and name it in UMI_HAND_MODEL or with --set hands.model=FILE."
)


def read_networks(path: Path) -> list[bytes]:
    """The palm detector and the landmark network."""
    try:
        with zipfile.ZipFile(path) as bundle:
            return [bundle.read(name) for name in _NETWORKS]
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        cause = "It is not MediaPipe's hand model." if path.exists() else "The hand model is not there."
        raise UmiError("no_hand_model", cause, _NAME_A_FILE, path) from error


def _is_whole(path: Path) -> bool:
    try:
        digests = [hashlib.sha256(network).hexdigest() for network in read_networks(path)]
    except UmiError:
        return False
    return digests == [digest for _, digest in _NETWORKS.values()]


def _fetch(path: Path) -> None:
    print(f"Fetching MediaPipe's hand model (Apache-2.0), once: pip download {_RELEASE}, 36 MB.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch, replacing(path) as new:
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--disable-pip-version-check"]
        options = *_ANY_ONE_WHEEL, "--retries", "2", "--dest", scratch
        done = subprocess.run([*command, *options, _RELEASE], stdout=2, stderr=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise UmiError("no_hand_model", f"The hand model could not be fetched ({cause}).", _NAME_A_FILE)
        with zipfile.ZipFile(next(Path(scratch).iterdir())) as wheel, zipfile.ZipFile(new, "w") as bundle:
            for name, (member, _) in _NETWORKS.items():
                if member in wheel.namelist():
                    bundle.writestr(zipfile.ZipInfo(name), wheel.read(member))
        if not _is_whole(new):
            raise UmiError("no_hand_model", "The hand model that was fetched fails its checksum.", _NAME_A_FILE)
    print(f"It is kept as {path}.", file=sys.stderr)


def hand_model(named: str | None) -> Path:
    """The model's file, which is fetched if need be. `named` is the setting hands.model."""
    if name := named or os.environ.get("UMI_HAND_MODEL"):
        path = Path(name).expanduser().absolute()
        read_networks(path)
        return path
    path = user_cache_path("umi") / "hand_landmarker.task"
    if not _is_whole(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _is_whole(path):
                _fetch(path)
    return path
