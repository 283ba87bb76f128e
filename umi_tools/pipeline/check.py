"""`umi check`: the faults of anyone's dataset."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from umi_tools.config import Settings
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.loader import open_readers
from umi_tools.datasets.reader import Reader
from umi_tools.datasets.readers import reading
from umi_tools.qa.validation.dataset import Validator
from umi_tools.qa.validation.whole import Leaks
from umi_tools.runtime.worker import use_one_thread
from umi_tools.runtime.workers import Progress

# These may be meant, so they fail the check only with --strict.
_WARNINGS = {
    *("action_is_state", "clock_skew", "duplicate", "repeated_frames", "unusual_joints"),
    *("robot_assumed", "rate_assumed", "order_assumed", "range_assumed", "tool_assumed"),
    *("blank_camera", "no_actions", "no_scale", "no_width"),
    *("eval_missing", "no_task", "private_data", "unsuccessful"),
}
_MOST_OF_A_KIND = 20


def _as_fault(finding: Finding) -> Finding:
    """What cannot be read, in a dataset that opens, is not as its schema says."""
    return replace(finding, code="schema") if finding.code == "bad_dataset" else finding


def _findings(
    path: Path, settings: Settings, images: bool, progress: Progress, report: dict[str, Any]
) -> Iterator[Finding]:
    """Adds to `report` what it learns on the way."""
    readers = open_readers(path, settings)
    report |= {
        "format": readers[0].format,
        "episodes": sum(each.count for each in readers),
        "rows": 0,
        "action": "unknown",
    }
    leaks = Leaks()
    for reader in readers:
        yield from _findings_of(reader, path, leaks, images, progress, report)
    yield from leaks.findings()


def _findings_of(
    reader: Reader, path: Path, leaks: Leaks, images: bool, progress: Progress, report: dict[str, Any]
) -> Iterator[Finding]:
    yield from (fault for fault in reader.faults if images or fault.code != "missing_video")
    try:
        with reading(path):
            validator = Validator(reader, images, leaks)
    except UmiError as error:
        raise UmiError.of(_as_fault(error.finding)) from error
    for index in range(reader.count):
        try:
            with reading(path):
                yield from (finding.about(reader.name(index)) for finding in validator.episode(index))
        except UmiError as error:
            yield _as_fault(error.finding).about(reader.name(index))
        progress("Checking", index + 1, reader.count)
    report |= {"rows": report["rows"] + validator.rows, "action": validator.action}
    with reading(path):
        yield from validator.whole()


def check(path: Path, settings: Settings, images: bool, progress: Progress) -> dict[str, Any]:
    """`counts` has every finding; the lists have the first few of each kind."""
    use_one_thread()
    report: dict[str, Any] = {"schema": 1}
    counts = Counter[str]()
    listed = []
    try:
        for finding in _findings(path, settings, images, progress, report):
            counts[finding.code] += 1
            if counts[finding.code] <= _MOST_OF_A_KIND:
                listed.append(finding)
    except UmiError as error:
        if error.finding.code == "bad_setting":
            raise
        counts[error.finding.code] += 1
        listed.append(error.finding)
    faults = [asdict(finding) for finding in listed if finding.code not in _WARNINGS]
    warnings = [asdict(finding) for finding in listed if finding.code in _WARNINGS]
    return report | {"passed": not faults, "counts": dict(counts), "findings": faults, "warnings": warnings}
