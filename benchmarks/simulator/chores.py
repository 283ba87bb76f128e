"""What people do with a gripper besides moving a block across a table."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .camera import T_CAM_TCP
from .motion import OBJECT_WIDTH, OPEN_WIDTH, Choice, Performance, Prop, Track

# The cabinet's front, which serves as a drawer and as a door.
FRONT_CENTRE = np.array([1.35, -0.02, 0.2])
FRONT_SIZE = (0.8, 0.03, 0.7)
GRASP_HEIGHT = 0.055
_HANDLE_WIDTH = 0.015
_HANDLE_PITCH = 0.05
_DOOR_RADIUS = 0.6
_HALF_STEP_S = 0.28
_STEP_BOUNCE = np.array([0, 0, 0.02, 0, 0.02, 0.01, 0])


class _CameraTrack(Track):
    """A track whose states place the camera, so that its turns are about the optical centre."""

    def poses(self, t: np.ndarray | float) -> np.ndarray:
        return super().poses(t) @ T_CAM_TCP


def _grasp_handle(
    rng: np.random.Generator, across: float, start_yaw: float = 0.1, start_pitch: float = 0.2
) -> tuple[Track, np.ndarray]:
    """The track up to the grasp, and the position of the handle, which is `across` from the front's centre."""
    handle = FRONT_CENTRE + np.array([across, -0.04, rng.uniform(-0.1, 0.1)])
    start = handle + np.array([-0.25, -0.45, 0.05])
    track = Track(rng, [*start, start_yaw, start_pitch, 0, OPEN_WIDTH])
    track.wait(0.5)
    track.move(1.8, 0, x=handle[0], y=handle[1], z=handle[2], yaw=0.0, pitch=_HANDLE_PITCH)
    track.move(0.4, 0, width=_HANDLE_WIDTH)
    return track, handle


def _grasp_on_table(rng: np.random.Generator) -> Track:
    """The track up to the grasp."""
    track = Track(rng, [rng.normal(0, 0.03), -0.26, 0.2, 0, 0.4, 0, OPEN_WIDTH])
    track.wait(0.5)
    track.move(1.5, 0, x=rng.uniform(-0.2, -0.1), y=rng.uniform(-0.08, 0.0), z=0.055, pitch=0.5)
    track.move(0.4, 0, width=OBJECT_WIDTH)
    return track


def _let_go(track: Track, grasped: float, prop: Prop) -> Performance:
    released = track.end
    track.move(0.4, 0, width=OPEN_WIDTH)
    track.move(1.4, 0, y=track.state[1] - 0.2, z=track.state[2] + 0.1)
    track.wait(0.4)
    return Performance(track, (grasped, released), [grasped, released], prop)


def _pull(rng: np.random.Generator, track: Track, handle: np.ndarray) -> Performance:
    grasped = track.end
    track.move(rng.uniform(3, 4), 0, y=handle[1] - 0.35)
    track.wait(0.5)
    return _let_go(track, grasped, "front")


def drawer(rng: np.random.Generator) -> Performance:
    """What fills the view was mapped, and now moves slowly with the camera."""
    track, handle = _grasp_handle(rng, 0.0)
    return _pull(rng, track, handle)


def straight_drawer(rng: np.random.Generator) -> Performance:
    """A drawer, with no rotation in the whole take: nothing tells the accelerometer's bias from gravity."""
    track, handle = _grasp_handle(rng, 0.0, start_yaw=0.0, start_pitch=_HANDLE_PITCH)
    track.amplitude[:, 3:] = 0  # No tremor in the angles.
    return _pull(rng, track, handle)


def door(rng: np.random.Generator) -> Performance:
    """What fills the view turns with the camera, by a radian."""
    track, handle = _grasp_handle(rng, -0.2)
    grasped = track.end
    for angle in np.linspace(0.25, 1.0, 4):
        overlap = 0.55 if angle < 1 else 0.0
        x = handle[0] + _DOOR_RADIUS * (1 - np.cos(angle))
        y = handle[1] - _DOOR_RADIUS * np.sin(angle)
        track.move(1.4, overlap, x=x, y=y, yaw=angle)
    return _let_go(track, grasped, "front")


def carton(rng: np.random.Generator) -> Performance:
    """The held thing hides most of the scene."""
    track = _grasp_on_table(rng)
    grasped = track.end
    track.move(1.5, 0.3, z=0.25)
    track.move(2.5, 0.3, x=0.3, y=0.1, yaw=-0.5)
    track.move(1.5, 0, z=0.055)
    return _let_go(track, grasped, "carton")


def toss(rng: np.random.Generator) -> Performance:
    """A throw, at about 3 m/s and 8 rad/s."""
    track = _grasp_on_table(rng)
    grasped = track.end
    track.move(1.0, 0, y=-0.3, z=0.15, pitch=0.9)
    track.move(0.42, 0.5, x=0.1, y=0.25, z=0.5, pitch=-0.8, yaw=-0.3)
    released = track.end
    track.move(0.15, 0, width=OPEN_WIDTH)
    track.wait(0.2)
    track.move(1.2, 0, x=0.0, y=-0.25, z=0.2, pitch=0.4, yaw=0.0)
    track.wait(0.4)
    return Performance(track, (grasped, released), [grasped])


def far_side(rng: np.random.Generator) -> Performance:
    """Filmed from the side of the table that the mapping clip never visited."""
    track = Track(rng, [0, 0.36, 0.28, np.pi, 0.5, 0, OPEN_WIDTH])
    track.wait(0.5)
    track.move(1.5, 0, x=rng.uniform(0.1, 0.25), y=0.1, z=0.055, pitch=0.75)
    track.move(0.4, 0, width=OBJECT_WIDTH)
    grasped = track.end
    track.move(1.0, 0.5, z=0.22)
    track.move(1.3, 0.4, x=-rng.uniform(0.1, 0.25), y=0.0, yaw=np.pi + 0.3)
    track.move(0.9, 0, z=0.055)
    released = track.end
    track.move(0.4, 0, width=OPEN_WIDTH)
    track.move(1.3, 0, y=0.3, z=0.25)
    return Performance(track, (grasped, released), [grasped, released])


def errand(rng: np.random.Generator) -> Performance:
    """Carry the block round the table to the counter, on foot, by way of a bare wall."""
    track = _grasp_on_table(rng)
    grasped = track.end
    track.move(1.2, 0.2, y=-0.45, z=0.3, pitch=0.2)
    set_off = track.end
    for x, y, yaw in ((0.2, -1.3, 2.9), (-0.6, -1.85, 3.1), (-1.3, -1.0, 0.8), (-1.2, 0.3, 0.1), (-0.9, 1.45, -0.1)):
        track.move(2.8, 0.3, x=x + rng.normal(0, 0.04), y=y, yaw=yaw)
    for n, begin in enumerate(np.arange(set_off, track.end, _HALF_STEP_S)):
        track.moves.append((float(begin), _HALF_STEP_S, (-1) ** n * _STEP_BOUNCE))
    track.wait(0.9)
    track.move(1.0, 0, z=0.205, pitch=0.5)
    return _let_go(track, grasped, "block")


def fiddle(rng: np.random.Generator) -> Performance:
    """Fifteen seconds of millimetre moves, looking straight down from close by, as in an insertion."""
    track = Track(rng, [0.1, 0.0, 0.1, 0, 1.5, 0, OPEN_WIDTH])
    track.move(1.5, 0, z=0.055)
    track.move(0.4, 0, width=OBJECT_WIDTH)
    grasped = track.end
    for _ in range(10):
        x, y, z = track.start[:3] + rng.normal(0, 0.006, 3)
        track.move(1.8, 0.2, x=x, y=y, z=z - 0.03, roll=rng.normal(0, 0.05))
    return _let_go(track, grasped, "block")


def rest(rng: np.random.Generator) -> Performance:
    """Five seconds dead still in mid-take, while a board that hides much of the scene is carried past."""
    side = rng.choice([-1, 1])
    track = Track(rng, [0.1 * side, -0.34, 0.2, 0, 0.4, 0, OPEN_WIDTH])
    track.wait(0.5)
    track.move(1.3, 0, x=rng.uniform(0.15, 0.25) * side, y=-0.22, z=0.055, yaw=0.2 * side, pitch=0.5)
    track.move(0.4, 0, width=OBJECT_WIDTH)
    grasped = track.end
    track.move(0.8, 0.4, x=0.1 * side, z=0.15)
    track.move(0.8, 0, x=0.0, z=0.055, yaw=0.0, pitch=0.2)
    board_passes_s = track.end + 2.5
    track.rest(5.0)
    track.move(0.8, 0.4, x=-0.1 * side, z=0.15)
    track.move(0.8, 0, x=-0.2 * side, z=0.055, yaw=-0.2 * side, pitch=0.5)
    performance = _let_go(track, grasped, "block")
    performance.board_passes_s = board_passes_s
    return performance


def pure_turn(rng: np.random.Generator) -> Performance:
    """The camera looks about from one spot for the whole take, so nothing has parallax."""
    track = _CameraTrack(rng, [rng.normal(0, 0.03), -0.38, 0.38, 0, 0.6, 0, OPEN_WIDTH])
    track.amplitude[:, :3] = 0  # No tremor in the position.
    track.wait(0.5)
    for yaw in (1.0, -1.0, 0.0):
        track.move(2.0, 0.1, yaw=yaw, pitch=rng.uniform(0.2, 0.7), roll=rng.normal(0, 0.15))
    track.wait(0.6)
    return Performance(track)


def reaching_start(rng: np.random.Generator) -> list[float]:
    """A state from which the block is in view, wherever it stands."""
    x, y, z = rng.uniform([-0.12, -0.3, 0.13], [0.12, -0.18, 0.24])
    return [x, y, z, rng.normal(0, 0.12), rng.uniform(0.35, 0.55), rng.normal(0, 0.04), OPEN_WIDTH]


def block_place(rng: np.random.Generator) -> np.ndarray:
    """Where the fingertips are when they hold it."""
    return np.r_[rng.uniform([-0.2, -0.05], [0.2, 0.15]), GRASP_HEIGHT]


def two_blocks(rng: np.random.Generator) -> Choice:
    """They stand side by side, at least 12 cm apart."""
    first = second = block_place(rng)
    while abs(first[0] - second[0]) < 0.12:
        first, second = block_place(rng), block_place(rng)
    colour, other = rng.permutation(["orange", "dark"]).tolist()
    return Choice(colour, first, other, second)


def choose(rng: np.random.Generator) -> Performance:
    """Pick up one of two blocks."""
    choice = two_blocks(rng)
    return replace(reach(rng, choice.place), choice=choice)


def reach(rng: np.random.Generator, place: np.ndarray | None = None) -> Performance:
    """Pick the block up. As with a person, the first move is a little off and the next ones correct it."""
    track = Track(rng, reaching_start(rng))
    x, y, z = block_place(rng) if place is None else place
    aside, short, above = rng.normal([0, 0.06, 0.025], [0.03, 0.015, 0.012])
    track.move(1.3, 0.35, x=x + aside, y=y - short, z=z + above, yaw=0.0, pitch=0.55, roll=0.0)
    track.move(0.7, 0.4, x=x + aside / 5, y=y - 0.035)
    track.move(0.8, 0, x=x, y=y, z=z)
    track.move(0.35, 0, width=OBJECT_WIDTH)
    grasped = track.end
    track.move(0.7, 0, z=z + 0.08)
    return Performance(track, (grasped, track.end + 1), [grasped])


CHORES: dict[str, Callable[[np.random.Generator], Performance]] = {
    chore.__name__: chore
    for chore in (drawer, straight_drawer, door, carton, toss, far_side, errand, fiddle, rest, pure_turn, reach, choose)
}
