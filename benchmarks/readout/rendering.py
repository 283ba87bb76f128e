"""Pictures of those hands, as the landmark network's crops show them: in any light, on clutter, and often poorly."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from umi_tools.core.geometry import exp, norm, pose, unit
from umi_tools.hands.detection.crops import Crop
from umi_tools.hands.detection.networks import HAND_SIDE

from .poses import Hand, Thing, random_hand, random_thing

_MIRROR = np.diag([-1.0, 1, 1, 1])
_SKINS = np.array([(240, 200, 180), (225, 170, 140), (195, 135, 100), (150, 95, 65), (90, 55, 40)])


@njit(inline="always", fastmath=True)
def _to_capsule(capsule, x, y, z):
    px, py, pz = x - capsule[0], y - capsule[1], z - capsule[2]
    ax, ay, az = capsule[3] - capsule[0], capsule[4] - capsule[1], capsule[5] - capsule[2]
    s = min(max((px * ax + py * ay + pz * az) / (ax * ax + ay * ay + az * az), 0.0), 1.0)
    return (
        math.sqrt((px - s * ax) ** 2 + (py - s * ay) ** 2 + (pz - s * az) ** 2) - capsule[6] * (1 - s) - capsule[7] * s
    )


@njit(inline="always", fastmath=True)
def _to_box(box, x, y, z):
    """A box is the three rows of its pose's inverse, its half sides and its rounding."""
    outside, inside = 0.0, -1.0
    for i in range(3):
        beyond = abs(box[4 * i] * x + box[4 * i + 1] * y + box[4 * i + 2] * z + box[4 * i + 3]) - box[12 + i] + box[15]
        outside += max(beyond, 0.0) ** 2
        inside = max(inside, beyond)
    return math.sqrt(outside) + min(inside, 0.0) - box[15]


@njit(fastmath=True, cache=True)
def _nearest(capsules, near, count, boxes, x, y, z):
    """The distance to the scene, and the number of the nearest shape. Boxes come after the capsules."""
    blended, least, shape = 1.0, 1.0, 0
    for n in near[:count]:
        d = _to_capsule(capsules[n], x, y, z)
        blended = min(blended, d) - max(capsules[n, 8] - abs(blended - d), 0.0) ** 2 / (4 * capsules[n, 8])
        if d < least:
            least, shape = d, n
    for n in range(len(boxes)):
        d = _to_box(boxes[n], x, y, z)
        if d < blended:
            blended, shape = d, len(capsules) + n
    return blended, shape


@njit(fastmath=True, cache=True, error_model="numpy")
def _march(rays, capsules, boxes, light):
    """For each ray: the shape that it hits or -1, the point, the normal, how open it is, and how lit."""
    found = np.zeros((len(rays), 9))
    near = np.empty(len(capsules), np.int64)
    every = np.arange(len(capsules))
    for i in range(len(rays)):
        x, y, z = rays[i]
        count = 0
        for n in range(len(capsules)):
            c = capsules[n]
            a, b = c[0] * x + c[1] * y + c[2] * z, c[3] * x + c[4] * y + c[5] * z
            px, py, pz = c[0] - a * x, c[1] - a * y, c[2] - a * z
            qx, qy, qz = c[3] - b * x - px, c[4] - b * y - py, c[5] - b * z - pz
            s = min(max(-(px * qx + py * qy + pz * qz) / (qx * qx + qy * qy + qz * qz + 1e-12), 0.0), 1.0)
            if (px + s * qx) ** 2 + (py + s * qy) ** 2 + (pz + s * qz) ** 2 < (max(c[6], c[7]) + c[8]) ** 2:
                near[count] = n
                count += 1
        t, d, shape = 0.05, 1.0, -1
        while t < 1.6 and d > 4e-4:
            d, shape = _nearest(capsules, near, count, boxes, t * x, t * y, t * z)
            t += d
        found[i, 0] = -1
        if t >= 1.6:
            continue
        x, y, z, e = t * x, t * y, t * z, 1e-3
        d = _nearest(capsules, near, count, boxes, x, y, z)[0]
        nx = (_nearest(capsules, near, count, boxes, x + e, y, z)[0] - d) / e
        ny = (_nearest(capsules, near, count, boxes, x, y + e, z)[0] - d) / e
        nz = (_nearest(capsules, near, count, boxes, x, y, z + e)[0] - d) / e
        openness = _nearest(capsules, every, len(every), boxes, x + 0.01 * nx, y + 0.01 * ny, z + 0.01 * nz)[0] / 0.01
        lit = _nearest(
            capsules, every, len(every), boxes, x + 0.03 * light[0], y + 0.03 * light[1], z + 0.03 * light[2]
        )
        found[i] = float(shape), x, y, z, nx, ny, nz, min(max(openness, 0.0), 1.0), min(max(lit[0] / 0.008, 0.0), 1.0)
    return found


def _colour(rng: np.random.Generator) -> np.ndarray:
    """Most things in a room are grey or the colour of wood, which is near that of skin."""
    tint = [rng.uniform(0.05, 1, 3), np.array([1, 0.72, 0.45]) + rng.normal(0, 0.07, 3), rng.normal(1, 0.06, 3)]
    return tint[rng.integers(3)] * rng.uniform(15, 240)


def _noise(rng: np.random.Generator, side: int, cells: tuple[int, int]) -> np.ndarray:
    return cv2.resize(rng.normal(size=cells).astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)[..., None]


def clutter(rng: np.random.Generator, side: int) -> np.ndarray:
    image = np.full((side, side, 3), _colour(rng), np.float32)
    for _ in range(int(np.exp(rng.uniform(0, 4)))):
        box = rng.uniform(0, side, 2).tolist(), (side * np.exp(rng.normal(-1.8, 1.1, 2))).tolist(), rng.uniform(0, 180)
        if rng.random() < 0.4:
            cv2.ellipse(image, box, _colour(rng).tolist(), -1)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), _colour(rng).tolist())
    for cells in ((3, 3), (9, 9), rng.integers(3, 60, 2)):
        image *= 1 + rng.exponential(0.07) * _noise(rng, side, tuple(cells))
    return image


def _sleeve(rng: np.random.Generator, hand: Hand) -> list[np.ndarray]:
    """Or a watch, or nothing."""
    wrist = hand.joints[0]
    along = unit(hand.elbow - wrist)
    kind = rng.random()
    if kind < 0.45:
        return []
    start, length = (0.025, 0.01) if kind < 0.53 else (rng.exponential(0.04), 0.4)
    radius = 0.027 + 0.08 * start + rng.uniform(0, 0.012)
    R = np.linalg.qr(np.c_[along, hand.across, np.cross(along, hand.across)])[0]
    T = pose(R, wrist + (start + length / 2) * along)
    cuff = np.r_[np.linalg.inv(T)[:3].ravel(), length / 2 + 0.012, radius + 0.003, radius - 0.003, radius - 0.008]
    return [cuff]


@dataclass(frozen=True)
class Example:
    """A right hand, in the crop's frame."""

    image: np.ndarray
    reach: float
    joints: np.ndarray
    elbow: np.ndarray
    holding: bool


def random_scene(rng: np.random.Generator) -> tuple[list[Hand], list[Thing]]:
    """The first hand is the one in question, and anything that it holds is the first thing."""
    hand = random_hand(rng, rng.random() < 0.55)
    hands = [hand]
    if rng.random() < 0.3:
        beside = hand.joints[0] * [-1, 1, 1] + rng.normal([0.11, 0, 0], 0.04)
        hands.append(random_hand(rng, False, beside).moved(_MIRROR))
        if norm(hands[1].joints[:, None] - hand.joints).min() < 0.015:
            hands.pop()
    things = [hand.held] if hand.held else []
    for _ in range(rng.integers(3)):  # Near the hand, and not in it.
        place = hand.joints[9] + rng.normal(0, 0.08, 3) + 0.06 * unit(hand.joints[9])
        thing = random_thing(rng, rng.uniform(0.01, 0.08), pose(exp(rng.normal(0, 2, 3)), place))
        if thing.distance(hand.joints).min() > 0.02:
            things.append(thing)
    if rng.random() < 0.15:  # Seen from a stand.
        turn = exp(rng.normal(0, 1.1, 3))
        T = pose(turn, rng.uniform(1, 1.8) * hand.joints[0] - turn @ hand.joints[0])
        return [each.moved(T) for each in hands], [each.moved(T) for each in things]
    return hands, things


def _crop(rng: np.random.Generator, hand: Hand) -> Crop:
    """Its size says nothing of the hand's posture, so that the size must be read from the picture."""
    near = Crop.around(unit(hand.joints + rng.normal(0, 0.004, (21, 3))))
    reach = np.exp(rng.uniform(np.log(0.072), np.log(0.17))) / norm(hand.joints.mean(0))
    ahead = near.ahead + rng.normal(0, 0.11, 3) * reach
    return Crop.facing(ahead, -near.R_cam_crop[:, 1], reach).turned(rng.normal(0, 0.35))


def _albedo(
    rng: np.random.Generator, hits: np.ndarray, hands: list[Hand], capsules: int, boxes: list[np.ndarray]
) -> np.ndarray:
    """Each pattern is fixed to its own shape."""
    shape = hits[:, 0].astype(int)
    points = hits[:, 1:4]
    tone = rng.uniform(0, len(_SKINS) - 1)
    skin = np.array([np.interp(tone, range(len(_SKINS)), channel) for channel in _SKINS.T]) * rng.normal(1, 0.04, 3)
    waves = np.sin((points - hands[0].joints[9]) @ rng.normal(0, 170, (3, 6)) + rng.uniform(0, 7, 6)).mean(
        1, keepdims=True
    )
    albedo = skin * (1 + rng.uniform(0, 0.2) * waves * [0.6, 1, 1])
    for hand in hands:
        for joints, radius, tint in (
            ([4, 8, 12, 16, 20], 0.009, (1.1, 1.05, 1.1)),
            ([3, 6, 10, 14, 18], 0.011, (0.92, 0.82, 0.82)),
        ):
            gaps = norm(points[:, None] - hand.joints[joints] - rng.normal(0, 0.002, 3)).min(1, keepdims=True)
            albedo *= 1 + (np.array(tint) - 1) * rng.uniform(0, 1.5) * (gaps < radius)
    for number, box in enumerate(boxes, capsules):
        own = shape == number
        pattern = np.sin(
            np.c_[points[own], np.ones(own.sum())]
            @ box[:12].reshape(3, 4).T
            @ rng.normal(0, rng.uniform(30, 300), (3, 3))
            + rng.uniform(0, 7, 3)
        ).sum(1, keepdims=True)
        albedo[own] = np.where(pattern > rng.uniform(0, 3.5), _colour(rng), _colour(rng)) * (
            1 + rng.exponential(0.04) * pattern
        )
    return albedo


def filmed(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """With a camera's faults: its colour, exposure, blur, noise and compression."""
    side = len(image)
    warm = rng.normal(0.06, 0.12)
    image = (image * np.exp([warm, 0, -1.5 * warm]) * np.exp(rng.normal(-0.2, 0.35)) / 255).clip(0, 1) ** np.exp(
        rng.normal(0, 0.2)
    )
    streak = np.zeros((15, 15), np.float32)
    end = (rng.normal(0, 1, 2) * rng.exponential(side / 110)).clip(-7, 7).round().astype(int)
    cv2.line(streak, (7 - end).tolist(), (7 + end).tolist(), 1)
    image = cv2.GaussianBlur(
        cv2.filter2D(image.astype(np.float32), -1, streak / streak.sum()), None, rng.uniform(0.4, 1)
    )
    image = (255 * image + rng.normal(0, rng.exponential(2), image.shape)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(40, 97))])[1], cv2.IMREAD_COLOR
    )


def cut_by_the_frame(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    """Now and then, as where a hand comes in at the bottom."""
    side = len(image)
    if rng.random() < 0.2:
        turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.normal(0, 35), 1)
        kept = cv2.warpAffine(image, turn, (side, int(side * rng.uniform(0.55, 1))), borderMode=cv2.BORDER_REPLICATE)
        image = cv2.warpAffine(
            kept, turn, (side, side), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
    return image


def _missing_the_hand(rng: np.random.Generator, hand: Hand, crop: Crop) -> Crop:
    """On nothing, or along the arm, which from afar is much like a hand seen edge on."""
    middle = unit(hand.joints.mean(0))
    if rng.random() < 0.3:
        aside = crop.rays(0.5 + unit(rng.normal(size=2)) * rng.uniform(0.6, 1.5))
        return Crop.facing(aside, -crop.R_cam_crop[:, 1], crop.reach)
    wrist = hand.joints[0]
    ahead = unit(wrist + rng.uniform(0.2, 1.1) * (hand.elbow - wrist))
    reach = min(crop.reach * rng.uniform(1, 2.2), norm(ahead - middle) / 0.6, 0.9)
    return Crop.facing(ahead, middle - ahead, reach).turned(rng.normal(0, 0.3))


def draw(
    rng: np.random.Generator, hands: list[Hand], things: list[Thing], crop: Crop, behind: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The image over `behind`, and one that is white where it shows skin, the first thing, and anything at all.

    With a generator in the same state, the same shapes look the same.
    """
    side = len(behind)
    shares = (np.arange(side) + 0.5) / side
    rays = crop.rays(np.stack(np.meshgrid(shares, shares), -1)).reshape(-1, 3)
    capsules = np.concatenate([hand.capsules() for hand in hands])
    boxes = [np.r_[np.linalg.inv(each.T)[:3].ravel(), each.half_sides, each.rounding] for each in things]
    boxes += [cuff for hand in hands for cuff in _sleeve(rng, hand)]
    light = unit(rng.normal([0, -0.7, 0], 0.6) - 0.6 * crop.ahead)
    hits = _march(rays, capsules, np.reshape(boxes, (-1, 16)), light)
    covered = hits[:, 0] >= 0
    parts = np.c_[covered & (hits[:, 0] < len(capsules)), hits[:, 0] == len(capsules), covered]
    hits = hits[covered]
    normals = unit(hits[:, 4:7])
    ambient = rng.uniform(0.15, 0.75)
    direct = np.maximum(normals @ light + 0.15, 0) * (0.25 + 0.75 * hits[:, 8])
    fill = 1 + 0.3 * normals @ unit(rng.normal(size=3))
    shade = (ambient * fill * (0.45 + 0.55 * hits[:, 7]) + (1.1 - ambient) * direct)[:, None]
    gloss = rng.exponential(18) * np.maximum((normals * unit(light - rays[covered])).sum(1, keepdims=True), 0) ** 18
    palm_px = side * 0.087 / norm(hands[0].joints[9]) / crop.reach / 2
    mask = cv2.GaussianBlur(covered.reshape(side, side).astype(np.float32), None, palm_px * rng.uniform(0.025, 0.2))
    shadow = cv2.warpAffine(
        mask, np.c_[np.eye(2), rng.normal(0, 0.3 * palm_px, 2)], (side, side), borderMode=cv2.BORDER_REPLICATE
    )
    image = (behind * (1 - rng.uniform(0, 0.65) * shadow[..., None])).reshape(-1, 3)
    image[covered] = _albedo(rng, hits, hands, len(capsules), boxes) * shade ** np.array([0.85, 1, 1.05]) + gloss
    return image.reshape(side, side, 3), 255 * parts.reshape(side, side, 3).astype(np.uint8)


def render(rng: np.random.Generator, with_hand: bool = True) -> Example:
    hands, things = random_scene(rng)
    crop = _crop(rng, hands[0])
    if not with_hand:
        hands = hands[:1]
        crop = _missing_the_hand(rng, hands[0], crop)
    side = int(np.exp(rng.uniform(np.log(60), np.log(200))))
    image = cut_by_the_frame(rng, filmed(rng, draw(rng, hands, things, crop, clutter(rng, side))[0]))
    hand = hands[0]
    R = crop.R_cam_crop
    return Example(
        cv2.resize(image, (HAND_SIDE, HAND_SIDE)), crop.reach, hand.joints @ R, hand.elbow @ R, bool(hand.held)
    )
