"""MediaPipe's two hand networks, run on LiteRT. MediaPipe's own graph cannot be told where to crop."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import ModelT
from scipy.special import expit

from umi_tools.core.findings import UmiError

PALM_SIDE = 192
HAND_SIDE = 224
_LEAST_PALM_SCORE = 0.35
_DEPTH_GAIN = 2.5  # The network gives depths times 0.4.
_DARKEST = 64  # Of 255. A darker crop is brightened no further, since it is mostly noise.
# The layers that readout.py was trained on, and the SHA-256 of that network's large weights.
_INNER_LAYERS = b"add_5/add", b"add_8/add", b"global_average_pooling2d/Mean"
_WEIGHTS = "515ffba500cde56e739bafd1350540d6a68bdc39ab16a145dedb72b28cedd0c7"
_LARGE_BYTES = 100_000


def _anchors() -> np.ndarray:
    """The pixel that each of the palm detector's outputs is measured from."""
    grids = []
    for stride, repeats in ((8, 2), (16, 6)):
        centres = np.arange(stride / 2, PALM_SIDE, stride)
        grids.append(np.stack(np.meshgrid(centres, centres), -1).reshape(-1, 2).repeat(repeats, 0))
    return np.concatenate(grids)


@dataclass(frozen=True)
class Palm:
    """In pixels from the image's corner."""

    score: float
    centre: np.ndarray
    side: float
    wrist: np.ndarray
    knuckle: np.ndarray


@dataclass(frozen=True)
class Features:
    """What the landmark network makes of a crop: its own answers, and the layers that they come from."""

    pixels: np.ndarray  # (21, 3): from the crop's corner, and the depth beyond the wrist's.
    presence: float
    fine: np.ndarray  # (14, 14, 112)
    coarse: np.ndarray  # (7, 7, 192)
    pooled: np.ndarray  # (1152,)


def _expose_inner_layers(network: bytes) -> bytes:
    model = ModelT.InitFromPackedBuf(network, 0)
    large = (each.data.tobytes() for each in model.buffers if each.data is not None and each.data.size > _LARGE_BYTES)
    if hashlib.sha256(b"".join(sorted(large))).hexdigest() != _WEIGHTS:
        message = "The hand model's landmark network is not MediaPipe's full-sized one, which umi builds on."
        raise UmiError("no_hand_model", message, "Unset UMI_HAND_MODEL and hands.model, and umi fetches that one.")
    graph = model.subgraphs[0]
    numbers = {tensor.name.removeprefix(b"model_1/model/"): number for number, tensor in enumerate(graph.tensors)}
    graph.outputs = [*graph.outputs, *(numbers[name] for name in _INNER_LAYERS)]
    builder = flatbuffers.Builder(2 * len(network))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@contextmanager
def _without_stderr() -> Iterator[None]:
    """LiteRT announces itself there from C++, across the progress bars, and has no setting against that."""
    kept = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


class Network:
    def __init__(self, model: bytes, black: float = 0.0) -> None:
        """`black` is the value that it takes for black. White is 1."""
        self._black = black
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        with _without_stderr():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, rgb: np.ndarray) -> list[np.ndarray]:
        """Runs on the image, brightened until its middle is well exposed."""
        margin = len(rgb) // 4
        middle = rgb[margin:-margin:4, margin:-margin:4].max(2)
        white = np.clip(1.25 * np.percentile(middle, 90), _DARKEST, 255)
        scaled = rgb[None] * np.float32((1 - self._black) / white) + np.float32(self._black)
        self._interpreter.set_tensor(self._input, np.minimum(scaled, 1))
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


class Networks:
    def __init__(self, palm_detector: bytes, landmark_network: bytes) -> None:
        self._palms = Network(palm_detector)
        self._hand = Network(_expose_inner_layers(landmark_network))
        self._anchors = _anchors()

    def palms(self, rgb: np.ndarray) -> list[Palm]:
        """The palms in a square image, the surest first."""
        boxes, logits = self._palms(rgb)
        scores = expit(logits[:, 0])
        points = boxes.reshape(-1, 9, 2) + self._anchors[:, None]
        sides = boxes[:, 2:4].max(1)
        palms = []
        while scores[best := scores.argmax()] > _LEAST_PALM_SCORE:
            same = np.abs(points[:, 0] - points[best, 0]).max(1) < max(sides[best], 2) / 2
            weights = scores * same * (scores > scores[best] / 2)
            mean = np.average(points, 0, weights)
            palms.append(Palm(scores[best], mean[0], np.average(sides, weights=weights), mean[2], mean[4]))
            scores = scores * ~same
        return palms

    def features(self, rgb: np.ndarray) -> Features:
        pixels, presence, _, _, *layers = self._hand(rgb)
        return Features(pixels.reshape(21, 3) * [1, 1, _DEPTH_GAIN], presence.item(), *layers)
