"""A gripper's opening, from the joints that its driver publishes."""

import re
from dataclasses import dataclass

import numpy as np

from umi_tools.config import Hints
from umi_tools.core.convention import parse
from umi_tools.core.findings import Finding, UmiError

_ROBOTIQ_DRIVE = re.compile(
    r"(?<!inner_)(?<!outer_)(?<!left_)(?<!right_)finger_joint$|left_knuckle_joint$", re.IGNORECASE
)


@dataclass(frozen=True)
class Linkage:
    """Each finger hangs on a parallelogram, whose drive is at 0 when open."""

    name: str
    link_m: float
    open_rad: float  # Of the links, from the direction of approach.
    stroke_m: float

    def opening(self, drive_rad: np.ndarray) -> np.ndarray:
        closed_m = 2 * self.link_m * (np.sin(self.open_rad) - np.sin(self.open_rad - drive_rad))
        return (self.stroke_m - closed_m).clip(0)


# From Robotiq's URDFs and data sheets.
_2F_85 = Linkage("2F-85", 0.05715, 0.715, 0.085)
_2F_140 = Linkage("2F-140", 0.1, 0.725, 0.14)


@dataclass(frozen=True)
class Fingers:
    places: tuple[int, ...]  # Among the source's numbers.
    linkage: Linkage | None = None
    remarks: tuple[Finding, ...] = ()

    def opening(self, numbers: np.ndarray) -> np.ndarray:
        """Two fingers each move by half of it, and one may count the other way."""
        own = numbers[:, self.places]
        if self.linkage:
            return self.linkage.opening(own[:, 0])
        return (np.abs(own) if len(self.places) == 2 else own).sum(1)


def _robotiq(place: int, name: str, stroke: float | None) -> Fingers:
    linkage = _2F_140 if "140" in name or (stroke or 0) > (_2F_85.stroke_m + _2F_140.stroke_m) / 2 else _2F_85
    message = f"{name} is taken to be the angle of a Robotiq {linkage.name}, and is turned into its opening."
    remedy = "For a 2F-140, set source.stroke=0.14. For another gripper, say what it is in source.state."
    return Fingers((place,), linkage, () if stroke or "85" in name else (Finding("robot_assumed", message, remedy),))


def find_fingers(names: dict[int, str], hints: Hints) -> Fingers:
    """`names` are those of the joints that may be a gripper's, by their places."""
    drives = [place for place, name in names.items() if _ROBOTIQ_DRIVE.search(name)]
    if len(drives) == 1 and parse(hints.state or "").width == "metres":
        return _robotiq(drives[0], names[drives[0]], hints.stroke)
    fingers = [place for place, name in names.items() if "finger" in name.lower()]
    if len(names) < 2 or len(fingers) == 2:
        return Fingers(tuple(fingers or names))
    if len(names) == 2 and len({re.sub(r"\d+|left|right", "", name.lower()) for name in names.values()}) == 1:
        return Fingers(tuple(names))
    message = f"Which of {', '.join(names.values())} is its gripper's opening is not known."
    raise UmiError("bad_setting", message, "Export it with no source.robot and no widths, which keeps every joint.")
