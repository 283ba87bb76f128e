"""python -m benchmarks.menagerie FILE[:TIP[:TIP]] ...: MJCF robots as umi reads them, against MuJoCo.

For each arm: how far our last joint is from MuJoCo's at random joints, and our stroke beside MuJoCo's. That is how far
the fingers part when MuJoCo simulates the whole scene, with the gap that it measures between them when they are shut.
A robot with several limbs is given those that its refusal lists, less its legs, wheels and head.
"""

import re
import sys
from itertools import product
from pathlib import Path

import mujoco
import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import angle_between, inverse, norm, pose
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.arm_builder import build_robot
from umi_tools.retarget.models.loader import read_description
from umi_tools.retarget.models.robot import Robot


def load(path: Path, tips: list[str]) -> Robot:
    description = read_description(path)
    try:
        return build_robot(description, tips)
    except UmiError as error:
        if tips or not (listed := re.search(r"from: (.*)\. --root", error.finding.remedy)):
            raise
        arms = [
            name for name in listed[1].split(", ") if not re.search("ank|foot|leg|hip|toe|head|neck|wheel", name, re.I)
        ]
        return build_robot(description, sorted(arms, key=lambda name: not re.search("right|^r_|_r$", name, re.I)))


def chain_error(arm: Arm, model: mujoco.MjModel) -> tuple[float, float]:
    """The worst distance in metres and angle in radians of the last link, over random postures."""
    data = mujoco.MjData(model)
    ids = [model.joint(joint.name).id for joint in arm.robot.joints]
    postures = np.random.default_rng(0).uniform(arm.low.clip(-3), arm.high.clip(max=3), (50, len(ids)))
    theirs = []
    for data.qpos[model.jnt_qposadr[ids]] in postures:
        mujoco.mj_kinematics(model, data)
        theirs.append(pose(data.xmat[model.jnt_bodyid[ids[-1]]].reshape(3, 3), data.xanchor[ids[-1]]))
    ours, T = arm.tree.frames(postures)[:, -1], np.array(theirs)
    return norm(ours[:, :3, 3] - T[:, :3, 3]).max(), angle_between(ours[:, :3, :3], T[:, :3, :3]).max()


def simulated_stroke(arm: Arm, model: mujoco.MjModel) -> float | None:
    """The widest opening between the two links, one on each side, that are nearest the tool point when shut."""
    last = model.jnt_bodyid[model.joint(arm.robot.joints[-1].name).id]
    beyond = {last}
    for body in range(last + 1, model.nbody):
        beyond |= {body} if model.body_parentid[body] in beyond else set()
    fingers = [body for body in beyond if model.body_weldid[body] != last]
    joints = {joint for joint in range(model.njnt) if model.jnt_bodyid[joint] in fingers}
    tendons = {t for t in range(model.ntendon) if model.wrap_objid[model.tendon_adr[t]] in joints}
    drives = [
        a
        for a in range(model.nu)
        if model.actuator_trnid[a, 0] in (tendons if model.actuator_trntype[a] == 3 else joints)
    ]
    if not drives:
        return None
    model.opt.gravity[:] = 0
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    states, rests = [], []
    for controls in product(
        *(model.actuator_ctrlrange[a] if model.actuator_ctrllimited[a] else (-3, 3) for a in drives)
    ):
        data = mujoco.MjData(model)
        data.ctrl[drives] = controls
        mujoco.mj_step(model, data, round(8 / model.opt.timestep))
        rests.append(data)
        T = pose(data.xmat.reshape(-1, 3, 3), data.xpos)
        states.append(inverse(T[last] @ pose(np.eye(3), model.joint(arm.robot.joints[-1].name).pos) @ arm.tip) @ T)
    geoms = [geom for geom in range(model.ngeom) if model.geom_bodyid[geom] in fingers]
    centres = np.array([[T[model.geom_bodyid[g]] @ [*model.geom_pos[g], 1] for g in geoms] for T in states])[..., :3]
    shut = norm(centres).sum(1).argmin()
    sides = np.sign(centres[norm(centres).sum(1).argmax(), :, 0] - centres[shut, :, 0])
    pads = [
        model.geom_bodyid[geoms[np.where(sides == side, norm(centres[shut]), np.inf).argmin()]]
        for side in {*sides} - {0}
    ]
    first, second = ([(T[pad] @ inverse(states[shut][pad]))[:3, 3] for T in states] for pad in [*pads, last][:2])
    pairs = product(*([geom for geom in geoms if model.geom_bodyid[geom] == pad] for pad in pads))
    gap = min(mujoco.mj_geomDistance(model, rests[shut], *pair, 1, None) for pair in pairs) if len(pads) == 2 else 0
    return float(norm(np.subtract(first, second)).max() + max(gap, 0))


def report(path: Path, tips: list[str]) -> str:
    robot = load(path, tips)
    lines = []
    for arm in Arm(robot).for_tools(2 if robot.left else 1):
        metres, radians = chain_error(arm, model := mujoco.MjModel.from_xml_path(str(path)))
        lines.append(f"{len(arm.home)} joints, off by {1e3 * metres:.6f} mm and {np.degrees(radians):.4f}°")
        if stroke := simulated_stroke(arm, model):
            lines[-1] += f", stroke {1e3 * arm.robot.gripper.stroke:.1f} mm for {1e3 * stroke:.1f}"
    return f"{'; '.join(lines)}\n    {robot.reading}"


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        file, *named = argument.split(":")
        try:
            print(f"{file}: {report(Path(file), named)}", flush=True)
        except UmiError as error:
            print(f"{file}: refused: {error}", flush=True)
