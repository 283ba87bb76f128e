"""`umi process`: from a folder of footage to datasets, a report and a summary. run.py has the steps."""

import os
import zlib
from collections.abc import Callable
from pathlib import Path

from umi_tools.core import shipped
from umi_tools.core.registry import has_plugins
from umi_tools.core.text.documents import parse_json
from umi_tools.datasets.outputs.summary import FILE as SUMMARY
from umi_tools.datasets.outputs.summary import Summary, read_summary
from umi_tools.ingest.folders import walk
from umi_tools.runtime.cache import CACHE, Cache, key_of
from umi_tools.runtime.storage.addresses import address_of
from umi_tools.runtime.storage.mirror import local
from umi_tools.runtime.workers import Progress, Workers

from .request import ProcessRequest

_TO_TRY_AGAIN = {"crashed", "no_hand_model", "result_kept", "unreadable"}


def process(request: ProcessRequest, progress: Progress, workers: Callable[..., Workers] = Workers) -> Summary:
    """Runs over a session, unless nothing has changed since the last run: no option, no file, and not umi itself."""
    inputs = key_of(request, request.settings.changes, has_plugins(), _input_states(request))
    has_run = (request.output / CACHE).is_dir() or (request.output / SUMMARY).is_file()
    if has_run and Cache(request.output).has_written(inputs, *_outputs(request)):
        return read_summary(request.output)
    from .run import run_session  # Its libraries take longer to load than all of the above.

    review = _states(request.output / "review.json")
    summary = run_session(request, progress, workers)
    codes = {finding.code for finding in summary.findings}.union(*(take.codes for take in summary.episodes))
    is_settled = not (codes & _TO_TRY_AGAIN or summary.removed) and review == _states(request.output / "review.json")
    if is_settled and not _reads_other_files(request):
        Cache(request.output).note_written(inputs, *_outputs(request))
    return summary


def _states(*paths: Path) -> list[tuple[object, ...]]:
    found = ((path.absolute(), path.stat()) for path in paths if path.is_file())
    return [(path, stat.st_size, stat.st_mtime_ns if address_of(path) else stat.st_ctime_ns) for path, stat in found]


def _outputs(request: ProcessRequest) -> list[Path]:
    """All that the folder holds, and any calibration that it remembers."""
    recipe = request.output / "recipe.json"
    try:
        remembered = [local(parse_json(recipe.read_bytes())["asked"]["calibration"] or recipe)]
    except (OSError, ValueError, KeyError, TypeError):  # The run says what is wrong with it.
        remembered = []
    return [*sorted(path for path in request.output.iterdir() if path.name[0] != "."), *remembered]


def _input_states(request: ProcessRequest) -> list[tuple[object, ...]]:
    output = request.output.resolve()
    files: list[Path] = []
    for folder, folders, names in walk(request.session):
        if folder.resolve() == output:
            folders.clear()
        else:
            files += (folder / name for name in names)
    named = request.calibration, request.sheet, os.environ.get("UMI_HAND_MODEL")
    own = shipped.own_files()
    # Other machines have the same umi in other files.
    code = [(key_of([zlib.crc32(each.read_bytes()) for each in own]),)] if address_of(output) else _states(*own)
    return [*_states(*files, *(Path(each) for each in named if each)), *code]


def _reads_other_files(request: ProcessRequest) -> bool:
    """Whether a plug-in or a file that a setting names has a part, since what those read in turn is not known."""
    from .output_folder import load_run

    settings = load_run(request.output).recipe.settings
    named = settings.robot, settings.default_camera, settings.images.gripper_mask, settings.hands.model
    return has_plugins() or any(
        Path(name).is_file() for name in (*named, *settings.arm.hands, *settings.files[1:]) if name
    )
