"""Reads an MJCF file. MuJoCo compiles it, and drives its fingers through whatever linkage they have."""

from functools import partial
from itertools import product
from pathlib import Path

import mujoco
import numpy as np
import pinocchio as pin
from scipy.spatial.transform import Rotation

from umi_tools.core.findings import UmiError, cause_of
from umi_tools.core.geometry import exp, pose, transform

from .description import BALL, CUBE, CYLINDER, MOST_FINGER_DRIVES, Description, Shape

_Joint = mujoco.mjtJoint
_Geom = mujoco.mjtGeom
_ARM_DAMPING = 100.0  # It keeps an arm still enough, with no gravity and its own actuators off.
_FULL_DRIVE = 10.0  # For an actuator with no range: beyond any finger's travel, and enough force to move one.
_RIGID = 0.999  # The impedance of linkages and of joints' limits, which a strong motor would otherwise stretch.
_SETTLING_S = 6.0
_LEAST_MASS = 1e-6  # For a link whose mass was to come from a mesh that is missing.


def _compile(path: Path) -> tuple[mujoco.MjModel, bool]:
    """The model without its textures and any meshes that are missing, and whether all were there."""
    try:
        spec = mujoco.MjSpec.from_file(str(path.absolute()))
        for material in spec.materials:
            material.textures = [""] * len(material.textures)
        for texture in spec.textures:
            spec.delete(texture)
        gone = [m for m in spec.meshes if m.file and not Path(spec.modelfiledir, m.compiler.meshdir, m.file).exists()]
        names = {mesh.name or Path(mesh.file).stem for mesh in gone}
        geoms = [geom for geom in spec.geoms if geom.meshname in names]
        is_whole = not any(geom.contype or geom.conaffinity for geom in geoms)
        for element in (*geoms, *gone):
            spec.delete(element)
        if gone:
            spec.compiler.boundmass = spec.compiler.boundinertia = _LEAST_MASS
        return spec.compile(), is_whole
    except ValueError as error:
        cause = cause_of(error)[:300]
        remedy = "Keep the files that it includes beside it, and check that MuJoCo itself opens it."
        raise UmiError("bad_robot", f"MuJoCo does not compile it: {cause}.", remedy) from error


def _pose(quaternion: np.ndarray, position: np.ndarray) -> np.ndarray:
    return pose(Rotation.from_quat(quaternion, scalar_first=True).as_matrix(), position)


def _robot_bodies(compiled: mujoco.MjModel) -> list[int]:
    """Those of the trees with the most joints, or nearly. A scene's table, objects and drawers have fewer."""
    roots = compiled.body_rootid[compiled.jnt_bodyid[compiled.jnt_type != _Joint.mjJNT_FREE.value]]
    joints = np.bincount(roots, minlength=compiled.nbody)
    return np.flatnonzero((2 * joints > joints.max())[compiled.body_rootid]).tolist()


def _points(compiled: mujoco.MjModel, geom: int) -> np.ndarray:
    size = compiled.geom_size[geom]
    match _Geom(compiled.geom_type[geom]):
        case _Geom.mjGEOM_MESH | _Geom.mjGEOM_SDF:
            mesh = compiled.geom_dataid[geom]
            return compiled.mesh_vert[compiled.mesh_vertadr[mesh] :][: compiled.mesh_vertnum[mesh]].astype(float)
        case _Geom.mjGEOM_SPHERE:
            return BALL * size[0]
        case _Geom.mjGEOM_ELLIPSOID:
            return BALL * size
        case _Geom.mjGEOM_CYLINDER:
            return CYLINDER * size[[0, 0, 1]]
        case _Geom.mjGEOM_CAPSULE:
            return BALL * size[0] + np.outer(np.sign(BALL[:, 2]), [0, 0, size[1]])
    return CUBE * size


def _shapes_of(compiled: mujoco.MjModel, body: int) -> list[np.ndarray]:
    """Its geoms that collide, or else all that it has, in its own frame."""
    geoms = np.flatnonzero((compiled.geom_bodyid == body) & (compiled.geom_type > _Geom.mjGEOM_HFIELD.value)).tolist()
    solid = [geom for geom in geoms if compiled.geom_contype[geom] or compiled.geom_conaffinity[geom]]
    return [transform(_pose(compiled.geom_quat[g], compiled.geom_pos[g]), _points(compiled, g)) for g in solid or geoms]


def _most_torque(compiled: mujoco.MjModel, joint: int) -> float:
    """The least of the joint's own limit and its actuators' together."""
    own = (compiled.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT.value) & (compiled.actuator_trnid[:, 0] == joint)
    forces = np.where(compiled.actuator_forcelimited, np.abs(compiled.actuator_forcerange).max(1), np.inf)
    is_motor = (compiled.actuator_biastype == mujoco.mjtBias.mjBIAS_NONE.value) & compiled.actuator_ctrllimited
    by_control = np.abs(compiled.actuator_ctrlrange).max(1) * compiled.actuator_gainprm[:, 0]
    forces = np.minimum(forces, np.where(is_motor, by_control, np.inf))
    torque = np.abs(forces[own] * compiled.actuator_gear[own, 0]).sum() or np.inf
    return min(torque, np.abs(compiled.jnt_actfrcrange[joint]).max() if compiled.jnt_actfrclimited[joint] else np.inf)


def _add_joint(
    model: pin.Model, compiled: mujoco.MjModel, joint: int, parent: int, T_parent_body: np.ndarray
) -> tuple[int, np.ndarray]:
    """Adds one of a body's joints. Gives its index, and the body's pose in it."""
    name = compiled.joint(joint).name or f"joint{joint}"
    axis, anchor = compiled.jnt_axis[joint], compiled.jnt_pos[joint]
    T_parent_joint = T_parent_body @ pose(np.eye(3), anchor)
    if compiled.jnt_type[joint] == _Joint.mjJNT_BALL.value:
        index = model.addJoint(parent, pin.JointModelSpherical(), pin.SE3(T_parent_joint), name)
    else:
        slides = compiled.jnt_type[joint] == _Joint.mjJNT_SLIDE.value
        to_zero = -compiled.qpos0[compiled.jnt_qposadr[joint]] * axis  # The file draws it at its `ref`.
        T_parent_joint = T_parent_joint @ (pose(np.eye(3), to_zero) if slides else pose(exp(to_zero), np.zeros(3)))
        kind = pin.JointModelPrismaticUnaligned if slides else pin.JointModelRevoluteUnaligned
        ends = compiled.jnt_range[joint] if compiled.jnt_limited[joint] else (-np.inf, np.inf)
        limits = np.array([_most_torque(compiled, joint), np.inf, *ends])[:, None]
        index = model.addJoint(parent, kind(axis.copy()), pin.SE3(T_parent_joint), name, *limits)
    return index, pose(np.eye(3), -anchor)


def _add_link(model: pin.Model, compiled: mujoco.MjModel, body: int, joint: int, T_joint_body: np.ndarray) -> None:
    """Adds a body's mass, and a frame for it and for each of its sites."""
    inertia = pin.Inertia(compiled.body_mass[body], np.zeros(3), np.diag(compiled.body_inertia[body]))
    T_body_inertia = _pose(compiled.body_iquat[body], compiled.body_ipos[body])
    model.appendBodyToJoint(joint, inertia, pin.SE3(T_joint_body @ T_body_inertia))
    name = compiled.body(body).name or f"body{body}"
    model.addFrame(pin.Frame(name, joint, 0, pin.SE3(T_joint_body), pin.FrameType.BODY))
    for site in np.flatnonzero(compiled.site_bodyid == body):
        T = pin.SE3(T_joint_body @ _pose(compiled.site_quat[site], compiled.site_pos[site]))
        model.addFrame(pin.Frame(compiled.site(site).name or f"site{site}", joint, 0, T, pin.FrameType.OP_FRAME))


def _mimics(compiled: mujoco.MjModel, names: dict[int, str]) -> dict[str, tuple[str, float, float]]:
    found = {}
    for each in np.flatnonzero((compiled.eq_type == mujoco.mjtEq.mjEQ_JOINT.value) & compiled.eq_active0):
        pair = [compiled.eq_obj1id[each], compiled.eq_obj2id[each]]
        if names.keys() >= {*pair}:
            (offset, factor), (own, leaders) = compiled.eq_data[each, :2], compiled.qpos0[compiled.jnt_qposadr[pair]]
            found[names[pair[0]]] = names[pair[1]], float(factor), float(own + offset - factor * leaders)
    return found


def _drive_fingers(
    compiled: mujoco.MjModel, model: pin.Model, joint_of: dict[int, int], fingers: list[int]
) -> list[np.ndarray]:
    """Where the fingers come to rest, with each of their actuators at either end."""
    own = [joint_of[finger] for finger in fingers if model.joints[finger].nq == 1]
    places = [model.joints[finger].idx_q for finger in fingers if model.joints[finger].nq == 1]
    alone = compiled.__copy__()
    moves = np.isin(alone.dof_jntid, own)
    alone.dof_damping[~moves] = _ARM_DAMPING
    alone.opt.gravity[:] = 0
    alone.eq_solimp[:, :2] = alone.jnt_solimp[:, :2] = _RIGID
    alone.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    data = mujoco.MjData(alone)
    ends = np.where(alone.actuator_ctrllimited[:, None], alone.actuator_ctrlrange, [-_FULL_DRIVE, _FULL_DRIVE])

    def forces(actuator: int, end: int) -> np.ndarray:
        data.ctrl[actuator] = ends[actuator, end]
        mujoco.mj_forward(alone, data)
        return data.qfrc_actuator[moves].copy()

    drives = [actuator for actuator in range(alone.nu) if np.any(forces(actuator, 0) != forces(actuator, 1))]
    others = np.setdiff1d(range(alone.nu), drives).astype(int)
    alone.actuator_gainprm[others] = alone.actuator_biasprm[others] = 0
    ranges = np.where(alone.jnt_limited[own, None], alone.jnt_range[own], [-np.inf, np.inf])
    postures = []
    for controls in product(*ends[drives]) if 0 < len(drives) <= MOST_FINGER_DRIVES else ():
        mujoco.mj_resetData(alone, data)
        data.ctrl[drives] = controls
        mujoco.mj_step(alone, data, round(_SETTLING_S / alone.opt.timestep))
        if data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            return []
        postures.append(q := pin.neutral(model))
        q[places] = data.qpos[alone.jnt_qposadr[own]].clip(*ranges.T)
    return postures


def read_mjcf(path: Path) -> Description:
    """The robot in a file or in its scene, in the file's world. A free base stands where the file puts it."""
    mujoco.set_mju_user_warning(lambda text: None)  # It would leave a log in the working folder.
    compiled, has_its_meshes = _compile(path)
    model = pin.Model()
    carriers = {0: (0, np.eye(4))}  # By body: the joint that carries it, and its pose there.
    joint_of = {}  # MuJoCo's number for each of the model's joints.
    shapes: list[Shape] = []
    for body in _robot_bodies(compiled):
        carrier, T = carriers[compiled.body_parentid[body]]
        T = T @ _pose(compiled.body_quat[body], compiled.body_pos[body])
        for joint in np.flatnonzero(
            (compiled.jnt_bodyid == body) & (compiled.jnt_type != _Joint.mjJNT_FREE.value)
        ).tolist():
            carrier, T = _add_joint(model, compiled, joint, carrier, T)
            joint_of[carrier] = joint
        carriers[body] = carrier, T
        _add_link(model, compiled, body, carrier, T)
        shapes += [(carrier, transform(T, points)) for points in _shapes_of(compiled, body)]
    mimics = _mimics(compiled, {joint: model.names[index] for index, joint in joint_of.items()})
    drive = partial(_drive_fingers, compiled, model, joint_of)
    return Description(model, mimics, shapes, has_its_meshes and bool(shapes), drive)
