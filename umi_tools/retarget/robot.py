"""What a robot's file says. Angles are in degrees, and a sliding joint's figures in metres."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, FiniteFloat

from umi_tools.core.shipped import Positive

Vector = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
NotNegative = Annotated[FiniteFloat, Field(ge=0)]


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


@dataclass(frozen=True)
class Hand:
    length: NotNegative  # From the flange to the fingertips.
    stroke: Positive
    mass: NotNegative
    radius: Positive
    xyz: Vector = (0, 0, 0)  # The flange on the last link: z along the fingers, and x the way that they open.
    rpy: Vector = (0, 0, 0)


@dataclass(frozen=True)
class Robot:
    source: str
    joints: Annotated[list[Joint], Field(min_length=3, max_length=12)]
    gripper: Hand
