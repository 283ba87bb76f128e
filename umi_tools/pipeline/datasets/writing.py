"""Writes a dataset, an episode at a time."""

import importlib
import shutil
from contextlib import closing
from dataclasses import asdict, replace
from fnmatch import fnmatch
from pathlib import Path

from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.records import Card
from umi_tools.formats import FORMATS
from umi_tools.formats.big_zip import ZipReader
from umi_tools.formats.columns import ACTION, GOAL, METRIC, STATE
from umi_tools.formats.dataset_card import dataset_card
from umi_tools.formats.manifest import make_manifest
from umi_tools.formats.statistics import Statistics
from umi_tools.formats.writer import Encoding, Manifest

from ..workers import Progress
from .items import item_of
from .planning import Plan
from .selecting import Chosen


def check_replaceable(path: Path, format: str) -> None:
    """Only an empty folder, or a dataset that umi wrote."""
    if path.is_dir() and not FORMATS[format].suffixes:
        ours = not any(path.iterdir()) or (path / ("meta/umi.json" if "lerobot" in format else "umi.json")).exists()
    else:
        ours = not path.exists() or (path.is_file() and bool(FORMATS[format].suffixes) and _wrote(path, format))
    if not ours:
        raise UmiError(
            "output_in_use", "umi did not write this, so will not replace it.", "Move it, or use another -o.", path
        )


def _wrote(path: Path, format: str) -> bool:
    from umi_tools.formats.readers import open_reader, reading
    from umi_tools.formats.readers.base import Hints

    try:
        with reading(path):
            return (
                b"umi_schema" in (ZipReader(path).get(".zattrs") or b"")
                if format == "zarr"
                else bool(open_reader(path, Hints()).manifest)
            )
    except UmiError:
        return False


def _carry_over(old: Path, new: Path, format: str) -> None:
    """What the user put beside the dataset's own files, such as .git."""
    for path in old.iterdir() if old.is_dir() else ():
        if not any(fnmatch(path.name, part) for part in FORMATS[format].parts):
            if path.is_dir() and not path.is_symlink():
                shutil.copytree(path, new / path.name, symlinks=True)
            else:
                shutil.copy2(path, new / path.name, follow_symlinks=False)


def _shared_columns(chosen: list[Chosen], plan: Plan) -> tuple[list[str], list[Finding]]:
    firsts = {(id(each.source), each.card.metric): each for each in reversed(chosen)}
    names = [list(item_of(each, plan).columns) for each in firsts.values()]
    shared = [name for name in names[-1] if all(name in each for each in names)]
    lost = sorted({name for each in names for name in each} - set(shared))
    left_out = Finding(
        "columns_left_out", f"Not every source has {', '.join(lost)}.", "Export them apart to keep those."
    )
    if plan.convention and all(each.card.metric for each in chosen):
        shared = [name for name in shared if name != METRIC]
    return shared, [left_out] * bool(lost)


def write_dataset(
    new: Path, path: Path, chosen: list[Chosen], plan: Plan, progress: Progress
) -> tuple[Manifest, list[Finding]]:
    """Writes to `new` what is to take the place of `path`."""
    (names, findings), settings = _shared_columns(chosen, plan), plan.settings
    module, cards, statistics = (
        importlib.import_module(f"umi_tools.formats.{FORMATS[plan.format].module}"),
        list[Card](),
        Statistics(),
    )
    with closing(
        module.FormatWriter(new, plan.layout, Encoding(settings.export.codec, settings.images.level))
    ) as writer:
        for each in chosen:
            progress(f"Writing {path.name}", len(cards), len(chosen))
            item = item_of(each, plan)
            writer.add(item := replace(item, columns={name: item.columns[name] for name in names}))
            cards.append(item.card)
            if item.card.split != "eval":
                statistics.add({name: item.columns[name] for name in (STATE, ACTION)})
        sources = {id(each.source): each.source for each in chosen}.values()
        manifest = make_manifest(
            plan.format,
            plan.layout,
            plan.convention,
            cards,
            commanded=GOAL in names and plan.convention is not None and plan.convention.mode == "absolute",
            columns={name: values.dtype.name for name, values in item.columns.items()},
            eval_share=plan.eval_share,
            statistics=statistics.summary(),
            export={"images": asdict(settings.images) | {"size": plan.size}, "codec": settings.export.codec},
            **{
                key: {k: v for s in sources for k, v in s.provenance.get(key, {}).items()}
                for key in ("settings", "calibrations")
            },
        )
        writer.finish(manifest)
    card = new / "README.md" if new.is_dir() else path.with_name(f"{path.name}.md")
    card.write_text(dataset_card(manifest, path.name), "utf-8")
    _carry_over(path, new, plan.format)
    progress(f"Writing {path.name}", len(chosen), len(chosen))
    return manifest, findings
