"""Collisions by meshes, and with what the map has seen."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial import ConvexHull

import umi_tools
from benchmarks.arms import FREE, TIMES, episode, followed, load
from benchmarks.bodies import body, walk
from umi_tools.config import load_settings
from umi_tools.core.streams import BASE_POSE, FEASIBLE, POSE
from umi_tools.datasets.loader import open_dataset
from umi_tools.retarget.collision.surfaces import surfaces
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.branches import attempt
from umi_tools.retarget.kinematics.ik import Solver
from umi_tools.retarget.models.arm_builder import build_robot
from umi_tools.retarget.models.loader import read_description
from umi_tools.retarget.placement import mobile_base
from umi_tools.retarget.placement.fixed_base import place_arms

from .test_robot_models import urdf

UR = load("ur5e")
SWEEP = np.add(UR.home, [0, 0.7, -0.7, 0, 0, 0]) + np.outer(0.5 * (TIMES - 2), [1, 0, 0, 0, 0, 0])
CUBE = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5


def with_a_housing(folder, more=""):
    """The elbow has a motor's housing on one side, well outside any capsule."""
    corners = 0.1 * CUBE + [0, 0, -0.25]
    faces = [f"f {a} {b} {c}" for a, b, c in ConvexHull(corners).simplices + 1]
    (folder / "housing.obj").write_text("\n".join([*(f"v {x} {y} {z}" for x, y, z in corners), *faces]))
    link = f'<link name="{UR.robot.joints[2].name}_">'
    shape = '<collision><geometry><mesh filename="{}"/></geometry></collision>'
    shapes = shape.format(folder / "housing.obj") + (shape.format(more) if more else "")
    (folder / "arm.urdf").write_text(urdf(UR.robot).replace(link, link + shapes))
    return folder / "arm.urdf"


def test_a_mesh_meets_a_box_in_the_rows_that_mujoco_says(tmp_path):
    path = with_a_housing(tmp_path)
    arm = Arm(build_robot(read_description(path)))
    centre = (arm.tree.frames(SWEEP)[120, 2] @ [0, 0, -0.25, 1])[:3]
    corners = np.array([centre - 0.02, centre + 0.02])
    spec = mujoco.MjSpec.from_file(str(path))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=centre, size=[0.02] * 3)
    model = spec.compile()
    data = mujoco.MjData(model)
    distances = []
    for data.qpos in SWEEP:
        mujoco.mj_kinematics(model, data)
        distances.append(mujoco.mj_geomDistance(model, data, 0, 1, 1.0, None))
    hit = FREE.links(arm, SWEEP).into_box(corners) > 0
    assert 0.1 < hit.mean() < 0.9 and (hit == np.less(distances, 0))[np.abs(distances) > 1e-3].all()
    assert (FREE.links(UR, SWEEP).into_box(corners)[hit] < 0).all(), "capsules miss it"
    mapped = replace(FREE, surfaces=centre[None])
    inside = mapped.links(arm, SWEEP).into_points(mapped.surface_tree)
    assert inside[120] == pytest.approx(0.05, abs=1e-3) and not (inside > 0)[~hit].any()


def test_one_missing_mesh_is_said_and_capsules_serve(tmp_path):
    path = with_a_housing(tmp_path, "package://gone/forearm.stl")
    robot = build_robot(read_description(path))
    assert "capsules" in robot.reading and not Arm(robot).has_meshes


def test_a_mapped_shelf_is_hit_when_the_elbow_passes_and_the_base_is_stood_clear():
    taken = episode(UR.replay(SWEEP))
    elbow = UR.skeleton(SWEEP)[:, 3]
    stray = elbow[10]
    handled = taken[POSE][0, 0, :3, 3] + 0.02 * CUBE
    seen = surfaces(np.vstack([elbow[120] + 0.01 * CUBE, stray, handled]), [taken], None)
    assert len(seen) == len(CUBE)
    (breach,) = attempt(Solver(UR), replace(FREE, surfaces=seen), TIMES, taken[POSE], UR.home)[0].postures
    assert breach.rows[120] and not breach.rows[[0, -1]].any() and "map" in next(breach.findings(TIMES)).message
    assert followed(UR, taken, place_arms(UR, [taken], None, surfaces=seen)).streams[FEASIBLE].all()


def test_the_map_lies_on_the_table_and_travels_with_the_dataset(processed, tmp_path):
    umi_tools.export(processed.folder, tmp_path / "set", format="lerobot")
    points = open_dataset(tmp_path / "set", load_settings()).episodes[0].provenance.map_points
    on_the_table = points[np.abs(points[:, :2]).max(1) < 0.2]
    assert len(on_the_table) > 20 and np.median(np.abs(on_the_table[:, 2])) < 0.003


def test_a_chassis_above_its_frame_hits_a_box_on_the_floor_and_so_goes_round_it():
    tiago = body("tiago_pro")
    stands = place_arms(tiago, [walk()], 0.0, floor=-0.75)
    straight = followed(tiago, walk(), stands).streams[BASE_POSE]
    x, y, _ = straight[150]
    beside = replace(stands[0], obstacles={"the crate": (x + 0.2, y - 0.3, -0.7, x + 0.3, y - 0.2, -0.6)})
    breaches = mobile_base.breaches(tiago.robot.drive, beside, walk().times, straight)
    findings = [finding for breach in breaches for finding in breach.findings(walk().times)]
    assert followed(tiago, walk(), [beside]).streams[FEASIBLE].all()
    assert any("base goes" in each.message and "the crate" in each.message for each in findings)
