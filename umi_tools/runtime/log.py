"""An output folder's log: the jobs that were done, and the traceback of any crash."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from umi_tools.core.findings import UmiError

FILE = "umi.log"
log = logging.getLogger("umi_tools")


@contextmanager
def logging_in(folder: Path) -> Iterator[None]:
    handler = logging.FileHandler(folder / FILE, encoding="utf-8", errors="replace", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    except UmiError:
        raise
    except Exception:
        log.exception("The run ended early.")
        raise
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        handler.close()
