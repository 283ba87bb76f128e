"""`umi inspect`."""

import json
from pathlib import Path

import click

from . import options


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@options.assignments
@options.as_json
def inspect(path: Path, assignments: tuple[str, ...], as_json: bool) -> None:
    """Say what a clip, a telemetry file or a folder of them holds."""
    from umi_tools.pipeline import inspection
    from umi_tools.pipeline.settings import load_settings
    from umi_tools.report.tables import inspection_lines

    files = inspection.inspect(path, load_settings(assignments=assignments))
    click.echo(json.dumps({"schema": 1, "files": files}, indent=1) if as_json else "\n".join(inspection_lines(files)))
    if not any(file["usable"] for file in files):
        raise SystemExit(1)
