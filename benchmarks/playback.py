"""Plays a body's retargeted joints in MuJoCo, on its maker's own model, under position control.

python -m benchmarks.playback g1 G1.urdf SOURCE ...

The URDFs are those of example-robot-data. The robot's base is fixed, gravity is compensated, and each joint's motor
has its maker's torque limit. A collision is a depth of over 1 mm between shapes that do not touch at home.
"""

import argparse
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
from scipy.interpolate import CubicSpline

from umi_tools.config import load_settings
from umi_tools.core.episode import Episode
from umi_tools.core.geometry import norm, pose, transform
from umi_tools.core.maths.spans import runs
from umi_tools.core.streams import FEASIBLE, JOINTS
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.loader import load_robot

from .posture import fitted

_STIFFNESS = 1500.0
_DAMPING = 60.0
_ROTOR_INERTIA = 0.01
_TOUCH_M = 0.001


def _spec_of(urdf: Path) -> mujoco.MjSpec:
    root = ElementTree.parse(urdf).getroot()
    for parent in list(root.iter()):
        parent[:] = [each for each in parent if each.tag not in ("mujoco", "gazebo", "visual", "mimic")]
    share = next(each for each in urdf.absolute().parents if each.name == "share")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode").replace("package://", f"{share}/"))
    spec.compiler.fusestatic = spec.strippath = False
    spec.compiler.balanceinertia = True
    return spec


def model_of(urdf: Path, arms: list[Arm]) -> mujoco.MjModel:
    """With motors for the arms, and no other joint. It has no contacts, which are counted apart."""
    spec = _spec_of(urdf)
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_CONTACT
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    ours = {joint.name: joint for arm in arms for joint in arm.robot.joints}
    for body in spec.bodies:
        body.gravcomp = 1
    for joint in list(spec.joints):
        if joint.name not in ours:
            spec.delete(joint)
            continue
        joint.armature = _ROTOR_INERTIA
        motor = spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        scale = 100 if ours[joint.name].slides else 1
        motor.set_to_position(kp=scale * _STIFFNESS, kv=scale * _DAMPING)
        motor.forcerange = [-ours[joint.name].torque, ours[joint.name].torque]
    return spec.compile()


class Shapes:
    """The whole robot's collision shapes, with its fingers open as far as they are told."""

    def __init__(self, urdf: Path, arms: list[Arm]) -> None:
        self._model = _spec_of(urdf).compile()
        self._data = mujoco.MjData(self._model)
        self._arms = arms
        joints = [each for each in ElementTree.parse(urdf).iter("joint") if each.find("mimic") is not None]
        self._mimics = {each.get("name"): each.find("mimic").attrib for each in joints}
        leaders = {each["joint"] for each in self._mimics.values() if "gripper" in each["joint"]}
        self._leaders = sorted(leaders, key=lambda name: "left" in name.split("_")[1])
        self._openings = [self._opening_of(name) for name in self._leaders]
        self._at_home = set[str]()
        self._at_home = self.touching([arm.home for arm in arms], [0, 0])

    def _move(self, leader: str, value: float) -> None:
        self._data.joint(leader).qpos = value
        for name, mimic in self._mimics.items():
            if mimic["joint"] == leader:
                self._data.joint(name).qpos = value * float(mimic.get("multiplier", 1)) + float(mimic.get("offset", 0))

    def _opening_of(self, leader: str) -> tuple[np.ndarray, np.ndarray]:
        """Widths, and the joint's value for each."""
        gripper = "_".join(leader.split("_")[:2])
        values = np.linspace(*self._model.joint(leader).range, 20)
        gaps = []
        for value in values:
            self._move(leader, value)
            mujoco.mj_kinematics(self._model, self._data)
            left, right = (self._data.body(f"{gripper}_fingertip_{side}_link").xpos for side in ("left", "right"))
            gaps.append(norm(left - right))
        return np.sort(gaps) - min(gaps), values[np.argsort(gaps)]

    def touching(self, joints, widths) -> set[str]:
        for leader, opening, width in zip(self._leaders, self._openings, widths, strict=False):
            self._move(leader, np.interp(width, *opening))
        _set(self._model, self._data, self._arms, joints, [0 * each for each in joints])
        bodies = (self._model.geom_bodyid[each.geom] for each in self._data.contact if -each.dist > _TOUCH_M)
        pairs = [sorted(self._model.body(body).name for body in pair) for pair in bodies]
        # One gripper's own fingers meet by design.
        apart = (
            pair for pair in pairs if not all(name.startswith(pair[0][:12]) and "gripper" in name for name in pair)
        )
        return {" and ".join(pair) for pair in apart} - self._at_home


def _set(model: mujoco.MjModel, data: mujoco.MjData, arms: list[Arm], joints, speeds) -> None:
    for arm, angles, rates in zip(arms, joints, speeds, strict=True):
        for joint, angle, rate in zip(arm.robot.joints, angles, rates, strict=True):
            data.joint(joint.name).qpos, data.joint(joint.name).qvel = angle, rate
    mujoco.mj_forward(model, data)


def play(model: mujoco.MjModel, shapes: Shapes, arms: list[Arm], episode: Episode) -> tuple[np.ndarray, list[set[str]]]:
    """For each feasible row: how far the tools are from their path in metres, and the links that collide."""
    streams = episode.streams()
    wanted = (streams.T_base_world(episode.bases) @ streams.robot_poses)[..., :3, 3]
    data = mujoco.MjData(model)
    motors = np.array([[model.actuator(joint.name).id for joint in arm.robot.joints] for arm in arms])
    ends = [data.body(model.joint(arm.robot.joints[-1].name).bodyid[0]) for arm in arms]
    errors, collisions = [], []
    for run in (each for each in runs(streams[FEASIBLE].all(1)) if each.stop - each.start > 1):
        path = CubicSpline(streams.times[run], streams[JOINTS][run])
        data.time = streams.times[run.start]
        _set(model, data, arms, path(data.time), path(data.time, 1))
        for row in range(run.start, run.stop):
            while data.time < streams.times[row] - model.opt.timestep / 2:
                data.ctrl[motors] = path(data.time) + _DAMPING / _STIFFNESS * path(data.time, 1)
                mujoco.mj_step(model, data)
            mujoco.mj_kinematics(model, data)
            tips = [
                transform(pose(e.xmat.reshape(3, 3), e.xpos), a.tip[:3, 3]) for e, a in zip(ends, arms, strict=True)
            ]
            errors.append(norm(tips - wanted[row]).max())
            reached = data.qpos[model.jnt_qposadr[model.actuator_trnid[motors, 0]]]
            collisions.append(shapes.touching(reached, streams.robot_widths[row]))
    return np.array(errors), collisions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("robot")
    parser.add_argument("urdf", type=Path)
    parser.add_argument("sources", nargs="+", type=Path)
    args = parser.parse_args()
    settings = load_settings()
    robot = load_robot(args.robot, settings.arm)
    arms = Arm(robot).for_tools(2)
    model = model_of(args.urdf, arms)
    shapes = Shapes(args.urdf, arms)
    for source in args.sources:
        played = [
            play(model, shapes, arms, each) for each in fitted(source, robot, settings)[0] if each.layout.robots == 2
        ]
        errors = 1e3 * np.concatenate([errors for errors, _ in played])
        hits = [pairs for _, collisions in played for pairs in collisions if pairs]
        print(
            f"{source.name}: {len(errors)} rows, {(errors <= 10).mean():.1%} within 10 mm, worst {errors.max():.1f} mm"
        )
        print(f"  {len(hits)} with a collision", dict(Counter(pair for pairs in hits for pair in pairs).most_common(6)))


if __name__ == "__main__":
    main()
