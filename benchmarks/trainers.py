"""python -m benchmarks.trainers TRAINER SOURCE PYTHON: has a trainer's own dataset class load our preset for it.

SOURCE is an output folder of one gripper. PYTHON is that of the trainer's environment, and PYTHONPATH has its checkout.
Each sample is held to the source's path, by what the trainer takes its numbers to mean.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

EXPORTS = {
    "umi": {"action": "umi"},
    "act": {"action": "act"},
    "robomimic": {"format": "robomimic", "action": "delta,world"},
    "openvla": {"action": "openvla"},
    "openpi": {"action": "openpi"},
    "openpi_poses": {"action": "pi0", "format": "lerobot21"},
    "groot": {"action": "groot"},
}
Episodes = list[dict[str, np.ndarray]]


def _close(found: object, wanted: object, within: float = 1e-4) -> None:
    np.testing.assert_allclose(np.asarray(found), wanted, rtol=0, atol=within)


def umi(path: Path, episodes: Episodes) -> int:
    import diffusion_policy.dataset.umi_dataset as theirs
    from omegaconf import OmegaConf

    OmegaConf.register_new_resolver("eval", eval)
    task = OmegaConf.load(Path(theirs.__file__).parents[1] / "config/task/umi.yaml")
    task = OmegaConf.to_container(OmegaConf.create({"task": task}), resolve=True)["task"]
    dataset = theirs.UmiDataset(task["shape_meta"], str(path), pose_repr=task["pose_repr"])
    poses, widths = (np.concatenate([each[name] for each in episodes]) for name in ("poses", "widths"))
    for sample, (row, *_) in zip(dataset, dataset.sampler.indices, strict=False):
        ahead = np.linalg.inv(poses[row]) @ poses[row : row + 48 : 3]
        _close(sample["action"], np.c_[ahead[:, :3, 3], ahead[:, 0, :3], ahead[:, 1, :3], widths[row : row + 48 : 3]])
        assert sample["obs"]["camera0_rgb"].shape == (2, 3, 224, 224) and sample["obs"]["camera0_rgb"].std() > 0.05
    return len(dataset)


def act(path: Path, episodes: Episodes) -> int:
    import utils as theirs

    statistics = theirs.get_norm_stats(path, len(episodes))
    dataset = theirs.EpisodicDataset(range(len(episodes)), path, ["camera0"], statistics)
    for number in np.arange(100) % len(episodes):
        image, state, action, is_pad = (each.numpy() for each in dataset[number])
        own = np.c_[
            episodes[number]["joints"],
            episodes[number]["widths"] / 0.11,
            np.zeros((len(episodes[number]["joints"]), 7)),
        ]
        rows = np.arange(is_pad.sum(), len(is_pad) + 1).clip(max=len(own) - 1)
        _close(state * statistics["qpos_std"] + statistics["qpos_mean"], own[rows[0]])
        _close(action[~is_pad] * statistics["action_std"] + statistics["action_mean"], own[rows[1:]])
        assert image.std() > 0.05
    return 100


def robomimic(path: Path, episodes: Episodes) -> int:
    from robomimic.utils import obs_utils
    from robomimic.utils.dataset import SequenceDataset

    obs_utils.initialize_obs_utils_with_obs_specs({"obs": {"low_dim": ["state"], "rgb": ["camera0_image"]}})
    keys = ("state", "camera0_image"), ("actions", "rewards", "dones")
    dataset = SequenceDataset(str(path), *keys, filter_by_attribute="train", load_next_obs=False)
    scale = dataset.hdf5_file["data"].attrs["action_scale"]
    positions = [each["poses"][:, :3, 3] for each in episodes]
    steps = np.concatenate([np.diff(each, axis=0, append=each[-1:]) for each in positions])
    for row, (position, step) in enumerate(zip(np.concatenate(positions), steps, strict=True)):
        sample = dataset[row]
        _close(sample["obs"]["state"][0, :3], position)
        _close((sample["actions"][0] * scale)[:3], step)
        assert np.abs(sample["actions"]).max() <= 1 and sample["obs"]["camera0_image"].std() > 10
    return len(dataset)


def openvla(path: Path, episodes: Episodes) -> int:
    import importlib.util
    import types

    # Its packages import the whole model as they load, and the data pipeline needs none of that.
    root = Path(importlib.util.find_spec("prismatic").origin).parents[1]
    for name in ("prismatic", "prismatic.vla", "prismatic.vla.datasets"):
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(root.joinpath(*name.split(".")))]
    import tensorflow as tf
    from prismatic.vla.datasets.rlds.dataset import make_dataset_from_rlds

    keys = {"image_obs_keys": {"wrist": "camera0"}, "state_obs_keys": ["state"], "language_key": "language_instruction"}
    dataset, statistics = make_dataset_from_rlds(path.name, str(path.parent), train=True, shuffle=False, **keys)
    rows = 0
    for trajectory, own in zip(dataset.as_numpy_iterator(), episodes, strict=True):
        action = trajectory["action"] * statistics["action"]["std"] + statistics["action"]["mean"]
        _close(action[:-1, :3], np.diff((np.linalg.inv(own["base"]) @ own["poses"])[:, :3, 3], axis=0))
        opening = action[:, 6].round(3)
        assert set(opening) == {0, 1} and own["widths"][opening == 1].mean() > own["widths"][opening == 0].mean()
        assert trajectory["task"]["language_instruction"][0].decode() == own["task"]
        assert np.std(tf.io.decode_image(trajectory["observation"]["image_wrist"][-1]).numpy()) > 10
        rows += len(action)
    return rows


def _openpi_samples(path: Path, episodes: Episodes) -> Iterator[tuple[dict, dict[str, np.ndarray], int]]:
    """Each sample of its own loader and transforms, with its normalisation undone, and its episode and its row."""
    from openpi import transforms
    from openpi.models.pi0_config import Pi0Config
    from openpi.training import config, data_loader

    model = Pi0Config(action_horizon=10)
    no_tokeniser = {"model_transforms": lambda model: transforms.Group()}  # That is fetched from Google.
    factory = replace(runpy.run_path(str(path / "meta/openpi/umi_data.py"))["DATA"], **no_tokeniser)
    assert isinstance(factory, config.DataConfigFactory)
    data = factory.create(path, model)
    dataset = data_loader.transform_dataset(data_loader.create_torch_dataset(data, 10, model), data)
    places = [(own, row) for own in episodes for row in range(len(own["widths"]))]
    samples = [dataset[index] for index in range(len(dataset))]
    _close(np.mean([each["actions"][0] for each in samples], 0), 0, 1e-2)
    for sample, (own, row) in zip(samples, places, strict=True):
        assert sample["prompt"] == own["task"] and sample["image"]["left_wrist_0_rgb"].std() > 10
        assert list(sample["image_mask"].values()) == [False, True, False]
        yield transforms.Unnormalize(data.norm_stats)(sample), own, row


def openpi(path: Path, episodes: Episodes) -> int:
    for count, (sample, own, row) in enumerate(_openpi_samples(path, episodes), 1):  # noqa: B007
        rows = (row + np.arange(1, 11)).clip(max=len(own["joints"]) - 1)
        _close(sample["actions"], np.c_[own["joints"], 1 - own["widths"] / 0.11][rows])
    return count


def _check_steps(steps: np.ndarray, own: dict[str, np.ndarray], row: int) -> None:
    """Taken one after another, a chunk's steps follow the path."""
    from scipy.spatial.transform import Rotation

    T = own["poses"][row]
    for ahead, step in enumerate(steps, row + 1):
        T = T @ np.block([[Rotation.from_rotvec(step[3:6]).as_matrix(), step[:3, None]], [np.eye(4)[3]]])
        _close(T, own["poses"][min(ahead, len(own["poses"]) - 1)])


def openpi_poses(path: Path, episodes: Episodes) -> int:
    for count, (sample, own, row) in enumerate(_openpi_samples(path, episodes), 1):  # noqa: B007
        _check_steps(sample["actions"], own, row)
    return count


def groot(path: Path, episodes: Episodes) -> int:
    from gr00t.data.dataset.lerobot_episode_loader import LeRobotEpisodeLoader
    from gr00t.data.dataset.sharded_single_step_dataset import extract_step_data
    from gr00t.data.embodiment_tags import EmbodimentTag
    from gr00t.data.stats import check_stats_validity

    config = runpy.run_path(str(path / "meta/groot_config.py"))["CONFIG"]
    features = json.loads((path / "meta/info.json").read_text())["features"]
    assert check_stats_validity(path, [name for name, each in features.items() if "float" in each["dtype"]])
    loader = LeRobotEpisodeLoader(path, config)
    widest = max(own["widths"].max() for own in episodes)
    _close(loader.get_dataset_statistics()["state"]["gripper"]["max"], [widest])
    count = 0
    for number, own in enumerate(episodes):
        rows = loader[number]
        for row in range(len(rows) - 16):
            sample = extract_step_data(rows, row, config, EmbodimentTag.NEW_EMBODIMENT)
            _check_steps(sample.actions["eef_step"], own, row)
            _close(sample.actions["gripper"][:, 0], own["widths"][row + 1 : row + 17])
            assert sample.text == own["task"] and np.std(sample.images["camera0"][0]) > 10
            count += 1
    return count


def _export(trainer: str, source: Path, folder: Path) -> Path:
    import umi_tools
    from umi_tools.core.geometry import base_pose

    path = Path(umi_tools.export(source, folder / "umi_set", **EXPORTS[trainer])["dataset"])
    base = base_pose(json.loads((source / "summary.json").read_text())["episodes"][0]["arm"]["bases"][0])
    for number, each in enumerate(umi_tools.load_episodes(path, images=False)):
        own = {"poses": each.poses[:, 0], "widths": each.widths[:, 0], "joints": each.joints[:, 0]}
        np.savez(folder / f"{number:04}.npz", base=base, task=each.tasks[0], **own)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trainer", choices=EXPORTS)
    parser.add_argument("source", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("--expected", type=Path, help=argparse.SUPPRESS)  # In the trainer's environment.
    args = parser.parse_args()
    if args.expected:
        episodes = [dict(np.load(file)) for file in sorted(args.expected.glob("*.npz"))]
        print(f"{args.trainer}: {globals()[args.trainer](args.source, episodes)} samples are right")
        return
    with tempfile.TemporaryDirectory() as folder:
        path = _export(args.trainer, args.source, Path(folder))
        subprocess.run([args.python, "-P", __file__, args.trainer, path, args.python, "--expected", folder], check=True)


if __name__ == "__main__":
    main()
