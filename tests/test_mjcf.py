"""An MJCF file gives the robot that MuJoCo compiles from it."""

import mujoco
import numpy as np
import pytest

import umi_tools
from benchmarks import synthetic
from benchmarks.menagerie import chain_error
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import norm
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.arm_builder import build_robot
from umi_tools.retarget.models.loader import read_description

from .sample import told, umi

LINKS = ("0 0 1", 0.05), ("0 1 0", 0.42), ("0 1 0", 0.39), ("0 0 1", 0.06), ("0 1 0", 0.08), ("0 0 1", 0.03)
CUBE = "".join(f"v {x} {y} {z}\n" for x in (-20, 20) for y in (-20, 20) for z in (0, 40))
CUBE += "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n"
# Each finger is a parallelogram with 50 mm sides, closed by a constraint. Its crank turns 45° outwards.
FINGER = """
<body name="crank{n}" pos="{s}0.01 0 0.03"><joint name="crank{n}" axis="0 {s}1 0" range="0 45" damping="0.1"/>
  <geom type="capsule" size="0.003" fromto="0 0 0 0 0 0.05"/>
  <body name="pad{n}" pos="0 0 0.05"><joint name="pad{n}" axis="0 1 0" damping="0.01"/>
    <geom type="box" size="0.005 0.01 0.02" pos="0 0 0.02"/></body></body>
<body name="rod{n}" pos="{s}0.03 0 0.03"><joint name="rod{n}" axis="0 1 0" damping="0.01"/>
  <geom type="capsule" size="0.003" fromto="0 0 0 0 0 0.05"/></body>"""
LINKAGE = """<equality><joint joint1="crank1" joint2="crank0"/>
  <connect body1="rod0" body2="pad0" anchor="0 0 0.05"/><connect body1="rod1" body2="pad1" anchor="0 0 0.05"/>
</equality>
<actuator><position joint="crank0" kp="5" ctrlrange="0 0.7854"/></actuator>"""


def arm(name="", root='pos="0.1 0 0.05" euler="0 0 180"', hand="", joint=""):
    text, height = f'<body name="{name}base" {root}>', 0.1
    for number, (axis, length) in enumerate(LINKS):
        text += f'<body name="{name}link{number}" pos="0 0 {height}">'
        text += f'<joint name="{name}joint{number}" axis="{axis}" range="-160 160" {joint}/>'
        text += f'<geom type="capsule" size="0.02" fromto="0 0 0 0 0 {length}"/>'
        height = length
    return text + hand + "</body>" * (len(LINKS) + 1)


def written(path, world, rest=""):
    path.write_text(f"<?xml version='1.0'?><!-- An arm. --><mujoco>{rest}<worldbody>{world}</worldbody></mujoco>")
    return path


def loaded(path, *tips):
    robot = build_robot(read_description(path), tips)
    for each in Arm(robot).for_tools(len(tips) or 1):
        assert max(chain_error(each, mujoco.MjModel.from_xml_path(str(path)))) < 1e-6
    return robot


@pytest.mark.parametrize("joint", ["", 'ref="25" pos="0.01 0 0.02"'])
def test_a_turned_arm_in_a_scene_is_where_mujoco_puts_it(tmp_path, joint):
    defaults = '<default><default class="a"/></default><default><default class="b"/></default>'
    written(tmp_path / "arm.xml", arm(joint=joint), defaults)
    things = '<geom type="plane" size="2 2 1"/><body pos="1 0 0"><freejoint/><geom size="0.3"/></body>'
    robot = loaded(written(tmp_path / "scene.xml", things, '<include file="arm.xml"/>'))
    assert len(robot.joints) == 6 and not robot.base_hulls and abs(robot.joints[0].home) < 80


def test_mujoco_reaches_a_retargeted_path_with_a_turned_arm(tmp_path):
    path = written(tmp_path / "arm.xml", arm(hand='<site name="flange" pos="0 0 0.03"/>'))
    source = synthetic.write(tmp_path / "set.zip", synthetic.source(range(1), 0, 10))
    (entry,) = told("retarget", source, "--robot", path, "-o", tmp_path / "out")["episodes"]
    (episode,) = umi_tools.load_episodes(tmp_path / "out")
    *place, yaw = entry["arm"]["bases"][0]
    spec = mujoco.MjSpec()
    spec.attach(
        mujoco.MjSpec.from_file(str(path)),
        frame=spec.worldbody.add_frame(pos=place, euler=[0, 0, np.degrees(yaw)]),
        prefix="",
    )
    data = mujoco.MjData(model := spec.compile())
    assert episode.feasible.all()
    for data.qpos, target in zip(episode.joints[:, 0], episode.poses[:, 0], strict=True):
        mujoco.mj_kinematics(model, data)
        assert norm(data.site("flange").xpos + 0.235 * data.site("flange").xmat[2::3] - target[:3, 3]) < 1e-3


def test_two_arms_in_one_file_are_asked_about_and_then_both_read(tmp_path):
    path = written(tmp_path / "two.xml", arm("right", 'pos="0.5 0 0" euler="0 0 180"') + arm("left", 'pos="-0.5 0 0"'))
    with pytest.raises(UmiError, match=r"--tip.*rightlink5, leftlink5"):
        loaded(path)
    assert loaded(path, "rightlink5", "leftlink5").left


@pytest.mark.parametrize("kind", ["mesh", "capsule"])
def test_a_mesh_has_its_default_scale_and_a_capsule_may_be_fitted_to_it(tmp_path, kind):
    (tmp_path / "cube.obj").write_text(CUBE)
    assets = '<default><mesh scale="0.001 0.001 0.001"/></default><asset><mesh file="cube.obj"/></asset>'
    path = written(tmp_path / "arm.xml", arm(hand=f'<geom type="{kind}" mesh="cube" pos="0 0 0.05"/>'), assets)
    assert np.max(loaded(path).joints[-1].hulls[1], 0) == pytest.approx([0.02, 0.02, 0.09], abs=0.012)
    (tmp_path / "cube.obj").unlink()
    assert "capsules" in build_robot(read_description(path)).reading


def test_a_linkages_stroke_is_that_of_its_pads(tmp_path):
    fingers = FINGER.format(n=0, s="") + FINGER.format(n=1, s="-")
    options = '<option integrator="implicitfast"/><default><joint armature="0.001"/></default>'
    robot = loaded(written(tmp_path / "arm.xml", arm(hand=fingers), options + LINKAGE))
    assert (robot.gripper.stroke, robot.gripper.length) == pytest.approx((0.01 + 0.1 * 0.5**0.5, 0.12), abs=0.001)


def test_a_file_that_mujoco_refuses_is_refused_in_its_words(tmp_path):
    source = synthetic.write(tmp_path / "set.zip", synthetic.source(range(1), 0, 10))
    path = written(tmp_path / "scene.xml", "", '<include file="gone.xml"/>')
    assert "gone.xml" in umi("retarget", source, "--robot", path, status=1).stderr
