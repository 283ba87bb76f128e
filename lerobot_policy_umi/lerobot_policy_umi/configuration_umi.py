"""LeRobot's settings for each policy, with what is taken from the dataset: the chunk's length, and the scales."""

from dataclasses import dataclass, field
from typing import Any

from lerobot.configs.policies import PreTrainedConfig
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.diffusion.configuration_diffusion import DiffusionConfig
from lerobot.policies.pi0.configuration_pi0 import PI0Config
from lerobot.policies.smolvla.configuration_smolvla import SmolVLAConfig
from lerobot.utils.constants import ACTION

from .chunks import rows_ahead, shape_of


def _take_chunks(config: Any, features: dict[str, Any]) -> int:
    """Gives the number of steps."""
    config.robots, steps, columns = shape_of(features[ACTION].get("names"))
    config.output_features = {ACTION: PolicyFeature(FeatureType.ACTION, (config.robots * columns,))}
    config.n_action_steps = steps
    return steps


def _check_rows(features: dict[str, Any], preset: str) -> None:
    if rows_ahead(features[ACTION].get("names") or ()):
        raise ValueError(f"This dataset has a chunk in each row. Make it with `umi export --preset {preset}`.")


@dataclass
class MixSettings:
    embodiments: list[dict[str, Any]] = field(default_factory=list)  # Each one's name and scales.
    cameras: list[str] = field(default_factory=list)
    dataset_version: str = ""  # That it was last trained on.


@PreTrainedConfig.register_subclass("umi_act")
@dataclass
class UmiActConfig(ACTConfig, MixSettings):
    robots: int = 1

    def set_dataset_feature_metadata(self, features: dict[str, Any]) -> None:
        self.chunk_size = _take_chunks(self, features)

    @property
    def action_delta_indices(self) -> None:
        """One row has the whole chunk."""
        return None


@PreTrainedConfig.register_subclass("umi_diffusion")
@dataclass
class UmiDiffusionConfig(DiffusionConfig, MixSettings):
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


@PreTrainedConfig.register_subclass("umi_smolvla")
@dataclass
class UmiSmolvlaConfig(SmolVLAConfig, MixSettings):
    def set_dataset_feature_metadata(self, features: dict[str, Any]) -> None:
        _check_rows(features, "smolvla")


@PreTrainedConfig.register_subclass("umi_pi0")
@dataclass
class UmiPi0Config(PI0Config, MixSettings):
    def set_dataset_feature_metadata(self, features: dict[str, Any]) -> None:
        _check_rows(features, "pi0")
        if self.use_relative_actions:
            raise ValueError("use_relative_actions subtracts rotations as numbers. These actions are relative already.")
