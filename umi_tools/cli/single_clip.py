"""`umi slam`, `umi width` and `umi hands`: one stage, on one clip."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from umi_tools.core.findings import naming

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.config import Settings

_output = click.option("-o", "--output", type=Place(dir_okay=False), help="Default: standard output.")


@click.command()
@click.argument("source", type=Place(exists=True))
@_output
@options.calibration
@options.settings
def slam(source: Path, output: Path | None, calibration: Path | None, settings: "Settings") -> None:
    """The camera's poses in a video or a EuRoC folder, as `t x y z qx qy qz qw`."""
    from umi_tools.pipeline.single_clip import poses_of
    from umi_tools.report.tables import pose_lines

    options.check_outputs(source, output)
    with naming(source):
        poses = poses_of(source, settings, calibration)
    printing.deliver(pose_lines(poses), output, poses.findings, source)
    world = poses.world if poses.metric else f"{poses.world}, not in metres"
    click.echo(f"{(~poses.lost).sum()} of {len(poses.times)} frames have a pose (world: {world}).", err=True)


@click.command()
@click.argument("video", type=Place(exists=True, dir_okay=False))
@_output
@click.option("--overlay", type=Place(dir_okay=False), help="Also write an MP4 that shows the tags.")
@options.calibration
@options.settings
def width(
    video: Path, output: Path | None, overlay: Path | None, calibration: Path | None, settings: "Settings"
) -> None:
    """The gripper's width in each frame of a video, as CSV."""
    from umi_tools.calibration.priors import Priors
    from umi_tools.gripper.single_clip import draw_widths, widths_of
    from umi_tools.report.tables import width_lines

    options.check_outputs(video, output, overlay)
    with naming(video):
        probe, decoded, widths = widths_of(video, settings, Priors.load(settings.default_camera, calibration))
    printing.deliver(width_lines(decoded.frames, widths), output, widths.findings, video)
    if overlay:
        draw_widths(video, probe, decoded, widths, overlay)


@click.command()
@click.argument("video", type=Place(exists=True, dir_okay=False))
@_output
@click.option("--overlay", type=Place(dir_okay=False), help="Also write an MP4 that shows the hands.")
@click.option("--sigma", is_flag=True, help="Add a column with each row's predicted error, in metres.")
@options.calibration
@options.assignments
def hands(
    video: Path,
    output: Path | None,
    overlay: Path | None,
    sigma: bool,
    calibration: Path | None,
    assignments: tuple[str, ...],
) -> None:
    """Each hand's pinch point and width in each frame of a video, in the camera's frame, as CSV."""
    from umi_tools.config import load_settings
    from umi_tools.pipeline.single_clip import hands_of
    from umi_tools.report.tables import hand_lines

    options.check_outputs(video, output, overlay)
    with naming(video), printing.progress_bars() as progress:
        found = hands_of(video, load_settings("egocentric", assignments), calibration, overlay, progress)
    printing.deliver(hand_lines(found.frames, found.sides, found.values, sigma), output, found.findings, video)
    right, left = ((found.sides == side).sum() for side in ("right", "left"))
    scale = " and ".join(found.scale)
    click.echo(
        f"Of {found.frame_count} frames, {right} have the right hand and {left} the left (scale: {scale}).", err=True
    )
