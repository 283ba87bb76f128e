"""The data files that come with the package."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from .findings import UmiError
from .registry import added, load_added
from .text import documents

T = TypeVar("T")
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
TagNumber = Annotated[int, Field(ge=0, lt=50)]
_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the data inside the package; a checkout has it beside the package.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent


def known(folder: str) -> dict[str, Path]:
    """By name. Another package adds one with an entry point that is a path, as in the group `umi_tools.robots`."""
    kind = Path(folder).name
    others = {name.lower(): Path(load_added(kind, name)) for name in added(kind)} if kind == "robots" else {}
    return others | {path.stem: path for path in sorted((_ROOT / folder).glob("*.yaml"))}


def find(folder: str, name: str) -> Path:
    """The shipped file of this name, or else the user's file at this path."""
    path = known(folder).get(name.lower(), Path(name))
    if not path.is_file():
        message = f"It is neither a file nor one of the {Path(folder).name} that umi knows."
        raise UmiError("bad_setting", message, f"Name a file, or one of: {', '.join(known(folder))}.", name)
    return path


def read_yaml(path: Path) -> Any:
    try:
        return documents.read_yaml(path)
    except ValueError as error:
        raise UmiError("bad_setting", f"It is not valid YAML: {error}.", "Correct the file.", path) from error


_parser: Callable[[Any], TypeAdapter] = cache(TypeAdapter)


def validated(kind: type[T], content: Any, source: object) -> T:
    try:
        return _parser(kind).validate_python(content, extra="forbid")
    except ValidationError as error:
        causes = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'top level'}: {e['msg']}" for e in error.errors())
        raise UmiError("bad_setting", f"{causes}.", "Correct it; docs/settings.md has the forms.", source) from error


def load(kind: type[T], folder: str, name: str) -> T:
    path = find(folder, name)
    return validated(kind, read_yaml(path), path)


def own_files() -> list[Path]:
    """umi's code and data."""
    folders = _PACKAGE, _ROOT / "calibration", _ROOT / "pipelines"
    return sorted(path for folder in folders for path in folder.rglob("*.*") if "__pycache__" not in path.parts)
