"""`umi width`."""

from pathlib import Path

import click

from umi_tools.core.findings import naming

from . import options
from .places import Place


@click.command()
@click.argument("video", type=Place(exists=True, dir_okay=False))
@options.output_file
@click.option("--overlay", type=Place(dir_okay=False), help="Also write an MP4 that shows the tags.")
@options.calibration
@options.assignments
def width(
    video: Path, output: Path | None, overlay: Path | None, calibration: Path | None, assignments: tuple[str, ...]
) -> None:
    """The gripper's width in each frame of a video, as CSV."""
    from umi_tools.calibration.priors import Priors
    from umi_tools.config import load_settings
    from umi_tools.gripper.single_clip import draw_widths, widths_of
    from umi_tools.report.tables import width_lines

    options.check_outputs(video, output, overlay)
    with naming(video):
        settings = load_settings(assignments=assignments)
        probe, decoded, widths = widths_of(video, settings, Priors.load(settings.default_camera, calibration))
    options.deliver(width_lines(decoded.frames, widths), output, widths.findings, video)
    if overlay:
        draw_widths(video, probe, decoded, widths, overlay)
