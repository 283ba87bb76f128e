"""`umi process`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from . import options


@click.command()
@click.argument("session", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), help="Default: SESSION/umi_output.")
@click.option("--pipeline", default="umi", metavar="NAME|FILE", help="A recipe of settings.")
@options.formats
@click.option("--robot", metavar="NAME|URDF|none", help="The arm to retarget to. Default: ur5e.")
@options.arm
@options.calibration
@options.metadata
@click.option("--fps", type=click.IntRange(1), help="Rows a second. Default: the video's for Zarr, 30 for LeRobot.")
@click.option("--only", type=click.Choice(["accepted"]), help="Leave flagged demonstrations out of the dataset.")
@click.option("--jobs", type=click.IntRange(1), help="Clips at a time. Default: one for each core.")
@options.assignments
@click.option("--strict", is_flag=True, help="Exit with 1 if any demonstration fails.")
@options.as_json
def process(
    session: Path,
    output: Path | None,
    pipeline: str,
    formats: tuple[str, ...],
    robot: str | None,
    calibration: Path | None,
    notes: dict[str, tuple[str, ...]],
    sheet: Path | None,
    fps: int | None,
    only: str | None,
    jobs: int | None,
    assignments: tuple[str, ...],
    strict: bool,
    as_json: bool,
    **arm: Any,
) -> None:
    """Turn a folder of footage into a dataset."""
    from rich.console import Console

    from umi_tools.pipeline import process as run
    from umi_tools.pipeline.settings import load_settings
    from umi_tools.pipeline.workers import cores
    from umi_tools.report.closing import closing

    from .progress import progress_bars

    settings, output = (
        load_settings(pipeline, (*assignments, *options.assigned("arm", **arm))),
        output or session / "umi_output",
    )
    settings = replace(settings, robot=robot or settings.robot)
    request = run.Request(
        session,
        output,
        settings,
        calibration,
        tuple(dict.fromkeys(formats)),
        fps,
        bool(only),
        jobs or cores(),
        notes,
        sheet,
    )
    with progress_bars() as progress:
        summary = run.process(request, progress)
    console = Console(stderr=as_json, highlight=False)
    for part in closing(summary, output):
        console.print(part, soft_wrap=not hasattr(part, "columns"))
    if as_json:
        click.echo(json.dumps(summary, indent=1))
    if not summary["datasets"] or (strict and any(episode["status"] == "failed" for episode in summary["episodes"])):
        raise SystemExit(1)
