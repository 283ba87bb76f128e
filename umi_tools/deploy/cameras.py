"""A live camera's frames, treated by the code that treated the footage."""

import warnings

import cv2
import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.gripper import Gripper
from umi_tools.core.vision.images import middle_of
from umi_tools.core.vision.lens import Lens
from umi_tools.core.vision.views import View
from umi_tools.gripper.follower import Follower
from umi_tools.gripper.painting import Painter
from umi_tools.gripper.treatment import Treatment
from umi_tools.ingest import finger_tags

from .pictures import Picture, find_picture

# A look takes longer than a whole frame may, so they grow rare while the tags stay missing.
_EAGER_LOOKS = 4
_LOOK_EVERY = 15
_ZOOM = 1.5


class _Fingers:
    """Paints over the finger tags and the gripper's body, and turns the picture of an upside-down camera."""

    def __init__(self, gripper: Gripper, lens: Lens, size: tuple[int, int], camera: str) -> None:
        self._gripper = gripper
        self._lens = lens
        self._size = size
        self._camera = camera
        self._painter = Painter(gripper, lens.size, size, other_tags=True)
        self._follower: Follower | None = None
        self._upside_down = False
        self._misses = 0  # Frames since both tags were found.
        self._looks: list[dict[int, np.ndarray]] = []
        self._luma = np.zeros(lens.size[::-1], np.uint8)

    def _look(self, rgb: np.ndarray) -> None:
        """Small tags are detected only now and then, so every other look is at an enlarged picture."""
        luma = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        zoom = _ZOOM if self._misses % 2 else 1
        found = finger_tags.detect(cv2.resize(luma, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC))
        look = {tag: (corners + 0.5) / zoom - 0.5 for tag, corners in found.items()}
        self._looks = [*self._looks[-1:], look] if look else self._looks
        if look and (fingers := finger_tags.spot(self._looks, self._gripper, self._lens.size)):
            self._follower = Follower(fingers, self._lens)
            self._upside_down = fingers.upside_down
        elif not self._follower and self._misses == _LOOK_EVERY:
            message = f"No finger tags are seen by {self._camera}, so its picture is taken to be upright."
            warnings.warn(f"{message} If the fingers have tags, check the light and the camera.", stacklevel=2)

    def _finger_corners(self, rgb: np.ndarray) -> np.ndarray:
        """The fingers are in the lower half of the upright picture, so only that is converted."""
        if not self._follower:
            return np.full((2, 4, 2), np.nan)
        half = len(rgb) // 2
        if self._upside_down:
            cv2.rotate(cv2.cvtColor(rgb[:half], cv2.COLOR_RGB2GRAY), cv2.ROTATE_180, self._luma[-half:])
        else:
            cv2.cvtColor(rgb[-half:], cv2.COLOR_RGB2GRAY, self._luma[-half:])
        return self._follower.corners(self._luma)

    def painted(self, rgb: np.ndarray) -> np.ndarray:
        corners = self._finger_corners(rgb)
        if np.isnan(corners).any() and (self._misses < _EAGER_LOOKS or self._misses % _LOOK_EVERY == 0):
            self._look(rgb)
            corners = self._finger_corners(rgb)
        self._misses = self._misses + 1 if np.isnan(corners).any() else 0
        small = middle_of(rgb, self._size)
        small = cv2.rotate(small, cv2.ROTATE_180) if self._upside_down else small.copy()
        return self._painter.paint(small, corners)


class LiveCamera:
    def __init__(self, name: str, view: View, lens: Lens, gripper: Gripper, picture: Picture | None) -> None:
        """`lens` and `gripper` stand in for what the view lacks. `picture` is found where it is not given."""
        self._name = name
        self._view = view
        self._lens = lens
        self._given = picture
        self._shape: tuple[int, ...] = ()
        self._picture: Picture | None = None
        self._fingers: _Fingers | None = None
        sizes = [view.size, *(each.size for each in view.treatments)]
        self._treatments = [
            Treatment(options, size, lens, view.gripper or gripper)
            for options, size in zip(view.treatments, sizes, strict=False)
        ]
        if view.hides_person:
            message = f"Hands were masked or faces blurred in the images of {name}, and are not in live frames."
            warnings.warn(message, stacklevel=2)

    def _adapt_to(self, frame: np.ndarray) -> None:
        view = self._view
        height, width = frame.shape[:2]
        found = self._given or find_picture(frame, view.lens.size if view.lens else None, self._name)
        if not found:
            warnings.warn(f"The frame of {self._name} is all black. Check its cable and its mode.", stacklevel=2)
        self._shape = frame.shape if found else ()
        self._picture = found or Picture(0, 0, width, height)
        size = self._picture.width, self._picture.height
        if min(size) < 1 or self._picture.of(frame).shape[1::-1] != size:
            message = f"The picture of {self._name} is not within its frame of {width}x{height}."
            raise UmiError("bad_setting", message, "Give its left, top, width and height.", "pictures")
        if view.gripper:
            self._fingers = _Fingers(view.gripper, self._lens.resized(size), view.size, self._name)

    def image(self, frame: np.ndarray) -> np.ndarray:
        if not (isinstance(frame, np.ndarray) and frame.dtype == np.uint8 and frame.shape[2:] == (3,) and frame.size):
            message = f"The image of {self._name} is not a whole frame of height by width by 3 bytes."
            raise UmiError("bad_setting", message, "Give it as uint8 RGB, not BGR.", "images")
        if frame.shape != self._shape:
            self._adapt_to(frame)
        assert self._picture
        rgb = self._picture.of(frame)
        rgb = self._fingers.painted(rgb) if self._fingers else np.array(middle_of(rgb, self._view.size))
        for treat in self._treatments:
            rgb = treat(rgb)
        return np.ascontiguousarray(rgb)
