"""`umi process` and `umi batch`: one session, or many."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options, printing
from .places import Place

if TYPE_CHECKING:
    from umi_tools.pipeline.request import ProcessRequest

_CORES_A_TASK = 4
# The options that say how a session is processed.
_processing = options.together(
    click.option(
        "--pipeline", default="umi", metavar="NAME|FILE", help="A recipe of settings: umi, egocentric, or a file."
    ),
    options.formats,
    click.option(
        "--robot", metavar="NAME|URDF|none", help="The arm to retarget to. Default: ur5e, or none for bare hands."
    ),
    options.arm,
    options.calibration,
    options.metadata,
    click.option("--fps", type=click.IntRange(1), help="Rows a second. Default: the video's, or 30 for LeRobot."),
    click.option("--only", type=click.Choice(["accepted"]), help="Leave flagged demonstrations out of the dataset."),
    options.keep,
    click.option("--afresh", is_flag=True, help="Forget the labels and the options of the earlier runs."),
    click.option("--jobs", type=click.IntRange(1), help="Clips at a time. Default: one for each core."),
    options.assignments,
    click.option("--strict", is_flag=True, help="Exit with 1 if any demonstration fails."),
    options.as_json,
)


def _request_of(session: Path, output: Path, given: dict[str, Any]) -> "ProcessRequest":
    from umi_tools.config import load_settings
    from umi_tools.pipeline.request import ProcessRequest
    from umi_tools.runtime.workers import cores

    robot = [f"robot={json.dumps(given['robot'])}"] if given["robot"] else []
    settings = load_settings(given["pipeline"], (*given["assignments"], *robot))
    return ProcessRequest(
        session,
        output,
        settings,
        given["calibration"],
        tuple(dict.fromkeys(given["formats"])),
        given["fps"],
        bool(given["only"]),
        given["jobs"] or cores(),
        given["notes"],
        given["sheet"],
        given["afresh"],
    )


@click.command()
@click.argument("session", type=Place(exists=True, file_okay=False))
@click.option("-o", "--output", type=Place(file_okay=False), help="Default: SESSION/umi_output.")
@_processing
def process(session: Path, output: Path | None, strict: bool, as_json: bool, **given: Any) -> None:
    """Turn a folder of footage into a dataset."""
    from umi_tools.pipeline import process as run
    from umi_tools.report.closing import closing_lines

    request = _request_of(session, output or session / "umi_output", given)
    with printing.progress_bars() as progress:
        summary = run.process(request, progress)
    printing.tell(closing_lines(summary, request.output), summary.as_plain(), as_json)
    if not summary.datasets or (strict and any(take.status == "failed" for take in summary.episodes)):
        raise SystemExit(1)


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
    "--merge", type=Place("nothing"), metavar="DEST", help="Also write one dataset of them all, in the first --format."
)
@click.option(
    "--ray",
    metavar="ADDRESS",
    help=f"Run on this Ray cluster, with --jobs cores a session ({_CORES_A_TASK} by default).",
)
@click.option(
    "--shard", type=_shard, default="0/1", metavar="I/N", help="Only every Nth session, from the Ith: for job arrays."
)
@_processing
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
    from umi_tools.report.closing import batch_closing

    if merge and shard[1] > 1:
        raise click.UsageError(
            "A shard has only some sessions. Once all have run, run again with --merge and no --shard."
        )
    each = _request_of(root, root, given | {"jobs": given["jobs"] or (_CORES_A_TASK if ray else None)})
    with printing.progress_bars() as progress:
        report = run.batch(run.BatchRequest(root, output, each, merge, ray, shard), progress)
    printing.tell(batch_closing(report), report, as_json)
    rows = report["sessions"]
    gave_nothing = rows and not any(row["output"] for row in rows)
    is_unmerged = merge and not (report["merged"] or {}).get("dataset")
    if gave_nothing or is_unmerged or (strict and any(row["failed"] or not row["output"] for row in rows)):
        raise SystemExit(1)
