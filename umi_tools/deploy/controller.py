"""From a policy's actions to timed joint commands. What is not safe is refused, and never bent to fit."""

import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import angle_between, inverse, norm
from umi_tools.core.streams import JOINTS, POSE
from umi_tools.retarget import checks
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.ik import Solved, Solver
from umi_tools.retarget.models.loader import load_robot, stored_robot, with_gripper
from umi_tools.retarget.models.names import robot_label

from . import arguments
from .body_limits import base_faults, finger_faults, speed_faults
from .deployment import Deployment, Targets

_ROOM_M = np.array([[0.15, 0.15, 0.02], [0.15, 0.15, 0.15]])  # Around the demonstrations. Below them is the table.
_MODEL_MISS_M = 0.01
_MODEL_MISS_RAD = np.radians(3)
_SAME_BRANCH_RAD = np.pi / 2
_WIDTH_NOISE_M = 0.005
_OLDEST_REPORT_S = 0.5
_STOP = "Hold the arm still, and observe again."


@dataclass(frozen=True)
class Commands:
    """Each array has the steps that are still ahead, and then an axis of robots."""

    times_s: np.ndarray  # When each step should be reached. It has no axis of robots.
    joints: np.ndarray
    poses: np.ndarray
    widths: np.ndarray
    arm_send_s: np.ndarray  # When to send each, so that it is reached in time.
    gripper_send_s: np.ndarray
    stale: int  # How many steps were dropped because their time had passed.
    width_trimmed_m: float  # The most that a width was beyond the gripper's range, and was brought back by.
    finger_joints: np.ndarray | None = None  # Of dexterous hands.
    base_speeds: np.ndarray | None = None  # Ahead, to the left and anticlockwise, until each step. No axis of robots.


def _unsafe(message: str, remedy: str = _STOP) -> UmiError:
    return UmiError("unsafe_command", message, remedy)


class Controller:
    """docs/robot.md describes it."""

    def __init__(
        self,
        deployment: Deployment,
        *,
        robot: str | os.PathLike | None = None,
        gripper: Mapping[str, Any] | None = None,
        workspace: ArrayLike | None = None,
        tool_speed: float = 1.0,
        speed_share: float = 1.0,
        any_branch: bool = False,
    ) -> None:
        self._live = deployment
        body = deployment._body
        settings = deployment._settings.arm
        model = load_robot(os.fspath(robot), settings) if robot else stored_robot(body.layout, settings)
        if (model.drive or model.hands) and deployment._actions.convention.space != "joints":
            message = "A tool's pose does not say where the base goes, nor how the fingers bend."
            raise UmiError("bad_setting", message, "Export with --action joints, and train again.", "robot")
        is_datasets = not robot or robot_label(os.fspath(robot)) == body.layout.robot
        if deployment._actions.convention.space == "joints" and not is_datasets:
            message = f"The actions are the joints of a {body.layout.robot}."
            raise UmiError("bad_setting", message, "Export the dataset for this arm, and train again.", "robot")
        if not (tool_speed > 0 and 0 < speed_share <= 1):
            raise UmiError("bad_setting", "A limit on speed is out of range.", "Give m/s above 0, and a share up to 1.")
        if len(deployment._slots) > 1 and deployment._bases is None and not model.left:
            message = "Where the arms stand is not known, so they cannot be kept apart."
            raise UmiError("bad_setting", message, "Give the Deployment setup= or bases=.")
        self._arm = Arm(with_gripper(model, gripper or {}))
        self._arms = self._arm.for_tools(len(deployment._slots))
        self._solver = Solver(*self._arms) if model.left else Solver(self._arm)
        self._workspace = self._box(workspace, body.extents)
        self._tool_speed = tool_speed
        self._speed_share = speed_share
        self._starts = body.first_joints if is_datasets and not any_branch else None
        self._trail_on_branch: object = None
        usual = body.usual_start if is_datasets else None
        self.start_joints = np.array([arm.home for arm in self._arms]) if usual is None else usual

    def _box(self, given: ArrayLike | None, extents: np.ndarray | None) -> np.ndarray:
        remedy = "Give [[x, y, z], [x, y, z]]: the least and the greatest position of the tool, from the arm's base."
        if given is None:
            if extents is None:
                raise UmiError("bad_setting", "The dataset does not say where its arm works.", remedy, "workspace")
            return extents + _ROOM_M * [[-1], [1]]
        box = arguments.numbers(given, "workspace")
        shape = len(self._live._slots), 2, 3
        if box.shape not in (shape, shape[1:]) or not (box[..., 0, :] < box[..., 1, :]).all():
            raise UmiError("bad_setting", "It is not a box.", remedy, "workspace")
        return np.broadcast_to(box, shape)

    def _of_the_arms(self, joints: np.ndarray) -> np.ndarray:
        count = len(self._arm.home)
        if joints.shape[1] != count and not self._arm.robot.hands:
            raise UmiError(
                "bad_setting", f"The arm has {count} joints.", "Give those, without the gripper's.", "joints"
            )
        return joints[:, :count]

    def _check_report(self, joints: np.ndarray, T_base_tool: np.ndarray) -> None:
        modelled = np.concatenate([arm.replay(own[None]) for arm, own in zip(self._arms, joints, strict=True)])
        miss = norm(modelled[:, :3, 3] - T_base_tool[:, :3, 3]).max()
        turn = angle_between(modelled[:, :3, :3], T_base_tool[:, :3, :3]).max()
        if miss > _MODEL_MISS_M or turn > _MODEL_MISS_RAD:
            message = (
                f"By the arm's model, its joints put the tool {1e3 * miss:.0f} mm and {np.degrees(turn):.0f}° from"
            )
            remedy = "Check the base's frame and the joints' order, or give gripper= from `umi calibrate hand-eye`."
            raise _unsafe(f"{message} the pose that was given.", remedy)

    def _check_branch(self, joints: np.ndarray) -> None:
        """Once an episode, since the arm then keeps to its branch. The first and last joints only aim and roll."""
        if self._starts is None or self._trail_on_branch is self._live._trail:
            return
        apart = np.abs(self._starts - joints)[..., 1:-1].max(2).min(0).max()
        if apart > _SAME_BRANCH_RAD:
            message = f"A joint is {np.degrees(apart):.0f}° from where any demonstration began."
            raise _unsafe(message, "Move the arm to start_joints, or give any_branch=True.")
        self._trail_on_branch = self._live._trail

    def _solved(self, targets: Targets, starts: np.ndarray) -> list[Solved]:
        if targets.joints is not None:
            solved = []
            for arm, own in zip(self._arms, targets.joints.swapaxes(0, 1), strict=True):
                joints = own[:, : len(arm.home)]
                jacobians = np.array([arm.jacobian(row) for row in joints])
                solved.append(Solved(joints, np.zeros(len(joints)), jacobians))
            return solved
        solver = self._solver
        if self._arm.robot.left:
            return solver.follow_each_from(targets.times, targets.poses, solver.merged(list(starts)))
        every = zip(targets.poses.swapaxes(0, 1), starts, strict=True)
        return [solver.follow_each_from(targets.times, poses, start)[0] for poses, start in every]

    def _faults(
        self, robot: int, times: np.ndarray, solved: Solved, poses: np.ndarray, start: np.ndarray
    ) -> Iterator[str]:
        """`times` begin with that of the joints `start`."""
        arm = self._arms[robot]
        positions = poses[:, :3, 3]
        low, high = self._workspace[robot]
        if (beyond := np.maximum(low - positions, positions - high).max(0)).max() > 0:
            yield f"The tool goes {1e3 * beyond.max():.0f} mm out of its workspace, in {'xyz'[beyond.argmax()]}."
        for breach in checks.postures(arm, checks.Stand(np.eye(4), None), solved, poses):
            yield next(breach.findings(times[1:])).message
        path = np.r_[start[None], solved.joints]
        speed = (norm(np.diff(arm.replay(path)[:, :3, 3], axis=0)) / np.diff(times)).max()
        if speed > self._tool_speed:
            yield f"The tool moves at {speed:.2f} m/s, and its limit is {self._tool_speed:g}."
        yield from speed_faults([joint.name for joint in arm.robot.joints], self._speed_share * arm.speeds, times, path)

    def _check_apart(self, solved: list[Solved]) -> None:
        every = zip(self._live._T_world_base, self._arms, solved, strict=True)
        links = [checks.Stand(base, None).links(arm, each.joints) for base, arm, each in every]
        for first, second in combinations(links, 2):
            if checks.between(first, second, np.ones(len(solved[0]), bool)).rows.any():
                raise _unsafe("The arms would hit each other.")

    def _checked_fingers(self, times: np.ndarray, targets: Targets, reported: np.ndarray) -> np.ndarray | None:
        hands = self._arm.robot.hands
        if not hands or targets.joints is None:
            return None
        paths = np.r_[reported[None], targets.joints][..., len(self._arm.home) :]
        for robot, (hand, path) in enumerate(zip(hands, paths.swapaxes(0, 1), strict=False)):
            if faults := list(finger_faults(hand, times, path)):
                raise _unsafe(f"For robot {robot}: {' '.join(faults)}")
        return paths[1:]

    def _check_base(self, speeds: np.ndarray | None) -> None:
        drive = self._arm.robot.drive
        if drive and speeds is not None and (faults := list(base_faults(drive, speeds))):
            raise _unsafe(" ".join(faults))

    def _ahead(self, targets: Targets, now_s: float) -> Targets:
        earliest_s = now_s + max(each.arm_latency_s for each in self._live._setups)
        ahead = targets.times > earliest_s + 0.5 / self._live.fps
        if not ahead.any():
            message = f"Even the last action is {1e3 * max(earliest_s - targets.times[-1], 0):.0f} ms too late."
            raise UmiError("stale_actions", message, "Predict a longer chunk, or run the policy faster.")
        return targets.rows(ahead)

    def commands(self, actions: ArrayLike, now_s: float | None = None) -> Commands:
        """From where the arms last reported that they were. Raises UmiError in place of anything unsafe."""
        live = self._live
        now_s = time.monotonic() if now_s is None else arguments.moment(now_s)
        every = live._targets(actions)
        reported_s, report = live._trail.latest()
        if not live._joints_are_reported:
            raise UmiError("bad_setting", "Where the joints are is not known.", "Give joints= to observe and record.")
        targets = self._ahead(every, now_s)
        if not 0 <= now_s - reported_s <= _OLDEST_REPORT_S:
            message = f"The arm last reported {now_s - reported_s:.2f} s before now_s."
            raise _unsafe(message, "Use one clock for time_s and now_s, and call record() while the policy runs.")
        starts = self._of_the_arms(report[JOINTS])
        self._check_report(starts, inverse(live._T_world_base) @ report[POSE])
        self._check_branch(starts)

        solved = self._solved(targets, starts)
        times = np.r_[reported_s, targets.times]
        for robot, (each, start) in enumerate(zip(solved, starts, strict=True)):
            if faults := list(self._faults(robot, times, each, targets.poses[:, robot], start)):
                raise _unsafe(f"For robot {robot}: {' '.join(faults)}")
        self._check_apart(solved)
        self._check_base(targets.base_speeds)
        fingers = self._checked_fingers(times, targets, report[JOINTS])
        stroke = np.inf if self._arm.robot.hands else self._arm.robot.gripper.stroke
        widths = targets.widths.clip(0, stroke)
        if (trimmed := float(np.abs(widths - targets.widths).max())) > _WIDTH_NOISE_M:
            message = f"A width is {1e3 * trimmed:.0f} mm beyond the gripper's range of 0 to {1e3 * stroke:.0f} mm."
            raise _unsafe(message, "If the robot's gripper is narrower, export with --fit-width and train again.")

        return Commands(
            times_s=targets.times,
            joints=np.stack([each.joints for each in solved], 1),
            poses=targets.poses,
            widths=widths,
            arm_send_s=targets.times[:, None] - [each.arm_latency_s for each in live._setups],
            gripper_send_s=targets.times[:, None] - [each.gripper_latency_s for each in live._setups],
            stale=len(every) - len(targets),
            width_trimmed_m=trimmed,
            finger_joints=fingers,
            base_speeds=targets.base_speeds,
        )
