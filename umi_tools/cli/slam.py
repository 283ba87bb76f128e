"""`umi slam`."""

from pathlib import Path

import click

from umi_tools.core.findings import naming

from . import options
from .places import Place


@click.command()
@click.argument("source", type=Place(exists=True))
@options.output_file
@options.calibration
@options.assignments
def slam(source: Path, output: Path | None, calibration: Path | None, assignments: tuple[str, ...]) -> None:
    """The camera's poses in a video or a EuRoC folder, as `t x y z qx qy qz qw`."""
    from umi_tools.config import load_settings
    from umi_tools.pipeline.single_clip import poses_of
    from umi_tools.report.tables import pose_lines

    options.check_outputs(source, output)
    with naming(source):
        poses = poses_of(source, load_settings(assignments=assignments), calibration)
    options.deliver(pose_lines(poses), output, poses.findings, source)
    world = poses.world if poses.metric else f"{poses.world}, not in metres"
    click.echo(f"{(~poses.lost).sum()} of {len(poses.times)} frames have a pose (world: {world}).", err=True)
