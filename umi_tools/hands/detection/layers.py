"""Runs the layers of our own two small networks. `benchmarks/readout` trains them."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

_WEIGHTS = Path(__file__).with_name("weights")


def relu(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0)


@cache
def weights_digest() -> str:
    """For the cache's keys, since a stage's version covers only its code."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_WEIGHTS.iterdir()))).hexdigest()


class Layers:
    """Each is a matrix that multiplies from the right, and has its biases as its last row."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._weights = weights

    @staticmethod
    @cache
    def load(name: str) -> "Layers":
        with np.load(_WEIGHTS / f"{name}.npz") as file:
            return Layers({layer: values.astype(np.float32) for layer, values in file.items()})

    def apply(self, name: str, values: np.ndarray) -> np.ndarray:
        """Along the last axis."""
        if (scaling := self._weights.get(f"{name}_scaling")) is not None:
            values = (values - scaling[0]) / scaling[1]
        weights = self._weights[name]
        products = values.reshape(-1, values.shape[-1]).astype(np.float32, copy=False) @ weights[:-1]
        return (products + weights[-1]).reshape(*values.shape[:-1], -1)

    def convolve(self, name: str, cells: np.ndarray, stride: int = 1) -> np.ndarray:
        """Over each three by three of a square of cells, with zeros around it."""
        side = len(cells)
        padded = np.zeros((side + 2, side + 2, cells.shape[2]), np.float32)
        padded[1:-1, 1:-1] = cells
        neighbours = [padded[y : y + side : stride, x : x + side : stride] for y in range(3) for x in range(3)]
        return self.apply(name, np.concatenate(neighbours, -1))
