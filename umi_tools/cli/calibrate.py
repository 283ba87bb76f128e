"""`umi calibrate`."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from umi_tools.core.findings import naming

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.config import Settings

_FILE = Place(exists=True, dir_okay=False)
_video = click.argument("video", type=_FILE)
_output = click.option("-o", "--output", type=Place(dir_okay=False), help="Where to save the result.")
_setup = click.option(
    "-o", "--output", type=Place(dir_okay=False), help="The robot's setup, such as robot.json, to add the result to."
)
_robot = click.option("--robot", metavar="NAME|URDF", help="Where the log has this arm's joints, and not its poses.")
_of_a_gripper = options.together(_output, options.calibration, options.settings, options.as_json)
_of_a_robot = options.together(_robot, _setup, options.calibration, options.settings, options.as_json)


def _grid(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d\d?)\s*[xX,\xd7]\s*(\d\d?)", text)) or min(map(int, match.groups())) < 3:
        raise ValueError("write it as in 8x6, with at least 3 each way")
    return int(match[1]), int(match[2])


@click.group()
def calibrate() -> None:
    """Calibrate a lens, a gripper, its tip, its encoder or a robot, or print tags."""


@calibrate.command()
@click.argument("source", type=Place(exists=True))
@click.option("--chessboard", type=_grid, metavar="8x6", help="Its inner corners. Default: counted from the images.")
@click.option("--charuco", type=_grid, metavar="10x8", help="Its squares, if the board is a ChArUco.")
@click.option("--dictionary", default="4X4_250", show_default=True, help="Of the ChArUco's markers.")
@_output
@options.as_json
def lens(
    source: Path,
    chessboard: tuple[int, int] | None,
    charuco: tuple[int, int] | None,
    dictionary: str,
    output: Path | None,
    as_json: bool,
) -> None:
    """The lens, from a video or a folder of images of a board. The result is for --calibration."""
    from umi_tools.calibration import boards, files
    from umi_tools.config import load_settings
    from umi_tools.pipeline import calibrate as recipes

    if chessboard and charuco:
        raise click.UsageError("A board is a chessboard or a ChArUco: give one of the two.")
    options.check_outputs(source, output)
    find = (
        partial(boards.find_charuco, squares=charuco, dictionary=dictionary)
        if charuco
        else partial(boards.find_chessboard, corners=chessboard)
    )
    with naming(source):
        report, result = recipes.lens(source, find, load_settings())
    if output:
        output.write_text(files.calibration_text(result))
    printing.show(report, as_json)


@calibrate.command()
@_video
@_of_a_gripper
def gripper(video: Path, output: Path | None, calibration: Path | None, settings: "Settings", as_json: bool) -> None:
    """The gripper's range, from a video of it opening and shutting. The result is for --calibration."""
    from umi_tools.calibration import files
    from umi_tools.pipeline import calibrate as recipes

    options.check_outputs(video, output)
    with naming(video):
        report, result = recipes.gripper(video, settings, calibration)
    if output:
        output.write_text(files.calibration_text(result))
    printing.show(report, as_json)


@calibrate.command()
@_video
@_of_a_gripper
def tip(video: Path, output: Path | None, calibration: Path | None, settings: "Settings", as_json: bool) -> None:
    """The tool's tip, from a video of the gripper pivoting on it. The result is for --pipeline."""
    from umi_tools.pipeline import calibrate as recipes

    options.check_outputs(video, output)
    with naming(video):
        report = recipes.tip(video, settings, calibration)
    if output:
        output.write_text(f"gripper:\n  tool_in_camera: {report['tool_in_camera']}\n")
    printing.show(report, as_json)


@calibrate.command()
@_video
@click.argument("log", type=_FILE)
@_of_a_gripper
def encoder(
    video: Path, log: Path, output: Path | None, calibration: Path | None, settings: "Settings", as_json: bool
) -> None:
    """Counts to metres, from a video of the gripper opening and shutting and the encoder's log of it."""
    from umi_tools.pipeline import calibrate as recipes

    options.check_outputs(video, output)
    options.check_outputs(log, output)
    with naming(video):
        report = recipes.encoder(video, log, settings, calibration)
    if output:
        output.write_text(json.dumps(report, indent=1))
    printing.show(report, as_json)


@calibrate.command()
@click.option("-o", "--output", default="tags.pdf", show_default=True, type=Place(dir_okay=False))
@click.option("--paper", default="a4", show_default=True, type=click.Choice(["a4", "letter"], case_sensitive=False))
@options.settings
def tags(output: Path, paper: str, settings: "Settings") -> None:
    """A PDF of the table tag and the finger tags at true size, with a ruler to check it by."""
    from umi_tools.report.printable_tags import write_tags

    wanted = [(settings.table_tag.number, settings.table_tag.size, "table")]
    for number, pair in enumerate(settings.gripper.tag_pairs):
        wanted += [
            (tag, settings.gripper.tag_size, f"gripper {number} {side}")
            for tag, side in zip(pair, ("left", "right"), strict=True)
        ]
    write_tags(output, wanted, paper)
    click.echo(f"Wrote {output}. Print it at 100%, and measure its ruler: 1% off there is 1% off in every pose.")


def _measure(recipe: Callable[[], tuple[dict[str, Any], dict[str, Any]]], output: Path | None, as_json: bool) -> None:
    from umi_tools.deploy.setups import setup_to_add_to, write_setup

    setup = setup_to_add_to(output)
    report, measured = recipe()
    if output:
        write_setup(output, replace(setup, **measured))
    printing.show({name: value for name, value in report.items() if as_json or not name.startswith("T_")}, as_json)


@calibrate.command("hand-eye")
@_video
@click.argument("log", type=_FILE)
@_of_a_robot
def hand_eye(output: Path | None, as_json: bool, **given: Any) -> None:
    """Where the camera sits on the arm, from its VIDEO of the table tag and a LOG of the arm's poses."""
    from umi_tools.pipeline import calibrate_robot as recipes

    _measure(lambda: recipes.hand_eye(recipes.Filming(**given)), output, as_json)


@calibrate.group()
def latency() -> None:
    """How late a robot's camera, arm or gripper is."""


@latency.command()
@_video
@click.argument("frames", type=_FILE)
@click.argument("log", type=_FILE)
@_of_a_robot
def camera(frames: Path, output: Path | None, as_json: bool, **given: Any) -> None:
    """From the VIDEO and the LOG of hand-eye, and the times at which the FRAMES arrived."""
    from umi_tools.pipeline import calibrate_robot as recipes

    _measure(lambda: recipes.camera_latency(recipes.Filming(**given), frames), output, as_json)


def _add_latency_of(part: str) -> None:
    @latency.command(part, help=f"From logs of what the {part} was COMMANDED, and of what was MEASURED.")
    @click.argument("commanded", type=_FILE)
    @click.argument("measured", type=_FILE)
    @_setup
    @options.as_json
    def command(commanded: Path, measured: Path, output: Path | None, as_json: bool) -> None:
        from umi_tools.pipeline import calibrate_robot as recipes

        _measure(lambda: recipes.drive_latency(part, commanded, measured), output, as_json)


_add_latency_of("arm")
_add_latency_of("gripper")
