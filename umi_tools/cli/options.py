"""The options that several commands share."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from umi_tools.datasets.writers import WRITERS

from .places import Place

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

calibration = click.option(
    "--calibration",
    type=Place(exists=True, dir_okay=False),
    help="umi's calibration.json, or a file from OpenImuCameraCalibrator, ORB-SLAM3, Kalibr or EuRoC.",
)
assignments = click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change one setting.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, to standard output.")
no_images = click.option("--no-images", is_flag=True, help="Leave the images out.")


class FormatName(click.Choice):
    """Looks for other packages' formats only when it is used, so that `umi --help` is quick."""

    def __init__(self) -> None:
        self.case_sensitive = False

    @property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(WRITERS)


class Share(click.FloatRange):
    """0.15, or 15%."""

    def __init__(self) -> None:
        super().__init__(0, 1)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if isinstance(value, str) and value.strip().endswith("%"):
            value = click.FLOAT(value.strip()[:-1], param, ctx) / 100
        return super().convert(value, param, ctx)


formats = click.option(
    "--format",
    "formats",
    multiple=True,
    type=FormatName(),
    help="May be given more than once. Default: those that the folder holds, or zarr.",
)


def together(*decorators: Decorator) -> Decorator:
    """One decorator for several, as if they were written one below the other."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def settings(command: Command) -> Command:
    """Adds --set, and gives the command its `settings`. Options that add to `assignments` must stand above it."""

    @functools.wraps(command)
    def with_settings(assignments: tuple[str, ...], **rest: Any) -> None:
        from umi_tools.config import load_settings

        command(settings=load_settings(assignments=assignments), **rest)

    return assignments(with_settings)


def _assigned(section: str, **given: Any) -> list[str]:
    """Options as settings, but for those that were not given."""
    return [
        f"{section}.{name}={json.dumps(value)}"
        for name, value in given.items()
        if value not in (None, (), []) and value is not False
    ]


def as_settings(section: str, *names: str, **renamed: str) -> Decorator:
    """Moves these parameters into `assignments`, as settings of a section. `renamed` has a setting for a parameter."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_assigned(assignments: tuple[str, ...], **rest: Any) -> None:
            given = {renamed.get(name, name): rest.pop(name) for name in (*names, *renamed)}
            command(assignments=(*assignments, *_assigned(section, **given)), **rest)

        return with_assigned

    return decorate


_UNSAFE = click.Choice(["failures", "diverged", "scratched", "duplicates", "infeasible"])
keep = together(
    click.option("--keep", multiple=True, type=_UNSAFE, help="Keep what is not safe to imitate."),
    as_settings("export", "keep"),
)


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise ValueError("write it as KEY=VALUE")
    return key.strip(), value


def _with_notes(command: Command) -> Command:
    @functools.wraps(command)
    def apply_notes(
        task: tuple[str, ...], operator: str | None, rig: str | None, note: tuple[tuple[str, str], ...], **rest: Any
    ) -> None:
        from umi_tools.ingest.metadata import notes_of

        given = {"task": task, "operator": operator or "", "rig": rig or ""} | dict(note)
        command(notes=notes_of(given, "--note"), **rest)

    return apply_notes


# Gives the command `notes` and `sheet`.
metadata = together(
    click.option("--task", multiple=True, help="What is being demonstrated, in words. Repeat it for other phrasings."),
    click.option("--operator", help="Who did it."),
    click.option("--rig", help="Default: the cameras' serial numbers."),
    click.option(
        "--note", multiple=True, type=_pair, metavar="KEY=VALUE", help="Any other metadata, such as success=yes."
    ),
    click.option(
        "--metadata",
        "sheet",
        type=Place(exists=True, dir_okay=False),
        help="A CSV sheet with a row for each clip, or a YAML file.",
    ),
    _with_notes,
)


def source(command: Command) -> Command:
    """Adds to the command's `assignments` what a dataset from elsewhere does not say of itself."""

    @functools.wraps(command)
    def with_hints(
        source_fps: float | None, topic: tuple[tuple[str, str], ...], assignments: tuple[str, ...], **rest: Any
    ) -> None:
        topics = {f"topics.{role}": [name for other, name in topic if other == role] for role, _ in topic}
        command(assignments=(*assignments, *_assigned("source", fps=source_fps, **topics)), **rest)

    rate = click.option(
        "--source-fps",
        type=click.FloatRange(0.1, 10000),
        help="Of a source with no timestamps, or the rate to read a bag at.",
    )
    named = click.option(
        "--topic",
        multiple=True,
        type=_pair,
        metavar="ROLE=TOPIC",
        help="Of a bag: images, poses, joints, widths or actions. Repeat it for each.",
    )
    return rate(named(with_hints))


def _base(text: str) -> list[float]:
    if len(values := [float(part) for part in text.split(",")]) != 4:
        raise ValueError("write it as X,Y,Z,YAW, in metres and radians")
    return values


def _box(text: str) -> tuple[str, list[float]]:
    name, _, corners = text.rpartition("=")
    if not name or len(values := [float(part) for part in corners.split(",")]) != 6:
        raise ValueError("write it as NAME=X,Y,Z,X,Y,Z: two opposite corners, in metres")
    return name, values


def _by_name(context: click.Context, option: click.Parameter, boxes: tuple) -> dict[str, list[float]] | None:
    if len(dict(boxes)) < len(boxes):
        raise click.BadParameter("give each a name of its own")
    return dict(boxes) or None


obstacles = together(
    click.option(
        "--obstacle",
        "obstacles",
        multiple=True,
        type=_box,
        callback=_by_name,
        metavar="NAME=X,Y,Z,X,Y,Z",
        help="A box that the robot must keep out of.",
    ),
    as_settings("arm", "obstacles"),
)
# Short ways to give the commonest `arm` settings. `umi batch` has a parameter `root` of its own.
arm = together(
    click.option("--base", "bases", multiple=True, type=_base, metavar="X,Y,Z,YAW", help="Where an arm stands."),
    click.option("--retime", is_flag=True, help="Slow each episode as little as the arm needs."),
    click.option("--fit-width", is_flag=True, help="Narrow openings that are wider than the robot's gripper."),
    click.option("--tip", "tips", multiple=True, metavar="LINK", help="Where an arm ends, the right one first."),
    click.option("--root", "root_link", metavar="LINK", help="Where the arms start in a URDF."),
    click.option("--hand", "hands", multiple=True, metavar="NAME|URDF", help="allegro, inspire, leap or shadow."),
    click.option("--mobile", type=click.Choice(["holonomic", "differential", "fixed"]), help="Its kind of base."),
    as_settings("arm", "bases", "retime", "fit_width", "tips", "hands", "mobile", root_link="root"),
    obstacles,
)


def check_outputs(source: Path, *outputs: Path | None) -> None:
    """Neither footage nor a file of a run is ever overwritten."""
    from umi_tools.datasets.ownership import check_output_file

    for output in filter(None, outputs):
        if output.exists() and output.samefile(source):
            raise click.UsageError(f"{output} is the input. Name another file for the output.")
        check_output_file(output)
