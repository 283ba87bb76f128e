"""A robot's first day: its mounting and delays are recovered, and an episode is written for it to replay."""

import json
import shutil

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial import KDTree

from benchmarks import robot_setup, synthetic
from umi_tools import export, load_episodes
from umi_tools.config import load_settings
from umi_tools.core.geometry import inverse
from umi_tools.deploy.logs import read_log
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.ik import Solver
from umi_tools.retarget.models.loader import load_robot, with_gripper

from . import robots
from .sample import codes, told, umi


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cell")
    return folder, robot_setup.film(folder, 2, 640, 9)


def test_a_planted_mounting_and_delays_are_recovered(filmed, monkeypatch):
    folder, planted = filmed
    monkeypatch.chdir(folder)
    for words in robot_setup.COMMANDS.values():
        told("calibrate", *words, "-o", "robot.json")
    errors = robot_setup.errors(json.loads((folder / "robot.json").read_text()), planted)
    assert errors.pop("mounting_mm") < 1 and errors.pop("mounting_deg") < 0.2
    assert len(errors) == 3 and max(errors.values()) < 3


def test_a_log_of_joints_gives_the_gripper_of_the_arms_model(filmed, tmp_path):
    folder, planted = filmed
    robot = load_robot("ur5e", load_settings().arm)
    bare = Arm(with_gripper(robot, {"length": 0}))
    log = read_log(folder / "arm.csv")
    solved = Solver(bare).follow(log.times[::4], log.poses()[::4], bare.home)
    assert not solved.miss.any()
    columns = {f"{joint.name}_joint": values for joint, values in zip(robot.joints, solved.joints.T, strict=True)}
    robot_setup.write_log(tmp_path / "joints.csv", log.times[::4] - 1e9, **columns)
    report = told("calibrate", "hand-eye", folder / "wrist.mp4", tmp_path / "joints.csv", "--robot", "ur5e")
    T_base_tool = Arm(with_gripper(robot, report["gripper"])).replay(solved.joints[:1])[0]
    T_camera_tool = inverse(log.poses()[0] @ planted.T_flange_camera) @ T_base_tool
    assert T_camera_tool[:3, 3] == pytest.approx(load_settings().gripper.tool_in_camera, abs=0.002)
    assert T_camera_tool[:3, :3] == pytest.approx(np.eye(3), abs=0.004)


def test_the_log_of_another_run_gives_no_mounting(filmed, tmp_path):
    header, *rows = (filmed[0] / "arm.csv").read_text().splitlines()
    backwards = [f"{a.partition(',')[0]},{b.partition(',')[2]}" for a, b in zip(rows, rows[::-1], strict=True)]
    (tmp_path / "arm.csv").write_text("\n".join([header, *backwards]))
    assert "one run" in umi("calibrate", "hand-eye", filmed[0] / "wrist.mp4", tmp_path / "arm.csv", status=1).stderr


def test_logs_are_read_as_people_save_them_and_wrong_ones_are_refused(tmp_path):
    robot_setup.log_drive(tmp_path, "gripper", 0.137, np.random.default_rng(0))
    sent, read = tmp_path / "gripper_commanded.csv", tmp_path / "gripper_measured.csv"
    rows = [
        f"{1e3 * t:.3f};{1e3 * width:.2f}".replace(".", ",") for t, width in np.loadtxt(read, delimiter=",", skiprows=1)
    ]
    (tmp_path / "saved.csv").write_text("\r\n".join(["Gripper, Monday", "", "Time ms;Width", *rows]), "utf-16")
    assert told("calibrate", "latency", "gripper", sent, tmp_path / "saved.csv")["latency_ms"] == pytest.approx(
        137, abs=1
    )
    assert "commands first" in umi("calibrate", "latency", "gripper", read, sent, status=1).stderr
    before = read.read_bytes()
    assert "not a robot's setup" in umi("calibrate", "latency", "gripper", sent, read, "-o", read, status=2).stderr
    assert read.read_bytes() == before

    t = np.arange(0, 15, 0.01)
    robot_setup.write_log(sent, t, width=np.sin(12 * t))
    robot_setup.write_log(read, t, width=np.sin(12 * (t - 0.2)))
    assert "repeats" in umi("calibrate", "latency", "gripper", sent, read, status=1).stderr
    steps = np.random.default_rng(0).integers(2, size=15).repeat(100)
    robot_setup.write_log(sent, t, width=steps)
    robot_setup.write_log(read, t, width=np.convolve(steps, np.full(60, 1 / 60))[: len(t)])
    assert "poor_fit" in codes(told("calibrate", "latency", "gripper", sent, read)["findings"])


@pytest.fixture(scope="module")
def armed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    source = synthetic.write(folder / "plain.zarr.zip", synthetic.source(range(1), 0, robots.FPS, pace=0.5))
    export(source, folder / "armed.zarr.zip", robot="ur5e", settings={"arm.bases": [robots.WITHIN_REACH]})
    return folder / "armed.zarr.zip"


def test_a_replay_is_the_episodes_path_from_rest_to_rest_in_every_form(armed, tmp_path):
    files = [tmp_path / f"first.{suffix}" for suffix in ("csv", "yaml", "mcap")]
    umi(
        "replay",
        armed,
        *(word for file in files for word in ("-o", file)),
        "--speed",
        0.5,
        "--joint-names",
        "a,b,c,d,e,f",
    )
    episode = next(load_episodes(armed))
    rows = np.loadtxt(files[0], delimiter=",", skiprows=1)
    assert rows[0, 0] == 5 and np.ptp(rows[:, 0]) == pytest.approx(2 * episode.times[-1] + 0.5, abs=0.04)
    assert rows[[0, -1], 1:] == pytest.approx(np.c_[episode.joints[:, 0], episode.widths][[0, -1]], abs=1e-6)
    assert KDTree(rows[:, 1:7]).query(episode.joints[:, 0])[0].max() < 0.02
    assert np.abs(rows[1, 1:7] - rows[0, 1:7]).max() < 1e-4
    typed = yaml.safe_load(files[1].read_text())
    with files[2].open("rb") as file:
        bagged, gripper = (
            each[3] for each in make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        )
    assert typed["joint_names"] == bagged.joint_names == list("abcdef")
    times = [point["time_from_start"]["sec"] + point["time_from_start"]["nanosec"] / 1e9 for point in typed["points"]]
    positions, velocities = ([point[part] for point in typed["points"]] for part in ("positions", "velocities"))
    assert CubicHermiteSpline(times, positions, velocities)(rows[:, 0]) == pytest.approx(rows[:, 1:7], abs=1e-3)
    assert files[1].stat().st_size < 128 << 10  # It is one argument of a command.
    assert np.array([point.positions for point in bagged.points]) == pytest.approx(rows[:, 1:7], abs=1e-6)
    assert [point.positions[0] for point in gripper.points] == pytest.approx(rows[:, 7], abs=1e-6)
    last = bagged.points[-1]
    assert last.time_from_start.sec + last.time_from_start.nanosec / 1e9 == pytest.approx(rows[-1, 0])
    assert not any(last.velocities)


def test_an_episode_that_the_arm_cannot_do_is_not_written_and_no_file_is_lost(armed, tmp_path):
    assert "misses the pose" in umi("replay", armed, "-o", tmp_path / "a.csv", "--base", "3,0,0,0", status=1).stderr
    assert "--robot" in umi("replay", armed.with_name("plain.zarr.zip"), "-o", tmp_path / "a.csv", status=2).stderr
    assert not list(tmp_path.iterdir())
    shutil.copy(__file__, tmp_path / "notes.csv")
    umi("replay", armed, "-o", tmp_path / "notes.csv", status=1)
    assert "import" in (tmp_path / "notes.csv").read_text()
