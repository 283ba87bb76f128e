"""A dexterous hand's kinematics, for many rows at once. All is in the frame of the flange that it is on."""

from itertools import combinations, product

import numpy as np

from umi_tools.core.geometry import norm, unit
from umi_tools.retarget.kinematics.forward import Tree, placed
from umi_tools.retarget.models.robot import DexterousHand

_SAMPLED_LINKS = 2  # At the end of each finger. Nearer the palm, the joints' ranges keep fingers apart.


class Fingers:
    """A posture has a value for each joint that no other leads. Its first points are the tips."""

    def __init__(self, hand: DexterousHand) -> None:
        self.hand = hand
        joints = hand.joints
        placements = np.array([placed(joint.xyz, joint.rpy) for joint in joints])
        axes = unit(np.array([joint.axis for joint in joints], float))
        self._tree = Tree([joint.parent for joint in joints], placements, axes, np.zeros(len(joints), bool))
        self.names = [joint.name for joint in joints]
        self.speeds = np.radians([joint.speed or np.inf for joint in joints])
        self.pads = np.array([tip.pad for tip in hand.tips])
        self._couple()
        self.flat = np.clip(0, self.low, self.high)
        self.relaxed = (self.flat + (self.low + self.high) / 2) / 2
        self._sample()

    def _couple(self) -> None:
        """A leader goes only as far as its followers can."""
        joints = self.hand.joints
        leaders = [joint.name for joint in joints if not joint.mimics]
        self._coupling = np.zeros((len(joints), len(leaders)))
        self._offsets = np.zeros(len(joints))
        self.low = np.full(len(leaders), -np.inf)
        self.high = np.full(len(leaders), np.inf)
        for index, joint in enumerate(joints):
            name, factor, offset = joint.mimics or (joint.name, 1.0, 0.0)
            leader = leaders.index(name)
            self._coupling[index, leader] = factor
            self._offsets[index] = np.radians(offset)
            low, high = np.sort(np.radians(np.subtract(joint.range, offset)) / factor)
            self.low[leader] = max(self.low[leader], low)
            self.high[leader] = min(self.high[leader], high)

    def _chain(self, joint: int) -> list[int]:
        return [] if joint < 0 else [*self._chain(self.hand.joints[joint].parent), joint]

    def _sample(self) -> None:
        """Spheres along the fingers, and the pairs of them that must keep apart."""
        tips = self.hand.tips
        spheres = [(finger, tip.joint, np.array(tip.xyz), tip.pad) for finger, tip in enumerate(tips)]
        for finger, tip in enumerate(tips):
            end = np.array(tip.xyz)
            for joint in self._chain(tip.joint)[::-1][:_SAMPLED_LINKS]:
                spheres += [(finger, joint, share * end, self.hand.finger_radius) for share in (0, 0.5)]
                end = np.array(self.hand.joints[joint].xyz)
        owners, self._carriers, self._local, radii = map(np.array, zip(*spheres, strict=True))
        self._moves = np.array([np.isin(range(len(self.names)), self._chain(joint)) for joint in self._carriers])
        near = [(a, b) for a, b in combinations(range(len(tips)), 2) if a == 0 or b == a + 1]
        pairs = np.array([pair for a, b in near for pair in product(*(np.flatnonzero(owners == x) for x in (a, b)))])
        flat = self.points(self.flat[None])[0]
        self.pairs = pairs
        self.clearances = np.minimum(radii[pairs].sum(1), norm(flat[pairs[:, 0]] - flat[pairs[:, 1]]))

    def joints(self, postures: np.ndarray) -> np.ndarray:
        return postures @ self._coupling.T + self._offsets

    def _points(self, frames: np.ndarray) -> np.ndarray:
        own = frames[:, self._carriers, :3]
        return (own[..., :3] @ self._local[..., None])[..., 0] + own[..., 3]

    def points(self, postures: np.ndarray) -> np.ndarray:
        return self.points_at(self.joints(postures))

    def points_at(self, joints: np.ndarray) -> np.ndarray:
        return self._points(self._tree.frames(joints))

    def bones(self, joints: np.ndarray) -> np.ndarray:
        """For each row, the two ends of every link: from a joint to the next, or to a fingertip."""
        frames = self._tree.frames(joints)
        origins = np.concatenate([frames[..., :3, 3], np.zeros((len(joints), 1, 3))], 1)  # The flange is -1.
        starts = [*(joint.parent for joint in self.hand.joints), *(tip.joint for tip in self.hand.tips)]
        ends = np.concatenate([origins[:, :-1], self._points(frames)[:, : len(self.pads)]], 1)
        return np.stack([origins[:, starts], ends], 2)

    def linearised(self, postures: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points, and each joint's screw axis: its angular part, and its linear part at the origin."""
        frames = self._tree.frames(self.joints(postures))
        axes = (frames[..., :3, :3] @ self._tree.axes[..., None])[..., 0]
        return self._points(frames), axes, np.cross(frames[..., :3, 3], axes)

    def jacobians(self, which: np.ndarray, points: np.ndarray, axes: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """(..., 3, posture) of the points numbered `which`, from the parts of `linearised` for their rows."""
        speeds = (np.cross(axes, points[..., None, :]) + shifts) * self._moves[which][..., None]
        return speeds.mT @ self._coupling

    def overlaps(self, points: np.ndarray) -> np.ndarray:
        """For each row and pair. Negative where they are apart."""
        return self.clearances - norm(points[:, self.pairs[:, 0]] - points[:, self.pairs[:, 1]])

    def knuckles(self) -> np.ndarray:
        """Of the fingers but the thumb."""
        origins = self._tree.frames(self.joints(self.flat[None]))[0, :, :3, 3]
        chains = [self._chain(tip.joint) for tip in self.hand.tips]
        own = [[joint for joint in chain if sum(joint in other for other in chains) == 1] for chain in chains]
        return origins[[chain[0] for chain in own[1:]]]
