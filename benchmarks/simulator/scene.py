"""A room with a table, built from textured boxes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from . import textures
from .chores import FRONT_CENTRE, FRONT_SIZE
from .motion import OBJECT_WIDTH, Performance, Track, pose

TABLE_TAG_ID, TABLE_TAG_SIZE = 13, 0.16
_FLOOR = -0.75
_BOARD_SPEED = 0.3  # m/s


@dataclass(frozen=True)
class Box:
    size: tuple[float, float, float]
    faces: tuple[int, ...]  # Texture of -x, +x, -y, +y, -z, +z.
    placement: np.ndarray | Callable[[np.ndarray], np.ndarray]  # T_world_box, fixed or over time.

    def poses(self, t: np.ndarray) -> np.ndarray:
        return self.placement(t) if callable(self.placement) else np.broadcast_to(self.placement, (len(t), 4, 4))


def _standing(x: float, y: float, base: float, height: float, yaw: float = 0.0) -> np.ndarray:
    return pose([x, y, base + height / 2], Rotation.from_euler("z", yaw).as_matrix())


def _is_at_table(box: Box) -> bool:
    x, y = box.poses(np.zeros(1))[0, :2, 3]
    return abs(x) < 0.75 and abs(y) < 0.55


class Room:
    """The furniture that stays put (the first box is the room itself) and the things that do not."""

    def __init__(self, seed: int, bare: bool):
        rng = np.random.default_rng([seed, 1])
        self.images: list[np.ndarray] = []
        self.prints = [self._add(textures.printed(rng)) for _ in range(28)]
        self.front = self.prints[7]
        self.white = self._add(textures.painted(rng, [222, 222, 218]))
        self.orange = self._add(textures.painted(rng, [235, 105, 30], 4))
        self.dark = self._add(textures.painted(rng, [45, 50, 68], 7))
        self.tag = self._add(textures.aruco(TABLE_TAG_ID))
        walls = [self._add(textures.painted(rng, rng.normal([200, 197, 188], 5), 2.5)) for _ in range(4)]
        floor = self._add(textures.tiled(rng, [128, 122, 115], 10))
        ceiling = self._add(textures.tiled(rng, [225, 225, 222], 7))
        top = self._add(textures.painted(rng, [205, 205, 200], 1.5, 1024) if bare else textures.wood(rng, 0.07))
        doors = self._add(textures.tiled(rng, rng.normal([165, 135, 100], 12), 3, 512))
        self.fixed = [
            Box((4.6, 4.2, 2.7), (*walls, floor, ceiling), _standing(0.1, -0.2, _FLOOR, 2.7)),
            Box((1.5, 0.9, 0.04), (top,) * 6, _standing(0, 0.08, -0.0402, 0.04)),
            Box((1.8, 0.5, 0.9), (doors,) * 6, _standing(-0.9, 1.65, _FLOOR, 0.9)),
            Box((0.5, 1.4, 1.1), (doors,) * 6, _standing(2.15, 0.5, _FLOOR, 1.1)),
            Box((1.5, 0.3, 0.03), (self.white,) * 6, _standing(1.1, 1.75, 0.45, 0.03)),
        ]
        for _ in range(5 if bare else 13):
            w, h, along, base = *rng.uniform(0.35, 0.9, 2), rng.uniform(-1.7, 1.5), rng.uniform(0, 1.0)
            depth = rng.uniform(0.02, 0.08)
            x, y, yaw = [(along, 1.9, 0), (along, 1.9, 0), (-2.2, along, np.pi / 2), (2.4, along, np.pi / 2)][
                rng.integers(4)
            ]
            self.fixed.append(Box((w, depth, h), self._printed(rng), _standing(x, y, base, h, yaw)))
        shelves = [
            ((-1.7, -0.1), (1.5, 1.75), 0.15),
            ((0.45, 1.75), (1.7, 1.8), 0.48),
            ((2.0, 2.2), (0, 1.1), 0.35),
            ((-2.0, -1.3), (-0.6, 1.0), _FLOOR),
            ((-0.7, 0.7), (0.40, 0.48), 0.0),
        ]
        for xs, ys, base in shelves[: 4 if bare else 5]:
            scale = {_FLOOR: 0.6, 0.0: 0.17}.get(base, 0.32)
            self.fixed += [self._item(rng, xs, ys, base, scale) for _ in range(2 if bare else 4)]

    def _add(self, image: np.ndarray) -> int:
        self.images.append(image)
        return len(self.images) - 1

    def _printed(self, rng: np.random.Generator) -> tuple[int, ...]:
        return tuple(rng.choice(self.prints, 6))

    def _item(
        self, rng: np.random.Generator, xs: tuple[float, float], ys: tuple[float, float], base: float, scale: float
    ) -> Box:
        size = rng.uniform(0.4, 1, 3) * scale
        where = _standing(rng.uniform(*xs), rng.uniform(*ys), base, size[2], rng.uniform(0, np.pi))
        return Box(tuple(size), self._printed(rng), where)

    def with_table_moved(self, x: float, y: float, yaw_deg: float) -> list[Box]:
        """The fixed boxes, with the table and what stands on it moved from where they were mapped."""
        shift = pose([x, y, 0], Rotation.from_euler("z", yaw_deg, degrees=True).as_matrix())
        walls, *furniture = self.fixed
        moved = [replace(box, placement=shift @ box.placement) if _is_at_table(box) else box for box in furniture]
        return [walls, *moved]

    def cabinet_body(self) -> Box:
        x, y, _ = FRONT_CENTRE
        return Box((1.0, 0.5, 1.5), (self.white,) * 6, _standing(x, y + 0.27, _FLOOR, 1.5))

    def cabinet_front(self) -> Box:
        """The front while it is shut."""
        return Box(FRONT_SIZE, (self.front,) * 6, pose(FRONT_CENTRE))

    def table_tag(self) -> Box:
        side = TABLE_TAG_SIZE * 8 / 6
        return Box((side, side, 0.0002), (self.tag,) * 6, _standing(0, 0, -0.0002, 0.0002))

    def loose_items(self, rng: np.random.Generator) -> list[Box]:
        """The same few things, somewhere else in every take."""
        looks = np.random.default_rng(len(self.fixed))
        spots = [((-0.68, -0.52), (-0.2, 0.3)), ((0.52, 0.68), (-0.2, 0.3)), ((-0.4, 0.4), (0.28, 0.33))]
        return [
            Box(
                (0.1, 0.07, 0.09),
                self._printed(looks),
                _standing(rng.uniform(*xs), rng.uniform(*ys), 0, 0.09, rng.uniform(0, 3)),
            )
            for xs, ys in spots
        ]

    def carried_object(self, performance: Performance, look: int) -> Box:
        """The performance's prop, which moves with the tool while it is held."""
        track = performance.track
        grasped, released = performance.held or (2.4, 2.4)
        x, y, _, yaw = track.states(grasped)[:4]
        faces = (getattr(self, performance.choice.colour) if performance.choice else self.prints[look],) * 6
        at_rest = {
            "block": Box((OBJECT_WIDTH, OBJECT_WIDTH, 0.09), faces, _standing(x, y, 0, 0.09, yaw)),
            "carton": Box((0.42, 0.06, 0.36), faces, _standing(x, y + 0.03, 0, 0.36, yaw)),
            "front": self.cabinet_front(),
        }[performance.prop]
        T_tcp_object = np.linalg.inv(track.poses(grasped)) @ at_rest.placement
        return replace(at_rest, placement=lambda t: track.poses(np.clip(t, grasped, released)) @ T_tcp_object)

    def block(self, look: int, place: np.ndarray) -> Box:
        return Box((OBJECT_WIDTH, OBJECT_WIDTH, 0.09), (look,) * 6, _standing(place[0], place[1], 0, 0.09))

    def passing_board(self, passes_s: float) -> Box:
        """A printed board that is carried slowly along the table, and is over its middle at `passes_s`."""

        def placement(t: np.ndarray) -> np.ndarray:
            return pose(np.outer(t - passes_s, [_BOARD_SPEED, 0, 0]) + np.array([0, -0.12, 0.4]))

        return Box((0.9, 0.02, 0.6), (self.prints[9],) * 6, placement)

    def gripper_and_arm(self, track: Track) -> list[Box]:
        """Another gripper, as a camera beside it sees it."""
        parts = [
            ((0.13, 0.06, 0.09), self.white, (0, -0.02, -0.2)),
            ((0.07, 0.05, 0.035), self.dark, (0, -0.086, -0.235)),
            ((0.07, 0.025, 0.13), self.orange, (0, -0.01, -0.085)),
            ((0.08, 0.08, 0.45), self.dark, (0, 0.03, -0.48)),
        ]

        def mounted(at: tuple[float, float, float]) -> Callable[[np.ndarray], np.ndarray]:
            return lambda t: track.poses(t) @ pose(at)

        return [Box(size, (look,) * 6, mounted(at)) for size, look, at in parts]

    def passer_by(self, rng: np.random.Generator) -> Box:
        phase = rng.uniform(0, 6)
        return Box(
            (0.5, 0.3, 1.75),
            (self.prints[5],) * 6,
            lambda t: pose(np.stack([1.1 * np.sin(0.5 * t + phase), 0 * t + 0.95, 0 * t + _FLOOR + 0.875], -1)),
        )
