"""`umi calibrate`."""

import json
import re
from functools import partial
from pathlib import Path

import click

from umi_tools.core.findings import naming

from . import options
from .calibrate_robot import hand_eye, latency
from .places import Place

_FILE = Place(exists=True, dir_okay=False)
_video = click.argument("video", type=_FILE)
_output = click.option("-o", "--output", type=Place(dir_okay=False), help="Where to save the result.")


def _grid(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d\d?)\s*[xX,\xd7]\s*(\d\d?)", text)) or min(map(int, match.groups())) < 3:
        raise ValueError("write it as in 8x6, with at least 3 each way")
    return int(match[1]), int(match[2])


@click.group(commands=[hand_eye, latency])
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
    options.show(report, as_json)


@calibrate.command()
@_video
@_output
@options.calibration
@options.assignments
@options.as_json
def gripper(
    video: Path, output: Path | None, calibration: Path | None, assignments: tuple[str, ...], as_json: bool
) -> None:
    """The gripper's range, from a video of it opening and shutting. The result is for --calibration."""
    from umi_tools.calibration import files
    from umi_tools.config import load_settings
    from umi_tools.pipeline import calibrate as recipes

    options.check_outputs(video, output)
    with naming(video):
        report, result = recipes.gripper(video, load_settings(assignments=assignments), calibration)
    if output:
        output.write_text(files.calibration_text(result))
    options.show(report, as_json)


@calibrate.command()
@_video
@_output
@options.calibration
@options.assignments
@options.as_json
def tip(
    video: Path, output: Path | None, calibration: Path | None, assignments: tuple[str, ...], as_json: bool
) -> None:
    """The tool's tip, from a video of the gripper pivoting on it. The result is for --pipeline."""
    from umi_tools.config import load_settings
    from umi_tools.pipeline import calibrate as recipes

    options.check_outputs(video, output)
    with naming(video):
        report = recipes.tip(video, load_settings(assignments=assignments), calibration)
    if output:
        output.write_text(f"gripper:\n  tool_in_camera: {report['tool_in_camera']}\n")
    options.show(report, as_json)


@calibrate.command()
@_video
@click.argument("log", type=_FILE)
@_output
@options.calibration
@options.assignments
@options.as_json
def encoder(
    video: Path, log: Path, output: Path | None, calibration: Path | None, assignments: tuple[str, ...], as_json: bool
) -> None:
    """Counts to metres, from a video of the gripper opening and shutting and the encoder's log of it."""
    from umi_tools.config import load_settings
    from umi_tools.pipeline import calibrate as recipes

    options.check_outputs(video, output)
    options.check_outputs(log, output)
    with naming(video):
        report = recipes.encoder(video, log, load_settings(assignments=assignments), calibration)
    if output:
        output.write_text(json.dumps(report, indent=1))
    options.show(report, as_json)


@calibrate.command()
@click.option("-o", "--output", default="tags.pdf", show_default=True, type=Place(dir_okay=False))
@click.option("--paper", default="a4", show_default=True, type=click.Choice(["a4", "letter"], case_sensitive=False))
@options.assignments
def tags(output: Path, paper: str, assignments: tuple[str, ...]) -> None:
    """A PDF of the table tag and the finger tags at true size, with a ruler to check it by."""
    from umi_tools.config import load_settings
    from umi_tools.report.printable_tags import write_tags

    settings = load_settings(assignments=assignments)
    wanted = [(settings.table_tag.number, settings.table_tag.size, "table")]
    for number, pair in enumerate(settings.gripper.tag_pairs):
        wanted += [
            (tag, settings.gripper.tag_size, f"gripper {number} {side}")
            for tag, side in zip(pair, ("left", "right"), strict=True)
        ]
    write_tags(output, wanted, paper)
    click.echo(f"Wrote {output}. Print it at 100%, and measure its ruler: 1% off there is 1% off in every pose.")
