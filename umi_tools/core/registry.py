"""Finds the cameras, readers, writers, robots and quality checks: umi's own files, and other packages' entry points."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any

from .findings import UmiError


@cache
def _installed(search_path: tuple[str, ...]) -> EntryPoints:
    """Looking through every package takes a while, so it is done once for a given search path."""
    return entry_points()  # type: ignore[return-value]


def added(kind: str) -> dict[str, EntryPoint]:
    """What other packages offer in the group `umi_tools.KIND`."""
    found = _installed(tuple(sys.path)).select(group=f"umi_tools.{kind}")
    return {point.name: point for point in sorted(found, key=lambda point: point.name)}


def has_plugins() -> bool:
    return any(group.startswith("umi_tools.") for group in _installed(tuple(sys.path)).groups)


def load_added(kind: str, name: str) -> Any:
    point = added(kind)[name]
    try:
        return point.load()
    except Exception as error:
        message = f"This plug-in does not load: {error!r}."
        raise UmiError("bad_plugin", message, "Repair its package, or uninstall it.", point.value) from error


@dataclass(frozen=True)
class Registry:
    """Each module of `package` whose name has no leading underscore is a member, or else its `attribute` is."""

    kind: str
    package: str
    attribute: str = ""
    first: tuple[str, ...] = ()  # Members to list before the others.

    @cached_property
    def _built_in(self) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(self.package).__path__)
        return list(dict.fromkeys([*self.first, *(each.name for each in modules if not each.name.startswith("_"))]))

    def __iter__(self) -> Iterator[str]:
        """Other packages' come first, so that they are asked about a file before umi's more general ones."""
        yield from (name for name in added(self.kind) if name not in self._built_in)
        yield from self._built_in

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __getitem__(self, name: str) -> Any:
        if name in self._built_in:
            module = importlib.import_module(f"{self.package}.{name}")
            return getattr(module, self.attribute) if self.attribute else module
        return load_added(self.kind, name)

    def versions(self) -> list[str]:
        """Of the other packages, for the key of a cached result that they shape."""
        return [f"{point.value} {point.dist and point.dist.version}" for point in added(self.kind).values()]
