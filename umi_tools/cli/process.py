"""`umi process`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .places import Place

if TYPE_CHECKING:
    from umi_tools.pipeline.request import ProcessRequest


def processing(command: Callable[..., None]) -> Callable[..., None]:
    """The options that say how a session is processed."""
    each: list[Callable] = [
        click.option(
            "--pipeline",
            default="umi",
            metavar="NAME|FILE",
            help="A recipe of settings: umi, egocentric, or a file.",
        ),
        options.formats,
        click.option(
            "--robot", metavar="NAME|URDF|none", help="The arm to retarget to. Default: ur5e, or none for bare hands."
        ),
        options.arm,
        options.calibration,
        options.metadata,
        click.option("--fps", type=click.IntRange(1), help="Rows a second. Default: the video's, or 30 for LeRobot."),
        click.option(
            "--only", type=click.Choice(["accepted"]), help="Leave flagged demonstrations out of the dataset."
        ),
        options.keep,
        click.option("--afresh", is_flag=True, help="Forget the labels and the options of the earlier runs."),
        click.option("--jobs", type=click.IntRange(1), help="Clips at a time. Default: one for each core."),
        options.assignments,
        click.option("--strict", is_flag=True, help="Exit with 1 if any demonstration fails."),
        options.as_json,
    ]
    for option in reversed(each):
        command = option(command)
    return command


def request_of(session: Path, output: Path, given: dict[str, Any]) -> "ProcessRequest":
    from umi_tools.config import load_settings
    from umi_tools.pipeline.request import ProcessRequest
    from umi_tools.runtime.workers import cores

    arm = options.arm_assignments(given)
    robot = [f"robot={json.dumps(given['robot'])}"] if given["robot"] else []
    settings = load_settings(given["pipeline"], (*given["assignments"], *arm, *robot))
    return ProcessRequest(
        session,
        output,
        settings,
        given["calibration"],
        tuple(dict.fromkeys(given["formats"])),
        given["fps"],
        bool(given["only"]),
        given["jobs"] or cores(),
        given["notes"],
        given["sheet"],
        given["afresh"],
    )


@click.command()
@click.argument("session", type=Place(exists=True, file_okay=False))
@click.option("-o", "--output", type=Place(file_okay=False), help="Default: SESSION/umi_output.")
@processing
def process(session: Path, output: Path | None, strict: bool, as_json: bool, **given: Any) -> None:
    """Turn a folder of footage into a dataset."""
    from umi_tools.pipeline import process as run
    from umi_tools.report.closing import closing_lines

    from .progress import progress_bars

    request = request_of(session, output or session / "umi_output", given)
    with progress_bars() as progress:
        summary = run.process(request, progress)
    options.tell(closing_lines(summary, request.output), summary.as_plain(), as_json)
    if not summary.datasets or (strict and any(take.status == "failed" for take in summary.episodes)):
        raise SystemExit(1)
