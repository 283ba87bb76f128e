"""Makers' URDFs, retargeted by umi and then posed by MuJoCo.

python -m benchmarks.urdfs FILE[:TIP] ...

For each: how far MuJoCo's last link is from where we took it to be, the angle between the filmed opening and the way
that its fingers move, and how far its fingers' shapes end beyond the filmed point.
"""

import sys
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import inverse, norm, pose, transform, unit
from umi_tools.core.streams import JOINTS
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.arm_builder import build_robot
from umi_tools.retarget.models.loader import read_description

from .arms import TIMES, episode, followed

_COMPILER = 'fusestatic="false" balanceinertia="true" boundmass="1e-3" boundinertia="1e-6" strippath="false"'


def in_mujoco(path: Path) -> mujoco.MjModel:
    """With the collision meshes that lie in its package, in the forms that MuJoCo reads."""
    xml = ElementTree.parse(path).getroot()
    files = [file for file in path.parents[1].rglob("*") if file.suffix.lower() in (".stl", ".obj")]
    nearby = {file.parts[-2:]: file for file in files}
    for link in xml.findall("link"):
        for shape in [*link.findall("visual"), *link.findall("collision")]:
            mesh = shape.find("geometry/mesh")
            name = None if mesh is None else Path(mesh.get("filename")).parts[-2:]
            if shape.tag == "visual" or (name and name not in nearby):
                link.remove(shape)
            elif name:
                mesh.set("filename", str(nearby[name].absolute()))
    for other in xml.findall("mujoco"):
        xml.remove(other)
    xml.append(ElementTree.fromstring(f"<mujoco><compiler {_COMPILER}/></mujoco>"))
    return mujoco.MjModel.from_xml_string(ElementTree.tostring(xml, encoding="unicode"))


def _beyond(model: mujoco.MjModel, body: int, last: int) -> bool:
    return body != 0 and (model.body_parentid[body] == last or _beyond(model, model.body_parentid[body], last))


def _finger_meshes(model: mujoco.MjModel, data: mujoco.MjData, last: int) -> list[np.ndarray]:
    meshes = []
    for geom in range(model.ngeom):
        if _beyond(model, model.geom_bodyid[geom], last):
            points = model.geom_aabb[geom, 3:] * np.array(list(product((-1, 1), repeat=3)))
            if (mesh := model.geom_dataid[geom]) >= 0:
                points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            meshes.append(points @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])
    return meshes


def checked(path: Path, tips: list[str]) -> str:
    arm = Arm(build_robot(read_description(path), tips))
    model = in_mujoco(path)
    data = mujoco.MjData(model)
    poses = arm.replay((arm.home + 0.2 * np.sin(TIMES[:, None] + np.arange(len(arm.home)))).clip(arm.low, arm.high))
    for joint, value in zip(arm.robot.joints, followed(arm, episode(poses)).streams[JOINTS][-1, 0], strict=True):
        data.joint(joint.name).qpos = value
    mujoco.mj_forward(model, data)
    last = model.joint(arm.robot.joints[-1].name).bodyid[0]
    reached = pose(data.xmat[last].reshape(3, 3), data.xpos[last]) @ arm.tip
    figures = [f"chain {1e3 * norm(reached[:3, 3] - poses[-1, :3, 3]):.3f} mm"]
    angles = []
    for joint in range(model.njnt):
        body = model.jnt_bodyid[joint]
        if body != last and model.body_weldid[model.body_parentid[body]] == last:
            J = np.zeros((3, model.nv))
            mujoco.mj_jac(model, data, J, None, poses[-1, :3, 3].copy(), body)
            across = (J[:, model.jnt_dofadr[joint]] @ poses[-1, :3, :3])[:2]
            angles += [np.degrees(np.arccos(min(abs(unit(across)[0]), 1)))] if norm(across) > 0.01 else []
    figures += [f"opening {max(angles):.1f}°"] if angles else []
    if angles and (meshes := _finger_meshes(model, data, last)):
        figures.append(f"tips {1e3 * transform(inverse(poses[-1]), np.concatenate(meshes))[:, 2].max():+.1f} mm")
    return "; ".join(figures)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        file, *named = argument.split(":")
        try:
            print(f"{Path(file).name}: {checked(Path(file), named)}")
        except (UmiError, ValueError) as error:
            print(f"{Path(file).name}: {type(error).__name__}: {error}")
