"""Every convention, there and back, and what the common ones mean."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks import synthetic
from umi_tools.core.convention import _WORDS, parse
from umi_tools.core.findings import UmiError
from umi_tools.core.geometry import base_pose
from umi_tools.datasets.actions.coder import Coder, Motion

BASE, STROKE = base_pose((0.3, -0.6, 0.1, 1.1)), 0.11


def _conventions():
    fixed_frames = "world", "base", "tool"  # A camera's cannot be run open loop, and test_deployment.py has it.
    poses = product(["pose"], _WORDS["mode"], fixed_frames, _WORDS["rotation"])
    for words in product(
        [*poses, *product(["joints"], _WORDS["mode"])], *map(_WORDS.get, ("angles", "width", "one_is"))
    ):
        try:
            yield parse(",".join([*words[0], *words[1:]]))
        except UmiError:
            continue


def _tumbling(rng, convention):
    """It turns far enough to cross every seam of every form of rotation."""
    rows, T = rng.integers(2, 50), np.eye(4)
    width = STROKE * (rng.integers(2, size=rows) if convention.width == "binary" else rng.random(rows))
    if convention.space == "joints":
        return Motion(width, joints=rng.normal(0, 0.3, (rows, 6)).cumsum(0))
    T = np.tile(T, (rows, 1, 1))
    spin = Rotation.from_rotvec(np.outer(np.arange(rows), rng.normal(0, 0.2, 3)))
    T[:, :3, :3], T[:, :3, 3] = (spin * Rotation.random(rng=rng)).as_matrix(), rng.normal(0, 0.02, (rows, 3)).cumsum(0)
    return Motion(width, T)


def test_every_convention_gives_the_path_back_from_its_stored_numbers():
    rng, conventions = np.random.default_rng(0), list(_conventions())
    assert len(conventions) > 400
    for convention in conventions:
        coder, motion = Coder(parse(str(convention)), STROKE, BASE), _tumbling(rng, convention)
        assert coder.convention == convention
        states, actions = coder.states(motion).astype("f4"), coder.actions(motion).astype("f4")
        assert actions.shape[1] == len(coder.names(tuple("abcdef")))
        ahead = motion.rows(np.minimum(np.arange(len(motion)) + 1, len(motion) - 1))
        decoded = replace(coder, convention=convention.of_state).decode(states)
        for found, true in ((coder.replay(states[0], actions), ahead), (decoded, motion)):
            for part in ("width", "joints" if convention.space == "joints" else "T_world_tool"):
                assert np.abs(getattr(found, part) - getattr(true, part)).max() < 2e-5, (str(convention), part)


# The tool faces along the world's y. It moves 10 cm along the world's x, and turns a tenth of a radian about z.
@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("absolute", [1.1, 0, 0, 0, 0, np.pi / 2 + 0.1, 0.022]),
        ("absolute,base,euler,degrees,percent", [-1.1, 0, 0, 0, 0, -90 + 18 / np.pi, 20]),
        ("delta,world,quaternion,normalised", [0.1, 0, 0, 0, 0, np.sin(0.05), np.cos(0.05), 0.2]),
        ("delta,base,euler,normalised,closed", [-0.1, 0, 0, 0, 0, 0.1, 0.8]),
        ("delta,tool,6d", [0, -0.1, 0, np.cos(0.1), np.sin(0.1), 0, -np.sin(0.1), np.cos(0.1), 0, 0.022]),
        (
            "umi",
            [0, 0, 0, 1, 0, 0, 0, 1, 0, 0.11]
            + [0, -0.1, 0, np.cos(0.1), -np.sin(0.1), 0, np.sin(0.1), np.cos(0.1), 0, 0.022] * 15,
        ),
    ],
)
def test_a_step_that_is_worked_out_by_hand(name, action):
    T = np.array([base_pose((1, 0, 0, np.pi / 2)), base_pose((1.1, 0, 0, np.pi / 2 + 0.1))])
    coder = Coder(parse(name), STROKE, base_pose((0, 0, 0, np.pi)))
    assert coder.actions(Motion(np.array([0.11, 0.022]), T))[0] == pytest.approx(action, abs=1e-9)


def test_a_gripper_that_holds_a_wide_object_counts_as_closed():
    width = np.interp(np.arange(100), [20, 30, 70, 80], [0.11, 0.075, 0.075, 0.11])
    opening = Coder(parse("openvla"), STROKE, BASE).opening(width)
    assert (opening[:20] == 1).all() and (opening[30:70] == 0).all() and (opening[80:] == 1).all()


def test_an_export_whose_actions_miss_the_path_fails(tmp_path, monkeypatch):
    right = Coder.actions
    monkeypatch.setattr(Coder, "actions", lambda *given: right(*given) * [1.01, 1, 1, 1, 1, 1, 1])
    with pytest.raises(UmiError, match="open loop"):
        synthetic.write(tmp_path / "out", synthetic.source(range(1), 0), "lerobot", "export.action=delta")


@pytest.mark.parametrize("name", ["delta,absolute", "absolute,tool", "joints,6d", "delta,chunk=4", "sideways"])
def test_a_name_that_means_nothing_is_refused_with_the_words_that_do(name):
    with pytest.raises(UmiError, match=r"absolute\|delta\|relative"):
        parse(name)
