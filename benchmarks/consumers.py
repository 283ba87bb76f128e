"""PYTHON benchmarks/consumers.py DATASET: loads every row with the format's real reader, in that reader's environment.

LeRobot v3.0 has a script of its own, load_lerobot.py. The tests load HDF5 and MCAP.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np

os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", NO_GCE_CHECK="true")


def old_zarr(path: Path) -> tuple[dict, int]:
    """Copied to memory first, as the original UMI's trainer does."""
    import imagecodecs.numcodecs
    import zarr

    imagecodecs.numcodecs.register_codecs()
    stored, root = zarr.open_group(zarr.ZipStore(path, mode="r"), mode="r"), zarr.group()
    for group in ("meta", "data"):
        zarr.copy_store(stored.store, root.store, group, group)
    arrays = {name: array[:] for name, array in root["data"].items()}
    assert {len(values) for values in arrays.values()} == {root["meta/episode_ends"][-1]}
    assert arrays["camera0_rgb"][-1].std() > 5 and arrays["robot0_eef_pos"].std() > 0.01
    return stored.attrs["umi_manifest"], len(arrays["timestamp"])


def lerobot21(path: Path) -> tuple[dict, int]:
    """With chunks of actions, as openpi asks for them."""
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    manifest = json.loads((path / "meta/umi.json").read_text())
    ahead = {"action": [step / manifest["fps"] for step in range(10)]}
    dataset = LeRobotDataset("local/check", root=path, delta_timestamps=ahead, video_backend="pyav")
    for row in (dataset[index] for index in range(len(dataset))):
        assert row["task"] in manifest["episodes"][row["episode_index"]]["tasks"] and len(row["action"]) == 10
        assert all(row[key].std() > 0.02 for key in dataset.meta.video_keys)
    return manifest, len(dataset)


def rlds(path: Path) -> tuple[dict, int]:
    import tensorflow_datasets as tfds

    manifest, rows = json.loads((path / "umi.json").read_text()), 0
    cards = {card["id"]: card for card in manifest["episodes"]}
    for episode in tfds.as_numpy(tfds.builder_from_directory(path / "1.0.0").as_dataset(split="all")):
        steps, card = list(episode["steps"]), cards[episode["episode_metadata"]["id"].decode()]
        assert (
            steps[0]["is_first"] and steps[-1]["is_last"] and steps[0]["language_instruction"].decode() in card["tasks"]
        )
        assert all(steps[-1]["observation"][name].shape == (*shape, 3) for name, shape in manifest["cameras"].items())
        assert np.std([step["action"] for step in steps], axis=0).max() > 0
        rows += len(steps)
    return manifest, rows


if __name__ == "__main__":
    path = Path(sys.argv[1])
    load = old_zarr if path.is_file() else lerobot21 if (path / "meta").exists() else rlds
    manifest, rows = load(path)
    assert rows == sum(card["rows"] for card in manifest["episodes"])
    print(f"{load.__name__}: {rows} rows load")
