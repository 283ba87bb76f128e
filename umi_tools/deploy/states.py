"""A live robot's states and actions, by the coders that wrote the dataset's."""

from dataclasses import replace

import numpy as np

from umi_tools.core.convention import Convention
from umi_tools.core.findings import UmiError
from umi_tools.core.streams import JOINTS, POSE, WIDTH, Streams
from umi_tools.core.vision.framing import camera_poses
from umi_tools.datasets.actions import rotations
from umi_tools.datasets.actions.coder import Coder, Motion
from umi_tools.datasets.actions.columns import states_of
from umi_tools.datasets.manifest import Manifest


def _in_order(convention: Convention, robots: int) -> range:
    return range(robots)[:: -1 if convention.first == "left_first" else 1]


class LiveStates:
    """Its streams have all of the dataset's robots, padding too, in the world's frame."""

    def __init__(self, manifest: Manifest, convention: Convention, bases: np.ndarray) -> None:
        self._convention = convention
        # The rows that it is given are already a stride apart.
        close = replace(convention, stride=1)
        robots = _in_order(convention, manifest.robots)
        self._coders = [(robot, Coder(close, manifest.stroke or 1, bases[robot])) for robot in robots]
        names = (
            self._coders[0][1].state_names(manifest.layout.actuated_names_of(0), manifest.robots - 1) * manifest.robots
        )
        parts = rotations.NAMES[convention.rotation]
        starts = [place for place, name in enumerate(names) if name.split("_")[-1] == parts[0]]
        self._turns = [slice(start, start + len(parts)) for start in starts if convention.space == "pose"]

    def state(self, streams: Streams, before: np.ndarray | None) -> np.ndarray:
        """Of the last row. As in an episode, its rotations do not jump from those of the state `before`."""
        state = np.concatenate([states_of(streams, robot, coder)[-1] for robot, coder in self._coders])
        unit = np.pi / 180 if self._convention.angles == "degrees" else 1
        if before is not None:
            for turn in self._turns:
                now, then = (each[turn].astype(float) * unit for each in (state, before))
                radians = rotations.continued(now, then, self._convention.rotation)
                state[turn] = radians / unit
        return state


class LiveActions:
    def __init__(self, manifest: Manifest, convention: Convention, bases: np.ndarray, scale: np.ndarray | None) -> None:
        self.convention = convention
        self._robots = manifest.robots
        self._coders = [Coder(convention, manifest.stroke or 1, base, manifest.layout.is_mobile) for base in bases]
        self.step_columns = len(self._coders[0].names(manifest.layout.actuated_names_of(0))) // convention.chunk
        self._scale = None if scale is None else self._as_steps(scale)
        self._is_zarr = manifest.format.startswith("zarr")

    def _as_steps(self, row: np.ndarray) -> np.ndarray:
        """A stored row has each robot's whole chunk in turn."""
        return row.reshape(self._robots, self.convention.chunk, -1).swapaxes(0, 1)

    def _steps(self, actions: np.ndarray) -> np.ndarray:
        """Steps, robots in the convention's order, and columns."""
        columns = self._robots * self.step_columns
        chunk = self.convention.chunk
        if actions.shape == (1, columns * chunk):
            steps = self._as_steps(actions)
        elif actions.ndim == 2 and actions.shape[1] == columns and len(actions):
            steps = actions.reshape(-1, self._robots, self.step_columns)
        else:
            message = f"Their shape is {actions.shape}, and a step of `{self.convention}` has {columns} columns."
            remedy = 'For the original UMI\'s trainer, give action="umi".' if self._is_zarr else ""
            raise UmiError(
                "bad_setting", message, f"Give (steps, {columns}), with no batch. {remedy}".strip(), "actions"
            )
        if self.convention.mode == "relative" and len(steps) > chunk:
            message = f"There are {len(steps)} steps, and a chunk has {chunk}."
            raise UmiError("bad_setting", message, "Give one chunk, counted from the last observation.", "actions")
        if not np.isfinite(steps).all():
            raise UmiError("unsafe_command", "An action is not a number.", "Check the policy and its statistics.")
        return steps if self._scale is None else steps * self._scale[: len(steps)]

    def rows_ahead(self, steps: int) -> np.ndarray:
        return self.convention.start + self.convention.stride * np.arange(steps)

    def motions(self, actions: np.ndarray, observed: Streams) -> dict[int, Motion]:
        """By robot, from the last row of `observed`."""
        steps = self._steps(actions)
        cameras = camera_poses(observed)
        camera = None if cameras is None else cameras[-1:]
        found = {}
        for place, robot in enumerate(_in_order(self.convention, self._robots)):
            coder = self._coders[robot]
            at = Motion(observed[WIDTH][-1:, robot], observed[POSE][-1:, robot], T_world_camera=camera)
            if self.convention.space == "joints":
                at = Motion(at.width, joints=observed[JOINTS][-1:, robot])
            if self.convention.mode == "delta":
                found[robot] = coder.run(at, steps[:, place])
            else:
                found[robot] = coder.decode(
                    steps[:, place], at if self.convention.mode == "relative" else at.camera_alone
                )
        return found
