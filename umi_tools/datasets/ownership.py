"""Nothing that umi did not write is replaced or deleted, and no command writes over another's output."""

import hashlib
import shutil
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from umi_tools.config import Settings
from umi_tools.core.findings import Finding, UmiError
from umi_tools.runtime.atomic import PARTIAL, restore
from umi_tools.runtime.cache import CACHE

from .companions import eval_path, files_with
from .dataset_card import dataset_card
from .outputs import outdated, store
from .outputs.summary import FILE as SUMMARY
from .outputs.summary import summary_in
from .privacy import private_path
from .readers import open_reader
from .writer import Writer
from .writers import WRITERS

RUN_FILES = (
    SUMMARY,
    "calibration.json",
    "report.html",
    "review.json",
    "annotations.json",
    "recipe.json",
    "arm.png",
    "umi.log",
)
_NOT_OURS = Finding("output_in_use", "umi did not write this, so will not replace it.", "Move it, or use another -o.")
_SIGNATURE = "<!-- umi rewrites this card unless it is edited. {} -->\n"


def _another_runs(path: Path, command: str) -> UmiError:
    return UmiError("output_in_use", f"It belongs to a run of `umi {command}`.", "Use another -o.", path)


def _wrote(path: Path, kind: type[Writer], settings: Settings) -> bool:
    if not kind.suffixes:
        return path.is_dir() and (not any(path.iterdir()) or (path / kind.own_files[0]).exists())
    try:
        reader = open_reader(path, settings) if path.is_file() else None
    except UmiError:
        return False
    return bool(reader and reader.is_ours)


def check_replaceable(path: Path, kind: type[Writer], settings: Settings) -> None:
    """Only an empty folder, or a dataset that umi wrote."""
    restore(path)
    if path.exists() and not _wrote(path, kind, settings):
        raise UmiError.of(_NOT_OURS.about(path))


def check_output_folder(
    folder: Path, command: str, formats: Iterable[str], files: Iterable[str], settings: Settings
) -> None:
    """For `process` and `retarget`, which write these datasets and files there."""
    summary = summary_in(folder)
    if summary and summary.command != command:
        raise _another_runs(folder, summary.command)
    is_ours = summary or (folder / CACHE).is_dir()  # A run may have been stopped before its summary.
    for kind in (WRITERS[format] for format in formats):
        path = folder / kind.file_name
        check_replaceable(path, kind, settings)
        if not is_ours and (path.is_file() or any(path.glob("*"))):
            raise _another_runs(path, "export")
    for path in (folder / store.FOLDER, folder / outdated.FOLDER):
        if any(path.glob("*")) and not (is_ours and _is_a_runs_folder(path)):
            raise UmiError.of(_NOT_OURS.about(path))
    for path in (folder / name for name in files):
        if path.exists() and not (is_ours and _looks_like_a_runs(path)):
            raise UmiError.of(_NOT_OURS.about(path))


def _is_a_runs_folder(path: Path) -> bool:
    marks = store.INDEX.name, SUMMARY, "README.txt", f"{PARTIAL}*", "?" * 32 + ".h5"
    return any(any(path.glob(mark)) for mark in marks)


def _looks_like_a_runs(path: Path) -> bool:
    marks = {".json": b'"schema"', ".html": " · umi</title>".encode(), ".png": b"Matplotlib"}
    with path.open("rb") as file:
        head = file.read(4096)
    return not head or marks[path.suffix] in head


def check_export_place(path: Path, sources: Iterable[Path]) -> None:
    """A run's datasets are its own, and its folder takes no other run's."""
    for source in sources:
        if source.resolve().is_relative_to(path):
            remedy = "Name another, or use --append with only the new sources."
            raise UmiError("bad_setting", "The dataset would be written over a source.", remedy, path)
    if summary := summary_in(path):
        raise _another_runs(path, summary.command)
    if summary := summary_in(path.parent):
        from_this_run = any(path.parent in (source.resolve(), source.resolve().parent) for source in sources)
        stands_for_the_folder = path.name in (WRITERS[name].file_name for name in WRITERS)
        if path.name in summary.datasets or (stands_for_the_folder and not from_this_run):
            raise _another_runs(path.parent, summary.command)


def check_output_file(path: Path, mark: str | None = None) -> None:
    """For a command that writes one file. With `mark`, a file that is there must have that text, as umi's own does."""
    summary = summary_in(path.parent)
    if summary and path.name in (*RUN_FILES, *summary.datasets):
        raise _another_runs(path, summary.command)
    if mark and path.is_file() and path.stat().st_size and mark.encode() not in path.read_bytes():
        raise UmiError.of(_NOT_OURS.about(path))


def sign_card(card: str) -> str:
    return card + _SIGNATURE.format(hashlib.sha256(card.encode()).hexdigest()[:16])


def card_path(dataset: Path, kind: type[Writer], usual: bool = True) -> Path:
    """Where the user has taken the usual place over, the card goes beside it."""
    if kind.suffixes:
        return dataset.with_name(f"{dataset.name}.md" if usual else f"{dataset.name}.umi.md")
    return dataset / ("README.md" if usual else "README.umi.md")


def has_our_card(dataset: Path, kind: type[Writer], settings: Settings) -> bool:
    """Whether the card is absent, or just as umi wrote it."""
    path = card_path(dataset, kind)
    if not path.exists():
        return True
    text = path.read_text("utf-8", "replace")
    if text == sign_card(text.rpartition(_SIGNATURE[:20])[0]):
        return True
    with suppress(UmiError):  # An older card has no signature.
        manifest = open_reader(dataset, settings).manifest
        return bool(manifest and text == dataset_card(manifest, dataset.name, kind.loading))
    return False


def keep_users_files(old: Path, new: Path, kind: type[Writer]) -> None:
    """Copies what the user put in a dataset's folder, at any depth, into the one that is to replace it."""

    def own(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if kind.wrote(Path(folder, name), old)]

    if old.is_dir():
        shutil.copytree(old, new, symlinks=True, ignore=own, dirs_exist_ok=True)


def remove_dataset(path: Path, kind: type[Writer], settings: Settings) -> None:
    """Removes a dataset that umi wrote, and leaves any of the user's files in it."""
    if not _wrote(path, kind, settings):
        return
    if has_our_card(path, kind, settings):
        card_path(path, kind).unlink(missing_ok=True)
    private_path(path).unlink(missing_ok=True)
    if path.is_file():
        path.unlink()
    for inside in sorted(path.rglob("*"), reverse=True):
        if not inside.is_dir() and kind.wrote(inside, path):
            inside.unlink()
    for folder in (*sorted(path.rglob("*"), reverse=True), path):
        with suppress(OSError):  # It is a file of the user's, or holds one.
            if not any(part.startswith(".") for part in folder.relative_to(path).parts):
                folder.rmdir()


def stale_datasets(folder: Path, current: Container[str]) -> dict[Path, type[Writer]]:
    """Those that the run before wrote and this one does not, with their evaluation episodes."""
    summary = summary_in(folder)
    stale = [name for name in (summary.datasets if summary else ()) if name not in current]
    kinds = [WRITERS[name] for name in WRITERS if stale and WRITERS[name].file_name in stale]
    places = {outdated.place_of(folder, kind.file_name): kind for kind in kinds}
    return {part: kind for path, kind in places.items() for part in (path, eval_path(path)) if part.exists()}


def held_formats(folder: Path) -> tuple[str, ...]:
    """The formats of the datasets that a run's folder holds."""
    summary = summary_in(folder)
    names = {WRITERS[name].file_name: name for name in WRITERS} if summary else {}
    held = (name for name in (summary.datasets if summary else ()) if outdated.place_of(folder, name).exists())
    return tuple(names[name] for name in held if name in names)


def files_of_a_run(output: Path) -> list[Path]:
    """Everything that a run may write in its folder."""
    datasets = (file for name in WRITERS for file in files_with(output / WRITERS[name].file_name))
    return [*datasets, *(output / name for name in (*RUN_FILES, store.FOLDER, outdated.FOLDER))]
