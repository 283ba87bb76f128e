"""LeRobot's settings for each policy, with the chunk's length taken from the dataset."""

from dataclasses import dataclass
from typing import Any

from lerobot.configs.policies import PreTrainedConfig
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.diffusion.configuration_diffusion import DiffusionConfig
from lerobot.utils.constants import ACTION

from .chunks import shape_of


def _take_chunks(config: Any, features: dict[str, Any]) -> int:
    """Gives the number of steps."""
    config.robots, steps, columns = shape_of(features[ACTION].get("names"))
    config.output_features = {ACTION: PolicyFeature(FeatureType.ACTION, (config.robots * columns,))}
    config.n_action_steps = steps
    return steps


@PreTrainedConfig.register_subclass("umi_act")
@dataclass
class UmiActConfig(ACTConfig):
    robots: int = 1

    def set_dataset_feature_metadata(self, features: dict[str, Any]) -> None:
        self.chunk_size = _take_chunks(self, features)

    @property
    def action_delta_indices(self) -> None:
        """One row has the whole chunk."""
        return None


@PreTrainedConfig.register_subclass("umi_diffusion")
@dataclass
class UmiDiffusionConfig(DiffusionConfig):
    robots: int = 1
    n_obs_steps: int = 1  # The state has its own history. An earlier row's would be in another frame.
    drop_n_last_frames: int = 0

    def set_dataset_feature_metadata(self, features: dict[str, Any]) -> None:
        self.horizon = _take_chunks(self, features)
        if self.n_obs_steps != 1:
            raise ValueError("n_obs_steps must be 1. For a longer history, export with history=N.")
        if self.horizon % (multiple := 2 ** len(self.down_dims)):
            raise ValueError(f"A chunk has {self.horizon} steps. Export with a chunk that is a multiple of {multiple}.")

    @property
    def action_delta_indices(self) -> None:
        """One row has the whole chunk."""
        return None
