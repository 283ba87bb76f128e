"""Finds faces with MediaPipe's full-range detector, and blurs them.

The detector wants a face that is roughly upright and not too small. So it is shown tiles of the image, turned each way.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from scipy.special import expit

from umi_tools.core.geometry import norm
from umi_tools.hands.detection.model import FACES, read_networks
from umi_tools.hands.detection.networks import Network

_SIDE_PX = 192  # Of the detector's input. It has an anchor every four pixels.
_ANCHORS = np.stack(np.meshgrid(*[np.arange(2, _SIDE_PX, 4.0)] * 2), -1).reshape(-1, 2)
_SMALLEST_TILE_PX = 110  # This finds a face of about 10 pixels. A smaller one shows nobody.
_MOST_TILES_ACROSS = 5
_WHOLE_TURNS_DEG = 0, -50, 50, -100, 100, 180
_TILE_TURNS_DEG = 0, -65, 65
_WORTH_A_LOOK = 0.27
# The score that a closer look must give, by the face's side in pixels. A large face is easy to be sure of, and a large
# mistake spoils the image. Set on COCO's pictures and on footage with no faces.
_SURE_BY_SIDE = (15, 30, 70), (0.5, 0.6, 0.75)
_CLOSER_SIDES = 4.0
_FRAMES_A_SEARCH = 6  # In a video, the tiles take turns, and a face that is found is followed in every frame.
_MARGIN = 0.9  # From a face's middle to the edge of the blur, in its sides.


@dataclass(frozen=True)
class Square:
    """A face, or a tile in which to look for one. Lengths are in pixels."""

    centre: np.ndarray
    side: float
    turn_deg: float  # Clockwise from upright.
    score: float = 0.0


def _tiles(height: int, width: int) -> list[Square]:
    middle = np.array([width, height]) / 2
    side = float(max(height, width))
    tiles = [Square(middle, side, turn) for turn in _WHOLE_TURNS_DEG]
    while (side := side / 2) >= max(_SMALLEST_TILE_PX, max(height, width) / _MOST_TILES_ACROSS):
        steps = [np.linspace(-1, 1, int(np.ceil(2 * half / side))) * max(half - side / 2, 0) for half in middle]
        tiles += [Square(middle + shift, 1.25 * side, turn) for shift in product(*steps) for turn in _TILE_TURNS_DEG]
    return tiles


class FaceDetector:
    def __init__(self, model: Path) -> None:
        self._network = Network(read_networks(model, FACES)[0], black=-1.0)

    def _look(self, rgb: np.ndarray, tile: Square, least: float) -> Iterator[Square]:
        scale = tile.side / _SIDE_PX
        to_image = cv2.getRotationMatrix2D((0, 0), -tile.turn_deg, scale)[:, :2]
        warp = np.c_[to_image, tile.centre - to_image @ [_SIDE_PX / 2, _SIDE_PX / 2]]
        sharp = cv2.blur(rgb, (round(scale),) * 2) if scale > 1.5 else rgb
        boxes, logits = self._network(
            cv2.warpAffine(sharp, warp, (_SIDE_PX,) * 2, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        )
        scores = expit(logits[:, 0])
        centres = boxes[:, :2] + _ANCHORS
        while scores[best := scores.argmax()] > least:
            side = max(boxes[best, 2:4].max(), 4)
            across = boxes[best, 6:8] - boxes[best, 4:6]  # From one eye to the other.
            turn_deg = tile.turn_deg + np.degrees(np.arctan2(across[1], across[0]))
            yield Square(warp @ [*centres[best], 1], scale * side, turn_deg, scores[best])
            scores = scores * (norm(centres - centres[best]) > 0.7 * side)

    def find(
        self, rgb: np.ndarray, tiles: Iterable[Square] | None = None, known: Iterable[Square] = ()
    ) -> list[Square]:
        """The faces in these tiles, or in the whole image, and those that are still near where some were `known`."""
        tiles = _tiles(*rgb.shape[:2]) if tiles is None else tiles
        faces: list[Square] = []
        for guess in (*known, *(each for tile in tiles for each in self._look(rgb, tile, _WORTH_A_LOOK))):
            if _is_new(guess, faces):
                closer = Square(guess.centre, _CLOSER_SIDES * guess.side, guess.turn_deg)
                for face in self._look(rgb, closer, min(_SURE_BY_SIDE[1])):
                    if face.score > np.interp(face.side, *_SURE_BY_SIDE) and _is_new(face, faces):
                        faces.append(face)
        return faces

    def follow(self, images: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, list[Square]]]:
        """Gives each frame with the faces of the frames about it too, so that a face missed in one is still hidden."""
        waiting = deque[np.ndarray]()
        found = deque[list[Square]](maxlen=2 * _FRAMES_A_SEARCH + 1)
        for number, rgb in enumerate(images):
            tiles = _tiles(*rgb.shape[:2])
            turn = tiles[number % _FRAMES_A_SEARCH :: _FRAMES_A_SEARCH] if number else tiles
            found.append(self.find(rgb, turn, found[-1] if found else ()))
            waiting.append(rgb)
            if len(waiting) > _FRAMES_A_SEARCH:
                yield waiting.popleft(), [face for each in found for face in each]
        for rgb in waiting:
            yield rgb, [face for each in found for face in each]


def _is_new(face: Square, faces: list[Square]) -> bool:
    return all(norm(face.centre - other.centre) > other.side / 2 for other in faces)


def blur(rgb: np.ndarray, faces: list[Square]) -> np.ndarray:
    """A copy of the image, in which each face is spread from nine pixels. No sharpening can undo that."""
    blurred = rgb.copy()
    for face in faces:
        (left, top), (right, bottom) = (
            np.maximum(face.centre + sign * _MARGIN * face.side, 0).astype(int) for sign in (-1, 1)
        )
        part = blurred[top:bottom, left:right]
        if part.size:
            part[:] = cv2.resize(cv2.resize(part, (3, 3), interpolation=cv2.INTER_AREA), part.shape[1::-1])
    return blurred


def blur_faces(images: Iterable[np.ndarray], model: Path) -> Iterator[np.ndarray]:
    return (blur(rgb, faces) for rgb, faces in FaceDetector(model).follow(images))
