"""Changes many objects as one. They are uploaded aside, and one object that only one writer can create commits them.

Whoever meets a commit that is not yet carried out, as after a crash, carries it out before reading.
"""

import json
import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import objects, stand_ins
from .objects import Stored

SUFFIX = ".umi-commits"
_COMMIT = re.compile(rf"(.*{re.escape(SUFFIX)})/(\d+)\.json")
_AT_ONCE = 8
_LAST = "info.json", "umi.json", "summary.json"  # For readers that know nothing of commits.


def side_by_side(action: Callable[[Any], object], items: Iterable[Any]) -> None:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(action, items))


def _done(commit: str) -> str:
    return commit.removesuffix(".json") + ".done"


def unfinished(listing: Mapping[str, Stored]) -> list[str]:
    return [each for each in listing if _COMMIT.fullmatch(each) and _done(each) not in listing]


def last_number(log: str, listing: Iterable[str]) -> int:
    return max((int(found[2]) for each in listing if (found := _COMMIT.fullmatch(each)) and found[1] == log), default=0)


def carry_out(commit: str) -> None:
    """It does no harm to do this twice, or alongside another process."""
    log = commit.rpartition("/")[0]
    folder = log.rpartition("/")[0]
    content = json.loads(objects.read(commit))
    staged = {name: f"{log}/{content['staged']}/{number}" for number, name in enumerate(content["sizes"])}

    def put_in_place(name: str) -> None:
        objects.copy(staged[name], f"{folder}/{name}", content["sizes"][name])

    try:
        for is_last in (False, True):
            side_by_side(put_in_place, [name for name in staged if name.endswith(_LAST) == is_last])
    except OSError:
        if _done(commit) in objects.list_folder(log)[1]:
            return
        raise
    objects.delete([f"{folder}/{name}" for name in content["removed"]])
    objects.create(_done(commit), b"")
    objects.delete(list(staged.values()))


def commit(log: str, number: int, files: Mapping[str, Path], removed: Sequence[str]) -> None:
    """Names count from the folder that holds the log. Raises OSError if another writer has made that commit."""
    name = f"staged-{uuid.uuid4().hex}"
    staged = {f"{log}/{name}/{place}": path for place, path in enumerate(files.values())}

    def stage(address: str) -> None:
        if source := stand_ins.source_of(staged[address]):
            objects.copy(source[0], address, staged[address].stat().st_size)
        else:
            objects.upload(staged[address], address)

    side_by_side(stage, staged)
    content = {"schema": 1, "staged": name, "sizes": {key: path.stat().st_size for key, path in files.items()}}
    address = f"{log}/{number:08}.json"
    if not objects.create(address, json.dumps(content | {"removed": removed}).encode()):
        objects.delete(list(staged))
        raise objects.failure(log.removesuffix(SUFFIX).replace("/.", "/"), objects.CHANGED)
    carry_out(address)
