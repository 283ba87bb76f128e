"""Getting an encoder's log off the gripper, and checking it."""

import time
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from umi_tools.core.findings import UmiError
from umi_tools.runtime.atomic import replacing

from .health import figures, health
from .log import SCHEMA, read_log
from .port import ask, connected, fetch, stream


def check(path: Path) -> dict[str, Any]:
    log = read_log(path)
    return {"schema": 1, **figures(log), "findings": [asdict(finding.about(path)) for finding in health(log)]}


def _save(data: bytes, source: str, output: Path) -> None:
    if not data:
        remedy = "Set STORAGE in the firmware's config.py to flash or sd."
        raise UmiError("no_encoder", "It holds no logs.", remedy, source)
    with replacing(output) as new:
        new.write_bytes(data)


def fetch_card(folder: Path, output: Path) -> None:
    """A power cut may have left half a line at the end of any file."""
    logs = (path.read_bytes() for path in sorted(folder.iterdir()) if fnmatch(path.name.lower(), "encoder*.csv"))
    _save(b"".join(log[: log.rfind(b"\n") + 1] for log in logs), str(folder), output)


def fetch_board(port: str, output: Path, erase: bool) -> None:
    with connected(port) as connection:
        _save(fetch(connection), port, output)
        if erase:
            read_log(output)
            ask(connection, "erase", b"#erased")


def record(port: str, output: Path, seconds: float) -> None:
    """Appends what the board streams, until the time is up or the user stops it."""
    with connected(port) as connection:
        lines = stream(connection)
        end = time.monotonic() + seconds
        with output.open("ab", buffering=0) as file:
            file.write(b"#start,%d\n" % SCHEMA)
            for line in lines:
                file.write(line)
                if time.monotonic() > end:
                    return
