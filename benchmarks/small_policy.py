"""A small image policy, trained on a CPU from a robomimic file. It needs PyTorch."""

from pathlib import Path

import h5py
import numpy as np
import torch
from torch import nn

_IMAGE = "camera0_image"
_BATCH = 64
_LEAST_SPREAD = 1e-3


class Policy(nn.Module):
    """From one image and one state to one stored row of actions."""

    def __init__(self, side: int, states: torch.Tensor, actions: torch.Tensor) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, stride in ((3, 16, 2), (16, 32, 2), (32, 48, 2), (48, 48, 1), (48, 32, 2)):
            layers += [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.eye = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * (side // 16) ** 2, 256), nn.ReLU())
        self.hand = nn.Sequential(nn.Linear(256 + states.shape[1], 256), nn.ReLU(), nn.Linear(256, actions.shape[1]))
        self.state_mean = states.mean(0)
        self.state_std = states.std(0).clamp(min=_LEAST_SPREAD)
        self.action_mean = actions.mean(0)
        self.action_std = actions.std(0).clamp(min=_LEAST_SPREAD)

    def forward(self, images: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        """Gives normalised actions."""
        pixels = images.permute(0, 3, 1, 2) / 255 - 0.5
        states = (states - self.state_mean) / self.state_std
        if self.training:
            pixels = pixels * (1 + 0.1 * torch.randn(len(pixels), 1, 1, 1))
            # With an exact history it would only carry on as it was going, and never look.
            states = (states + 0.5 * torch.randn_like(states)) * (torch.rand(len(states), 1) > 0.3)
        return self.hand(torch.cat([self.eye(pixels), states], 1))

    @torch.no_grad()
    def act(self, observation: dict[str, np.ndarray]) -> np.ndarray:
        found = self(torch.from_numpy(observation[_IMAGE])[None], torch.from_numpy(observation["state"])[None])
        return (found[0] * self.action_std + self.action_mean).numpy()


def train(dataset: Path, epochs: int) -> Policy:
    torch.manual_seed(0)
    with h5py.File(dataset) as file:
        demos = [file["data"][name] for name in file["mask/train"]]
        keys = f"obs/{_IMAGE}", "obs/state", "actions"
        images, states, actions = (torch.from_numpy(np.concatenate([demo[key] for demo in demos])) for key in keys)
    policy = Policy(images.shape[1], states, actions)
    targets = (actions - policy.action_mean) / policy.action_std
    steps = len(images) // _BATCH
    optimiser = torch.optim.AdamW(policy.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=epochs * steps)
    for _ in range(epochs):
        for rows in torch.randperm(len(images))[: steps * _BATCH].reshape(steps, -1):
            optimiser.zero_grad()
            nn.functional.l1_loss(policy(images[rows], states[rows]), targets[rows]).backward()
            optimiser.step()
            schedule.step()
    return policy.eval()
