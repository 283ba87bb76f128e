"""The files that GR00T and openpi need beside a LeRobot dataset. Both take their settings as Python."""

import json
from pathlib import Path
from string import Template
from typing import Any

from umi_tools.core.convention import preset_name
from umi_tools.core.episode import Layout
from umi_tools.core.hand import SIDES
from umi_tools.datasets.actions.columns import ACTION, STATE, flat_names
from umi_tools.datasets.manifest import Manifest

GROOT_CONFIG = "meta/groot_config.py"
OPENPI_CONFIG = "meta/openpi/umi_data.py"
OPENPI_STATISTICS = "meta/openpi/norm_stats.json"
FILES = GROOT_CONFIG, OPENPI_CONFIG, OPENPI_STATISTICS
_TEMPLATES = Path(__file__).with_name("templates")


def _group_of(name: str, robots: int) -> str:
    """GR00T's name for the part of a state or an action that a number is in."""
    words = name.split("_")
    side = f"{SIDES[int(words.pop(0).removeprefix('robot'))]}_" if robots > 1 else ""
    part = "other_eef" if words[0].startswith("other") else "gripper" if words[-1] == "width" else "eef_step"
    return side + ("previous_" if words[0].startswith("t-") else "") + part


def _groups(layout: Layout, column: str) -> dict[str, dict[str, int]]:
    groups: dict[str, dict[str, int]] = {}
    for place, name in enumerate(flat_names(layout.names[column])):
        groups.setdefault(_group_of(name, layout.robots), {"start": place})["end"] = place + 1
    return groups


def groot_modality(layout: Layout) -> dict[str, Any]:
    """The content of meta/modality.json."""
    return {
        "state": _groups(layout, STATE),
        "action": _groups(layout, ACTION),
        "video": {name: {"original_key": f"observation.images.{name}"} for name in layout.cameras},
        "annotation": {"human.task_description": {"original_key": "task_index"}},
    }


def _openpi_cameras(manifest: Manifest) -> dict[str, str]:
    """For each of the model's three images, the camera that gives it. A lone arm's is its left wrist's."""
    wrists = [name for name in manifest.cameras if manifest.layout.view(name).role == "wrist"]
    others = [name for name in manifest.cameras if name not in wrists]
    places = ("right_wrist_0_rgb", "left_wrist_0_rgb")[2 - len(wrists[:2]) :]
    return dict(zip(["base_0_rgb"], others, strict=False)) | dict(zip(places, wrists, strict=False))


def _filled(template: str, **values: object) -> str:
    text = (_TEMPLATES / template).read_text("utf-8")
    return Template(text).substitute({name: ascii(value) for name, value in values.items()})


def trainer_files(manifest: Manifest, statistics: dict[str, dict[str, list]]) -> dict[str, str]:
    """The text of each file that a LeRobot 2.1 dataset's preset calls for, by its path."""
    preset = preset_name(manifest.export.action)
    if preset == "groot":
        groups = {part: list(manifest.native.modality[part]) for part in ("video", "state", "action")}
        return {GROOT_CONFIG: _filled("groot_config.txt", **groups)}
    if preset not in ("openpi", "pi0"):
        return {}
    figures = {
        name: {figure: statistics[column][figure] for figure in ("mean", "std", "q01", "q99")}
        for name, column in (("state", STATE), ("actions", ACTION))
    }
    cameras = {"cameras": list(manifest.cameras), "places": _openpi_cameras(manifest)}
    return {
        OPENPI_STATISTICS: json.dumps({"norm_stats": figures}, indent=1),
        OPENPI_CONFIG: _filled("openpi_config.txt", columns=len(flat_names(manifest.names[ACTION])), **cameras),
    }
