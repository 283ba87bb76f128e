"""MediaPipe's two hand networks, run on LiteRT. MediaPipe's own graph cannot be told where to crop."""

import zipfile
from dataclasses import dataclass

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from scipy.special import expit

PALM_SIDE = 192
HAND_SIDE = 224
MEMBERS = "hand_detector.tflite", "hand_landmarks_detector.tflite"
_LEAST_PALM_SCORE = 0.35
_DEPTH_GAIN = 2.5  # The network gives depths times 0.4.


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
class Reading:
    pixels: np.ndarray  # (21, 3): from the image's corner, and the depth beyond the wrist's.
    presence: float
    rightness: float


class _Network:
    def __init__(self, model: bytes) -> None:
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, rgb: np.ndarray) -> list[np.ndarray]:
        self._interpreter.set_tensor(self._input, rgb[None] * np.float32(1 / 255))
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0].astype(float) for index in self._outputs]


class Networks:
    def __init__(self, bundle: zipfile.ZipFile) -> None:
        self._palms, self._hand = (_Network(bundle.read(member)) for member in MEMBERS)
        self._anchors = _anchors()

    def palms(self, rgb: np.ndarray) -> list[Palm]:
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

    def hand(self, rgb: np.ndarray) -> Reading:
        pixels, presence, rightness, _ = self._hand(rgb)
        return Reading(pixels.reshape(21, 3) * [1, 1, _DEPTH_GAIN], presence.item(), rightness.item())
