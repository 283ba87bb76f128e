"""`umi export`."""

import re
from pathlib import Path
from typing import Any

import click

from . import options, printing
from .places import Place


def _size(text: str) -> list[int]:
    if not (match := re.fullmatch(r"(\d+)(?:\s*[xX,\xd7]\s*(\d+))?", text.strip())):
        raise ValueError("write it as in 320x240")
    return [int(match[1]), int(match[2] or match[1])]


def _share(text: str) -> float:
    if not 0 <= (share := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) < 1:
        raise ValueError("write it as in 15% or 0.15")
    return share


@click.command()
@click.argument("sources", nargs=-1, required=True, type=Place(exists=True))
@click.option(
    "-o", "--output", required=True, type=Place(), help="The dataset: a folder, or a .zip, .hdf5 or .mcap file."
)
@click.option("--format", type=options.FormatName(), help="Default: the preset's, or else zarr.")
@click.option(
    "--action",
    "--preset",
    metavar="PRESET|WORDS",
    help="umi, lerobot, smolvla, pi0, groot, openpi, openvla, act, or words such as delta,tool,6d,binary.",
)
@click.option("--fps", type=click.IntRange(1), help="Rows a second. Default: the source's, and at most 30 for LeRobot.")
@click.option("--robot", metavar="NAME|URDF", help="Retarget to this arm first.")
@options.arm
@click.option("--size", type=_size, metavar="WxH", help="Of the images.")
@click.option("--fov", type=float, help="Rectify the images to this many degrees from top to bottom.")
@click.option("--mirrors", type=click.Choice(["keep", "mask", "swap"]))
@click.option(
    "--codec", type=click.Choice(["jpegxl", "blosc"]), help="Of a Zarr dataset's images. Plain zarr opens blosc."
)
@options.no_images
@click.option("--mix", is_flag=True, help="Take sources that differ in arms, cameras and streams, padded and masked.")
@click.option("--steps-as-episodes", is_flag=True, help="An episode for each step, with its words as the task.")
@click.option("--append", is_flag=True, help="Add to the dataset that is there, keeping its conventions and its split.")
@click.option("--eval-share", type=_share, metavar="10%", help="Hold this share of demonstrations out for evaluation.")
@click.option("--eval-by", metavar="KEY", help="Hold out whole operators, tasks, sessions or values of any other key.")
@options.keep
@click.option("--only", type=click.Choice(["accepted"]), help="Leave out flagged episodes that no review has accepted.")
@click.option("--min-score", type=click.FloatRange(0, 1))
@click.option("--drop-worst", type=_share, default="0", metavar="15%", help="Leave out the lowest scores.")
@click.option(
    "--where",
    multiple=True,
    metavar="KEY=VALUE",
    help="Or !=, or ~ to search, as in words~cup. Keys: metadata, task, step, status, finding, split, source, id.",
)
@click.option("--thin-repeats", is_flag=True, help="Keep only the best of takes that go the same way to within 8 mm.")
@click.option(
    "--balance-by", metavar="KEY", help="Give no task, scene, operator or other value more than the median's time."
)
@click.option("--trim-idle", is_flag=True, help="Cut the rows before the tools first move, and after they last do.")
@click.option("--dry-run", is_flag=True, help="Say what the filters would cost, and write nothing.")
@options.metadata
@options.source
@options.as_settings("export", "action", "eval_share", "eval_by", "codec", "mix", "steps_as_episodes")
@options.as_settings("images", "size", "fov", "mirrors")
@options.settings
@options.as_json
def export(sources: tuple[Path, ...], output: Path, no_images: bool, as_json: bool, **given: Any) -> None:
    """Write one dataset from any number of output folders and datasets."""
    from umi_tools.datasets.curation.selection import Filter
    from umi_tools.pipeline import export as exporting

    of_the_filter = "min_score", "where", "drop_worst", "thin_repeats", "balance_by", "trim_idle"
    rules = Filter(only_accepted=bool(given.pop("only")), **{name: given.pop(name) for name in of_the_filter})
    request = exporting.ExportRequest(sources, output, rules=rules, images=not no_images, **given)
    with printing.progress_bars() as progress:
        report = exporting.export(request, progress)
    printing.show(report, as_json)
    if report["flagged"] and not as_json:
        click.echo("Trainers ignore flags: --only accepted leaves flagged episodes out.")
