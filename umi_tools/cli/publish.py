"""`umi publish`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.config import Settings


@click.command()
@click.argument("sources", nargs=-1, required=True, type=Place(exists=True))
@click.option("-o", "--output", required=True, type=Place(), help="The folder for the copy.")
@click.option("--license", "--licence", "licence", required=True, help="As the Hugging Face Hub names it: cc-by-4.0.")
@click.option("--format", type=options.FormatName(), help="Default: that of a dataset of umi's, or else lerobot.")
@click.option("--upload", metavar="OWNER/NAME", help="Send the copy to this repository on the Hub.")
@click.option("--public", is_flag=True, help="Make a new repository public. Default: private.")
@options.keep
@options.source
@options.settings
@options.as_json
def publish(
    sources: tuple[Path, ...],
    output: Path,
    licence: str,
    format: str | None,
    upload: str | None,
    public: bool,
    settings: "Settings",
    as_json: bool,
) -> None:
    """Make the copy that leaves the building: faces blurred, no sound, no names, and a licence."""
    from umi_tools.pipeline import publish as publishing

    request = publishing.request_like(sources, output, format, settings, licence.lower())
    with printing.progress_bars() as progress:
        report = publishing.publish(request, upload, public, progress)
    printing.show(report, as_json)
