"""Each arm against MuJoCo, by way of a URDF written from its file."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks import synthetic
from benchmarks.arms import NAMES, TIMES, episode, followed, load
from benchmarks.bodies import body
from umi_tools.config import load_settings
from umi_tools.core.findings import UmiError
from umi_tools.core.streams import FEASIBLE, JOINTS
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.arm_builder import build_robot
from umi_tools.retarget.models.loader import load_robot, read_description
from umi_tools.retarget.models.urdf import read_urdf
from umi_tools.retarget.placement.fixed_base import place_arms


def from_urdf(text, **options):
    return build_robot(read_urdf(text), **options)


def _numbers(values):
    return " ".join(map(str, np.array(values, float).tolist()))


def _link(name, mass, centre, inertia):
    terms = " ".join(
        f'i{axes}="{value}"' for axes, value in zip(("xx", "yy", "zz", "xy", "xz", "yz"), inertia, strict=True)
    )
    inertial = f'<origin xyz="{_numbers(centre)}"/><mass value="{mass}"/><inertia {terms}/>'
    return f'<link name="{name}"><inertial>{inertial}</inertial></link>'


def urdf(robot, extra=""):
    parts, parent, hand = ['<link name="base"/>'], "base", robot.gripper

    def joined(name, kind, to, xyz, rpy, more=""):
        origin = f'<origin xyz="{_numbers(xyz)}" rpy="{_numbers(np.radians(rpy))}"/>'
        parts.append(
            f'<joint name="{name}" type="{kind}"><parent link="{to}"/><child link="{name}_"/>{origin}{more}</joint>'
        )
        return f"{name}_"

    for joint in robot.joints:
        unit = 1 if joint.slides else np.pi / 180
        low, high = np.multiply(joint.range or (0, 0), unit)
        limit = f'<limit lower="{low}" upper="{high}" effort="{joint.torque}" velocity="{joint.speed * unit}"/>'
        kind = "prismatic" if joint.slides else "revolute" if joint.range else "continuous"
        parent = joined(joint.name, kind, parent, joint.xyz, joint.rpy, f'<axis xyz="{_numbers(joint.axis)}"/>{limit}')
        parts.append(_link(parent, joint.mass, joint.centre, joint.inertia))
    flange = joined("tool", "fixed", parent, hand.xyz, hand.rpy)
    parts.append(_link(flange, hand.mass + 1e-9, [0, 0, hand.length / 4], [1e-9] * 3 + [0] * 3))
    # The FR3's last link, as published, has an inertia that is just short of possible.
    options = '<mujoco><compiler fusestatic="false" balanceinertia="true"/></mujoco>'
    return f'<robot name="arm">{options}{"".join(parts)}{extra}</robot>'


@pytest.mark.parametrize("name", NAMES)
def test_mujoco_reaches_the_path_with_our_joints_and_needs_our_torques(name):
    arm, rng = load(name), np.random.default_rng(0)
    model = mujoco.MjModel.from_xml_string(urdf(arm.robot))
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    data, poses = (
        mujoco.MjData(model),
        arm.replay(arm.home + 0.3 * np.sin(TIMES[:, None] * rng.uniform(0.5, 1, len(arm.home)))),
    )
    for target, joints in zip(poses[::20], followed(arm, episode(poses)).streams[JOINTS][:, 0][::20], strict=True):
        data.qpos, (data.qvel, data.qacc) = joints, rng.normal(size=(2, len(joints)))
        mujoco.mj_inverse(model, data)
        R = data.body("tool_").xmat.reshape(3, 3)
        assert np.linalg.norm(data.body("tool_").xpos + arm.robot.gripper.length * R[:, 2] - target[:3, 3]) < 1e-4
        assert np.degrees(Rotation.from_matrix(R.T @ target[:3, :3]).magnitude()) < 0.01
        assert arm.torque(joints[None], data.qvel[None], data.qacc[None])[0] == pytest.approx(
            data.qfrc_inverse, abs=0.01
        )


def _on_a_rail(robot):
    rail = replace(
        robot.joints[0], name="rail", slides=True, axis=(0, 1, 0), range=(-1, 1), speed=1, torque=900, home=0
    )
    return replace(robot, joints=[rail, *robot.joints])


@pytest.mark.parametrize("robot", [load("ur5e").robot, load("kinova_gen3").robot, _on_a_rail(load("ur5e").robot)])
def test_a_urdf_gives_the_same_arm_with_a_home_from_which_it_works(robot):
    original, read = Arm(robot), from_urdf(urdf(robot))
    arm = Arm(replace(read, gripper=replace(read.gripper, length=robot.gripper.length)))
    joints = original.home + 0.2 * np.sin(TIMES[:, None] + np.arange(len(arm.home)))
    assert np.abs(arm.replay(joints) - original.replay(joints)).max() < 1e-6
    assert arm.speeds == pytest.approx(original.speeds) and arm.high == pytest.approx(original.high)
    assert followed(arm, episode(original.replay(joints))).streams[FEASIBLE].all()


def test_an_arm_that_lies_flat_at_zero_gets_a_home_with_its_elbow_up():
    robot = load("ur5e").robot
    places = [(0, 0, 0.089), (0, 0.136, 0), (0, -0.12, 0.425), (0, 0, 0.392), (0, 0.093, 0), (0, 0, 0.095)]
    pitches = [0, 90, 0, 90, 0, 0]
    axes = np.eye(3)[[2, 1, 1, 1, 2, 1]]
    joints = [
        replace(joint, xyz=place, rpy=(0, pitch, 0), axis=tuple(axis))
        for joint, place, pitch, axis in zip(robot.joints, places, pitches, axes, strict=True)
    ]
    gripper = replace(robot.gripper, xyz=(0, 0.082, 0), rpy=(-90, 0, 0))
    arm = Arm(from_urdf(urdf(replace(robot, joints=joints, gripper=gripper))))
    shoulder, elbow, wrist = arm.skeleton(arm.home[None])[0, 2:5, 2]
    assert elbow > (shoulder + wrist) / 2


def test_a_urdfs_fingers_are_not_part_of_the_arm():
    finger = '<joint name="finger" type="prismatic"><parent link="tool_"/><child link="pad"/>'
    finger += '<limit lower="0" upper="0.04" effort="1" velocity="1"/></joint><link name="pad"/>'
    assert len(from_urdf(urdf(load("panda").robot, finger)).joints) == 7


@pytest.mark.parametrize("text", ["", "<robot", '<robot name="r"><link name="a"/></robot>'])
def test_a_wrong_urdf_gets_a_remedy(text):
    with pytest.raises(UmiError, match="xacro"):
        from_urdf(text)


def _fingers(axis, shape):
    """Two that slide apart, under names that do not say what they are."""
    return "".join(
        f'<joint name="joint{8 + index}" type="prismatic"><parent link="tool_"/><child link="link{8 + index}"/>'
        f'<origin xyz="0 0 0.05"/><axis xyz="{_numbers(np.multiply(axis, sign))}"/>'
        '<limit lower="0" upper="0.035" effort="1" velocity="1"/></joint>'
        f'<link name="link{8 + index}"><collision>{shape}</collision></link>'
        for index, sign in enumerate((1, -1))
    )


@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 1, 0), (0.6, 0.8, 0)])
def test_the_tool_is_where_the_fingers_end_and_opens_as_they_move(axis):
    original = load("ur5e")
    box = '<origin xyz="0 0 0.03"/><geometry><box size="0.01 0.01 0.06"/></geometry>'
    read = from_urdf(urdf(original.robot, _fingers(axis, box)))
    flange = Arm(replace(original.robot, gripper=replace(original.robot.gripper, length=0)))
    T = np.linalg.inv(flange.replay(original.home[None])[0]) @ Arm(read).replay(original.home[None])[0]
    assert T[:3, 3] == pytest.approx([0, 0, 0.11], abs=1e-6) and abs(T[:3, 0] @ axis) == pytest.approx(1)
    assert len(read.joints) == 6 and read.gripper.stroke == pytest.approx(0.07) and "70 mm" in read.reading


def _two_armed():
    right, left = (urdf(arm.robot) for arm in body("g1").for_tools(2))
    own = left[left.index('<joint name="left_shoulder_pitch_joint"') : -len("</robot>")]
    return right.replace("</robot>", f"{own.replace('tool', 'left_tool')}</robot>")


def test_a_humanoid_is_questioned_and_then_read_with_both_arms():
    with pytest.raises(UmiError, match=r"2 limbs.*--tip"):
        from_urdf(_two_armed())
    read = from_urdf(_two_armed(), tips=["tool_", "left_tool_"])
    assert read.shared == 3 and [joint.name.split("_")[0] for joint in read.left.joints] == ["left"] * 7
    assert len(from_urdf(_two_armed(), tips=["tool_"], root="waist_pitch_joint_").joints) == 7


def test_one_arm_of_a_humanoid_keeps_its_waist_and_stands_beside_the_table():
    read = from_urdf(_two_armed(), tips=["tool_"])
    assert read.shared == 3 and read.left is None
    (stand,) = place_arms(Arm(read), [synthetic.source(range(1), 0)[0].streams()], table=0.0)
    assert stand.table_height is None and stand.T_world_base[2, 3] != 0


def test_xacro_and_mjcf_give_the_arm_that_the_urdf_does(tmp_path):
    text = urdf(load("ur5e").robot)
    macro = '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:property name="kind" value="fixed"/>'
    (tmp_path / "arm.xacro").write_text(
        text.replace('<robot name="arm">', macro).replace('e="fixed"><p', 'e="${kind}"><p')
    )
    (tmp_path / "arm.xml").write_text(mujoco.MjSpec.from_string(text).to_xml())
    joints = np.random.default_rng(0).uniform(-1, 1, (5, 6))
    for path in tmp_path.iterdir():
        read = Arm(build_robot(read_description(path)))
        assert np.abs(read.replay(joints) - Arm(from_urdf(text)).replay(joints)).max() < 1e-4


def test_a_xacro_file_is_given_its_arguments(tmp_path):
    macro = '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    text = urdf(load("ur5e").robot).replace('<robot name="arm">', macro + '<xacro:if value="$(arg on)"/>')
    (path := tmp_path / "arm.xacro").write_text(text.replace('"elbow"', '"$(arg prefix)elbow"'))
    with pytest.raises(UmiError, match=r"arm\.xacro="):
        load_robot(str(path), load_settings().arm)
    settings = load_settings(assignments=["arm.xacro={prefix: my_, 'on': true}"])
    assert load_robot(str(path), settings.arm).joints[2].name == "my_elbow"


def test_a_hand_of_many_fingers_is_solved_to_the_frame_that_is_named():
    grasp = '<joint name="g" type="fixed"><parent link="tool_"/><child link="grasp"/><origin xyz="0 0 0.1"/></joint>'
    box = '<geometry><box size="0.01 0.01 0.06"/></geometry>'
    thumb = (
        _fingers((0, 1, 0), box)
        .replace("joint8", "a")
        .replace("joint9", "b")
        .replace("link8", "c")
        .replace("link9", "d")
    )
    text = urdf(load("ur5e").robot, f'{grasp}<link name="grasp"/>{_fingers((1, 0, 0), box)}{thumb}')
    with pytest.raises(UmiError, match="one line"):
        from_urdf(text)
    named = from_urdf(text, tips=["grasp"])
    sideways = from_urdf(
        text.replace('xyz="0 0 0.1"/></joint>', 'xyz="0 0 0.1" rpy="0 -1.57 0"/></joint>'), tips=["grasp"]
    )
    assert "at grasp" in named.reading and Arm(sideways).tip[:3, 2:] == pytest.approx(Arm(named).tip[:3, 2:], abs=1e-6)
