"""`umi replay`."""

from typing import Any

import click

from . import options
from .places import Place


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
@options.assignments
@options.as_json
def replay(joint_names: str, assignments: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Write one feasible episode as a timed joint trajectory. SOURCE is an output folder or a dataset."""
    from umi_tools.config import load_settings
    from umi_tools.pipeline import replay as replaying

    from .progress import progress_bars

    settings = load_settings(assignments=(*assignments, *options.arm_assignments(given)))
    names = tuple(joint_names.replace(",", " ").split())
    with progress_bars() as progress:
        report = replaying.replay(replaying.ReplayRequest(settings=settings, joint_names=names, **given), progress)
    options.show(report, as_json)
