"""Live frames and poses as the observations of training, and a policy's actions as poses."""

import os
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from umi_tools.calibration.files import read_calibration, shipped_camera
from umi_tools.config import load_settings
from umi_tools.core.convention import find_preset, parse
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import base_pose, inverse
from umi_tools.core.maths.table import Table
from umi_tools.core.streams import JOINTS, POSE, ROBOT_IS_PAD, WIDTH, Streams, camera_pose_of
from umi_tools.core.vision.framing import camera_pose_stream
from umi_tools.datasets.mixes.embodiments import CAMERA_IS_PAD, INDEX, with_robots_padded
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.ik import Solver
from umi_tools.retarget.models.loader import stored_robot
from umi_tools.runtime.storage.mirror import local, mirroring

from . import arguments, keys
from .bodies import Body, manifest_at
from .cameras import LiveCamera
from .pictures import Picture
from .setups import Setup, read_setup
from .states import LiveActions, LiveStates
from .trail import Trail

PathLike = str | os.PathLike


@dataclass(frozen=True)
class Targets(Table):
    times: np.ndarray  # When each step should be reached.
    poses: np.ndarray  # Steps, robots, 4, 4.
    widths: np.ndarray
    joints: np.ndarray | None = None  # Where the actions are joints: the arms', and then any fingers'.
    base_speeds: np.ndarray | None = None


class Deployment:
    """docs/robot.md describes it. Whatever is given for each robot has the right one first."""

    def __init__(
        self,
        dataset: PathLike,
        *,
        embodiment: str | None = None,
        action: str | None = None,
        setup: PathLike | Sequence[PathLike] | None = None,
        bases: Sequence[ArrayLike] | None = None,
        calibration: PathLike | None = None,
        pictures: Sequence[tuple[int, int, int, int] | None] | None = None,
        instruction: str | None = None,
    ) -> None:
        self._settings = load_settings()
        with mirroring():
            manifest, path = manifest_at(arguments.existing(local(dataset)), self._settings)
            scale = keys.action_scale(manifest, path)
        assert manifest.convention
        self._manifest = manifest
        self._convention = manifest.convention
        self._body = Body.of(manifest, embodiment)
        self._slots = self._body.embodiment.robot_slots
        self.instruction = instruction
        self._setups = self._read_setups(setup)
        self._bases = self._stated_bases(bases)
        self._cameras = self._live_cameras(calibration, pictures)

        every_base = np.tile(np.eye(4), (manifest.robots, 1, 1))
        every_base[list(self._slots)] = self._T_world_base
        asked = action or (manifest.export.action if manifest.format.startswith("zarr") else None)
        self._states = LiveStates(manifest, self._convention, every_base)
        self._actions = LiveActions(manifest, parse(asked) if asked else self._convention, every_base, scale)
        self._ago_s = np.array([*self._convention.rows_behind, 0]) / manifest.fps + self._setups[0].camera_latency_s
        self.reset()
        self._warn_of_frames()

    @property
    def fps(self) -> float:
        return self._manifest.fps

    @property
    def cameras(self) -> tuple[str, ...]:
        """In the order of `images`."""
        return tuple(self._body.layout.cameras)

    def _read_setups(self, given: PathLike | Sequence[PathLike] | None) -> list[Setup]:
        if given is None:
            return [Setup()] * len(self._slots)
        paths = [given] if isinstance(given, str | os.PathLike) else given
        return [read_setup(arguments.existing(each)) for each in arguments.listed(paths, len(self._slots), "setup")]

    def _stated_bases(self, given: Sequence[ArrayLike] | None) -> np.ndarray | None:
        """T_world_base for each robot, where it is known."""
        if given is not None:
            is_one_body = self._body.layout.robot_model.get("left") and len(given) == 1
            given = list(given) * len(self._slots) if is_one_body else given
            listed = arguments.listed(given, len(self._slots), "bases")
            matrices = [base_pose(each) if np.shape(each) == (4,) else each for each in listed]
            return arguments.poses(matrices, len(self._slots), "bases")
        tags = [each.T_base_tag for each in self._setups]
        return inverse(np.array(tags)) if all(tags) else None

    @property
    def _T_world_base(self) -> np.ndarray:
        return np.tile(np.eye(4), (len(self._slots), 1, 1)) if self._bases is None else self._bases

    def _live_cameras(self, calibration: PathLike | None, pictures: Sequence[Any] | None) -> list[LiveCamera]:
        default = shipped_camera(self._settings.default_camera)
        filed = read_calibration(arguments.existing(calibration), default).cameras if calibration else {}
        cameras = []
        places = arguments.listed(pictures or [None] * len(self.cameras), len(self.cameras), "pictures")
        for name, place in zip(self.cameras, places, strict=True):
            view = self._body.layout.view(name)
            own = [each.lens for each in filed.values() if view.gripper]
            lens = next(iter(own), view.lens or default.lens)
            cameras.append(LiveCamera(name, view, lens, self._settings.gripper, Picture(*place) if place else None))
        return cameras

    def _warn_of_frames(self) -> None:
        convention = self._convention
        if self._bases is not None or convention.space == "joints" or convention.frame in ("base", "camera"):
            return
        is_zarr = self._manifest.format.startswith("zarr")
        if is_zarr and self._actions.convention.frame == "tool" and len(self._slots) == 1:
            return  # That trainer makes the states relative too.
        if not convention.history:
            message = "Its states are in the frame of the footage's world, so `poses` are taken to be in that frame."
            warnings.warn(f"{message} If they are from an arm's base, give setup= or bases=.", stacklevel=3)
        elif len(self._slots) > 1 and not self._body.layout.robot_model.get("left"):
            message = "Its states hold where one tool is from the other, so all `poses` are taken to be in one frame."
            warnings.warn(f"{message} If each is from its own base, give setup= or bases=.", stacklevel=3)

    @cached_property
    def _arms(self) -> list[Arm]:
        return Arm(stored_robot(self._body.layout, self._settings.arm)).for_tools(len(self._slots))

    def reset(self) -> None:
        """Starts an episode: nothing that was observed before counts as its history."""
        self._trail = Trail(1 / self.fps, float(self._ago_s[0]))
        self._observed: Streams | None = None
        self._observed_s = -np.inf
        self._joints_are_reported = False
        self._state: np.ndarray | None = None
        self._first_state: np.ndarray | None = None
        self._solved = self._body.usual_start

    def _joints_for(self, poses: np.ndarray) -> np.ndarray:
        """On the dataset's branch."""
        arm = self._arms[0]
        if arm.robot.left or arm.robot.drive or arm.robot.hands:
            raise UmiError("bad_setting", "Many postures of this robot make that pose.", "Give its joints.", "joints")
        starts = np.tile(arm.home, (len(poses), 1)) if self._solved is None else self._solved
        solver = Solver(arm)
        solved = [solver.reach(T, start) for T, start in zip(poses, starts, strict=True)]
        if any(joints is None for joints in solved):
            message = "The dataset's arm cannot reach that pose."
            raise UmiError("bad_setting", message, "Give poses from the arm's base, and its joints too.", "poses")
        self._solved = np.array(solved)
        return self._solved

    def record(
        self, poses: ArrayLike, widths: ArrayLike, time_s: float | None = None, joints: ArrayLike | None = None
    ) -> None:
        """Notes where the robots are between observations, for a state's history and the camera's latency."""
        T_base_tool = arguments.poses(poses, len(self._slots), "poses")
        report = {POSE: self._T_world_base @ T_base_tool, WIDTH: arguments.widths(widths, len(self._slots))}
        if joints is not None:
            report[JOINTS] = arguments.joints(joints, len(self._slots))
        elif self._convention.space == "joints":
            report[JOINTS] = self._joints_for(T_base_tool)
        names = self._body.layout.actuated_names_of(0)
        if self._convention.space == "joints" and report[JOINTS].shape[1] != len(names):
            message = f"The dataset's arm has {len(names)} joints."
            raise UmiError("bad_setting", message, f"Give {', '.join(names)}, and no gripper's.", "joints")
        self._joints_are_reported = joints is not None
        self._trail.add(time.monotonic() if time_s is None else arguments.moment(time_s), report)

    def observe(
        self,
        images: Sequence[np.ndarray],
        poses: ArrayLike,
        widths: ArrayLike,
        time_s: float | None = None,
        joints: ArrayLike | None = None,
        camera_pose: ArrayLike | None = None,
    ) -> keys.Observation:
        """`time_s` is when the frames arrived and the poses held. Going back in time starts an episode."""
        time_s = time.monotonic() if time_s is None else arguments.moment(time_s)
        frames = arguments.listed(images, len(self._cameras), "images")
        if time_s < self._observed_s:
            self.reset()
        self.record(poses, widths, time_s, joints)
        treated = [camera.image(frame) for camera, frame in zip(self._cameras, frames, strict=True)]

        manifest = self._manifest
        self._observed = with_robots_padded(self._trail.at(time_s - self._ago_s), self._slots, manifest.robots)
        self._observed = self._with_camera(self._observed, camera_pose)
        self._observed_s = time_s
        self._state = self._states.state(self._observed, self._state)
        self._first_state = self._state if self._first_state is None else self._first_state
        by_slot = dict(zip(self._body.embodiment.camera_slots, treated, strict=True))
        shapes = enumerate(manifest.cameras.values())
        every = [by_slot[slot] if slot in by_slot else np.zeros((*shape, 3), np.uint8) for slot, shape in shapes]
        angles = self._observed[JOINTS][-1] if JOINTS in self._observed else None
        observation = keys.keyed(manifest, every, self._state.copy(), self._first_state.copy(), angles)
        return observation | self._masks(self._observed) | self._words()

    def _words(self) -> keys.Observation:
        """The instruction. Where the trainer needs one and the dataset has only one task, that is it."""
        instruction = self.instruction
        preset = find_preset(self._manifest.export.action, self._manifest.robot)
        if instruction is None and preset and preset.most_numbers:
            if len(tasks := {each.tasks[0] for each in self._body.episodes}) > 1:
                remedy = f'Give one, as in instruction="{min(tasks)}".'
                raise UmiError("bad_setting", f"The dataset has {len(tasks)} tasks.", remedy, "instruction")
            instruction = tasks.pop()
        return {} if instruction is None else {keys.instruction_key(self._manifest): arguments.words(instruction)}

    def _with_camera(self, observed: Streams, camera_pose: ArrayLike | None) -> Streams:
        if "camera" not in (self._convention.frame, self._actions.convention.frame):
            return observed
        if camera_pose is None:
            remedy = "Give camera_pose=: the first camera's pose, in the frame of the first of `poses`."
            raise UmiError("bad_setting", "The dataset's numbers are in its camera's frame.", remedy)
        T_world_camera = self._T_world_base[0] @ arguments.poses([camera_pose], 1, "camera_pose")
        return observed.with_streams({camera_pose_of(0): camera_pose_stream(T_world_camera.repeat(len(observed), 0))})

    def _masks(self, observed: Streams) -> keys.Observation:
        own = self._body.embodiment
        if not self._manifest.embodiments:
            return {}
        return {
            INDEX: np.array(self._manifest.embodiments.index(own)),
            "robot_is_pad": observed[ROBOT_IS_PAD][-1],
            CAMERA_IS_PAD: ~np.isin(range(len(self._manifest.cameras)), own.camera_slots),
        }

    def _targets(self, actions: ArrayLike) -> Targets:
        if self._observed is None:
            raise UmiError(
                "bad_setting", "Actions count from an observation, and there is none.", "Call observe first."
            )
        numbers = np.atleast_2d(arguments.numbers(actions, "actions"))
        if keys.is_padded_for_act(self._manifest) and numbers.shape[-1] == keys.ACT_COLUMNS:
            numbers = numbers[..., : self._manifest.robots * self._actions.step_columns]
        by_robot = self._actions.motions(numbers, self._observed)
        motions = [by_robot[slot] for slot in self._slots]
        widths = np.stack([each.width for each in motions], 1)
        times = self._observed_s - self._ago_s[-1] + self._actions.rows_ahead(len(widths)) / self.fps
        if angles := [each.joints for each in motions if each.joints is not None]:
            joints = np.stack(angles, 1)
            # Each robot's part has what they share, and the policy has only one of each to move.
            shared = self._arms[0].robot.shared
            joints[..., :shared] = joints[..., :shared].mean(1, keepdims=True)
            speeds = [each.base_speeds for each in motions if each.base_speeds is not None]
            poses = [arm.replay(joints[:, tool, : len(arm.home)]) for tool, arm in enumerate(self._arms)]
            return Targets(times, np.stack(poses, 1), widths, joints, np.mean(speeds, axis=0) if speeds else None)
        T_world_tool = np.stack([each.T_world_tool for each in motions if each.T_world_tool is not None], 1)
        return Targets(times, inverse(self._T_world_base) @ T_world_tool, widths)

    def decode(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Poses (steps, robots, 4, 4) in the frame of those observed, and widths (steps, robots)."""
        targets = self._targets(actions)
        return targets.poses, targets.widths
