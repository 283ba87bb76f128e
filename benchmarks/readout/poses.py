"""Random right hands and forearms as their owner sees them, empty or closed on something. In metres."""

from dataclasses import dataclass

import numpy as np

from umi_tools.core.geometry import exp, norm, pose, rotation_from_axes, transform, unit

# An adult's hand, 87 mm from the wrist to the middle knuckle. x is towards the little finger, and y out of the palm.
_ROOTS = np.array([(-20, 10, 23), (-22, 1, 88), (0, 0, 87), (20, 1, 82), (37, 3, 73)]) / 1e3
_BONES = np.array([(45, 32, 27), (42, 24, 21), (47, 28, 22), (42, 26, 21), (33, 18, 19)]) / 1e3
_RADII = (
    np.array([(17, 11.5, 10.5, 8.5), (13, 10, 8.7, 7), (13, 10, 8.7, 7), (12, 9.5, 8.2, 7), (12, 8.5, 7.5, 6)]) / 1e3
)
_MOST_FLEXION = np.radians([85, 100, 65])
_SHOULDER = np.array([0.18, 0.2, -0.11])  # From the eyes, with the head level: right, down and ahead.
_UPPER_ARM_M = 0.31
_FOREARM_M = 0.26


@dataclass(frozen=True)
class Thing:
    """A box with rounded edges, which is also a ball, a rod or a plate."""

    T: np.ndarray
    half_sides: np.ndarray
    rounding: float

    def distance(self, points: np.ndarray) -> np.ndarray:
        beyond = np.abs((points - self.T[:3, 3]) @ self.T[:3, :3]) - self.half_sides + self.rounding
        return norm(np.maximum(beyond, 0)) + np.minimum(beyond.max(-1), 0) - self.rounding

    def moved(self, T: np.ndarray) -> "Thing":
        return Thing(T @ self.T, self.half_sides, self.rounding)


@dataclass(frozen=True)
class Hand:
    joints: np.ndarray
    elbow: np.ndarray
    shoulder: np.ndarray
    across: np.ndarray  # The wrist is wider this way.
    girth: float
    held: Thing | None

    def moved(self, T: np.ndarray) -> "Hand":
        held = self.held and self.held.moved(T)
        arm = transform(T, self.joints), transform(T, self.elbow), transform(T, self.shoulder)
        return Hand(*arm, T[:3, :3] @ self.across, self.girth, held)

    def capsules(self) -> np.ndarray:
        """Rows of a start, an end, their radii, and how far each blends with the rest."""
        joints = self.joints
        wrist = joints[0]
        belly = wrist + 0.65 * (self.elbow - wrist)
        rows = [(*belly, *self.elbow, 0.036, 0.036, 0.008), (*self.elbow, *self.shoulder, 0.035, 0.045, 0.008)]
        for side in (-1, 1):
            rows.append(
                (*(wrist + side * 0.010 * self.across), *(belly + side * 0.006 * self.across), 0.018, 0.034, 0.008)
            )
        rows.append((*(joints[1] + joints[2]) / 2, *(3 * joints[5] + wrist) / 4, 0.014, 0.011, 0.012))
        for finger, radii in enumerate(_RADII):
            chain = joints[1 + 4 * finger : 5 + 4 * finger]
            rows.append(
                (*(wrist + 0.3 * (chain[0] - wrist) @ self.across * self.across), *chain[0], 0.017, radii[0], 0.008)
            )
            rows += [
                (*chain[i], *chain[i + 1], *radii[i : i + 2], 0.008 if i == finger == 0 else 0.002) for i in range(3)
            ]
        return np.array(rows) * [*[1] * 6, self.girth, self.girth, 1]


def _finger(root: np.ndarray, bones: np.ndarray, spread: float, flexion: np.ndarray) -> np.ndarray:
    """`flexion` may have leading axes."""
    angles = np.cumsum(flexion, -1)
    ahead = np.stack([np.sin(spread) * np.cos(angles), np.sin(angles), np.cos(spread) * np.cos(angles)], -1)
    return root + np.cumsum(np.concatenate([0 * ahead[..., :1, :], bones[:, None] * ahead], -2), -2)


def _thumbs(rng: np.random.Generator, root: np.ndarray, bones: np.ndarray, count: int) -> np.ndarray:
    swing = rng.uniform(0.1, 1.75, count)  # From beside the palm to across it.
    lift = rng.uniform(0.3, 1.0, count)
    first = np.c_[-np.cos(swing) * np.sin(lift), np.sin(swing) * np.sin(lift), np.cos(lift)]
    pad = unit(np.cross(np.cross(first, rng.normal([1, 0.3, 0.35], 0.15, (count, 3))), first))
    angles = np.cumsum(np.c_[np.zeros(count), rng.uniform(-0.15, 0.7, count), rng.uniform(-0.35, 0.9, count)], 1)
    ahead = np.cos(angles)[..., None] * first[:, None] + np.sin(angles)[..., None] * pad[:, None]
    return root + np.cumsum(np.concatenate([0 * ahead[:, :1], bones[:, None] * ahead], 1), 1)


def random_thing(rng: np.random.Generator, thickness: float, T: np.ndarray) -> Thing:
    """It is `thickness` along its z."""
    kind = rng.integers(4)
    long, wide = np.sort(rng.uniform(0.02, 0.13, 2))[::-1]
    half = thickness / 2
    half_sides = np.maximum(
        [(half, half, half), (long, half, half), (long, wide, half), (long, 1.5 * half, half)][kind], half
    )
    slide = rng.uniform(-1, 1, 3) * np.maximum(half_sides - max(half, 0.02), 0)
    rounding = half * (1 if kind < 2 and rng.random() < 0.7 else rng.uniform(0.05, 0.7))
    return Thing(T @ pose(np.eye(3), slide), half_sides, rounding)


def _touch(thing: Thing, chains: np.ndarray) -> np.ndarray:
    """The gap from each joint but the root, and from the middles of the bones, to the thing."""
    return thing.distance(np.concatenate([(chains[:, 1:] + chains[:, :-1]) / 2, chains[:, 1:]], 1)) - 0.007


def _closed_on(rng: np.random.Generator, joints: np.ndarray, roots: np.ndarray, bones: np.ndarray) -> Thing | None:
    """Puts a thing between the fingertips or in the palm, and closes the joints on it. None if it does not fit."""
    if rng.random() < 0.55:
        pads = joints[4], joints[8] + rng.uniform(0, 0.6) * (joints[12] - joints[8])
        thickness = max(float(norm(pads[1] - pads[0])) - 0.014, 0.003)
        T = pose(rotation_from_axes(rng.normal(size=3), pads[1] - pads[0]), (pads[0] + pads[1]) / 2)
    else:
        thickness = np.exp(rng.uniform(np.log(0.012), np.log(0.095)))
        R = rotation_from_axes(rng.normal([1, 0, -0.35], 0.25), rng.normal([0, 1, -0.5], 0.3))
        T = pose(
            R,
            np.array(
                [rng.normal(-0.008, 0.01), 0.014 + thickness / 2 + rng.uniform(0, 0.015), rng.uniform(0.075, 0.105)]
            ),
        )
    thing = random_thing(rng, thickness, T)
    if thing.distance(np.r_[roots, roots / 2, [[0, 0, 0], [0, 0, -0.05]]]).min() < 0.006:
        return None
    touching = 0
    for finger in range(5):
        rows = slice(1 + 4 * finger, 5 + 4 * finger)
        if finger:
            flexion = _MOST_FLEXION * rng.uniform(0, 1, (80, 2))[:, [0, 1, 1]]
            chains = _finger(roots[finger], bones[finger], 0.08 * (finger - 2), flexion)
        else:
            chains = _thumbs(rng, roots[0], bones[0], 80)
        chains = np.r_[joints[None, rows], chains]
        gaps = _touch(thing, chains)
        costs = (
            30 * np.maximum(-gaps, 0).sum(1)
            + np.minimum(np.abs(gaps[:, -1]), 0.015) * 4
            + np.minimum(np.abs(gaps), 0.02).mean(1)
        )
        best = (costs + 0.25 * norm(chains - joints[rows]).mean(1)).argmin()
        if gaps[best].min() < -0.006:
            return None
        joints[rows] = chains[best]
        touching += (gaps[best].min() < 0.005) * (1 if finger else 10)
    return thing if touching > 10 else None


def _hand_alone(rng: np.random.Generator, holding: bool) -> tuple[np.ndarray, Thing | None]:
    while True:
        roots = _ROOTS * [rng.normal(1, 0.05), 1, rng.normal(1, 0.025)]
        bones = _BONES * rng.normal(1, 0.04) * rng.normal(1, 0.025, _BONES.shape)
        curl = rng.beta(1.3, 2, 2) * 1.1 + rng.normal(0, 0.1, (4, 2)) + np.outer(range(4), rng.normal(0.04, 0.07, 2))
        curl[0] *= 1 if rng.random() < 0.85 else 0.2
        fan = rng.normal(0.07, 0.07) * (1 - curl[:, 0].clip(0, 1))
        joints = np.zeros((21, 3))
        for finger in range(1, 5):
            flexion = _MOST_FLEXION * curl[finger - 1].clip(-0.1, 1)[[0, 1, 1]]
            joints[1 + 4 * finger : 5 + 4 * finger] = _finger(
                roots[finger], bones[finger], fan[finger - 1] * (finger - 2), flexion
            )
        thumbs = _thumbs(rng, roots[0], bones[0], 12)
        clear = norm(thumbs[:, 2:, None] - joints[5:]).min((1, 2)) > 0.014
        opposed = norm(thumbs[:, 3] - joints[8]) * (rng.random() < (0.7 if holding else 0.3))
        joints[1:5] = thumbs[(opposed - clear).argmin()]
        thing = _closed_on(rng, joints, roots, bones) if holding else None
        if thing or not holding:
            return joints, thing


def random_hand(rng: np.random.Generator, holding: bool, wrist: np.ndarray | None = None) -> Hand:
    """In the frame of a level head: x is right, y down and z ahead."""
    joints, thing = _hand_alone(rng, holding)
    shoulder = _SHOULDER + rng.normal(0, 0.04, 3)
    if wrist is None:
        wrist = shoulder + unit(np.array([rng.normal(-0.2, 0.4), rng.normal(0.45, 0.45), 1])) * rng.uniform(0.27, 0.56)
    reach = min(float(norm(wrist - shoulder)), _UPPER_ARM_M + _FOREARM_M - 0.003)
    along = unit(wrist - shoulder)
    behind = np.clip((_FOREARM_M**2 + reach**2 - _UPPER_ARM_M**2) / (2 * reach), -0.25, _FOREARM_M)
    out = unit(np.cross(np.cross(along, [rng.uniform(0, 1.5), 1, -0.2]), along))
    elbow = wrist - behind * along + np.sqrt(_FOREARM_M**2 - behind**2) * out
    palm_down = rotation_from_axes(np.cross([0, 1, 0], wrist - elbow), wrist - elbow)
    roll = np.radians(rng.normal(35, 35) if rng.random() < 0.75 else rng.uniform(-40, 190))  # Towards palm up.
    forearm = palm_down @ exp(np.array([0, 0, roll]))
    R = forearm @ exp(np.radians([rng.normal(10, 26), rng.normal(6, 14), 0]))
    T = pose(R, wrist)
    return Hand(transform(T, joints), elbow, shoulder, forearm[:, 0], rng.normal(1, 0.075), thing and thing.moved(T))
