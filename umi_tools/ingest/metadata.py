"""What people noted of a session and its clips: task, operator, rig, success, and anything else."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from umi_tools.core.findings import Finding, UmiError, cause_of
from umi_tools.core.text.documents import read_yaml
from umi_tools.core.text.sheets import plain_name, read_sheet

Notes = dict[str, tuple[str, ...]]  # Only a task has several values: its phrasings.
CLIP_COLUMNS = "file", "filename", "file_name", "clip", "video", "source", "id", "episode"
_SHEETS = ("metadata.csv", "episodes.csv", "session.csv")
_SESSION_FILES = "session.yaml", "session.yml"
FILES = *_SHEETS, *_SESSION_FILES
_RESERVED = {"decision", "status", "split", "finding"}
_YES = {"true", "yes", "y", "1", "1.0", "x", "ok", "success", "pass", "wahr", "vrai", "\u2713"}
_NO = {"false", "no", "n", "0", "0.0", "fail", "failed", "failure", "falsch", "faux"}


def notes_of(given: dict[str, Any], where: object) -> Notes:
    notes: Notes = {}
    for name, value in given.items():
        key = plain_name(str(name))
        key = "task" if key.rstrip("0123456789").rstrip("_") in ("task", "tasks") else key
        parts = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(part, str) for part in parts):
            raise UmiError("bad_metadata", f"{name} is neither text nor a list of texts.", "Correct it.", where)
        if not (values := tuple(filter(None, (part.replace("\xa0", " ").strip() for part in parts)))):
            continue
        if key == "success":
            if values[0].lower() not in _YES | _NO:
                remedy = "Write yes or no, or leave it empty."
                raise UmiError("bad_metadata", f"Success is `{values[0]}`.", remedy, where)
            values = (str(values[0].lower() in _YES).lower(),)
        key = f"noted_{key}" if key in _RESERVED else key
        notes[key] = tuple(dict.fromkeys((*notes.get(key, ()), *values))) if key == "task" else (", ".join(values),)
    return notes


def plain_path(name: str) -> str:
    """A clip's name as someone typed it, in the form that `names_of` gives."""
    return name.strip().casefold().replace("\\", "/").removeprefix("./")


def names_of(source: str) -> set[str]:
    """Every end of its path, with its suffix and without, and the folder of one of the original's raw_video.mp4."""
    parts = PurePosixPath(source.casefold()).parts
    ends = {"/".join(parts[start:]) for start in range(len(parts))}
    folder = parts[-2:-1] if parts[-1].startswith("raw_video") else ()
    return ends | {end.rpartition(".")[0] for end in ends if "." in end} | {*folder}


@dataclass(frozen=True)
class Metadata:
    session: Notes = field(default_factory=dict)
    clips: list[tuple[str, Notes, str]] = field(default_factory=list)  # Each with where it was said.
    earlier: dict[str, Notes] = field(default_factory=dict)  # By id: from a run that kept only its summary.

    def assigned(self, demonstrations: dict[str, tuple[str, ...]]) -> tuple[dict[str, Notes], list[Finding]]:
        """The notes for each id, given each one's sources."""
        notes = {id: Notes() for id in demonstrations}
        findings = []
        owners = {plain_path(name): set[str]() for name, _, _ in self.clips}
        for id, sources in demonstrations.items():
            for name in {id, *(name for source in sources for name in names_of(source))} & owners.keys():
                owners[name].add(id)
        for name, own, where in self.clips:
            if len(ids := owners[plain_path(name)]) == 1:
                notes[min(ids)] |= own
            else:
                message = f"`{name}` names {len(ids) or 'no'} demonstrations, so its notes are not used."
                remedy = "Give the clip's name, with its folder if two share it."
                findings.append(Finding("metadata_unmatched", message, remedy, source=where))
        return {id: self.earlier.get(id, {}) | self.session | own for id, own in notes.items()}, findings


def _from_sheet(path: Path) -> list[tuple[str, Notes, str]]:
    def is_header(names: set[str]) -> bool:
        return bool(names & {*CLIP_COLUMNS}) and len(names - {""}) > 1

    sheet = read_sheet(path, is_header, f"a column named {CLIP_COLUMNS[0]}, and another")
    key = next(name for name in CLIP_COLUMNS if name in sheet.names)
    clips = []
    said = dict[tuple[str, str], tuple[str, ...]]()
    for line, row in sheet.rows:
        cells = {name: cell for name, cell in zip(sheet.names, row, strict=False) if name}
        name = cells.pop(key)
        where = f"{path.name}, line {line}"
        clips.append((name, notes_of(cells, where), where))
        for column, values in clips[-1][1].items():
            if name and said.setdefault((name.casefold(), column), values) != values:
                raise UmiError("bad_metadata", f"{name} has another {column} on an earlier line.", "Keep one.", where)
    return clips


def _no_mapping(error: Exception, path: Path) -> UmiError:
    message = f"It is not a YAML mapping of names to text: {cause_of(error)}."
    return UmiError("bad_metadata", message, "Correct it; docs/quality.md has an example.", path)


def yaml_mapping(path: Path) -> dict[str, Any]:
    try:
        content = read_yaml(path, as_text=True) or {}  # So that rig 007 is not 7.
        return {plain_name(name): value for name, value in content.items()}
    except (ValueError, AttributeError) as error:
        raise _no_mapping(error, path) from error


def _from_yaml(path: Path) -> Metadata:
    content = yaml_mapping(path)
    if isinstance(content.get("streams"), dict):  # These are options, and no notes.
        del content["streams"]
    try:
        clips = [(name, notes_of(own, path), path.name) for name, own in (content.pop("episodes", None) or {}).items()]
    except AttributeError as error:
        raise _no_mapping(error, path) from error
    return Metadata(notes_of(content, path), clips)


def session_file(session: Path) -> Path | None:
    return next((path for path in sorted(session.iterdir()) if path.name.lower() in _SESSION_FILES), None)


def read_notes_file(path: Path) -> Metadata:
    return _from_yaml(path) if path.suffix.lower() in (".yaml", ".yml") else Metadata({}, _from_sheet(path))


def read_metadata(session: Path | None, named: Path | Metadata | None, given: Notes) -> Metadata:
    """All the notes on a session. Options outrank a file's word on the whole of it, and a word on one clip both."""
    found = {path.name.lower(): path for path in session.iterdir()} if session else {}
    names = _SESSION_FILES if named else (*_SESSION_FILES, *_SHEETS)
    parts = [read_notes_file(found[name]) for name in names if name in found]
    if named:
        parts.append(read_notes_file(named) if isinstance(named, Path) else named)
    notes = {key: value for part in parts for key, value in part.session.items()}
    return Metadata(notes | given, [clip for part in parts for clip in part.clips])
