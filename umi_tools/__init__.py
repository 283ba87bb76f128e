"""Turns footage of a handheld gripper or of bare hands into robot-action episodes. Only these names are public."""

from typing import TYPE_CHECKING, Any

from .core.findings import Finding, UmiError

if TYPE_CHECKING:
    from .api import Controller, Deployment, export, load_episodes, process, retarget_dataset
    from .api.episode import Episode

__all__ = [
    "Controller",
    "Deployment",
    "Episode",
    "Finding",
    "UmiError",
    "export",
    "load_episodes",
    "process",
    "retarget_dataset",
]


def __getattr__(name: str) -> Any:
    """The stages load on first use, so that `umi --help` is quick."""
    if name not in __all__:
        raise AttributeError(name)
    from . import api

    return getattr(api, name)
