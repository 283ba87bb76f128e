"""`umi evaluate`: scores a policy's predicted actions on a dataset's evaluation split."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from umi_tools.config import Settings
from umi_tools.core.findings import UmiError, naming
from umi_tools.core.versions import split_version
from umi_tools.datasets.loader import open_dataset
from umi_tools.datasets.mixes.embodiments import NOTE
from umi_tools.datasets.ownership import check_output_file
from umi_tools.deploy.bodies import manifest_at
from umi_tools.deploy.keys import action_scale
from umi_tools.qa.evaluation import Errors, Scorer, mean_errors, read_predictions, score_predictions
from umi_tools.qa.groups import grouped
from umi_tools.report.evaluation_plot import plot_evaluation
from umi_tools.runtime.atomic import Staging


def _figures(errors: Sequence[Errors]) -> dict[str, Any]:
    return {
        "episodes": len(errors),
        "predictions": sum(len(each.policy) for each in errors),
        "policy": mean_errors([each.policy for each in errors]),
        "standing_still": mean_errors([each.standing_still for each in errors]),
    }


def evaluate(dataset: Path, predicted: Path, output: Path, settings: Settings) -> dict[str, Any]:
    """Writes the figures to `output` with the suffix .json, and a picture of them with .png."""
    figures, picture = output.with_suffix(".json"), output.with_suffix(".png")
    check_output_file(figures, mark='"standing_still"')
    check_output_file(picture, mark="Matplotlib")
    manifest, path = manifest_at(dataset, settings)
    episodes = [
        each
        for each in open_dataset(dataset if split_version(dataset)[1] else path, settings, images=False).episodes
        if each.split == "eval"
    ]
    if not episodes:
        raise UmiError("no_episodes", "It has no evaluation split.", "Export it with --eval-share 10%.", path)
    version = manifest.versions[-1].id if manifest.versions else manifest.private_id
    predictions = read_predictions(predicted)
    if predictions.dataset not in ("", version):
        message = f"They were made on the dataset {predictions.dataset}, and this one is {version}."
        remedy = (
            f"Name the dataset that they were made on, or its version, as in {path.name}@{predictions.dataset[:12]}."
        )
        raise UmiError("bad_predictions", message, remedy, predicted)
    with naming(predicted):
        errors = list(
            score_predictions(episodes, predictions, Scorer(manifest, action_scale(manifest, path), settings))
        )
    if not errors:
        raise UmiError("no_scale", "The positions of those episodes are not metres.", "Evaluate on others.", path)

    by_task = grouped(errors, lambda each: each.episode.tasks[:1])
    by_body = grouped(errors, lambda each: [each.episode.notes[NOTE]] if manifest.embodiments else [])
    report = {
        "schema": 1,
        "dataset": {"name": path.name, "version": version, "action": manifest.action},
        "evaluation_episodes": len(episodes),
        "seconds_ahead": round(float(errors[0].ahead_s[-1]), 3),
        "all": _figures(errors),
        "by_embodiment": {name: _figures(each) for name, each in by_body.items()},
        "by_task": {name: _figures(each) for name, each in by_task.items()},
    }
    with Staging() as staging:
        plot_evaluation(staging.path_for(picture), f"{predicted.name} on {path.name}", errors, by_body | by_task)
        staging.write_text(figures, json.dumps(report, indent=1))
    return report | {"files": [str(figures), str(picture)]}
