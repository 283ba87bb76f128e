"""The files that go with a dataset: its card, its private file, and the dataset of its evaluation episodes."""

from pathlib import Path

from .privacy import private_path


def eval_path(dataset: Path) -> Path:
    """`cups` has `cups_eval` beside it, and `cups.zarr.zip` has `cups_eval.zarr.zip`."""
    if not dataset.name.lower().endswith(".zip"):
        return dataset.with_name(f"{dataset.name}_eval")
    cut = -len(".zarr.zip" if dataset.name.lower().endswith(".zarr.zip") else ".zip")
    return dataset.with_name(f"{dataset.name[:cut]}_eval{dataset.name[cut:]}")


def files_with(dataset: Path) -> list[Path]:
    """A dataset's own path, and all that may lie beside it and belong to it."""
    return [
        path
        for part in (dataset, eval_path(dataset))
        for path in (part, part.with_name(f"{part.name}.md"), part.with_name(f"{part.name}.umi.md"), private_path(part))
    ]
