"""What commands print: progress, tables, lines and JSON."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from umi_tools.core.findings import Finding
from umi_tools.runtime.storage.addresses import MIRROR, with_urls
from umi_tools.runtime.storage.mirror import current_mirror

if TYPE_CHECKING:
    from umi_tools.runtime.workers import Progress

_NOT_FIGURES = "schema", "findings", "sources"


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """On standard error. A bar appears when its stage first has work to report."""
    from rich import progress as bars
    from rich.console import Console

    columns = *bars.Progress.get_default_columns()[:3], bars.TimeRemainingColumn(elapsed_when_finished=True)
    with bars.Progress(*columns, console=Console(stderr=True), speed_estimate_period=120) as display:
        tasks: dict[str, bars.TaskID] = {}

        def show(title: str, done: float, total: float) -> None:
            if title not in tasks:
                tasks[title] = display.add_task(title)
            elif done < display.tasks[tasks[title]].completed:  # The next session of a batch.
                display.reset(tasks[title])
            display.update(tasks[title], completed=done, total=total)

        yield show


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


def _source_lines(source: dict[str, Any]) -> list[str]:
    return [
        f"{source['path']}: {source['format']}, {source['episodes']} episode(s) at {source['fps']:g} rows a second",
        f"  Understood: {source['meaning']}",
        f"  Cameras: {', '.join(source['cameras']) or 'none'}",
        f"  Carried: {', '.join(source['carried']) or 'nothing else'}",
    ]


def show(report: dict[str, Any], as_json: bool) -> None:
    """A report is its figures, and then its findings."""
    figures = (f"{name.replace('_', ' ')}: {value}" for name, value in report.items() if name not in _NOT_FIGURES)
    sources = (line for source in report.get("sources", ()) for line in _source_lines(source))
    lines = [*sources, *figures, *(str(Finding(**finding)) for finding in report["findings"])]
    tell_lines(lines, report, as_json)


def tell_lines(lines: Iterable[str], content: dict[str, Any], as_json: bool) -> None:
    current_mirror().push()
    click.echo(with_urls(json.dumps(content, indent=1) if as_json else "\n".join(lines)))
