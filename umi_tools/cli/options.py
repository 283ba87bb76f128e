"""What several commands share."""

import functools
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from umi_tools.core.findings import Finding
from umi_tools.datasets.writers import WRITERS
from umi_tools.runtime.storage.addresses import MIRROR, with_urls
from umi_tools.runtime.storage.mirror import current_mirror

from .places import Place

calibration = click.option(
    "--calibration",
    type=Place(exists=True, dir_okay=False),
    help="umi's calibration.json, or a file from OpenImuCameraCalibrator, ORB-SLAM3, Kalibr or EuRoC.",
)
assignments = click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change one setting.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, to standard output.")
no_images = click.option("--no-images", is_flag=True, help="Leave the images out.")
output_file = click.option("-o", "--output", type=Place(dir_okay=False), help="Default: standard output.")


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


def keep(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `export.keep` to the command's `assignments`."""

    @functools.wraps(command)
    def with_kept(keep: tuple[str, ...], assignments: tuple[str, ...], **rest: Any) -> None:
        command(assignments=(*assignments, *assigned("export", keep=keep)), **rest)

    kinds = click.Choice(["failures", "diverged", "scratched", "duplicates", "infeasible"])
    return click.option("--keep", multiple=True, type=kinds, help="Keep what is not safe to imitate.")(with_kept)


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise ValueError("write it as KEY=VALUE")
    return key.strip(), value


def metadata(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `notes` and `sheet`."""

    @functools.wraps(command)
    def apply_notes(
        task: tuple[str, ...], operator: str | None, rig: str | None, note: tuple[tuple[str, str], ...], **rest: Any
    ) -> None:
        from umi_tools.ingest.metadata import notes_of

        command(
            notes=notes_of({"task": task, "operator": operator or "", "rig": rig or ""} | dict(note), "--note"), **rest
        )

    wrapped: Callable[..., None] = apply_notes
    for option in (
        click.option(
            "--metadata",
            "sheet",
            type=Place(exists=True, dir_okay=False),
            help="A CSV sheet with a row for each clip, or a YAML file.",
        ),
        click.option(
            "--note", multiple=True, type=_pair, metavar="KEY=VALUE", help="Any other metadata, such as success=yes."
        ),
        click.option("--rig", help="Default: the cameras' serial numbers."),
        click.option("--operator", help="Who did it."),
        click.option(
            "--task", multiple=True, help="What is being demonstrated, in words. Repeat it for other phrasings."
        ),
    ):
        wrapped = option(wrapped)
    return wrapped


def source(command: Callable[..., None]) -> Callable[..., None]:
    """Adds to the command's `assignments` what a dataset from elsewhere does not say of itself."""

    @functools.wraps(command)
    def with_hints(
        source_fps: float | None, topic: tuple[tuple[str, str], ...], assignments: tuple[str, ...], **rest: Any
    ) -> None:
        topics = {f"topics.{role}": [name for other, name in topic if other == role] for role, _ in topic}
        command(assignments=(*assignments, *assigned("source", fps=source_fps, **topics)), **rest)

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


obstacles = click.option(
    "--obstacle",
    "obstacles",
    multiple=True,
    type=_box,
    callback=_by_name,
    metavar="NAME=X,Y,Z,X,Y,Z",
    help="A box that the robot must keep out of.",
)
# The parameters that `arm` gives, and their settings. `umi batch` has a `root` of its own.
_ARM = {name: name for name in ("bases", "retime", "fit_width", "tips", "hands", "mobile", "obstacles")}
_ARM["root_link"] = "root"


def arm(command: Callable[..., None]) -> Callable[..., None]:
    """Short ways to give the commonest `arm` settings."""
    for option in (
        obstacles,
        click.option("--mobile", type=click.Choice(["holonomic", "differential", "fixed"]), help="Its kind of base."),
        click.option("--hand", "hands", multiple=True, metavar="NAME|URDF", help="allegro, inspire, leap or shadow."),
        click.option("--root", "root_link", metavar="LINK", help="Where the arms start in a URDF."),
        click.option("--tip", "tips", multiple=True, metavar="LINK", help="Where an arm ends, the right one first."),
        click.option("--fit-width", is_flag=True, help="Narrow openings that are wider than the robot's gripper."),
        click.option("--retime", is_flag=True, help="Slow each episode as little as the arm needs."),
        click.option("--base", "bases", multiple=True, type=_base, metavar="X,Y,Z,YAW", help="Where an arm stands."),
    ):
        command = option(command)
    return command


def assigned(section: str, **given: Any) -> list[str]:
    """Options as settings, but for those that were not given."""
    return [
        f"{section}.{name}={json.dumps(value)}"
        for name, value in given.items()
        if value not in (None, (), []) and value is not False
    ]


def arm_assignments(given: dict[str, Any]) -> list[str]:
    """Takes the options of `arm` out of a command's parameters, and gives them as settings."""
    return assigned("arm", **{setting: given.pop(name) for name, setting in _ARM.items()})


def check_outputs(source: Path, *outputs: Path | None) -> None:
    """Neither footage nor a file of a run is ever overwritten."""
    from umi_tools.datasets.ownership import check_output_file

    for output in filter(None, outputs):
        if output.exists() and output.samefile(source):
            raise click.UsageError(f"{output} is the input. Name another file for the output.")
        check_output_file(output)


def deliver(lines: Iterable[str], output: Path | None, findings: Iterable[Finding], source: Path) -> None:
    with click.open_file(output or "-", "w") as file:
        file.writelines(f"{line}\n" for line in lines)
    for finding in findings:
        click.echo(str(finding.about(source)), err=True)


def tell(parts: Iterable[Any], content: dict[str, Any], as_json: bool) -> None:
    """Tables and lines for a person. With --json they go to standard error, and `content` to standard output."""
    from rich.console import Console
    from rich.text import Text

    parts = list(parts)
    current_mirror().push()  # Nothing is said to be written until it is.
    console = Console(stderr=as_json, highlight=False)
    for part in parts:
        if isinstance(part, Text) and MIRROR in part.plain:
            part = Text(with_urls(part.plain), part.style)
        console.print(part, soft_wrap=not hasattr(part, "columns"))
    if as_json:
        click.echo(with_urls(json.dumps(content, indent=1)))


_NOT_FIGURES = "schema", "findings", "sources"


def source_lines(source: dict[str, Any]) -> list[str]:
    return [
        f"{source['path']}: {source['format']}, {source['episodes']} episode(s) at {source['fps']:g} rows a second",
        f"  Understood: {source['meaning']}",
        f"  Cameras: {', '.join(source['cameras']) or 'none'}",
        f"  Carried: {', '.join(source['carried']) or 'nothing else'}",
    ]


def show(report: dict[str, Any], as_json: bool) -> None:
    """A report is its figures, and then its findings."""
    figures = (f"{name.replace('_', ' ')}: {value}" for name, value in report.items() if name not in _NOT_FIGURES)
    sources = (line for source in report.get("sources", ()) for line in source_lines(source))
    lines = [*sources, *figures, *(str(Finding(**finding)) for finding in report["findings"])]
    tell_lines(lines, report, as_json)


def tell_lines(lines: Iterable[str], content: dict[str, Any], as_json: bool) -> None:
    current_mirror().push()
    click.echo(with_urls(json.dumps(content, indent=1) if as_json else "\n".join(lines)))
