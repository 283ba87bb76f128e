"""Two moments of a hand that moves, with or without something in it."""

from dataclasses import replace

import cv2
import numpy as np

from umi_tools.core.geometry import exp, norm, pose, transform, unit
from umi_tools.core.vision.lens import from_pinhole
from umi_tools.hands.carrying import Moment, compare_moments
from umi_tools.hands.detection.crops import Crop

from .poses import Hand, Thing, random_thing
from .rendering import clutter, draw, filmed, random_scene

_HALF_SIDE_M = 0.19


def _about(centre: np.ndarray, turn: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return pose(exp(turn), centre + shift - exp(turn) @ centre)


def _flexed(rng: np.random.Generator, hand: Hand, sigma_m: float) -> Hand:
    bends = (rng.normal(0, sigma_m, (5, 1, 3)) * np.array([0, 0.4, 0.75, 1])[:, None]).reshape(20, 3)
    return replace(hand, joints=hand.joints + np.r_[np.zeros((1, 3)), bends])


def _later(
    rng: np.random.Generator, hands: list[Hand], things: list[Thing], carrying: bool
) -> tuple[list[Hand], list[Thing]]:
    """A thing that is in the hand and is not carried has just been let go."""
    hand = hands[0]
    grasp = hand.joints[[4, 8, 12]].mean(0)
    across = unit(np.cross(grasp, rng.normal(size=3)))
    shift = min(0.018 + rng.exponential(0.02), 0.1) * (across + rng.normal(0, 0.6) * unit(grasp))
    motion = _about(grasp, rng.normal(0, rng.exponential(0.09), 3), shift)
    moved = [_flexed(rng, hand.moved(motion), rng.exponential(0.002 if carrying else 0.006))]
    moved += [
        other.moved(motion if rng.random() < 0.3 else pose(np.eye(3), rng.normal(0, 0.015, 3))) for other in hands[1:]
    ]
    if carrying:
        slip = _about(grasp, rng.normal(0, rng.exponential(0.06), 3), rng.normal(0, 0.0015, 3))
        return moved, [things[0].moved(motion @ slip), *things[1:]]
    if things and not hand.held and rng.random() < 0.25:  # In the other hand, or pushed.
        return moved, [things[0].moved(pose(np.eye(3), rng.normal(0, 0.02, 3))), *things[1:]]
    return moved, things


def render_move(rng: np.random.Generator) -> tuple[np.ndarray, bool, np.ndarray]:
    """The network's input, whether something is carried, and coarse maps of the skin and of that thing."""
    hands, things = random_scene(rng)
    hand = hands[0]
    carrying = bool(hand.held) and rng.random() < 0.85
    if not hand.held and rng.random() < 0.4:  # It reaches for something, or lies on it.
        place = hand.joints[[4, 8, 12]].mean(0) + rng.normal(0, 0.025, 3) + 0.05 * unit(hand.joints[9])
        things.append(random_thing(rng, rng.uniform(0.01, 0.06), pose(exp(rng.normal(0, 2, 3)), place)))
    scenes = [(hands, things), _later(rng, hands, things, carrying)]
    middle = (hand.joints[5:13].mean(0) + scenes[1][0][0].joints[5:13].mean(0)) / 2
    crop = Crop.facing(middle, np.array([0, -1, 0]) + rng.normal(0, 0.2, 3), _HALF_SIDE_M / norm(middle))
    side = int(rng.uniform(84, 132))
    lens = from_pinhole((side, side), (side / 2 / crop.reach,) * 2, ((side - 1) / 2,) * 2, [])
    room = clutter(rng, side)
    look, camera = rng.integers(1 << 30, size=2)
    lasting_error = rng.normal(0, rng.uniform(0.002, 0.012), 3) + rng.normal(0, rng.uniform(0.002, 0.007), (21, 3))
    bottom = int(side * rng.uniform(0.52, 0.8)) if rng.random() < 0.15 else side
    moments = []
    maps = []
    for own_hands, own_things in scenes:
        parallax = np.c_[np.eye(2), rng.normal(0, rng.exponential(side / 110), 2)]
        behind = cv2.warpAffine(room, parallax, (side, side), borderMode=cv2.BORDER_REFLECT)
        image, parts = draw(np.random.default_rng(look), own_hands, own_things, crop, behind)
        image *= rng.normal(1, 0.02)
        image = cv2.GaussianBlur(image, (9, 9), 0.05 + rng.exponential(0.3), sigmaY=0.05 + rng.exponential(0.3))
        image = filmed(np.random.default_rng(camera), image + rng.normal(0, 1.5, image.shape))
        image[bottom:] = image[bottom - 1]
        error = _about(middle, rng.normal(0, 0.04, 3), rng.normal(0, rng.uniform(0.001, 0.005), 3))
        T_world_cam = pose(crop.R_cam_crop @ exp(rng.normal(0, 0.002, 3)), np.zeros(3))
        moments.append(Moment(image, T_world_cam, transform(error, own_hands[0].joints + lasting_error)))
        maps.append(replace(moments[-1], rgb=parts))
    order = 1 if rng.random() < 0.5 else -1
    parts = cv2.resize(compare_moments(*maps[::order], lens)[..., :2].copy(), (12, 12), interpolation=cv2.INTER_AREA)
    return compare_moments(*moments[::order], lens), carrying, parts * np.array([1, carrying], np.uint8)
