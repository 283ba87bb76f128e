"""`umi calibrate hand-eye` and `umi calibrate latency`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from . import options
from .places import Place

_FILE = Place(exists=True, dir_okay=False)
_setup = click.option(
    "-o",
    "--output",
    type=Place(dir_okay=False),
    help="The robot's setup, such as robot.json, to add the result to.",
)
_robot = click.option("--robot", metavar="NAME|URDF", help="Where the log has this arm's joints, and not its poses.")


def _filming(command: Callable[..., None]) -> Callable[..., None]:
    """The options of a command that takes a video and a log."""
    for option in (options.as_json, options.assignments, options.calibration, _setup, _robot):
        command = option(command)
    return command


def _measure(recipe: Callable[[], tuple[dict[str, Any], dict[str, Any]]], output: Path | None, as_json: bool) -> None:
    from umi_tools.deploy.setups import setup_to_add_to, write_setup

    setup = setup_to_add_to(output)
    report, measured = recipe()
    if output:
        write_setup(output, replace(setup, **measured))
    options.show({name: value for name, value in report.items() if as_json or not name.startswith("T_")}, as_json)


@click.command("hand-eye")
@click.argument("video", type=_FILE)
@click.argument("log", type=_FILE)
@_filming
def hand_eye(output: Path | None, assignments: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Where the camera sits on the arm, from its VIDEO of the table tag and a LOG of the arm's poses."""
    from umi_tools.config import load_settings
    from umi_tools.pipeline import calibrate_robot as recipes

    filming = recipes.Filming(settings=load_settings(assignments=assignments), **given)
    _measure(lambda: recipes.hand_eye(filming), output, as_json)


@click.group()
def latency() -> None:
    """How late a robot's camera, arm or gripper is."""


@latency.command()
@click.argument("video", type=_FILE)
@click.argument("frames", type=_FILE)
@click.argument("log", type=_FILE)
@_filming
def camera(frames: Path, output: Path | None, assignments: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """From the VIDEO and the LOG of hand-eye, and the times at which the FRAMES arrived."""
    from umi_tools.config import load_settings
    from umi_tools.pipeline import calibrate_robot as recipes

    filming = recipes.Filming(settings=load_settings(assignments=assignments), **given)
    _measure(lambda: recipes.camera_latency(filming, frames), output, as_json)


def _drive(part: str) -> click.Command:
    @click.command(part, help=f"From logs of what the {part} was COMMANDED, and of what was MEASURED.")
    @click.argument("commanded", type=_FILE)
    @click.argument("measured", type=_FILE)
    @_setup
    @options.as_json
    def command(commanded: Path, measured: Path, output: Path | None, as_json: bool) -> None:
        from umi_tools.pipeline import calibrate_robot as recipes

        _measure(lambda: recipes.drive_latency(part, commanded, measured), output, as_json)

    return command


latency.add_command(_drive("arm"))
latency.add_command(_drive("gripper"))
