"""python -m benchmarks.copies CLIP...: copies each clip in several ways, and counts what the search for copies finds.

The clips are different takes. Each copy is encoded again, and most are also trimmed, cropped or shrunk. Each copy's
original is its only true match in the search, which has one copy of each clip at a time.
"""

import argparse
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from umi_tools.core.episode import Episode, Layout, Provenance, in_memory
from umi_tools.core.streams import Streams
from umi_tools.core.vision.images import as_jpeg
from umi_tools.datasets.curation.copies import find_copies
from umi_tools.datasets.curation.fingerprints import with_fingerprint
from umi_tools.ingest import video

WAYS = "encoded", "trimmed", "cropped", "trimmed and cropped", "trimmed, cropped, shrunk and halved in rate"
_SIDE_PX = 224
_HEIGHT_PX = 360


def copy_clip(images: list[np.ndarray], fps: float, path: Path, way: str, rng: np.random.Generator) -> Path:
    """Trims take up to a quarter from each end, and crops up to 12% from each side."""
    count, (height, width) = len(images), images[0].shape[:2]
    start, end = (rng.uniform(0.02, 0.25, 2) * count * ("trimmed" in way)).astype(int)
    top, bottom, left, right = (
        rng.uniform(0.02, 0.12, 4) * [height, height, width, width] * ("cropped" in way)
    ).astype(int)
    stride, scale = (2, 0.6) if "halved" in way else (1, 1)
    size = [round(side * scale) // 2 * 2 for side in (width - left - right, height - top - bottom)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        options = {"crf": str(rng.integers(24, 33)), "preset": "veryfast"}
        stream = container.add_stream("libx264", Fraction(fps / stride).limit_denominator(1001), options)
        stream.width, stream.height = size
        for image in images[start : count - end : stride]:
            part = cv2.resize(image[top : height - bottom, left : width - right], size, interpolation=cv2.INTER_AREA)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(part, format="rgb24")))
        container.mux(stream.encode())
    return path


def take_of(path: Path, id: str) -> Episode:
    """With the middle of each frame, as a dataset has it."""
    times, images = zip(
        *((each.time_s, as_jpeg(each.rgb((_SIDE_PX,) * 2))) for each in video.frames(path)), strict=True
    )
    streams = Streams.of_camera(np.array(times))

    def read(camera: int, frames: np.ndarray) -> Iterator[bytes]:
        return (images[frame] for frame in frames)

    layout = Layout({"camera0": (_SIDE_PX,) * 2}, streams.fps, robots=0)
    return with_fingerprint(Episode(id, id, layout, Provenance(), in_memory(streams), read))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=2)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    originals = [take_of(clip, f"{number}") for number, clip in enumerate(args.clips)]
    copies: dict[str, list[Episode]] = {way: [] for way in WAYS}
    with tempfile.TemporaryDirectory() as folder:
        for clip, original in zip(args.clips, originals, strict=True):
            wholes = (each.whole() for each in video.frames(clip))
            images = [
                cv2.resize(each, None, fx=(k := min(_HEIGHT_PX / len(each), 1)), fy=k, interpolation=cv2.INTER_AREA)
                for each in wholes
            ]
            for way in WAYS:
                path = copy_clip(images, original.layout.fps, Path(folder, "copy.mp4"), way, rng)
                copies[way].append(take_of(path, f"{original.id} {way}"))
    for way in WAYS:
        found, links = find_copies([*originals, *copies[way]])
        right = {copy.split()[0] for copy, original in found.items() if copy.split()[0] == original.split()[0]}
        wrong = sum(first.split()[0] != second.split()[0] for first, second in links)
        missed = [str(clip) for number, clip in enumerate(args.clips) if str(number) not in right]
        print(f"{way}: {len(right)} of {len(originals)} found, and {wrong} false match(es)", *missed, flush=True)


if __name__ == "__main__":
    main()
