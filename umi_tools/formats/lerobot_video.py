"""One camera's video in a LeRobot dataset."""

from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from umi_tools.core.images import decompress

from .dataset import Dataset


def write_video(path: Path, dataset: Dataset, camera: int, fps: int) -> list[np.ndarray]:
    """Gives a sample of each episode's pixels, for the statistics."""
    images, samples, random = dataset.images(camera), [], np.random.default_rng(0)
    with av.open(str(path.absolute()), "w") as container:
        stream = container.add_stream("libx264", fps, {"g": "2", "bf": "0", "crf": "15", "preset": "fast"})
        stream.height, stream.width = dataset.image_shapes[camera]
        stream.pix_fmt, row = "yuv420p", 0
        for episode in dataset.episodes:
            pixels = []
            for rgb in map(decompress, islice(images, len(episode))):
                frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
                frame.pts, frame.time_base, row = row, Fraction(1, fps), row + 1
                container.mux(stream.encode(frame))
                pixels.append(random.choice(rgb.reshape(-1, 3), 32))
            samples.append(np.concatenate(pixels))
        container.mux(stream.encode())
    return samples


def video_feature(shape: tuple[int, int], fps: int) -> dict[str, Any]:
    video = {"height": shape[0], "width": shape[1], "codec": "h264", "pix_fmt": "yuv420p", "is_depth_map": False}
    info = {f"video.{key}": value for key, value in (video | {"fps": fps, "channels": 3}).items()} | {
        "has_audio": False
    }
    return {"dtype": "video", "shape": [*shape, 3], "names": ["height", "width", "channels"], "info": info}
