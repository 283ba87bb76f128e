"""LeRobot's usual processors, with each stored row unfolded into the steps of its chunk."""

from dataclasses import dataclass
from typing import Any

from lerobot.processor import ProcessorStep, ProcessorStepRegistry, TransitionKey
from lerobot.processor.factory import (
    load_pretrained_policy_processors,
    make_default_policy_processor_steps,
    make_policy_processor_pipelines,
)
from lerobot.utils.constants import ACTION, OBS_STATE

from .chunks import as_steps, state_statistics, step_statistics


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


def _steps(config: Any) -> int:
    return config.horizon if config.type == "umi_diffusion" else config.chunk_size


def _statistics(config: Any, stored: dict[str, Any]) -> dict[str, Any]:
    action = step_statistics(stored[ACTION], config.robots, _steps(config))
    return stored | {ACTION: action, OBS_STATE: state_statistics(stored[OBS_STATE])}


def _processors(config: Any, dataset_stats: dict[str, Any] | None = None) -> Any:
    usual = make_default_policy_processor_steps(config, dataset_stats and _statistics(config, dataset_stats))
    unfold = UnfoldChunk(config.robots, _steps(config))
    before = [usual.rename_observations, usual.add_batch_dim, usual.to_device, unfold, usual.normalize]
    return make_policy_processor_pipelines(before, [usual.unnormalize, usual.to_cpu])


def _saved_processors(config: Any, pretrained_path: Any, dataset_stats: Any, dataset_meta: Any, **options: Any) -> Any:
    """To fine-tune, LeRobot replaces the saved statistics with the dataset's, which are of whole rows."""
    for overrides in (options["preprocessor_overrides"], options["postprocessor_overrides"]):
        for step in (overrides or {}).values():
            if step.get("stats"):
                step["stats"] = _statistics(config, step["stats"])
    return load_pretrained_policy_processors(pretrained_path, **options)


# LeRobot finds them by these names.
make_umi_act_pre_post_processors = _processors
make_umi_diffusion_pre_post_processors = _processors
make_umi_act_pre_post_processors_from_pretrained = _saved_processors
make_umi_diffusion_pre_post_processors_from_pretrained = _saved_processors
