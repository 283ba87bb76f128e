"""What a robot's name stands for, and what a dataset calls it."""

from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path

from umi_tools.config import ArmSettings

from .robot import Robot


def robot_or_none(name: str, settings: ArmSettings) -> Robot | None:
    if name.lower() == "none":
        return None
    from .loader import load_robot  # Pinocchio is slow to load.

    return load_robot(name, settings)


def robot_label(name: str) -> str:
    """A file's stem. Every MuJoCo model has a scene.xml, so that goes by its folder."""
    path = Path(name).absolute()
    return (path.parent.name if path.name.lower() == "scene.xml" else path.stem).lower()


def robot_labels(names: Iterable[str]) -> dict[str, str]:
    """Each name by a label of its own. Files with one stem are told apart by a number."""
    labels: dict[str, str] = {}
    for name in dict.fromkeys(names):
        numbered = (f"{robot_label(name)}_{number}" for number in count(2))
        labels[next(label for label in chain([robot_label(name)], numbered) if label not in labels)] = name
    return labels
