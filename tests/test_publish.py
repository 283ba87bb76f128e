"""`umi publish`, with a stand-in for the Hub on loopback."""

import base64
import json
import os
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from huggingface_hub import DatasetCard
from matplotlib import cbook

import umi_tools
from benchmarks import synthetic

from .sample import COMMAND, told, umi

_ROWS = 14
_FACES = {"upright": (0, 44), "tilted": (50, 44), "on its side": (-90, 44), "small": (10, 15)}  # Degrees, and pixels.


def _images(turn, side):
    """A face that crosses a patterned wall, and where it is in each frame."""
    portrait = cv2.imread(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), cv2.IMREAD_COLOR_RGB)
    portrait = cv2.resize(portrait, None, fx=side / 190, fy=side / 190, interpolation=cv2.INTER_AREA)
    face = np.array([262, 225]) * side / 190
    wall = cv2.resize(np.random.default_rng(0).integers(90, 160, (30, 30, 3), np.uint8), (224, 224))
    for row in range(_ROWS):
        warp = cv2.getRotationMatrix2D(face, turn, 1)
        warp[:, 2] += [80 + 4 * row, 100] - face
        yield cv2.warpAffine(portrait, warp, (224, 224), wall.copy(), borderMode=cv2.BORDER_TRANSPARENT), 80 + 4 * row


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    plain = umi_tools.load_episodes(synthetic.write(folder / "plain.zip", synthetic.source(range(4), fps=10)))
    episodes = []
    for episode, (name, how) in zip(plain, _FACES.items(), strict=True):
        episode = episode.rows(0, _ROWS).with_images("camera0", [image for image, _ in _images(*how)])
        streams = {"camera0_sound": np.ones((_ROWS, 8, 1), np.int16), "force": np.ones((_ROWS, 3))}
        episodes.append(replace(episode, tasks=(name,), metadata={"operator": "Anastasia"}, streams=streams))
    return umi_tools.export(episodes, folder / "set", "lerobot")["dataset"]


def _detail(image, column, side):
    part = image[100 - side // 3 : 100 + side // 3, column - side // 3 : column + side // 3].astype(float)
    return np.abs(cv2.Laplacian(part.mean(2), -1)).mean()


def test_the_copy_has_no_face_no_sound_and_no_name_and_has_a_licence(dataset, tmp_path):
    report = told("publish", dataset, "-o", tmp_path / "copy", "--license", "CC-BY-4.0")
    for episode in umi_tools.load_episodes(tmp_path / "copy"):
        turn, side = _FACES[episode.tasks[0]]
        assert set(episode.streams) == {"force"} and "operator" not in episode.metadata
        for image, (filmed, column) in zip(episode.images(), _images(turn, side), strict=True):
            assert _detail(image, column, side) < 0.3 * _detail(filmed, column, side), episode.tasks
            assert np.abs(image[205:] - filmed[205:].astype(int)).mean() < 6
    assert sorted(path.name for path in tmp_path.iterdir() if path.name[0] != ".") == ["copy", "copy.faces.jpg"]
    assert DatasetCard.load(tmp_path / "copy/README.md").data.license == "cc-by-4.0"
    assert (
        report["images_blurred"] == 4 * _ROWS
        and "uploaded" not in report
        and told("check", tmp_path / "copy")["passed"]
    )


def test_a_licence_must_be_named(dataset, tmp_path):
    assert "--license" in umi("publish", dataset, "-o", tmp_path / "copy", status=2).stderr
    assert "cc-by-4.0" in umi("publish", dataset, "-o", tmp_path / "copy", "--license", "mine", status=2).stderr


class _Hub(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        address = f"http://127.0.0.1:{self.server.server_port}/datasets/lab/cups"
        answer = {"url": address, "commitUrl": f"{address}/commit/{'0' * 40}", "commitOid": "0" * 40}
        if self.path.endswith("/repos/create"):
            self.server.created = json.loads(body)
        elif "/preupload/" in self.path:
            files = json.loads(body)["files"]
            answer = {
                "files": [{"path": each["path"], "uploadMode": "regular", "shouldIgnore": False} for each in files]
            }
        elif "/commit/" in self.path:
            files = (line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file")
            self.server.files |= {each["path"]: base64.b64decode(each["content"]) for each in files}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


def test_it_uploads_when_told_to_and_only_the_copy(dataset, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hub) as hub:
        hub.files = {}
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_TOKEN": "hf_test",
            "no_proxy": "127.0.0.1",
        }
        environment |= {"HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        command = [*COMMAND, "publish", dataset, "-o", tmp_path / "copy", "--license", "mit", "--upload", "lab/cups"]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
        hub.shutdown()
    assert done.returncode == 0, done.stderr
    local = {path.relative_to(tmp_path / "copy").as_posix(): path for path in (tmp_path / "copy").rglob("*.*")}
    assert hub.files == {name: path.read_bytes() for name, path in local.items() if path.is_file()}
    assert (hub.created["type"], hub.created.get("private") or hub.created["visibility"] == "private") == (
        "dataset",
        True,
    )
