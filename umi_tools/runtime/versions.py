"""A stage's version is a digest of the code that it can reach. Unlike a number, that cannot be left unchanged."""

import ast
import hashlib
import re
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

_PACKAGE = "umi_tools"
_ROOT = Path(__file__).parents[2]
# Settings are in each job's arguments, and the runtime does not shape results.
_IRRELEVANT = f"{_PACKAGE}.config", f"{_PACKAGE}.runtime"
# To parse whole files would cost each run a second.
_IMPORT = re.compile(rb"^ *(from [\w.]+ import (?:\([^)]*\)|.+))", re.MULTILINE)


def _files(module: str) -> list[Path]:
    """A package stands for all its modules, since a registry may load any of them."""
    path = _ROOT.joinpath(*module.split("."))
    if not module.startswith(f"{_PACKAGE}.") or module.startswith(_IRRELEVANT):
        return []
    return list(path.glob("*.py")) if path.is_dir() else list(path.parent.glob(f"{path.name}.py"))


@cache
def _imported_by(file: Path) -> set[Path]:
    package = ".".join(file.relative_to(_ROOT).parts[:-1])
    found: set[Path] = set()
    for node in ast.parse(b"\n".join(_IMPORT.findall(file.read_bytes()))).body:
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                found.update(_files(f"{module}.{alias.name}") or _files(module))
    return found


def files_reached(module: str) -> set[Path]:
    reached = set(_files(module))
    waiting = list(reached)
    while waiting:
        new = _imported_by(waiting.pop()) - reached
        reached |= new
        waiting += new
    return reached


@cache
def version_of(module: str) -> str:
    digest = hashlib.sha256()
    for file in sorted(files_reached(module)):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
