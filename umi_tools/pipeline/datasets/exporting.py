"""`umi export`: from any sources to one dataset."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from umi_tools.core.convention import PRESETS
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.records import Source
from umi_tools.formats import FORMATS
from umi_tools.formats.manifest import NATIVE
from umi_tools.formats.readers import open_reader
from umi_tools.formats.readers.base import Hints
from umi_tools.ingest.metadata import Notes, read_metadata

from ..locking import locked
from ..replacing import replacing, restore
from ..settings import Settings
from ..worker import use_one_thread
from ..workers import Progress
from .curating import curated, filter_cost
from .planning import plan
from .selecting import Filter, filtered, merged
from .sources import open_source
from .writing import check_replaceable, write_dataset


@dataclass(frozen=True)
class Request:
    sources: tuple[Path, ...]
    destination: Path
    format: str | None
    settings: Settings
    fps: float | None = None
    robot: str | None = None
    notes: Notes = field(default_factory=dict)
    rules: Filter = field(default_factory=Filter)
    images: bool = True
    append: bool = False
    dry_run: bool = False
    sheet: Path | None = None


def _place(request: Request) -> tuple[Path, str]:
    """A format that is one file goes inside a destination that is not named as such a file."""
    path, preset = request.destination.resolve(), PRESETS.get((request.settings.export.action or "").lower())
    restore(path)
    by_name = next((name for name, each in FORMATS.items() if path.suffix.lower() in each.suffixes), None)
    existing = (
        open_reader(path, Hints()).manifest.get("format")
        if request.append and path.exists() and not request.format
        else None
    )
    format = request.format or existing or by_name or (preset.format if preset else "zarr")
    each = FORMATS[format]
    return path / each.name if each.suffixes and path.suffix.lower() not in each.suffixes else path, format


def _as_before(request: Request, path: Path) -> Request:
    """An appended dataset keeps its conventions, unless others are named."""
    manifest, settings = open_reader(path, Hints()).manifest, request.settings
    if not manifest:
        return request
    action = settings.export.action or (None if manifest["action"] == NATIVE else manifest["action"])
    export = replace(
        settings.export,
        action=action,
        stroke=settings.export.stroke or manifest["stroke"],
        codec=manifest["export"]["codec"],
    )
    shapes = {tuple(shape[::-1]) for shape in manifest["cameras"].values()}
    treated = {key: manifest["export"]["images"][key] for key in ("fov", "mirrors")}
    images = replace(settings.images, size=shapes.pop() if len(shapes) == 1 else None, **treated)
    return replace(
        request,
        settings=replace(settings, export=export, images=images),
        fps=request.fps
        or (manifest["fps"] if manifest["action"] != NATIVE and float(manifest["fps"]).is_integer() else None),
    )


def _opened(request: Request, progress: Progress) -> tuple[list[Source], list[Finding]]:
    sources = [open_source(path, request.settings, request.images) for path in request.sources]
    sources, findings = curated(
        sources, read_metadata(None, request.sheet, request.notes), request.settings.quality, progress
    )
    if not request.robot or request.robot.lower() == "none":
        return sources, findings
    from ..retargeting import load_robot, robot_label  # Pinocchio is slow to load.
    from .on_arms import on_arms

    robot = load_robot(request.robot, request.settings.arm)
    return [
        on_arms(source, robot, robot_label(request.robot), request.settings.arm, request.settings.quality, progress)
        for source in sources
    ], findings


def _export(request: Request, path: Path, format: str, progress: Progress) -> dict[str, Any]:
    appending = request.append and path.exists()
    request = _as_before(request, path) if appending else request
    settings, (sources, findings) = request.settings, _opened(request, progress)
    if any(Path(source.name).resolve().is_relative_to(path) for source in sources):
        raise UmiError(
            "bad_setting",
            "The dataset would be written over a source.",
            "Name another, or use --append with only the new sources.",
            path,
        )
    sources = [*([replace(open_source(path, settings, request.images), treated=True)] if appending else []), *sources]
    share = (
        max(source.eval_share for source in sources)
        if settings.export.eval_share is None
        else settings.export.eval_share
    )
    every, copies = merged(sources, share)
    chosen, dropped = filtered(every, request.rules)
    findings += [
        *(finding for source in sources for finding in source.findings),
        *filter_cost(every, chosen, settings.quality),
    ]
    if copies:
        findings.append(
            Finding(
                "duplicate",
                f"{copies} episode(s) were given twice, and the later copy is used.",
                "Nothing need be done.",
            )
        )
    report = {"schema": 1, "dataset": None, "format": format, "episodes": len(chosen), "left_out": dict(dropped)}
    report |= {
        "eval_episodes": sum(each.card.split == "eval" for each in chosen),
        "flagged": sum(each.card.status == "flagged" for each in chosen),
    }
    if not chosen and not request.dry_run:
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items()) or "the sources have none"
        raise UmiError("no_episodes", f"No episode is left ({reasons}).", "Loosen the filters.", path)
    if not request.dry_run:
        used = list({id(each.source): each.source for each in chosen}.values())
        size = settings.images.asked_size
        with replacing(path) as new:
            manifest, more = write_dataset(
                new, path, chosen, plan(used, format, request.fps, settings, size, share), progress
            )
        rows, findings = sum(each["rows"] for each in manifest["episodes"]), [*findings, *more]
        report |= {"dataset": str(path), "rows": rows, "fps": round(manifest["fps"], 3), "action": manifest["action"]}
    return report | {"findings": list(map(asdict, findings))}


def export(request: Request, progress: Progress) -> dict[str, Any]:
    path, format = _place(request)
    use_one_thread()
    if request.dry_run:
        return _export(request, path, format, progress)
    check_replaceable(path, format)
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path):
        return _export(request, path, format, progress)
