"""Procedural surfaces, and the mip-mapped atlas that the renderer samples."""

import cv2
import numpy as np

LEVELS = 8


def _cloud(rng: np.random.Generator, size: int, stretch: int = 1) -> np.ndarray:
    """Zero-mean noise with detail at every scale."""
    out = np.zeros((size, size), np.float32)
    for cells in 2 ** np.arange(2, 10):
        grid = rng.normal(size=(cells, max(2, cells // stretch))).astype(np.float32)
        out += cv2.resize(grid, (size, size), interpolation=cv2.INTER_CUBIC) / cells**0.35
    return out / out.std()


def _colour(rng: np.random.Generator) -> list[float]:
    return np.clip(rng.uniform(25, 225) + rng.normal(0, 28, 3), 5, 250).tolist()


def painted(rng: np.random.Generator, colour, contrast: float = 1.5, size: int = 512) -> np.ndarray:
    return np.clip(np.array(colour) + contrast * _cloud(rng, size)[..., None], 0, 255).astype(np.uint8)


def wood(rng: np.random.Generator, contrast: float, size: int = 2048) -> np.ndarray:
    """Grain along one axis, with a few scratches and stains."""
    shade = 1 + contrast * (_cloud(rng, size, 16) + 0.35 * _cloud(rng, size))
    for _ in range(int(contrast * 2500)):
        x, y = rng.integers(0, size, 2).tolist()
        axes = rng.integers(1, [14, 5]).tolist()
        cv2.ellipse(shade, (x, y), axes, rng.uniform(0, 180), 0, 360, rng.uniform(0.6, 0.9), -1)
    return np.clip(shade[..., None] * rng.normal([178, 140, 98], 8), 0, 255).astype(np.uint8)


def printed(rng: np.random.Generator, size: int = 512) -> np.ndarray:
    """A poster or package: overlapping shapes of all sizes, and lettering."""
    image = painted(rng, _colour(rng), 5, size)
    for radius in np.sort(size * 0.02 / np.sqrt(rng.uniform(0.004, 1, rng.integers(25, 110))))[::-1]:
        centre = rng.uniform(0, size, 2)
        if rng.random() < 0.4:
            cv2.circle(image, centre.astype(int).tolist(), int(radius), _colour(rng), -1, cv2.LINE_AA)
        else:
            box = cv2.boxPoints((centre.tolist(), (radius * rng.uniform(0.5, 3, 2)).tolist(), rng.choice([0, 0, 30.0])))
            cv2.fillConvexPoly(image, box.astype(np.int32), _colour(rng), cv2.LINE_AA)
    for _ in range(3):
        word = "".join(rng.choice(list("ABCEGHKMNRSTaeghkmrs2357"), 6))
        cv2.putText(
            image,
            word,
            rng.integers(0, size, 2).tolist(),
            cv2.FONT_HERSHEY_DUPLEX,
            rng.uniform(1, 2.5),
            _colour(rng),
            3,
            cv2.LINE_AA,
        )
    return image


def tiled(rng: np.random.Generator, colour, tiles: int, size: int = 1024) -> np.ndarray:
    """A repeating grid, which invites wrong matches."""
    image = painted(rng, colour, 4, size)
    for at in np.linspace(0, size, tiles, endpoint=False).astype(int):
        image[at : at + 3] = image[:, at : at + 3] = np.array(colour) * 0.55
    return image


def aruco(marker_id: int, cell: int = 64) -> np.ndarray:
    """A DICT_4X4_50 marker, six cells wide, inside a white margin of one cell."""
    marker = cv2.aruco.generateImageMarker(
        cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50), marker_id, 6 * cell
    )
    return np.repeat(np.where(np.pad(marker, cell, constant_values=255), 232, 24)[..., None], 3, 2).astype(np.uint8)


def atlas(images: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Texels packed 21 bits a channel, where each (texture, level) starts, and each texture's size."""
    chunks, starts, total = [], np.zeros((len(images), LEVELS), np.int64), 0
    for i, image in enumerate(images):
        for level in range(LEVELS):
            rgb = image.astype(np.int64)
            chunks.append((rgb[..., 0] | rgb[..., 1] << 21 | rgb[..., 2] << 42).ravel())
            starts[i, level], total = total, total + chunks[-1].size
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.concatenate(chunks), starts, np.array([len(image) for image in images])
