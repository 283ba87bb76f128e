"""`umi encoder`."""

from contextlib import suppress
from pathlib import Path

import click

from . import options, printing

_log = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="As SESSION/encoder/gripper0.csv.",
)


@click.group()
def encoder() -> None:
    """Fetch and check the logs of a gripper's encoder."""


@encoder.command()
@click.argument("log", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.as_json
def check(log: Path, as_json: bool = False) -> None:
    """Say what a log holds and what is wrong with it. Exits with 1 if anything is."""
    from umi_tools.ingest.encoder import transfer

    report = transfer.check(log)
    printing.show(report, as_json)
    if report["findings"]:
        raise SystemExit(1)


@encoder.command()
@click.argument("source")
@_log
@click.option("--erase", is_flag=True, help="Free the board's storage once its logs are saved.")
def fetch(source: str, output: Path, erase: bool) -> None:
    """Join the logs from a board's serial port, or from the folder of its SD card."""
    from umi_tools.ingest.encoder import transfer

    if output.exists():
        raise click.UsageError(f"{output} exists, and may be the only copy of a log. Name another file.")
    if erase and Path(source).is_dir():
        raise click.UsageError("--erase is for a board's port. Delete a card's files yourself.")
    output.parent.mkdir(parents=True, exist_ok=True)
    if Path(source).is_dir():
        transfer.fetch_card(Path(source), output)
    else:
        transfer.fetch_board(source, output, erase)
    printing.show(transfer.check(output), False)


@encoder.command()
@click.argument("port")
@_log
@click.option("--seconds", type=click.FloatRange(0), default=float("inf"), help="Default: until Ctrl-C.")
def record(port: str, output: Path, seconds: float) -> None:
    """Add what a board streams over USB to a log."""
    from umi_tools.ingest.encoder import transfer

    output.parent.mkdir(parents=True, exist_ok=True)
    with suppress(KeyboardInterrupt):
        transfer.record(port, output, seconds)
    printing.show(transfer.check(output), False)
