"""A small image policy, trained on a CPU from a robomimic file. It needs PyTorch."""

from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
import torch
from torch import nn

import umi_tools

_IMAGE = "camera0_image"
_BATCH = 64
_AHEAD = np.s_[..., 96:176, 24:200, :]  # The table, in an image of 224 pixels. It would learn the walls by heart.
_MIRRORED = torch.tensor([-1, 1, 1, 1, -1, -1, -1, 1, 1, 1])  # A step of x, y, z, a 6D rotation and a width.
_LEAST_SPREAD = 1e-3


class Policy(nn.Module):
    """From one image, one state and an instruction to one stored row of actions."""

    def __init__(self, states: torch.Tensor, actions: torch.Tensor, vocabulary: list[str]) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.attention = nn.Linear(len(vocabulary), 2 * 16)  # The words scale and shift what the first layer sees.
        layers: list[nn.Module] = []
        for inputs, outputs, stride in ((3, 16, 2), (16, 24, 2), (24, 32, 2), (32, 32, 1), (32, 32, 2)):
            layers += [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.eye = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.2), nn.Linear(32 * 5 * 11, 128), nn.GELU())
        widths = 128 + states.shape[1], 256, 256
        hidden = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.GELU())]
        self.hand = nn.Sequential(*hidden, nn.Linear(widths[-1], actions.shape[1]))
        self.state_mean = states.mean(0)
        self.state_std = states.std(0).clamp(min=_LEAST_SPREAD)
        self.action_mean = actions.mean(0)
        self.action_std = actions.std(0).clamp(min=_LEAST_SPREAD)

    def words(self, instruction: str) -> torch.Tensor:
        return torch.tensor([float(word in instruction.split()) for word in self.vocabulary])

    def _seen(self, images: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        pixels = images.permute(0, 3, 1, 2) / 255 - 0.5
        if self.training:
            pixels = pixels * (1 + 0.1 * torch.randn(len(pixels), 1, 1, 1)) + 0.03 * torch.randn(len(pixels), 3, 1, 1)
        scale, shift = self.attention(words)[..., None, None].chunk(2, 1)
        return self.eye[2:](self.eye[:2](pixels) * (1 + scale) + shift)

    def forward(self, images: torch.Tensor, states: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        """Gives normalised actions."""
        states = (states - self.state_mean) / self.state_std
        if self.training:  # With an exact history it would only carry on as it was going, and never look.
            states = (states + 0.5 * torch.randn_like(states)) * (torch.rand(len(states), 1) > 0.3)
        return self.hand(torch.cat([self._seen(images, words), states], 1))

    @torch.no_grad()
    def act(self, observation: dict[str, np.ndarray]) -> np.ndarray:
        image, state = torch.from_numpy(observation[_IMAGE][_AHEAD]), torch.from_numpy(observation["state"])
        found = self(image[None], state[None], self.words(observation.get("task", ""))[None])
        return (found[0] * self.action_std + self.action_mean).numpy()


def _train(dataset: Path, epochs: int) -> Policy:
    torch.manual_seed(0)
    with h5py.File(dataset) as file:
        demos = [file["data"][name] for name in file["mask/train"]]
        rows = [(demo[f"obs/{_IMAGE}"][:][_AHEAD].copy(), demo["obs/state"][:], demo["actions"][:]) for demo in demos]
    images, states, actions = (torch.from_numpy(np.concatenate(each)) for each in zip(*rows, strict=True))
    # The gripper is the same either side, so each demonstration's mirror image is one too.
    images = torch.cat([images, images.flip(2)])
    states = torch.cat([states, states * torch.cat([_MIRRORED, _MIRRORED, torch.ones(1)])])
    actions = torch.cat([actions, actions * _MIRRORED.repeat(actions.shape[1] // len(_MIRRORED))])
    tasks = [each.tasks[0] for each in umi_tools.load_episodes(dataset, images=False) for _ in each.times]
    # A word that every instruction has tells nothing.
    vocabulary = sorted(set(" ".join(tasks).split()) - set.intersection(*(set(each.split()) for each in set(tasks))))
    policy = Policy(states, actions, vocabulary or [""])
    words = torch.stack(list(map(policy.words, tasks))).repeat(2, 1)
    targets = (actions - policy.action_mean) / policy.action_std
    steps = len(images) // _BATCH
    optimiser = torch.optim.AdamW(policy.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=epochs * steps)
    for _ in range(epochs):
        for rows in torch.randperm(len(images))[: steps * _BATCH].reshape(steps, -1):
            optimiser.zero_grad()
            nn.functional.l1_loss(policy(images[rows], states[rows], words[rows]), targets[rows]).backward()
            optimiser.step()
            schedule.step()
    return policy.eval()


def trained(dataset: Path, epochs: int) -> Policy:
    """It is kept beside the dataset."""
    path = dataset.with_suffix(f".{epochs}.pt")
    if not path.exists():
        torch.save(_train(dataset, epochs), path)
    return torch.load(path, weights_only=False)
