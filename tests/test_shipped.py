"""The shipped robots and hands against their makers' figures, and a replay against what ROS 2 takes."""

import numpy as np
import pytest
import yaml
from scipy.interpolate import CubicHermiteSpline

from umi_tools.config import load_settings
from umi_tools.core import shipped
from umi_tools.core.findings import UmiError
from umi_tools.datasets.readers._bag_messages import messages
from umi_tools.deploy.trajectories import Trajectory
from umi_tools.deploy.trajectory_files import FORMS
from umi_tools.retarget.models.loader import load_hand, load_robot


@pytest.mark.parametrize("side", ["left", "right"])
def test_either_allegros_index_finger_has_joints_0_to_3(side):
    hand = load_hand(shipped.find("calibration/hands", f"allegro_{side}"))
    assert [hand.joints[tip.joint].name for tip in hand.tips] == [f"joint_{n}.0" for n in (15, 3, 7, 11)]


def test_limits_are_the_makers():
    kinova, tiago = (load_robot(name, load_settings().arm) for name in ("kinova_gen3", "tiago_pro"))
    assert np.radians([joint.range[1] for joint in kinova.joints[1::2]]) == pytest.approx([2.24, 2.57, 2.09], abs=1e-3)
    assert np.radians([joint.speed for joint in tiago.joints[1:]]) == pytest.approx([1.95] * 2 + [2.35] * 5, abs=1e-3)
    inspire = load_hand(shipped.find("calibration/hands", "inspire_left"))
    assert sorted(joint.speed for joint in inspire.joints if not joint.mimics) == [70, 107, 260, 260, 260, 260]


def _trajectory(seconds):
    times = np.arange(0, seconds, 1 / 60)
    names = [*(f"arm{n}" for n in range(6)), "thumb", "index"]
    return Trajectory(names, ["width"], times, 1 - np.cos(np.outer(times, np.linspace(1, 2, 8))), times[:, None], (2,))


def test_fingers_are_not_in_the_arms_message(tmp_path):
    FORMS[".mcap"].write(tmp_path / "a.mcap", _trajectory(1))
    sent = {
        topic: each.joint_names
        for topic, _, each in messages(tmp_path / "a.mcap", {"/joint_trajectory", "/hand0_trajectory"})
    }
    assert sent == {"/joint_trajectory": [f"arm{n}" for n in range(6)], "/hand0_trajectory": ["thumb", "index"]}


def test_a_long_take_fits_one_argument_and_keeps_its_path_or_is_refused(tmp_path):
    whole = _trajectory(60)
    FORMS[".yaml"].write(path := tmp_path / "a.yaml", whole)
    points = yaml.safe_load(path.read_text())["points"]
    times = [each["time_from_start"]["sec"] + each["time_from_start"]["nanosec"] / 1e9 for each in points]
    spline = CubicHermiteSpline(times, *([each[key] for each in points] for key in ("positions", "velocities")))
    assert path.stat().st_size < 128 << 10 and np.abs(spline(whole.times) - whole.positions[:, :6]).max() < 0.0011
    with pytest.raises(UmiError, match="mcap"):
        FORMS[".yaml"].write(path, _trajectory(300))
