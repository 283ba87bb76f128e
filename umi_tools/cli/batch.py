"""`umi batch`."""

from pathlib import Path
from typing import Any

import click

from . import options
from .places import Place
from .process import processing, request_of

_CORES_A_TASK = 4


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise ValueError("write it as in 0/8, counting from 0")
    return int(index), int(count)


@click.command()
@click.argument("root", type=Place("names", exists=True, file_okay=False))
@click.option(
    "-o",
    "--output",
    type=Place("nothing", file_okay=False),
    help="Gets a folder for each session. Default: each one's umi_output.",
)
@click.option(
    "--merge",
    type=Place("nothing"),
    metavar="DEST",
    help="Also write one dataset of them all, in the first --format.",
)
@click.option(
    "--ray",
    metavar="ADDRESS",
    help=f"Run on this Ray cluster, with --jobs cores a session ({_CORES_A_TASK} by default).",
)
@click.option(
    "--shard", type=_shard, default="0/1", metavar="I/N", help="Only every Nth session, from the Ith: for job arrays."
)
@processing
def batch(
    root: Path,
    output: Path | None,
    merge: Path | None,
    ray: str | None,
    shard: tuple[int, int],
    strict: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Process every session under ROOT."""
    from umi_tools.pipeline import batch as run
    from umi_tools.report.batch_table import batch_closing

    from .progress import progress_bars

    if merge and shard[1] > 1:
        raise click.UsageError(
            "A shard has only some sessions. Once all have run, run again with --merge and no --shard."
        )
    each = request_of(root, root, given | {"jobs": given["jobs"] or (_CORES_A_TASK if ray else None)})
    with progress_bars() as progress:
        report = run.batch(run.BatchRequest(root, output, each, merge, ray, shard), progress)
    options.tell(batch_closing(report), report, as_json)
    rows = report["sessions"]
    undone = (rows and not any(row["output"] for row in rows)) or (
        merge and not (report["merged"] or {}).get("dataset")
    )
    if undone or (strict and any(row["failed"] or not row["output"] for row in rows)):
        raise SystemExit(1)
