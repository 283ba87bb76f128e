"""Makes the two networks in umi_tools/hands/detection/weights again, in about three hours on one core.

python -m benchmarks.readout readout FOLDER 0 30     Renders these batches of 2,000 hands, which take 4 GB
python -m benchmarks.readout carrying FOLDER 0 39    Likewise, of hands that move
ENV/bin/python benchmarks/readout/training.py NAME FOLDER umi_tools/hands/detection/weights/NAME.npz

ENV needs only PyTorch and NumPy. Nothing but rendered pictures is trained on.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from umi_tools.hands.detection.model import hand_model, read_networks
from umi_tools.hands.detection.networks import Networks
from umi_tools.runtime.worker import use_one_thread

from .moves import render_move
from .rendering import render

_BATCH = 2000
_WITH_A_HAND = 0.8


def _example(rng: np.random.Generator, networks: Networks) -> dict[str, object]:
    present = rng.random() < _WITH_A_HAND
    example = render(rng, present)
    is_right = rng.random() < 0.5
    mirror = [1 if is_right else -1, 1, 1]
    features = networks.features(example.image[:, :: mirror[0]])
    layers = {name: getattr(features, name).astype(np.float16) for name in ("fine", "coarse", "pooled")}
    truth = {"joints": example.joints * mirror, "elbow": example.elbow * mirror, "reach": example.reach}
    return layers | truth | {"holding": example.holding, "is_right": is_right, "present": present}


def _move(rng: np.random.Generator, networks: Networks) -> dict[str, object]:
    return dict(zip(("views", "carrying", "parts"), render_move(rng), strict=True))


def write_examples(make: Callable[..., dict[str, object]], folder: Path, seeds: range) -> None:
    use_one_thread()
    networks = Networks(*read_networks(hand_model(None)))
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        examples = [make(rng, networks) for _ in range(_BATCH)]
        np.savez(
            folder / f"{seed:03}.npz", **{name: np.array([each[name] for each in examples]) for name in examples[0]}
        )


if __name__ == "__main__":
    kinds = {"readout": _example, "carrying": _move}
    if len(sys.argv) != 5 or sys.argv[1] not in kinds:
        sys.exit(__doc__)
    write_examples(kinds[sys.argv[1]], Path(sys.argv[2]), range(int(sys.argv[3]), int(sys.argv[4]) + 1))
