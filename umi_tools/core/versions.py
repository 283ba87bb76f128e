"""A dataset's versions, and the way to name one."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Version:
    id: str  # Of its content.
    parent: str | None
    train: int  # How many episodes each split has.
    eval: int
    added: int  # Against its parent.
    removed: int = 0
    changed: int = 0


def split_version(path: Path) -> tuple[Path, str | None]:
    """The dataset and the version in `cups@2` or `cups@3f9a1c`. A file that has such a name is itself."""
    named = re.fullmatch(r"(.+)@([0-9a-f]{1,16})", path.name)
    return (path.with_name(named[1]), named[2]) if named and not path.exists() else (path, None)
