"""`umi view`."""

from pathlib import Path

import click

from . import options
from .places import Place


@click.command()
@click.argument("source", type=Place(exists=True))
@click.option("--episode", default="0", metavar="ID|NUMBER", help="Default: the first.")
@click.option("-o", "--output", type=Place(dir_okay=False), help="Write an .rrd file to open later.")
@options.obstacles
@options.source
@options.assignments
def view(source: Path, episode: str, output: Path | None, obstacles: dict | None, assignments: tuple[str, ...]) -> None:
    """Play an episode in Rerun, with its robot. SOURCE is an output folder or a dataset."""
    from umi_tools.config import load_settings
    from umi_tools.pipeline import view as viewing

    settings = load_settings(assignments=(*assignments, *options.assigned("arm", obstacles=obstacles)))
    shown = viewing.view(source, episode, output, settings)
    click.echo(f"Wrote {shown} to {output}. Open it with `rerun`." if output else f"Rerun is showing {shown}.")
