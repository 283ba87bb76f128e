"""python -m benchmarks.training LEROBOT_PYTHON DATASET: runs the command in the dataset's card for a few steps.

It does so for ACT and for diffusion, fine-tunes each from its checkpoint, and decodes a prediction with `Deployment`.
LEROBOT_PYTHON is the Python of an environment that has LeRobot and lerobot_policy_umi.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import umi_tools

_BRIEFLY = "--batch_size=4 --log_freq=10 --num_workers=0 --policy.device=cpu --trackio.enable=false"
_SMALL = {
    "umi_act": "--policy.dim_model=128 --policy.dim_feedforward=256 --policy.optimizer_lr=3e-4",
    "umi_diffusion": "--policy.down_dims=[64,128,256] --policy.scheduler_warmup_steps=5 --policy.optimizer_lr=3e-4",
}
# As in docs/training.md.
_PREDICT = """
import sys, numpy as np, torch, lerobot_policy_umi
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors

checkpoint, observed, predicted = sys.argv[1:]
config = PreTrainedConfig.from_pretrained(checkpoint)
policy = get_policy_class(config.type).from_pretrained(checkpoint)
before, after = make_pre_post_processors(config, checkpoint)
observation = np.load(observed)
batch = {key: torch.from_numpy(observation[key]) for key in config.input_features}
batch |= {key: batch[key].permute(2, 0, 1) / 255 for key in config.image_features}
np.save(predicted, after(policy.predict_action_chunk(before(batch)))[0].numpy())
"""


def _run(command: str, python: Path, folder: Path) -> None:
    environment = os.environ | {"PATH": f"{python.parent}:{os.environ['PATH']}", "HF_HUB_OFFLINE": "1"}
    subprocess.run(["bash", "-c", f"{command} {_BRIEFLY}"], cwd=folder, env=environment, check=True)


def _decoded(python: Path, dataset: Path, checkpoint: Path, scratch: Path) -> np.ndarray:
    """How far each step of a prediction takes the tool."""
    episode = next(umi_tools.load_episodes(dataset))
    live = umi_tools.Deployment(dataset, embodiment=episode.metadata.get("embodiment"))
    images = [episode.images(name)[0] for name in live.cameras]
    files = scratch / "observed.npz", scratch / "predicted.npy"
    np.savez(files[0], **live.observe(images, episode.poses[0], episode.widths[0], 0))
    subprocess.run([python, "-P", "-c", _PREDICT, checkpoint, *files], check=True)
    poses, _ = live.decode(np.load(files[1]))
    return np.linalg.norm(poses[:, 0, :3, 3] - episode.poses[0, 0, :3, 3], axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--policies", nargs="+", choices=_SMALL, default=list(_SMALL))
    args = parser.parse_args()
    dataset = args.dataset.resolve()
    card = (dataset / "README.md").read_text().partition("From the same folder:")[2].partition("<!--")[0].strip()
    with tempfile.TemporaryDirectory() as name:
        for policy in args.policies:
            output = Path(name, policy)
            checkpoint = output / "checkpoints/last/pretrained_model"
            command = card.replace("type=umi_act", f"type={policy}")
            small = f"{_SMALL[policy]} --policy.pretrained_backbone_weights=null"
            _run(f"{command} --steps={args.steps} {small} --output_dir={output}", args.python, dataset.parent)
            again = card.replace("--policy.type=umi_act", f"--policy.path={checkpoint}")
            _run(f"{again} --steps=2 --output_dir={output}_again", args.python, dataset.parent)
            moved = _decoded(args.python, dataset, checkpoint, output)
            print(f"{policy}: trained and fine-tuned. It predicts {len(moved)} steps, to {1e3 * moved.max():.0f} mm.")


if __name__ == "__main__":
    main()
