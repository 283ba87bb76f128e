"""The hand model is fetched once, from a package index that stands on loopback here."""

import os
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from umi_tools.core.findings import UmiError
from umi_tools.hands.detection.model import hand_model, read_networks

from .sample import umi
from .test_hands import CLIP

WHEEL = "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl"


def write_wheel(path, palm, landmark):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("mediapipe/modules/palm_detection/palm_detection_full.tflite", palm)
        wheel.writestr("mediapipe/modules/hand_landmark/hand_landmark_full.tflite", landmark)
        wheel.writestr(
            "mediapipe-0.10.21.dist-info/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
        )
        wheel.writestr("mediapipe-0.10.21.dist-info/WHEEL", "Wheel-Version: 1.0")


@pytest.fixture(scope="module")
def networks():
    return read_networks(hand_model(None))


@pytest.fixture
def wheel(networks, tmp_path, monkeypatch):
    """Where the only index that pip knows keeps the wheel. The user's cache is empty."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "index"))
    threading.Thread(target=server.serve_forever).start()
    for name in [name for name in os.environ if name.startswith(("PIP_", "UMI_HAND"))]:
        monkeypatch.delenv(name)
    index = f"http://127.0.0.1:{server.server_port}"
    for name, value in {"PIP_INDEX_URL": index, "PIP_CONFIG_FILE": os.devnull, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield tmp_path / "index/mediapipe" / WHEEL
    server.shutdown()
    server.server_close()


def test_it_is_announced_and_fetched_once_and_again_if_the_copy_is_spoilt(wheel, networks, capfd):
    write_wheel(wheel, *networks)
    path = hand_model(None)
    said = capfd.readouterr().err
    assert read_networks(path) == networks and "Fetching MediaPipe's hand model" in said and str(path) in said
    assert hand_model(None) == path and not capfd.readouterr().err
    path.write_bytes(path.read_bytes()[:-999])
    assert read_networks(hand_model(None)) == networks


def test_a_download_that_fails_its_checksum_is_not_kept(wheel, networks, tmp_path):
    write_wheel(wheel, networks[0], networks[1][:-1] + b"!")
    with pytest.raises(UmiError, match="checksum"):
        hand_model(None)
    assert not list(tmp_path.rglob("*.task"))


def test_with_no_index_the_error_says_how_to_name_a_file_and_that_serves(wheel, networks, tmp_path):
    assert "hands.model=FILE" in " ".join(umi("hands", CLIP, status=1).stderr.split())
    with zipfile.ZipFile(tmp_path / "own.task", "w") as bundle:
        bundle.writestr("hand_detector.tflite", networks[0])
        bundle.writestr("hand_landmarks_detector.tflite", networks[1])
    assert hand_model(str(tmp_path / "own.task")) == tmp_path / "own.task"


@pytest.mark.parametrize("model", ["absent.task", CLIP])
def test_a_named_file_that_is_no_model_says_where_to_get_one(model):
    error = umi("hands", CLIP, "--set", f"hands.model={model}", status=1).stderr
    assert "hand_landmarker.task" in error and "UMI_HAND_MODEL" in error
