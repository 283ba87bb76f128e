"""The page that goes with a dataset: what it holds, what its actions mean, and how to load it."""

import re
from collections import Counter
from collections.abc import Iterable
from textwrap import indent

from umi_tools.core.captions import describe_origin

from .actions.columns import STATE, flat_names
from .manifest import Manifest

_MODES = {
    "absolute": "where the next row is, or what was commanded if that was recorded",
    "delta": "the step from this row to the next",
    "relative": "the next rows, each measured from this one",
}
_UNSCALED = (
    "The positions of {count} episode(s), whose rows have metric = false, are the camera's and in an arbitrary unit."
    " Any joints of theirs are padding"
)
_MOST_TASKS = 20


def _text(words: str) -> str:
    """So that it is shown, and not read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&#!~])", r"\\\1", " ".join(words.split()))


def _origins(makers: Iterable[str]) -> str:
    return "; ".join(f"{count} {describe_origin(by)}" for by, count in Counter(filter(None, makers)).items())


def dataset_card(manifest: Manifest, path: str, loading: str, training: str = "") -> str:
    episodes = manifest.episodes.plain
    convention = manifest.convention
    trained = sum(each.get("split") != "eval" for each in episodes)
    tasks = Counter(task for each in episodes for task in each["tasks"])
    unscaled = sum(not each.get("metric", True) for each in episodes)
    cameras = [f"{name} ({width}x{height})" for name, (height, width) in manifest.cameras.items()]
    facts = {
        "Version": f"{manifest.versions[-1].id}, number {len(manifest.versions)}" if manifest.versions else "",
        "Episodes": f"{len(episodes)}: {trained} to train on, and then {len(episodes) - trained} to evaluate on",
        "Held out": f"{manifest.eval_episodes_beside} more, in the dataset beside it"
        if manifest.eval_episodes_beside
        else "",
        "Rows": f"{sum(each['rows'] for each in episodes)}, at {manifest.fps:.4g} a second",
        "Robot": manifest.robot,
        "Cameras": ", ".join(cameras) or "none",
        "Status": ", ".join(
            f"{count} {status}" for status, count in Counter(each["status"] for each in episodes).items()
        ),
        "Embodiments": ", ".join(f"{each.name} (weight {each.weight:.2f})" for each in manifest.embodiments),
        "Not in metres": _UNSCALED.format(count=unscaled) if unscaled else "",
        "Instructions": _origins(each.get("task_by") for each in episodes),
        "Steps": _origins(step["by"] for each in episodes for step in each.get("captions", ())),
        "Convention": manifest.action,
        "An action is": _MODES[convention.mode] if convention else "whatever it was in the source",
        "State": ", ".join(flat_names(manifest.names.get(STATE))),
        "Fully open": f"{manifest.stroke} m" if manifest.stroke else "",
        "Other streams": ", ".join(
            f"{name} ({each.unit})" if each.unit else name for name, each in manifest.streams.items()
        ),
    }
    licence = f"license: {manifest.licence}\n" if manifest.licence else ""
    lines = [
        f"---\n{licence}task_categories:\n- robotics\n---\n",
        f"# {_text(path)}\n",
        f"Written by umi {manifest.umi_version}. Its manifest says where each episode came from.\n",
        "| | |\n|---|---|",
        *(f"| {name} | {_text(value)} |" for name, value in facts.items() if value),
        "\n## Tasks\n",
        *(f"- {_text(task)} ({count})" for task, count in tasks.most_common(_MOST_TASKS)),
    ]
    if loading:
        example = loading.format(path=path, trained=trained or len(episodes))
        lines += ["\n## Loading\n\nFrom the folder that holds it:\n", f"```python\n{example}\n```\n"]
    if training:
        lines += ["## Training\n\nFrom the same folder:\n", indent(training, "    ") + "\n"]
    return "\n".join(lines)
