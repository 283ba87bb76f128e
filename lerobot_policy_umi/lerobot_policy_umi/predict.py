"""python -m lerobot_policy_umi.predict CHECKPOINT DATASET PREDICTIONS.npz: predicts for `umi evaluate`."""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies.factory import get_policy_class, make_pre_post_processors

from .mixes import MANIFEST, version_of

_BESIDE_THE_INPUTS = "embodiment_index", "camera_is_pad"


class Predictor:
    def __init__(self, checkpoint: str | Path) -> None:
        self._config = PreTrainedConfig.from_pretrained(checkpoint)
        self._policy = get_policy_class(self._config.type).from_pretrained(checkpoint, config=self._config)
        here = {"device_processor": {"device": self._config.device}}
        self._before, self._after = make_pre_post_processors(self._config, checkpoint, preprocessor_overrides=here)

    @torch.inference_mode()
    def __call__(self, observation: Mapping[str, Any]) -> np.ndarray:
        """A chunk of actions, for an observation of umi's Deployment or a row of a LeRobot dataset."""
        keys = [key for key in (*self._config.input_features, *_BESIDE_THE_INPUTS) if key in observation]
        batch: dict[str, Any] = {key: torch.as_tensor(observation[key]) for key in keys}
        images = (key for key in self._config.image_features if key in batch and batch[key].dtype == torch.uint8)
        batch |= {key: batch[key].permute(2, 0, 1) / 255 for key in images}
        batch |= {"task": str(observation["task"])} if "task" in observation else {}
        self._policy.reset()
        return self._after(self._policy.predict_action_chunk(self._before(batch)))[0].float().numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("dataset", type=Path, help="its evaluation episodes, which lie beside it, are predicted")
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--every", type=int, default=15, help="rows from one prediction to the next")
    args = parser.parse_args()
    root = args.dataset.resolve()
    if json.loads((root / MANIFEST).read_bytes()).get("eval_episodes_beside"):
        root = root.with_name(f"{root.name}_eval")
    manifest = json.loads((root / MANIFEST).read_bytes())
    if any(each["split"] != "eval" for each in manifest["episodes"]):
        parser.error("The dataset has no evaluation split. Export it with --eval-share 10%.")
    dataset = LeRobotDataset("local/dataset", root=root)
    predict = Predictor(args.checkpoint)
    torch.manual_seed(0)
    places, actions = [], []
    for index in range(0, len(dataset), args.every):
        row = dataset[index]
        places.append((int(row["episode_index"]), int(row["frame_index"])))
        actions.append(predict(row))
    episodes, rows = np.array(places).T
    np.savez(args.predictions, episode_index=episodes, frame_index=rows, actions=actions, dataset=version_of(manifest))
    print(f"{len(rows)} predictions are in {args.predictions}.")


if __name__ == "__main__":
    main()
