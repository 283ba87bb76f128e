"""`umi replay` and `umi view`: one episode, played on a robot or on the screen."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.config import Settings


@click.command()
@click.argument("source", type=Place(exists=True))
@click.option(
    "-o",
    "--output",
    "outputs",
    required=True,
    multiple=True,
    type=Place(dir_okay=False),
    help="A .csv file, or a JointTrajectory as .yaml or .mcap. May be given more than once.",
)
@click.option("--episode", metavar="ID|NUMBER", help="Default: the first that the arm can do in full.")
@click.option("--robot", metavar="NAME|URDF", help="Default: the source's own.")
@options.arm
@click.option("--speed", type=click.FloatRange(0.05, 1), default=1.0, help="As a share of the episode's. Default: 1.")
@click.option(
    "--lead-in",
    "lead_in_s",
    type=click.FloatRange(0, 600),
    default=5.0,
    help="The time of the first point, which a controller takes to get there. Default: 5 seconds.",
)
@click.option(
    "--joint-names", default="", metavar="A,B,...", help="As the arm's driver has them, from the base outwards."
)
@options.source
@options.settings
@options.as_json
def replay(joint_names: str, as_json: bool, **given: Any) -> None:
    """Write one feasible episode as a timed joint trajectory. SOURCE is an output folder or a dataset."""
    from umi_tools.pipeline import replay as replaying

    names = tuple(joint_names.replace(",", " ").split())
    with printing.progress_bars() as progress:
        report = replaying.replay(replaying.ReplayRequest(joint_names=names, **given), progress)
    printing.show(report, as_json)


@click.command()
@click.argument("source", type=Place(exists=True))
@click.option("--episode", default="0", metavar="ID|NUMBER", help="Default: the first.")
@click.option("-o", "--output", type=Place(dir_okay=False), help="Write an .rrd file to open later.")
@options.obstacles
@options.source
@options.settings
def view(source: Path, episode: str, output: Path | None, settings: "Settings") -> None:
    """Play an episode in Rerun, with its robot. SOURCE is an output folder or a dataset."""
    from umi_tools.pipeline import replay as replaying

    shown = replaying.view(source, episode, output, settings)
    click.echo(f"Wrote {shown} to {output}. Open it with `rerun`." if output else f"Rerun is showing {shown}.")
