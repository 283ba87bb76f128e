"""LeRobot's policies. Past an episode's end its chunks stay put, so no step of one is padding."""

from typing import Any

import torch
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.diffusion.modeling_diffusion import DiffusionPolicy
from lerobot.utils.constants import ACTION, OBS_STATE

from .configuration_umi import UmiActConfig, UmiDiffusionConfig

Batch = dict[str, torch.Tensor]


def _with_no_padding(batch: Batch) -> Batch:
    return batch | {"action_is_pad": torch.zeros_like(batch[ACTION][..., 0], dtype=torch.bool)}


class UmiActPolicy(ACTPolicy):
    config_class = UmiActConfig
    name = "umi_act"

    def forward(self, batch: Batch) -> Any:
        return super().forward(_with_no_padding(batch))


class UmiDiffusionPolicy(DiffusionPolicy):
    config_class = UmiDiffusionConfig
    name = "umi_diffusion"

    def forward(self, batch: Batch) -> Any:
        return super().forward(_with_no_padding(batch))

    def predict_action_chunk(self, batch: Batch, **options: Any) -> torch.Tensor:
        """Takes one observation as it is, as ACT does."""
        if OBS_STATE in batch and batch[OBS_STATE].ndim == 2:
            batch = batch | {OBS_STATE: batch[OBS_STATE][:, None]}
        return super().predict_action_chunk(batch, **options)
