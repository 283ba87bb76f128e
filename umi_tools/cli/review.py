"""`umi review`."""

import webbrowser
from pathlib import Path

import click

from . import options


@click.command()
@click.argument("outputs", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1. Default: any that is free.")
@click.option(
    "--sample",
    type=options.Share(),
    default=0.15,
    show_default=True,
    help="The share of accepted demonstrations to check too, as in 15%.",
)
@click.option("--open/--no-open", "open_it", default=False, help="Open the page in a browser.")
def review(outputs: tuple[Path, ...], port: int, sample: float, open_it: bool) -> None:
    """Watch the flagged demonstrations of output folders, the worst first, and decide on each."""
    from umi_tools.review.queue import Review
    from umi_tools.review.server import listening

    review = Review(outputs, sample)
    server = listening(review, port)
    address = f"http://127.0.0.1:{server.port}/"
    click.echo(f"Review at {address} and stop with Ctrl-C. Each decision is saved at once.")
    for finding in review.left_out:
        click.echo(f"Left out: {finding}", err=True)
    if open_it:
        webbrowser.open(address)
    server.serve_forever()
