"""What several commands share."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from umi_tools.core.findings import Finding
from umi_tools.formats import FORMATS

calibration = click.option(
    "--calibration",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="umi's calibration.json, or a file from OpenImuCameraCalibrator, ORB-SLAM3, Kalibr or EuRoC.",
)
assignments = click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change one setting.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, to standard output.")
output_file = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: standard output."
)


formats = click.option(
    "--format",
    "formats",
    multiple=True,
    default=["zarr"],
    type=click.Choice(FORMATS, case_sensitive=False),
    help="May be given more than once. Default: zarr.",
)


def _base(text: str) -> list[float]:
    if len(values := [float(part) for part in text.split(",")]) != 4:
        raise ValueError("write it as X,Y,Z,YAW, in metres and radians")
    return values


def arm(command: Callable[..., None]) -> Callable[..., None]:
    """Short ways to give the commonest `arm` settings."""
    for option in (
        click.option("--fit-width", is_flag=True, help="Narrow openings that are wider than the robot's gripper."),
        click.option("--retime", is_flag=True, help="Slow each episode as little as the arm needs."),
        click.option("--base", "bases", multiple=True, type=_base, metavar="X,Y,Z,YAW", help="Where an arm stands."),
    ):
        command = option(command)
    return command


def arm_assignments(**given: Any) -> list[str]:
    return [f"arm.{name}={json.dumps(value)}" for name, value in given.items() if value]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_spares(source: Path, *outputs: Path | None) -> None:
    """Footage is never overwritten."""
    for output in outputs:
        if output and output.exists() and output.samefile(source):
            raise click.UsageError(f"{output} is the input. Name another file for the output.")


def deliver(lines: Iterable[str], output: Path | None, findings: Iterable[Finding], source: Path) -> None:
    with click.open_file(output or "-", "w") as file:
        file.writelines(f"{line}\n" for line in lines)
    for finding in findings:
        click.echo(str(finding.about(source)), err=True)


def show(report: dict[str, Any], as_json: bool) -> None:
    """A report is its figures, and then its findings."""
    figures = (
        f"{name.replace('_', ' ')}: {value}" for name, value in report.items() if name not in ("schema", "findings")
    )
    lines = [*figures, *(str(Finding(**finding)) for finding in report["findings"])]
    click.echo(json.dumps(report, indent=1) if as_json else "\n".join(lines))
