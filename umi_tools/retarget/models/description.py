"""What is read from a robot's description, whether that is a URDF, a xacro file or an MJCF file."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pinocchio as pin

from umi_tools.core.findings import UmiError
from umi_tools.retarget.collision.hulls import ball

# Points around a shape whose half sizes are 1.
CUBE = np.array(list(product((-1.0, 1.0), repeat=3)))
BALL = ball(60)
CYLINDER = np.array([(np.cos(turn), np.sin(turn), end) for turn in np.arange(16) * np.pi / 8 for end in (-1, 1)])
MOST_FINGER_DRIVES = 4  # Each is tried at both ends. With more it is no gripper.
Shape = tuple[int, np.ndarray]  # The joint that carries it, and points around it in that joint's frame.


@dataclass(frozen=True)
class Description:
    model: pin.Model
    mimics: dict[str, tuple[str, float, float]]  # A joint's leader, factor and offset.
    shapes: list[Shape]  # For collisions, as far as they can be read.
    has_its_meshes: bool  # Whether it names any, and every one is there.
    drive_fingers: Callable[[list[int]], list[np.ndarray]] | None = None  # Their postures by its own actuators.

    def link(self, name: str, option: str) -> pin.Frame:
        links = {frame.name: frame for frame in self.model.frames if frame.type != pin.FrameType.JOINT}
        if name not in links:
            bodies = (each for each, frame in links.items() if frame.type == pin.FrameType.BODY)
            raise UmiError(
                "bad_setting", f"The robot has no link `{name}`.", f"Use one of: {', '.join(bodies)}.", option
            )
        return links[name]

    def finger_postures(self, fingers: list[int]) -> list[np.ndarray]:
        """The model's configuration with these joints' drives at the ends of their travel, in every combination."""
        if self.drive_fingers and (driven := self.drive_fingers(fingers)):
            return driven
        model = self.model
        places = {model.names[joint]: model.joints[joint].idx_q for joint in fingers if model.joints[joint].nq == 1}
        followers = {name: mimic for name, mimic in self.mimics.items() if name in places and mimic[0] in places}
        firsts = {model.names[joint] for joint in fingers if model.parents[joint] not in fingers}
        leaders = (firsts | {leader for leader, _, _ in followers.values()}) & places.keys() - followers.keys()
        drives = sorted(places[name] for name in leaders)
        ends = np.c_[model.lowerPositionLimit, model.upperPositionLimit][drives].clip(-np.pi, np.pi)
        postures = []
        for values in product(*ends) if len(drives) <= MOST_FINGER_DRIVES else ():
            postures.append(q := pin.neutral(model))
            q[drives] = values
            for name, (leader, factor, offset) in followers.items():
                q[places[name]] = factor * q[places[leader]] + offset
        return postures or [pin.neutral(model)]
