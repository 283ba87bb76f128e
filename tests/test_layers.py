"""Imports run one way: each folder may use those above it in the table of docs/code.md."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = re.findall(r"^\| `umi_tools/(\w+)", (ROOT / "docs/code.md").read_text(), re.MULTILINE)


def layers_used_by(file):
    package = ".".join(file.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("umi_tools."))


def test_no_module_imports_from_a_later_layer():
    wrong = []
    for file in (ROOT / "umi_tools").rglob("*.py"):
        layer = file.relative_to(ROOT / "umi_tools").parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            allowed = LAYERS[: LAYERS.index(layer) + 1]
            wrong += [f"{file.relative_to(ROOT)} uses {used}" for used in layers_used_by(file) if used not in allowed]
    assert not wrong
