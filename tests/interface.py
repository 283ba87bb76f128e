"""The names of the public interface: `python -m tests.interface` prints it, for a release's folder in released/."""

import dataclasses
import inspect
import json
from pathlib import Path

import click
import yaml

import umi_tools
from umi_tools.cli import main


def _commands(command, name="umi"):
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            yield f"{name} <{parameter.name}>"
            continue
        for option in (*parameter.opts, *parameter.secondary_opts):
            yield f"{name} {option}"
            yield from (f"{name} {option} {choice}" for choice in getattr(parameter.type, "choices", ()))
    for own, inner in getattr(command, "commands", {}).items():
        yield f"{name} {own}"
        yield from _commands(inner, f"{name} {own}")


def _settings(tree, within=""):
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            yield from _settings(value, f"{within}{key}.")
        else:
            yield f"{within}{key}"


def _python(name):
    thing = getattr(umi_tools, name)
    yield from (f"{name}({parameter})" for parameter in inspect.signature(thing).parameters if parameter[0] != "_")
    if dataclasses.is_dataclass(thing):
        yield from (f"{name}.{member}" for member in vars(thing) if member[0] != "_")


def interface():
    root = Path(umi_tools.__file__).parents[1]
    shipped = [*root.glob("pipelines/*.yaml"), *root.glob("calibration/*/*.yaml")]
    return {
        "commands": list(_commands(main)),
        "settings": list(_settings(yaml.safe_load((root / "pipelines/umi.yaml").read_text()))),
        "python": [line for name in umi_tools.__all__ for line in _python(name)],
        "shipped": sorted(path.relative_to(root).as_posix() for path in shipped),
    }


if __name__ == "__main__":
    print(json.dumps(interface(), indent=0))
