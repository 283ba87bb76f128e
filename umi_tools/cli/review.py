"""`umi review`."""

import subprocess
import sys
import threading
import time
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.review.queue import Review

_PAUSE_S = 20.0


@click.command()
@click.argument("outputs", nargs=-1, required=True, type=Place(exists=True, file_okay=False))
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1. Default: any that is free.")
@click.option(
    "--sample",
    type=options.Share(),
    default=0.15,
    show_default=True,
    help="The share of accepted demonstrations to check too, as in 15%.",
)
@click.option("--open/--no-open", "open_it", default=False, help="Open the page in a browser.")
@click.option(
    "--apply", is_flag=True, help="Serve no page: only bring the folders' datasets up to date with the review."
)
def review(outputs: tuple[Path, ...], port: int, sample: float, open_it: bool, apply: bool) -> None:
    """Watch the flagged demonstrations of output folders, the worst first, and decide on each."""
    from umi_tools.pipeline.output_folder import apply_review
    from umi_tools.review.queue import Review
    from umi_tools.review.server import listening

    review = Review(outputs, sample)
    for finding in review.left_out:
        click.echo(f"Left out: {finding}", err=True)
    if not apply:
        server = listening(review, port)
        address = f"http://127.0.0.1:{server.port}/"
        click.echo(f"Review at {address} and stop with Ctrl-C. Each decision is saved at once.")
        if open_it:
            webbrowser.open(address)
        if not review.is_in_a_bucket:
            threading.Thread(target=_apply_in_pauses, args=[review], daemon=True).start()
        server.serve_forever()
    for output in review.behind:
        with printing.progress_bars() as progress:
            summary = apply_review(output, progress)
        kept = sum(bool(take.segments) for take in summary.episodes)
        click.echo(
            f"{output} is up to date with its review: {kept} of {len(summary.episodes)} demonstrations are kept."
        )


def _apply_in_pauses(review: "Review") -> None:
    """Makes the datasets again whenever the reviewer rests. Another process does it, so that the page stays quick."""
    applied_s = 0.0
    while True:
        time.sleep(1)
        if applied_s < review.changed_s < time.monotonic() - _PAUSE_S:
            applied_s = time.monotonic()
            for output in review.behind:
                command = [sys.executable, "-m", "umi_tools", "review", "--apply", str(output)]
                subprocess.run(command, capture_output=True, check=False)
