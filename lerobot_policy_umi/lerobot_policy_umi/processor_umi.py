"""LeRobot's usual processors, with each embodiment normalised by its own scales, and stored chunks unfolded."""

from dataclasses import dataclass, field
from typing import Any

import torch
from lerobot.policies.act.processor_act import make_act_pre_post_processors
from lerobot.policies.diffusion.processor_diffusion import make_diffusion_pre_post_processors
from lerobot.policies.pi0.processor_pi0 import make_pi0_pre_post_processors
from lerobot.policies.smolvla.processor_smolvla import make_smolvla_pre_post_processors
from lerobot.processor import ProcessorStep, ProcessorStepRegistry, TransitionKey
from lerobot.processor.converters import batch_to_transition
from lerobot.processor.factory import load_pretrained_policy_processors
from lerobot.utils.constants import ACTION, OBS_IMAGES, OBS_STATE

from .chunks import as_steps

_EMBODIMENT = "embodiment_index"
_STOCK = {
    "umi_act": make_act_pre_post_processors,
    "umi_diffusion": make_diffusion_pre_post_processors,
    "umi_smolvla": make_smolvla_pre_post_processors,
    "umi_pi0": make_pi0_pre_post_processors,
}


@ProcessorStepRegistry.register("umi_unfold_chunk")
@dataclass
class UnfoldChunk(ProcessorStep):
    robots: int
    steps: int

    def __call__(self, transition: Any) -> Any:
        if (action := transition.get(TransitionKey.ACTION)) is None:
            return transition
        return transition | {TransitionKey.ACTION: as_steps(action, self.robots, self.steps)}

    def get_config(self) -> dict[str, int]:
        return {"robots": self.robots, "steps": self.steps}

    def transform_features(self, features: Any) -> Any:
        return features


@ProcessorStepRegistry.register("umi_normalise")
@dataclass
class Normalise(ProcessorStep):
    """Also masks the cameras that an embodiment lacks, for the policies that take such masks."""

    embodiments: list[dict[str, Any]]
    cameras: list[str]
    _latest: Any = field(default=None, repr=False)  # The embodiments of the last batch.

    def scales(self, key: str, like: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """What to subtract from the last batch's values, and what to divide them by."""
        table = torch.tensor([each[key] for each in self.embodiments]).to(like)[self._latest]
        return tuple(each.reshape(len(each), *[1] * (like.ndim - 2), -1) for each in table.unbind(1))

    def _normalised(self, key: str, values: torch.Tensor) -> torch.Tensor:
        shift, scale = self.scales(key, values)
        return (values - shift) / scale

    def __call__(self, transition: Any) -> Any:
        more = transition[TransitionKey.COMPLEMENTARY_DATA]
        if _EMBODIMENT not in more and len(self.embodiments) > 1:
            raise ValueError(f"The policy was trained on a mix, so it needs the observation's `{_EMBODIMENT}`.")
        self._latest = torch.as_tensor(more.get(_EMBODIMENT, 0) if len(self.embodiments) > 1 else 0).reshape(-1).cpu()
        observation = dict(transition[TransitionKey.OBSERVATION])
        observation[OBS_STATE] = self._normalised(OBS_STATE, observation[OBS_STATE])
        if "camera_is_pad" in more:
            is_pad = torch.as_tensor(more["camera_is_pad"]).bool().reshape(-1, len(self.cameras))
            observation |= {f"{OBS_IMAGES}.{name}_padding_mask": ~is_pad[:, n] for n, name in enumerate(self.cameras)}
        action = transition.get(TransitionKey.ACTION)
        action = action if action is None else self._normalised(ACTION, action)
        return transition | {TransitionKey.OBSERVATION: observation, TransitionKey.ACTION: action}

    def get_config(self) -> dict[str, Any]:
        return {"embodiments": self.embodiments, "cameras": self.cameras}

    def transform_features(self, features: Any) -> Any:
        return features


@ProcessorStepRegistry.register("umi_unnormalise")
@dataclass
class Unnormalise(ProcessorStep):
    normalise: Any = field(default=None, repr=False)

    def __call__(self, transition: Any) -> Any:
        shift, scale = self.normalise.scales(ACTION, action := transition[TransitionKey.ACTION])
        return transition | {TransitionKey.ACTION: action * scale + shift}

    def transform_features(self, features: Any) -> Any:
        return features


def _to_transition(batch: dict[str, Any]) -> Any:
    """LeRobot's own drops the keys that it does not know."""
    transition = batch_to_transition(batch)
    more = {_EMBODIMENT: batch[_EMBODIMENT]} if _EMBODIMENT in batch else {}
    return transition | {TransitionKey.COMPLEMENTARY_DATA: (transition[TransitionKey.COMPLEMENTARY_DATA] or {}) | more}


def _connected(before: Any, after: Any) -> Any:
    before.to_transition = _to_transition
    if isinstance(before.steps[-1], Normalise):
        after.steps[0].normalise = before.steps[-1]
    return before, after


def _processors(config: Any, dataset_stats: dict[str, Any] | None = None) -> Any:
    before, after = _STOCK[config.type](config, dataset_stats)
    unfold = [UnfoldChunk(config.robots, config.n_action_steps)] if config.action_delta_indices is None else []
    before.steps = [*before.steps, *unfold, Normalise(config.embodiments, config.cameras)]
    after.steps = [Unnormalise(), *after.steps]
    return _connected(before, after)


def _saved_processors(config: Any, pretrained_path: Any, dataset_stats: Any, dataset_meta: Any, **options: Any) -> Any:
    """To fine-tune on another dataset, they are made afresh with its scales."""
    if not dataset_stats:
        return _connected(*load_pretrained_policy_processors(pretrained_path, **options))
    before, after = _processors(config, dataset_stats)
    renaming = (options["preprocessor_overrides"] or {}).get("rename_observations_processor", {})
    before.steps[0].rename_map = renaming.get("rename_map", {})
    return before, after


# LeRobot finds them by these names.
for _type in _STOCK:
    globals()[f"make_{_type}_pre_post_processors"] = _processors
    globals()[f"make_{_type}_pre_post_processors_from_pretrained"] = _saved_processors
