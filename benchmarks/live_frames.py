"""python -m benchmarks.live_frames DATASET CLIP: what `observe` costs for a capture card's 1080p frames of a clip."""

import argparse
import time
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

import umi_tools


def _on_a_card(rgb: np.ndarray) -> np.ndarray:
    width = round(1080 * rgb.shape[1] / rgb.shape[0] / 2) * 2
    bar = (1920 - width) // 2
    return cv2.copyMakeBorder(cv2.resize(rgb, (width, 1080)), 0, 0, bar, bar, cv2.BORDER_CONSTANT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("clip", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    live = umi_tools.Deployment(args.dataset)
    spent = []
    with av.open(str(args.clip)) as container:
        for row, decoded in enumerate(islice(container.decode(video=0), 200)):
            frame = _on_a_card(decoded.to_ndarray(format="rgb24"))
            start = time.perf_counter()
            live.observe([frame], [np.eye(4)], [0.05], row / live.fps)
            between = time.perf_counter()
            cv2.resize(frame, (224, 224), interpolation=cv2.INTER_AREA)
            spent.append((between - start, time.perf_counter() - between))
    observing, shrinking = 1e3 * np.array(spent[1:]).T
    print(
        f"observe: median {np.median(observing):.2f} ms, 99% within {np.percentile(observing, 99):.2f} ms;"
        f" {np.median(observing / shrinking):.2f} times OpenCV's shrinking of the frame by area"
    )


if __name__ == "__main__":
    main()
