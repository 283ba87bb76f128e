"""LeRobot's policies, with padding and unseen hands left out of their losses."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from lerobot.configs.types import NormalizationMode
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.diffusion.modeling_diffusion import DiffusionPolicy
from lerobot.policies.pi0.modeling_pi0 import PI0Policy
from lerobot.policies.smolvla.modeling_smolvla import SmolVLAPolicy
from lerobot.utils.constants import ACTION, OBS_STATE
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from .configuration_umi import UmiActConfig, UmiDiffusionConfig, UmiPi0Config, UmiSmolvlaConfig
from .mixes import MANIFEST, Mix
from .sampling import sample_by_weights

Batch = dict[str, torch.Tensor]


class _WeighedLosses(TorchFunctionMode):
    """Multiplies each number's loss by a weight. LeRobot's policies mask only whole steps."""

    def __init__(self, weights: torch.Tensor) -> None:
        super().__init__()
        self._weights = weights
        self.was_used = False

    def __torch_function__(self, function: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        if function not in (functional.l1_loss, functional.mse_loss):
            return result
        self.was_used = True
        return result * functional.pad(self._weights, (0, result.shape[-1] - self._weights.shape[-1]))


class _OnAMix:
    """Goes before a policy's class."""

    scales_by_range = False

    def __init__(self, config: Any, *args: Any, dataset_meta: Any = None, **options: Any) -> None:
        super().__init__(config, *args, **options)  # type: ignore[call-arg]
        self._mix = None
        if dataset_meta and Path(dataset_meta.root, MANIFEST).exists():
            self._mix = Mix(Path(dataset_meta.root))
            config.embodiments = self._mix.scales(self.scales_by_range)
            config.dataset_version = self._mix.version
            config.cameras = self._mix.cameras
            config.normalization_mapping |= dict.fromkeys(("STATE", "ACTION"), NormalizationMode.IDENTITY)
            if len(config.embodiments) > 1:
                sample_by_weights(self._mix)

    def forward(self, batch: Batch, *args: Any, **options: Any) -> Any:
        if not self._mix:
            raise ValueError(f"The dataset has no {MANIFEST}. Make it with `umi export`.")
        actions = batch[ACTION]
        measured = self._mix.measured(batch["index"].cpu().numpy().ravel(), actions.shape[1])
        weights = torch.from_numpy(measured).to(actions)
        # Past an episode's end a stored chunk stays put, so no step of one is padding.
        no_padding = {"action_is_pad": torch.zeros_like(actions[..., 0], dtype=torch.bool)}
        batch = no_padding | batch | {ACTION: actions * weights}
        with _WeighedLosses(weights / weights.mean().clamp(min=1e-3)) as losses:
            result = super().forward(batch, *args, **options)  # type: ignore[misc]
        if not losses.was_used:
            raise RuntimeError("This LeRobot computes its loss in a way that lerobot_policy_umi cannot mask.")
        return result


class UmiActPolicy(_OnAMix, ACTPolicy):
    config_class = UmiActConfig
    name = "umi_act"


class UmiDiffusionPolicy(_OnAMix, DiffusionPolicy):
    config_class = UmiDiffusionConfig
    name = "umi_diffusion"
    scales_by_range = True  # It clips its samples at 1.

    def predict_action_chunk(self, batch: Batch, **options: Any) -> torch.Tensor:
        """Takes one observation as it is, as ACT does."""
        if OBS_STATE in batch and batch[OBS_STATE].ndim == 2:
            batch = batch | {OBS_STATE: batch[OBS_STATE][:, None]}
        return super().predict_action_chunk(batch, **options)


class UmiSmolvlaPolicy(_OnAMix, SmolVLAPolicy):
    config_class = UmiSmolvlaConfig
    name = "umi_smolvla"


class UmiPi0Policy(_OnAMix, PI0Policy):
    config_class = UmiPi0Config
    name = "umi_pi0"
