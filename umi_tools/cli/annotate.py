"""`umi annotate`."""

from typing import Any

import click

from . import options, printing
from .places import Place

# docs/language.md says why these.
_SPEECH_MODEL = "openai/whisper-small"
_VISION_MODEL = "Qwen/Qwen3-VL-4B-Instruct"
_FOLDER = Place(exists=True, file_okay=False)


@click.command()
@click.argument("output", type=_FOLDER)
@click.option(
    "--steps",
    "sheet",
    type=Place(exists=True, dir_okay=False),
    help="A CSV sheet with the columns file, start_s, end_s and step.",
)
@click.option(
    "--speech",
    is_flag=False,
    flag_value=_SPEECH_MODEL,
    metavar="[MODEL]",
    help=f"Take down what the operator says. A Whisper model's name on the Hub, or a folder. Default: {_SPEECH_MODEL}.",
)
@click.option("--language", type=str.lower, metavar="CODE", help="That is spoken, such as de. Default: as it sounds.")
@click.option("--footage", type=_FOLDER, help="The session's folder, if it has moved.")
@click.option(
    "--vision",
    is_flag=False,
    flag_value=_VISION_MODEL,
    metavar="[MODEL]",
    help=f"Caption each action's pictures. A name on the Hub or the server, or a folder. Default: {_VISION_MODEL}.",
)
@click.option("--server", metavar="URL", help="Send the pictures to this OpenAI-compatible server. Key: UMI_API_KEY.")
@click.option("--forget", multiple=True, type=click.Choice(["sheet", "speech", "vision"]), help="Drop those words.")
@options.as_json
def annotate(as_json: bool, **given: Any) -> None:
    """Give an output folder's episodes instructions and steps, from a sheet, from speech or from pictures."""
    from umi_tools.pipeline import annotate as annotating

    if given["server"] and not given["vision"]:
        raise click.UsageError("--server needs --vision MODEL, with the model's name on that server.")
    with printing.progress_bars() as progress:
        report = annotating.annotate(annotating.AnnotateRequest(**given), progress)
    if not as_json:
        report["steps"] = "; ".join(f"{count} {origin}" for origin, count in report["steps"].items()) or "none"
    printing.show(report, as_json)
