"""Trains either network on rendered examples. umi_tools/hands runs the same layers in NumPy."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

_HELD_OUT = 1000
_BATCH = 64
_CELLS = torch.stack(torch.meshgrid(*[torch.linspace(-1.3, 1.3, 14)] * 2, indexing="xy"), -1).reshape(196, 2)
Batch = dict[str, torch.Tensor]


def _matrix(layer: nn.Module) -> torch.Tensor:
    """As umi_tools/hands/detection/layers.py takes it."""
    weight = layer.weight.permute(2, 3, 1, 0).flatten(0, 2) if layer.weight.ndim == 4 else layer.weight.T
    return torch.cat([weight, layer.bias[None]])


class Readout(nn.Module):
    def __init__(self, data: Batch) -> None:
        super().__init__()
        samples = {name: data[name][:2000].float().flatten(0, -2) for name in ("fine", "coarse", "pooled")}
        self.scaling = {name: (each.mean(0), each.std(0) + 0.02) for name, each in samples.items()}
        self.pooled = nn.Linear(1152, 128)
        self.fine = nn.Linear(112, 64)
        self.coarse = nn.Linear(192, 64)
        self.context = nn.Linear(128, 64)
        self.fine_mixing = nn.Conv2d(64, 64, 3, padding=1)
        self.coarse_mixing = nn.Conv2d(64, 64, 3, padding=1)
        self.heat = nn.Linear(64, 21)
        self.narrowing = nn.Linear(64, 24)
        self.hidden = nn.Linear(49 * 24 + 128 + 42, 256)
        self.answers = nn.Linear(256, 42 + 21 + 8)

    def forward(self, fine, coarse, pooled):
        whole = self.pooled(functional.dropout(pooled, 0.2, self.training)).relu()
        context = self.coarse(functional.dropout(coarse, 0.1, self.training)) + self.context(whole)[:, None, None]
        cells = (self.fine(fine) + context.repeat_interleave(2, 1).repeat_interleave(2, 2)).relu().permute(0, 3, 1, 2)
        cells = (cells + self.fine_mixing(cells)).relu()
        flat = (self.heat(cells.permute(0, 2, 3, 1)).reshape(-1, 196, 21).softmax(1).mT @ _CELLS).flatten(1)
        blocks = functional.avg_pool2d(cells, 2)
        blocks = (blocks + self.coarse_mixing(blocks)).relu().permute(0, 2, 3, 1)
        answers = self.answers(
            self.hidden(torch.cat([self.narrowing(blocks).relu().flatten(1), whole, flat], 1)).relu()
        )
        return flat + 0.1 * answers[:, :42], 0.5 * answers[:, 42:63], 0.3 * answers[:, 63], answers[:, 64:]

    def losses(self, batch: Batch) -> Batch:
        """Each is weighted already."""
        flat, relief, size, rest = self(
            *((batch[name].float() - mean) / sigma for name, (mean, sigma) in self.scaling.items())
        )
        joints, reach = batch["joints"], batch["reach"][:, None]
        far = joints.norm(dim=-1).log()
        true_flat = joints[..., :2] / joints[..., 2:].clamp(min=0.03) / reach[..., None]
        size_error = (size - far.mean(1) - (reach[:, 0] / 0.11).log()).abs()
        losses = {
            "flat": 6 * (flat.reshape(-1, 21, 2) - true_flat).norm(dim=-1).mean(1),
            "relief": 5 * (relief - (far - far.mean(1, keepdim=True)) / reach).abs().mean(1),
            "size": 8 * size_error,
            "sigma": 0.1 * (size_error.detach() / (0.1 * rest[:, 0].exp()) + rest[:, 0]),
            "forearm": (rest[:, 1:4] - functional.normalize(batch["elbow"] - joints[:, 0])).norm(dim=1),
        }
        for name, weight, logits in zip(("holding", "is_right", "present"), (0.5, 0.5, 1), rest[:, 4:].T, strict=True):
            losses[name] = weight * functional.binary_cross_entropy_with_logits(logits, batch[name], reduction="none")
        return {name: (each if name == "present" else each * batch["present"]).mean() for name, each in losses.items()}

    def arrays(self) -> Batch:
        scalings = {f"{name}_scaling": torch.stack(both) for name, both in self.scaling.items()}
        return scalings | {name: _matrix(layer) for name, layer in self.named_children()}


class Carrying(nn.Module):
    """It also learns to map the skin and the thing, which teaches it far sooner than yes or no alone."""

    def __init__(self, data: Batch) -> None:
        super().__init__()
        shapes = (10, 24, 3, 2), (24, 48, 3, 2), (48, 48, 3, 1), (48, 48, 3, 1), (48, 64, 3, 2)
        self.convolutions = nn.ModuleList(nn.Conv2d(*shape, padding=1) for shape in shapes)
        self.norms = nn.ModuleList(nn.BatchNorm2d(shape[1]) for shape in shapes)
        self.parts = nn.Conv2d(48, 2, 1)
        self.answer = nn.Linear(128, 1)

    def forward(self, views):
        colours = (views[..., :9] + 16).log()
        now, along, still = (colours - colours[..., :3].mean((1, 2, 3), keepdim=True)).split(3, -1)
        cells = torch.cat([now, 2 * (along - now), 2 * (still - now), views[..., 9:] / 128], -1).permute(0, 3, 1, 2)
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            before, cells = cells, norm(convolution(cells)).relu()
        return self.answer(torch.cat([cells.mean((2, 3)), cells.amax((2, 3))], 1))[:, 0], self.parts(before)

    def losses(self, batch: Batch) -> Batch:
        pictures = batch["views"], batch["parts"]
        if self.training:  # Left hands, and any way up.
            mirror, turns = [2] * int(torch.randint(2, ())), int(torch.randint(4, ()))
            pictures = tuple(each.flip(mirror).rot90(turns, (1, 2)) for each in pictures)
        carrying, parts = self(pictures[0].float())
        errors = functional.binary_cross_entropy_with_logits(
            parts.permute(0, 2, 3, 1), pictures[1] / 255, reduction="none"
        )
        whole = functional.binary_cross_entropy_with_logits(carrying, batch["carrying"])
        return {"carrying": whole, "skin": 2 * errors[..., 0].mean(), "thing": 10 * errors[..., 1].mean()}

    def arrays(self) -> Batch:
        fused = map(nn.utils.fuse_conv_bn_eval, self.convolutions, self.norms)
        return {f"convolution{number}": _matrix(layer) for number, layer in enumerate(fused)} | {
            "answer": _matrix(self.answer)
        }


def _load(folder: Path) -> Batch:
    files = sorted(folder.glob("*.npz"))
    data = {}
    for number, file in enumerate(files):
        for name, values in np.load(file).items():
            values = torch.from_numpy(values.astype(np.float32) if values.dtype in (bool, float) else values)
            data.setdefault(name, torch.empty((len(files), *values.shape), dtype=values.dtype))[number] = values
    return {name: values.flatten(0, 1) for name, values in data.items()}


def train(kind: type[nn.Module], folder: Path, path: Path, epochs: int = 14) -> None:
    torch.manual_seed(0)
    data = _load(folder)
    network = kind(data)
    count = len(next(iter(data.values()))) - _HELD_OUT
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, epochs * -(-count // _BATCH), pct_start=0.1)
    for epoch in range(epochs):
        network.train()
        for rows in (_HELD_OUT + torch.randperm(count)).split(_BATCH):
            optimiser.zero_grad()
            sum(network.losses({name: values[rows] for name, values in data.items()}).values()).backward()
            optimiser.step()
            schedule.step()
        network.eval()
        with torch.no_grad():
            losses = network.losses({name: values[:_HELD_OUT] for name, values in data.items()})
        print(epoch, *(f"{name} {loss:.3f}" for name, loss in losses.items()), flush=True)
        np.savez(
            path, **{name: values.detach().numpy().astype(np.float16) for name, values in network.arrays().items()}
        )


if __name__ == "__main__":
    name, folder, path, *epochs = sys.argv[1:]
    train({"readout": Readout, "carrying": Carrying}[name], Path(folder), Path(path), *map(int, epochs))
