"""What a robot's file says. Angles are in degrees, and a sliding joint's figures in metres."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from umi_tools.core.shipped import Positive

Vector = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
NotNegative = Annotated[FiniteFloat, Field(ge=0)]
Hull = Annotated[list[Vector], Field(min_length=4)]  # The corners of a convex shape.


@dataclass(frozen=True)
class Joint:
    """With the link that it moves. A limit that is left out is not checked."""

    name: str
    xyz: Vector
    rpy: Vector
    mass: NotNegative
    centre: Vector
    inertia: Annotated[list[FiniteFloat], Field(min_length=6, max_length=6)]  # xx, yy, zz, xy, xz, yz.
    radius: Positive  # Of the link, as a capsule from this joint to the next.
    home: FiniteFloat
    axis: Vector = (0, 0, 1)
    slides: bool = False
    range: tuple[FiniteFloat, FiniteFloat] | None = None
    speed: Positive | None = None
    acceleration: Positive | None = None
    torque: Positive | None = None
    hulls: list[Hull] = field(default_factory=list)  # Around the link's meshes. They take the capsule's place.
    clear: tuple[FiniteFloat, FiniteFloat] | None = None  # Of a body: the part of its range in which no links meet.


@dataclass(frozen=True)
class Hand:
    length: NotNegative  # From the flange to the fingertips.
    stroke: Positive
    mass: NotNegative
    radius: Positive
    xyz: Vector = (0, 0, 0)  # The flange on the last link: z along the fingers, and x the way that they open.
    rpy: Vector = (0, 0, 0)


@dataclass(frozen=True)
class LeftArm:
    """It hangs from the last of the joints that the arms share."""

    joints: Annotated[list[Joint], Field(min_length=3, max_length=16)]
    gripper: Hand


@dataclass(frozen=True)
class Drive:
    """A mobile base. A differential one goes along its x, and never sideways."""

    kind: Literal["holonomic", "differential"]
    speed: Positive = 1.0
    acceleration: Positive = 1.0
    turning: Positive = 90.0  # Degrees a second.
    radius: Positive = 0.3
    top: NotNegative = 0.0  # How far its chassis rises above the robot's base frame.


@dataclass(frozen=True)
class Legs:
    """All of a standing robot that no joint of an arm moves, in its base's frame."""

    mass: Positive
    centre: Vector
    feet: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]  # The soles' least x and y, then their greatest.


@dataclass(frozen=True)
class FingerJoint:
    name: str
    parent: int  # An earlier joint's place in the list, or -1 for the flange.
    xyz: Vector
    rpy: Vector
    axis: Vector
    range: tuple[FiniteFloat, FiniteFloat]
    speed: Positive | None = None
    mimics: tuple[str, FiniteFloat, FiniteFloat] | None = None  # Its leader, a factor and an offset.


@dataclass(frozen=True)
class Fingertip:
    joint: int
    xyz: Vector
    pad: NotNegative  # From there to the skin.


@dataclass(frozen=True)
class DexterousHand:
    source: str
    side: Literal["right", "left"]
    mass: NotNegative
    finger_radius: Positive
    joints: list[FingerJoint]
    tips: Annotated[list[Fingertip], Field(min_length=3, max_length=5)]  # From the thumb on.


@dataclass(frozen=True)
class Robot:
    source: str
    joints: Annotated[list[Joint], Field(min_length=3, max_length=16)]  # From the base to the right tool, or the only.
    gripper: Hand
    shared: Annotated[int, Field(ge=0)] = 0  # How many of the first joints carry both arms, as a waist's do.
    left: LeftArm | None = None
    above_floor: FiniteFloat | None = None  # The height of its base's frame. With none, it stands on the table.
    drive: Drive | None = None
    hands: list[DexterousHand] = field(default_factory=list)  # In place of the grippers.
    base_hulls: list[Hull] = field(default_factory=list)  # Around whatever no joint of an arm moves.
    reading: str = ""  # What was made of a description, for the user to check.
    is_a_limb: bool = False  # Of a robot whose other limbs were not asked for.
    legs: Legs | None = None  # With none, its balance is not checked.

    @property
    def is_a_body(self) -> bool:
        """A robot with several limbs, such as a humanoid, even if only one arm is used."""
        return bool(self.left or self.is_a_limb)

    @property
    def stands_beside_the_table(self) -> bool:
        return self.is_a_body or self.above_floor is not None

    def __post_init__(self) -> None:
        if self.left and self.shared + len(self.left.joints) != len(self.joints):
            raise ValueError("the two arms must have as many joints as each other")
