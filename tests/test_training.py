"""What a trainer is given. benchmarks/training.py runs LeRobot itself."""

import json
import runpy
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks import synthetic
from umi_tools import export, load_episodes
from umi_tools.core.geometry import base_pose, inverse
from umi_tools.core.streams import POSE

from . import robots
from .sample import codes, told

CHUNKS = runpy.run_path(str(Path(__file__).parents[1] / "lerobot_policy_umi/lerobot_policy_umi/chunks.py"))


def test_the_plug_in_unfolds_two_tools_chunks_and_has_their_statistics(tmp_path):
    episodes = robots.two_grippers(range(2))
    path = synthetic.write(tmp_path / "set", episodes, "lerobot", "export.action=lerobot")
    names = json.loads((path / "meta/info.json").read_text())["features"]["action"]["names"]
    assert CHUNKS["shape_of"](names) == (2, 32, 10)
    rows = pq.read_table(path / "data").to_pydict()
    steps = CHUNKS["as_steps"](np.array(rows["action"]), 2, 32)
    T = episodes[0].streams()[POSE]
    assert steps[40].reshape(32, 2, 10)[..., :3] == pytest.approx((inverse(T[40]) @ T[41:73])[..., :3, 3], abs=1e-6)
    stored = json.loads((path / "meta/stats.json").read_text())["action"]
    with pytest.raises(ValueError, match="broadcast"):  # As in LeRobot's own policies.
        np.array(rows["action"]) - stored["mean"]
    found = CHUNKS["step_statistics"](stored, 2, 32)
    for name in ("mean", "std", "min", "max"):
        assert found[name] == pytest.approx(getattr(steps.reshape(-1, 20), name)(0), abs=1e-6)
    with pytest.raises(ValueError, match="--preset lerobot"):
        CHUNKS["shape_of"](["x", "y", "z"])


def test_a_state_with_a_history_is_the_same_wherever_the_world_is(tmp_path):
    episode = next(load_episodes(synthetic.write(tmp_path / "set.zarr.zip", robots.two_grippers(range(1)))))
    states = []
    for name, world in {"here": np.eye(4), "there": base_pose((1, -2, 0.5, 2))}.items():
        export(replace(episode, poses=world @ episode.poses), tmp_path / name, action="lerobot", images=False)
        states.append(np.array(pq.read_table(tmp_path / name / "data")["observation.state"].to_pylist()))
    assert states[0] == pytest.approx(states[1], abs=1e-5)
    other = inverse(episode.poses[:, 0]) @ episode.poses[:, 1]
    assert states[0][:, 21:24] == pytest.approx(other[:, :3, 3], abs=1e-5)


def test_the_cards_command_trains_on_neither_the_evaluation_split_nor_the_joints(processed, tmp_path):
    path = tmp_path / "it's $(a) set"
    report = told("export", processed.folder, "-o", path, "--preset", "lerobot", "--eval-share", 0.5, "--size", 32)
    assert "chunked_twice" in codes(report["findings"])
    command = (path / "README.md").read_text().partition("From the same folder:")[2].partition("<!--")[0]
    script = f'lerobot-train() {{ printf "%s\\n" "$@"; }}\n{command}'
    printed = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout
    given = dict(line.split("=", 1) for line in printed.splitlines())
    assert given["--dataset.root"] == path.name
    assert json.loads((path / "meta/info.json").read_text())["total_episodes"] == 1 == report["eval_episodes"]
    assert list(json.loads(given["--policy.input_features"])) == ["observation.state", "observation.images.camera0"]
