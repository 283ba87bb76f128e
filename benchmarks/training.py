"""python -m benchmarks.training LEROBOT_PYTHON DATASET: runs the command in the dataset's card, with small networks.

It trains each policy, fine-tunes it, decodes a prediction with `Deployment`, and has `umi evaluate`
score the evaluation split. The dataset has the preset `lerobot` for ACT and diffusion, and `smolvla` for SmolVLA.
LEROBOT_PYTHON is the Python of an environment that has LeRobot and lerobot_policy_umi.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import umi_tools

_BRIEFLY = "--batch_size=4 --log_freq=10 --num_workers=0 --policy.device=cpu --trackio.enable=false"
_UNTRAINED = "--policy.pretrained_backbone_weights=null --policy.optimizer_lr=3e-4"
_SMALL_VLA = (
    "--policy.vlm_model_name=HuggingFaceTB/SmolVLM2-256M-Video-Instruct --policy.num_vlm_layers=2"
    " --policy.resize_imgs_with_padding=[64,64] --policy.chunk_size=10 --policy.n_action_steps=10"
    " --policy.scheduler_warmup_steps=5 --policy.optimizer_lr=1e-3"
)
_SMALL = {
    "umi_act": f"{_UNTRAINED} --policy.dim_model=128 --policy.dim_feedforward=256",
    "umi_diffusion": f"{_UNTRAINED} --policy.down_dims=[64,128,256] --policy.scheduler_warmup_steps=5",
    "smolvla": _SMALL_VLA,
    "umi_smolvla": _SMALL_VLA,
}
# As in docs/training.md.
_PREDICT = """
import sys, numpy as np
from lerobot_policy_umi.predict import Predictor

checkpoint, observed, predicted = sys.argv[1:]
np.save(predicted, Predictor(checkpoint)(np.load(observed)))
"""


def _train(command: str, python: Path, folder: Path) -> list[float]:
    """Gives the losses that were logged."""
    environment = os.environ | {"PATH": f"{python.parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", f"{command} {_BRIEFLY}"], cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return list(map(float, re.findall(r" loss:([\d.]+)", done.stderr)))


def _decoded(python: Path, dataset: Path, checkpoint: Path, scratch: Path) -> np.ndarray:
    """How far each step of a prediction takes the tool."""
    episode = next(umi_tools.load_episodes(dataset))
    live = umi_tools.Deployment(dataset, embodiment=episode.metadata.get("embodiment"), instruction=episode.tasks[0])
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
    parser.add_argument("--policies", nargs="+", choices=_SMALL, default=["umi_act", "umi_diffusion"])
    args = parser.parse_args()
    dataset = args.dataset.resolve()
    card = (dataset / "README.md").read_text().partition("From the same folder:")[2].partition("<!--")[0].strip()
    card = re.sub(r"--policy.type=\S+( --policy.pretrained_path=\S+)?", "POLICY", card)
    with tempfile.TemporaryDirectory() as name:
        for policy in args.policies:
            output = Path(name, policy)
            checkpoint = output / "checkpoints/last/pretrained_model"
            command = card.replace("POLICY", f"--policy.type={policy} {_SMALL[policy]}")
            losses = _train(f"{command} --steps={args.steps} --output_dir={output}", args.python, dataset.parent)
            again = card.replace("POLICY", f"--policy.path={checkpoint}")
            _train(f"{again} --steps=2 --output_dir={output}_again", args.python, dataset.parent)
            moved = _decoded(args.python, dataset, checkpoint, output)
            third = max(len(losses) // 3, 1)
            print(f"{policy}: its loss falls from {losses[0]:.2f} to {np.mean(losses[-third:]):.2f}. It is fine-tuned.")
            print(f"It predicts {len(moved)} steps, to {1e3 * moved.max():.0f} mm.", flush=True)
            predict = [args.python, "-P", "-m", "lerobot_policy_umi.predict", checkpoint, dataset, output / "all.npz"]
            subprocess.run([*predict, "--every=30"], check=True)
            subprocess.run(["umi", "evaluate", dataset, output / "all.npz"], check=True)


if __name__ == "__main__":
    main()
