"""Reads a hand from the landmark network's inner layers, with a small network of our own.

MediaPipe's own answers suit a hand that faces the camera. One that is seen from its owner's head it draws up to 40% too
small, and often as the other hand. This was trained on such views, rendered by `benchmarks/readout`.
"""

import math

import numpy as np
from scipy.special import expit, logit, softmax

from umi_tools.core.geometry import norm, unit
from umi_tools.core.hand import palm_length
from umi_tools.core.vision.lens import Lens

from .crops import Crop
from .layers import Layers, relu
from .networks import HAND_SIDE, Features, Networks
from .sightings import Sightings

_USUAL_HALF_SIDE_PALMS = 0.11 / 0.087  # This, the cells and the answers' factors are as in training.
_CELLS = np.stack(np.meshgrid(*[np.linspace(-1.3, 1.3, 14)] * 2), -1).reshape(196, 2)
_TRAINING_ODDS = 1.4  # The logarithm of how many examples had a hand, for each that had none.
_AGREEING = 0.15  # In half sides of the crop.
# MediaPipe's say in each answer, where it sees the same hand. These were set on the clips of docs/figures.md.
_THEIR_JOINTS = 0.7
_THEIR_SIZE = 0.5
_THEIR_RELIEF = 0.85
_CLEAR_TRUST = 0.35  # From here on, it has all of that say in size and relief.
_THEIR_PRESENCE = 0.8
_THEIR_PALM = 0.84  # The share of its length at which it draws a palm, against the readout.
# MediaPipe's estimate of a hand's size grows with the crop's width, to this power. Each crop is sized by the last
# estimate, so unless that is divided out, its errors feed back.
_CROP_BIAS_EXPONENT = 0.6


def _run(features: Features) -> tuple[np.ndarray, np.ndarray]:
    layers = Layers.load("readout")
    whole = relu(layers.apply("pooled", features.pooled))
    context = layers.apply("coarse", features.coarse) + layers.apply("context", whole)
    cells = relu(layers.apply("fine", features.fine) + context.repeat(2, 0).repeat(2, 1))
    cells = relu(cells + layers.convolve("fine_mixing", cells))
    flat = softmax(layers.apply("heat", cells).reshape(196, 21), 0).T @ _CELLS
    blocks = cells.reshape(7, 2, 7, 2, -1).mean((1, 3))
    blocks = relu(blocks + layers.convolve("coarse_mixing", blocks))
    gathered = np.concatenate([relu(layers.apply("narrowing", blocks)).ravel(), whole, flat.ravel()])
    return flat, layers.apply("answers", relu(layers.apply("hidden", gathered))).astype(float)


def sight_hand(networks: Networks, rgb: np.ndarray, lens: Lens, crop: Crop) -> Sightings:
    """Reads the hand in a crop, joining the readout's answers with MediaPipe's as far as those are of the same hand."""
    features = networks.features(crop.image(rgb, lens, HAND_SIDE))
    flat, answers = _run(features)
    shifts, relief, (size, error), forearm, (holding, rightness, presence) = np.split(answers, [42, 63, 65, 68])
    flat = flat + 0.1 * shifts.reshape(21, 2)
    theirs = 2 * features.pixels / HAND_SIDE - 1
    trust = features.presence / (1 + (norm(theirs[:, :2] - flat).mean() / _AGREEING) ** 4)
    half_side = _USUAL_HALF_SIDE_PALMS * math.exp(0.3 * size)
    crop_bias = (half_side / _USUAL_HALF_SIDE_PALMS) ** _CROP_BIAS_EXPONENT
    their_half_side = _THEIR_PALM / palm_length(theirs) * crop_bias
    # The readout knows hands in all postures, and MediaPipe knows better what else there is in the world.
    presence += _THEIR_PRESENCE * logit(np.clip(features.presence, 0.02, 0.98)) - _TRAINING_ODDS
    flat += _THEIR_JOINTS * trust * (theirs[:, :2] - flat)  # From the crop's middle, in half sides.
    say = min(trust / _CLEAR_TRUST, 1)
    relief = 0.5 * relief + _THEIR_RELIEF * say * (theirs[:, 2] - theirs[:, 2].mean() - 0.5 * relief)
    half_side *= (their_half_side / half_side) ** (_THEIR_SIZE * say)  # At the hand, in palms.
    is_mirrored = np.linalg.det(crop.R_cam_crop) < 0
    return Sightings.one(
        rays=crop.rays((flat + 1) / 2),
        distances=half_side * (1 / crop.reach + relief),
        sigma=0.1 * math.exp(error) * math.sqrt(math.pi / 2),
        forearm=crop.R_cam_crop @ unit(forearm),
        presence=expit(presence),
        rightness=expit(-rightness if is_mirrored else rightness),
        holding=expit(holding),
    )
