"""What a camera looks from, and what has been done to its frames. A robot's live frames must get the same."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from umi_tools.core.gripper import Gripper

from .lens import Lens, from_pinhole

CameraRole = Literal["wrist", "head", "scene"]


@dataclass(frozen=True)
class ImageOptions:
    size: tuple[int, int]
    fov: float | None = None  # Degrees from top to bottom, of a pinhole camera.
    mirrors: str = "keep"

    def lens_after(self, lens: Lens) -> Lens:
        """That of an image which has been treated so."""
        if not self.fov:
            return lens.resized(self.size)
        width, height = self.size
        focal = height / 2 / math.tan(math.radians(self.fov) / 2)
        return from_pinhole(self.size, (focal, focal), ((width - 1) / 2, (height - 1) / 2), [])


@dataclass(frozen=True)
class View:
    size: tuple[int, int]  # That the middle of each frame was first shrunk to.
    role: CameraRole | None = None  # None where its source does not say.
    lens: Lens | None = None  # Of the whole frames.
    gripper: Gripper | None = None  # Whose tags and body were then painted over.
    hides_person: bool = False  # Hands were masked, or faces blurred.
    treatments: tuple[ImageOptions, ...] = ()  # By each export since, in order.

    @classmethod
    def as_recorded(cls, shape: tuple[int, int]) -> "View":
        return cls((shape[1], shape[0]))

    def treated(self, options: ImageOptions | None) -> "View":
        return replace(self, treatments=(*self.treatments, options)) if options else self
