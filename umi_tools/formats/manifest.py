"""What umi stores with every dataset: what its numbers mean, and where each episode came from."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from umi_tools.core import shipped
from umi_tools.core.convention import Convention, parse
from umi_tools.core.findings import UmiError
from umi_tools.core.records import Card, Layout

from .writer import Manifest

SCHEMA = 1
NATIVE = "native"  # In place of a convention: the source's own columns, unchanged.


def make_manifest(
    format: str, layout: Layout, convention: Convention | None, cards: list[Card], **more: Any
) -> Manifest:
    head = {
        "schema": SCHEMA,
        "umi_version": version("umi-robot-tools"),
        "format": format,
        "action": str(convention or NATIVE),
    }
    return head | asdict(layout) | more | {"episodes": list(map(asdict, cards))}


def checked(content: Any) -> Manifest:
    """Empty for a dataset from before manifests listed episodes."""
    if not isinstance(content, dict) or content.get("schema", SCHEMA) != SCHEMA:
        raise UmiError("bad_dataset", "It was written by a later umi.", "Upgrade umi.")
    return content if "episodes" in content else {}


def _valid(kind: Any, content: Any) -> Any:
    try:
        return shipped.validated(kind, content, None)
    except UmiError as error:
        raise ValueError(f"its manifest is spoilt: {error.finding.message}") from error


def cards_of(manifest: Manifest) -> list[Card]:
    return _valid(list[Card], manifest["episodes"])


def layout_of(manifest: Manifest) -> Layout:
    return _valid(Layout, {key: manifest[key] for key in Layout.__dataclass_fields__})


def convention_of(manifest: Manifest) -> Convention | None:
    return None if manifest["action"] == NATIVE else parse(manifest["action"])
