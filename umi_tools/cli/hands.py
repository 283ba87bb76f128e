"""`umi hands`."""

from pathlib import Path

import click

from umi_tools.core.findings import naming

from . import options
from .places import Place


@click.command()
@click.argument("video", type=Place(exists=True, dir_okay=False))
@options.output_file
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
    from umi_tools.pipeline.hands import hands_of
    from umi_tools.report.tables import hand_lines

    from .progress import progress_bars

    options.check_outputs(video, output, overlay)
    with naming(video), progress_bars() as progress:
        found = hands_of(video, load_settings("egocentric", assignments), calibration, overlay, progress)
    options.deliver(hand_lines(found.frames, found.sides, found.values, sigma), output, found.findings, video)
    right, left = ((found.sides == side).sum() for side in ("right", "left"))
    scale = " and ".join(found.scale)
    click.echo(
        f"Of {found.frame_count} frames, {right} have the right hand and {left} the left (scale: {scale}).", err=True
    )
