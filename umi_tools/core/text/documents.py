"""YAML and JSON from users' files, within limits."""

import json
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from umi_tools.core.findings import cause_of

DEEPEST = 64
_LARGEST_YAML_BYTES = 4 << 20
_MOST_YAML_VALUES = 1_000_000  # Counting each alias as what it stands for.
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))
_TOO_DEEP = f"it is nested more than {DEEPEST} deep, which is the limit"


def _depth(text: bytes) -> int:
    """How deeply JSON is nested, by the brackets that are outside its strings."""
    unescaped = re.sub(rb"\\.", b"", text)
    marks = np.frombuffer(unescaped.translate(None, _NOT_MARKS), np.uint8)
    is_quote = marks == ord('"')
    is_in_string = np.logical_xor.accumulate(is_quote)
    brackets = marks[~is_in_string & ~is_quote]
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.cumsum(2 * opens.view(np.int8) - 1, dtype=np.int32).max(initial=0))


def parse_json(data: str | bytes, object_hook: Callable[[dict[str, Any]], object] | None = None) -> Any:
    """Raises ValueError for what is not JSON, or is nested too deeply."""
    if _depth(data.encode() if isinstance(data, str) else bytes(data)) > DEEPEST:
        raise ValueError(_TOO_DEEP)
    return json.loads(data, object_hook=object_hook)


def _check_yaml(text: str | bytes) -> None:
    """Goes through its events, which takes no recursion, for depth, size and keys that are given twice."""
    sizes: dict[str | None, int] = {}  # By anchor.
    within: list[tuple[yaml.CollectionStartEvent, int, list[str | None]]] = []  # With the count then, and its items.
    count = 0
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        if isinstance(event, yaml.CollectionEndEvent):
            start, before, items = within.pop()
            sizes[start.anchor] = count - before
            keys = sorted(filter(None, items[::2])) if isinstance(start, yaml.MappingStartEvent) else []
            if twice := next((a for a, b in pairwise(keys) if a == b != "<<"), None):
                raise ValueError(f"`{twice}` is given twice")
        elif isinstance(event, yaml.NodeEvent):
            count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if within:
                within[-1][2].append(getattr(event, "value", None))
            if isinstance(event, yaml.CollectionStartEvent):
                within.append((event, count, []))
        if len(within) > DEEPEST:
            raise ValueError(_TOO_DEEP)
        if count > _MOST_YAML_VALUES:
            raise ValueError(f"it has more than {_MOST_YAML_VALUES} values, which is the limit")


def parse_yaml(text: str | bytes, as_text: bool = False) -> Any:
    """With `as_text`, no value becomes a number or a truth. Raises ValueError."""
    try:
        _check_yaml(text)
        return yaml.load(text, yaml.BaseLoader) if as_text else yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(cause_of(error)) from error


def read_yaml(path: Path, as_text: bool = False) -> Any:
    if path.stat().st_size > _LARGEST_YAML_BYTES:
        raise ValueError(f"it is beyond the limit of {_LARGEST_YAML_BYTES >> 20} MB")
    return parse_yaml(path.read_bytes(), as_text)
