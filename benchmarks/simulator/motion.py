"""Hand-held motion as overlapping minimum-jerk moves plus tremor, differentiable at any time.

The world is the table tag's frame: x right, y away from the operator, z up, metres.
A state is (x, y, z, yaw, pitch, roll, width) of the tool centre point; pitch > 0 looks down.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

OPEN_WIDTH = 0.080
OBJECT_WIDTH = 0.050
_AXES = {name: i for i, name in enumerate(("x", "y", "z", "yaw", "pitch", "roll", "width"))}
_LOOK_ALONG_Y = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_SETTLE_S = 0.3

Prop = Literal["block", "carton", "front"]  # The front is the cabinet's.


def pose(position: ArrayLike, rotation: ArrayLike | None = None) -> np.ndarray:
    """Stack positions (..., 3) and rotation matrices (..., 3, 3) into 4x4 transforms."""
    position = np.asarray(position, float)
    out = np.zeros((*position.shape[:-1], 4, 4))
    out[..., :3, :3] = np.eye(3) if rotation is None else rotation
    out[..., :3, 3] = position
    out[..., 3, 3] = 1
    return out


def _minimum_jerk(t: np.ndarray, begin: float, seconds: float) -> np.ndarray:
    """The share of a move that is done at times t, with a last axis of one."""
    s = np.clip((t - begin) / seconds, 0, 1)
    return (s**3 * (10 - 15 * s + 6 * s**2))[..., None]


class Track:
    """One tool's motion, built move by move."""

    def __init__(self, rng: np.random.Generator, start: ArrayLike, pace: float = 1.0):
        self.start = np.array(start, float)
        self.state = self.start.copy()
        self.pace = pace
        self.end = 0.0
        self.moves: list[tuple[float, float, np.ndarray]] = []
        self.rests: list[tuple[float, float]] = []
        self.hertz = np.exp(rng.uniform(np.log(0.3), np.log(10), (14, 6)))
        self.phase = rng.uniform(0, 2 * np.pi, (14, 6))
        self.amplitude = np.array([3e-4] * 3 + [2.5e-3] * 3) / self.hertz**1.3

    def move(self, seconds: float, overlap: float = 0.25, **target: float) -> None:
        """Move the named axes; the next move starts `overlap` of the way before this one ends."""
        seconds /= self.pace
        step = np.zeros(7)
        for name, value in target.items():
            step[_AXES[name]] = value - self.state[_AXES[name]]
        self.moves.append((self.end, seconds, step))
        self.state = self.state + step
        self.end += seconds * (1 - overlap)

    def wait(self, seconds: float) -> None:
        self.end += seconds

    def rest(self, seconds: float) -> None:
        """Wait with no tremor, as when the gripper is set down."""
        self.rests.append((self.end, self.end + seconds))
        self.wait(seconds)

    def states(self, t: np.ndarray | float) -> np.ndarray:
        t = np.asarray(t, float)
        out = np.tile(self.start, (*t.shape, 1))
        for begin, seconds, step in self.moves:
            out += _minimum_jerk(t, begin, seconds) * step
        waves = np.sin(2 * np.pi * self.hertz * t[..., None, None] + self.phase)
        tremor = (self.amplitude * waves).sum(-2)
        for begin, end in self.rests:
            tremor *= 1 - _minimum_jerk(t, begin - _SETTLE_S, _SETTLE_S) + _minimum_jerk(t, end, _SETTLE_S)
        out[..., :6] += tremor
        return out

    def poses(self, t: np.ndarray | float) -> np.ndarray:
        """T_world_tcp at times t; z points along the fingers and y down, as in the camera."""
        s = self.states(t)
        angles = np.stack([s[..., 3], -s[..., 4], s[..., 5]], -1)
        return pose(s[..., :3], Rotation.from_euler("ZXY", angles).as_matrix() @ _LOOK_ALONG_Y)

    def widths(self, t: np.ndarray | float) -> np.ndarray:
        return self.states(t)[..., 6]


@dataclass
class Performance:
    """A track and what happened during it."""

    track: Track
    held: tuple[float, float] | None = None
    contacts: list[float] = field(default_factory=list)
    prop: Prop = "block"  # What is held.
    board_passes_s: float | None = None  # When a board that is carried past is in front of the gripper.
    choice: "Choice | None" = None


@dataclass(frozen=True)
class Choice:
    """Two blocks of different colours, of which one is wanted."""

    colour: str
    place: np.ndarray
    other_colour: str
    other_place: np.ndarray


def mapping_scan(rng: np.random.Generator, seconds: float, camera_is_tool: bool = False) -> Performance:
    """Circle the table tag, sweep the room, then visit the work area."""
    back = np.array([0, -0.08, 0.22]) if camera_is_tool else np.zeros(3)

    def visit(duration: float, x: float, y: float, z: float, yaw: float, pitch: float) -> None:
        x, y, z = np.array([x, y, z]) + back + rng.normal(0, 0.015, 3)
        track.move(duration, 0.4, x=x, y=y, z=z, yaw=yaw, pitch=pitch, roll=rng.normal(0, 0.15))

    track = Track(rng, [*(np.array([0, -0.22, 0.15]) + back), 0, 1.05, 0, OPEN_WIDTH])
    track.wait(0.3)
    for side in (1, -1, 1, -1):
        visit(1.7, 0.16 * side, -0.22, 0.17 + 0.05 * side, 0.55 * side, 1.0)
    while track.end < seconds - 2.5:
        for side in (1, -1):
            visit(2.0, -0.25 * side, -0.1, 0.35, 1.0 * side, 0.15)
            visit(1.8, -0.3 * side, rng.uniform(-0.1, 0.15), 0.08, 0.2 * side, 0.6)
            visit(1.8, rng.uniform(-0.1, 0.1), -0.25, 0.22, 0, 0.45)
            if track.end >= seconds - 2.5:
                break
    visit(1.8, 0, -0.24, 0.18, 0, 1.0)
    track.wait(0.9)
    return Performance(track)


def hasty_scan(rng: np.random.Generator) -> Performance:
    """A beginner's mapping clip: it starts with a wait, then waves over the tag from one spot."""
    track = Track(rng, [0, -0.22, 0.15, 0, 1.0, 0, OPEN_WIDTH])
    track.wait(3.0)
    for side in (1, -1) * 4:
        track.move(0.9, 0.3, x=0.07 * side, z=0.17 + rng.normal(0, 0.02), yaw=0.5 * side, pitch=rng.uniform(0.7, 1.0))
    track.wait(0.6)
    return Performance(track)


def open_and_close(rng: np.random.Generator, x: float) -> Performance:
    """The gripper calibration clip: fully closed and fully open, three times."""
    track = Track(rng, [x, -0.25, 0.2, 0, 0.4, 0, OPEN_WIDTH])
    track.wait(0.2)
    for _ in range(3):
        for width in (0.0, OPEN_WIDTH):
            track.move(0.35, 0, width=width)
            track.wait(0.15)
    return Performance(track)


def pick_and_place(
    rng: np.random.Generator, x: float, reach: float, pace: float, fault: str, tilt: float
) -> Performance:
    """Carry one object between two random spots within `reach` of x, pointing about `tilt` down."""

    def spot(side: float) -> dict[str, float]:
        return {
            "x": x + side * max(rng.uniform(0.3, 1), fault == "too_fast") * reach,
            "y": rng.uniform(-0.08, 0.16),
            "yaw": rng.normal(1.5 * x, 0.25),
        }

    home = {"x": x + rng.normal(0, 0.03), "y": -0.24, "z": 0.2, "yaw": 0.0, "pitch": tilt - 0.2, "roll": 0.0}
    track = Track(rng, [*home.values(), OPEN_WIDTH], pace)
    side = rng.choice([-1, 1])
    pick, place, pitch = spot(side), spot(-side), tilt + rng.uniform(-0.15, 0.2)
    track.wait(0.6)
    if fault == "retry":
        track.move(1.3, 0.05, **(pick | {"y": pick["y"] - 0.07}), z=0.06, pitch=pitch)
        track.move(0.35, 0, width=0.0)
        track.move(0.4, 0, width=OPEN_WIDTH, z=0.1)
    track.move(1.3, 0.35, **(pick | {"y": pick["y"] - 0.05}), z=0.1, pitch=pitch)
    track.move(0.8, 0, **pick, z=0.055)
    if fault == "no_grasp":
        track.wait(0.4)
        track.move(1.3, 0, **home)
        track.wait(0.4)
        return Performance(track)
    track.move(0.4, 0, width=OBJECT_WIDTH)
    grasped = track.end
    track.move(0.9, 0.55, z=rng.uniform(0.16, 0.28), roll=rng.normal(0, 0.3), pitch=pitch - 0.2)
    if fault == "pause":
        track.wait(4.0)
    if fault == "out_of_reach":
        track.move(2.0, 0.1, x=1.3 * side, y=0.3, z=0.45, yaw=-0.3 * side)
        track.move(3.4, 0.1, x=-1.3 * side, yaw=0.3 * side)
        track.move(2.0, 0.3, x=x, y=0.0, z=0.22, yaw=0.0)
    track.move(0.35 * pace if fault == "too_fast" else 1.3, 0.45, **place)
    track.move(0.9, 0, z=0.055, roll=0.0, pitch=pitch)
    released = track.end
    track.move(0.4, 0.1, width=OPEN_WIDTH)
    track.move(1.3, 0, **home)
    track.wait(0.4)
    return Performance(track, (grasped, released), [grasped, released])


def watching_head(rng: np.random.Generator, hand: Track) -> Track:
    """A head that leans and turns after the hand."""
    head = Track(rng, [0.0, -0.40, 0.50, 0, 0.95, 0, 0])
    while head.end < hand.end:
        x, y, _ = hand.states(head.end + 0.8)[:3]
        lean = rng.normal(0, 0.02, 3)
        head.move(
            1.4,
            0.4,
            x=0.3 * x + lean[0],
            y=-0.32 + 0.25 * y + lean[1],
            z=0.48 + lean[2],
            yaw=-0.9 * x,
            pitch=0.95 - 0.5 * y,
            roll=rng.normal(0, 0.05),
        )
    return head
