"""python -m benchmarks.faces ANNOTATIONS.json...: the share of faces that `umi publish` hides.

Each file is in COCO's form, with its pictures beside it, and has a body's first five keypoints or a face's landmarks.
Pictures are shrunk to 224 pixels high, as a dataset has them, and tried upright and turned.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from umi_tools.hands.detection.model import FACES, find_model
from umi_tools.hands.images.faces import FaceDetector

_HEIGHT_PX = 224
_TURNS_DEG = 0, -35, 60, -90


def faces_in(annotations: list[dict]) -> Iterator[tuple[np.ndarray, float]]:
    """The middle and the side of each face that shows its nose and an eye."""
    for each in annotations:
        points = np.reshape(each["keypoints"], (-1, 3))
        is_body = len(points) == 17
        points = points[:5] if is_body else points
        seen = points[points[:, 2] > 0, :2]
        if len(seen) >= 3 and (not is_body or (points[0, 2] and points[1:3, 2].any())):
            yield seen.mean(0), np.ptp(seen, axis=0).max() * (1.3 if is_body else 1)


def measure(files: list[Path]) -> None:
    detector = FaceDetector(find_model(FACES))
    counts, hidden, spent = Counter(), Counter(), []
    for file in files:
        content = json.loads(file.read_text())
        for picture in content["images"]:
            rgb = cv2.imread(str(file.parent / Path(picture["file_name"]).name), cv2.IMREAD_COLOR_RGB)
            scale = _HEIGHT_PX / len(rgb)
            rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            faces = list(faces_in([each for each in content["annotations"] if each["image_id"] == picture["id"]]))
            for turn in _TURNS_DEG:
                warp = cv2.getRotationMatrix2D((rgb.shape[1] / 2, _HEIGHT_PX / 2), turn, 1)
                start = time.process_time()
                found = detector.find(cv2.warpAffine(rgb, warp, rgb.shape[1::-1]))
                spent.append(time.process_time() - start)
                for middle, side in ((warp @ [*(scale * middle), 1], scale * side) for middle, side in faces):
                    if (middle > side / 3).all() and (middle < np.array(rgb.shape[1::-1]) - side / 3).all():
                        kind = "under 12 px" if side < 12 else "12 to 24 px" if side < 24 else "over 24 px"
                        kind += ", turned" if turn else ", upright"
                        counts[kind] += 1
                        hidden[kind] += any(np.abs(middle - f.centre).max() + side / 4 < 0.9 * f.side for f in found)
    print(*(f"{kind}: {hidden[kind]} of {count}" for kind, count in sorted(counts.items())), sep="\n")
    print(f"{1e3 * np.mean(spent):.0f} ms for a whole search")


if __name__ == "__main__":
    measure(list(map(Path, sys.argv[1:])))
