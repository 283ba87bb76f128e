"""The files in a session that nothing uses."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from umi_tools.core.findings import Finding

from . import metadata
from .folders import shown, walk
from .footage import find_captures, is_proxy, is_video
from .recorders import list_devices
from .telemetry.imu_files import imu_file_of

_VIDEOS = ".avi", ".mkv", ".webm", ".m4v", ".mts", ".360", ".insv", ".vrs"
_STREAMS = ".csv", ".tsv", ".wav", ".flac"
_OF_A_CARD = ".lrv", ".thm", ".lrf", ".url", ".sav", ".db", ".bk", ".bk1", ".bk2", ".ini"
_CARD_FOLDERS = {"misc", "system volume information"}
_OUTPUT_MARKS = {".umi-lock", ".umi-cache"}
# What the original UMI's scripts leave in a session. umi works all of it out again.
_OF_THE_ORIGINAL = {
    *("check_result.txt", "imu_data.json", "camera_trajectory.csv", "mapping_camera_trajectory.csv", "map_atlas.osa"),
    *("tag_detection.pkl", "tx_slam_tag.json", "gripper_range.json", "slam_mask.png", "dataset_plan.pkl"),
    *("slam_stdout.txt", "slam_stderr.txt"),
}
_NAMED = 3


def _is_harmless(path: Path) -> bool:
    name = path.name.lower()
    of_a_card = path.suffix.lower() in _OF_A_CARD or path.parent.name.lower() in _CARD_FOLDERS or is_proxy(path)
    return of_a_card or name in _OF_THE_ORIGINAL


def _finding(suffix: str) -> Finding:
    if suffix in _VIDEOS:
        remedy = "Use the camera's original file, or convert it."
        return Finding("unused", "umi reads only .mp4 and .mov videos.", remedy)
    if suffix in _STREAMS:
        remedy = "If it is a sensor's, put it in the session's folder streams; see docs/streams.md."
        return Finding("unused", "Nothing uses it.", remedy)
    return Finding("unused", "Nothing uses it.", "Nothing need be done, if you meant that.")


def find_leftovers(session: Path, used: Iterable[Path | None]) -> list[Finding]:
    """`used` are the files and folders that the caller knows of. Those of one kind in one folder are named together."""
    claimed = {path.resolve() for path in used if path}
    claimed |= {file.resolve() for each in find_captures(session, list_devices()) for file in (each.path, *each.files)}
    claimed |= {path.resolve() for path in session.iterdir() if path.name.lower() in metadata.FILES}
    kinds = defaultdict[tuple[Path, str], list[Path]](list)
    for folder, folders, files in walk(session):
        is_output = any((folder / mark).exists() for mark in _OUTPUT_MARKS)
        if folder.resolve() in claimed or (is_output and folder != session):
            folders.clear()
            continue
        paths = [folder / name for name in files]
        logs = {imu_file_of(path) for path in paths if is_video(path)} if not all(map(is_video, paths)) else set()
        for path in paths:
            if not (is_video(path) or _is_harmless(path) or path in logs or path.resolve() in claimed):
                kinds[folder, path.suffix.lower()].append(path)
    findings: list[Finding] = []
    for (_, suffix), paths in kinds.items():
        names = [shown(path, session) for path in paths]
        sources = names if len(names) <= _NAMED else [f"{names[0]} and {len(names) - 1} more like it"]
        findings += map(_finding(suffix).about, sources)
    return findings
