"""A process that does jobs for its parent, and dies with it."""

import faulthandler
import os
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe

import cv2
import psutil
from threadpoolctl import threadpool_limits

from .cache import Cache, Job

# Not multiprocessing's own start, which would run the user's script again.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[3:];"
    " from umi_tools.runtime.worker import serve; serve(int(sys.argv[1]), int(sys.argv[2]))"
)
# glibc would hand each frame's buffers back to the system, and fault them in again for the next frame.
# These are the limits that it rises to by itself once it has freed a large block.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
_REPORT_EVERY_S = 0.2
_IDLE_SHARE = 0.1  # Of the patience, for a worker that uses no CPU at all.
_parent: Connection | None = None
_reported_at = 0.0


@dataclass(frozen=True)
class Crash:
    cause: str
    traceback: str


def use_one_thread() -> None:
    """Clips run in parallel, and results must not depend on how many cores there are."""
    cv2.setNumThreads(1)
    threadpool_limits(1)


def report_share(share: float) -> None:
    """Tells the parent how far the job has got. It also shows that the job is not stuck."""
    global _reported_at
    if _parent and time.monotonic() - _reported_at > _REPORT_EVERY_S:
        _reported_at = time.monotonic()
        _parent.send(min(float(share), 1.0))


def _die_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def serve(connection: int, last_words: int) -> None:
    """Answers each job with None, an OSError or a Crash. The arguments are file descriptors."""
    global _parent
    _parent = Connection(connection)
    faulthandler.enable(last_words)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    while True:
        try:
            cache, job = _parent.recv()
            use_one_thread()
            tempfile.tempdir = str(cache.folder)
            cache.compute(job)
            _parent.send(None)
        except (EOFError, ConnectionError):
            return
        except OSError as error:
            _parent.send(OSError(error.errno, error.strerror or str(error), error.filename))
        except Exception as error:
            _parent.send(Crash(traceback.format_exception_only(error)[-1].strip(), traceback.format_exc()))


class Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        self._last_words = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            descriptors = [theirs.fileno(), self._last_words.fileno()]
            command = [sys.executable, "-c", _START, *map(str, descriptors), *sys.path]
            env = _MALLOC | os.environ
            self._process = psutil.Popen(command, stdin=subprocess.PIPE, stdout=2, pass_fds=descriptors, env=env)
        self.share = self._silent_s = self._idle_s = self._cpu_s = 0.0

    def give(self, cache: Cache, job: Job) -> None:
        self.heard(0.0)
        # From a thread, since a worker that is stuck or still starting does not read.
        threading.Thread(target=self._send, args=[(cache, job)], daemon=True).start()

    def _send(self, message: object) -> None:
        with suppress(OSError):  # Its death is noticed when it is read from.
            self.connection.send(message)

    def heard(self, share: float) -> None:
        self.share = share
        self._silent_s = self._idle_s = 0.0

    def is_stuck(self, waited_s: float, patience_s: float) -> bool:
        cpu_s = sum(self._process.cpu_times()[:2])
        self._silent_s += waited_s
        self._idle_s = self._idle_s + waited_s if cpu_s == self._cpu_s else 0.0
        self._cpu_s = cpu_s
        return self._silent_s > patience_s or self._idle_s > _IDLE_SHARE * patience_s

    def stop(self) -> str:
        """Gives the traceback of a crash in native code, if there was one."""
        if self._process.poll() is None:
            self._process.kill()
        self._process.communicate()
        self.connection.close()
        with self._last_words as file:
            file.seek(0)
            return file.read().decode(errors="replace")
