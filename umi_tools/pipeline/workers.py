"""Runs jobs side by side. Each worker is a process of its own, so a crash costs only the job that caused it."""

import multiprocessing
import os
import signal
import traceback
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Protocol

import cv2
from threadpoolctl import threadpool_limits

from umi_tools.core.findings import Finding, UmiError

from .store import Job, Store, T

_CONTEXT = multiprocessing.get_context("spawn")
_share_done: Any = None  # In a worker: how far its job has got.


class Progress(Protocol):
    def __call__(self, title: str, done: float, total: float) -> None: ...


def report_share(share: float) -> None:
    if _share_done is not None:
        _share_done.value = min(share, 1)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_one_thread() -> None:
    """Clips run in parallel, and results must not depend on how many cores there are."""
    cv2.setNumThreads(1)
    threadpool_limits(1)


def _start(share_done: Any) -> None:
    global _share_done
    _share_done = share_done
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _compute(store: Store, job: Job) -> None:
    use_one_thread()
    store.compute(job)


class _Worker:
    def __init__(self) -> None:
        self.share_done = _CONTEXT.Value("d", 0.0, lock=False)
        self.pool = ProcessPoolExecutor(1, _CONTEXT, _start, (self.share_done,))


def _crash(error: BaseException) -> Finding:
    if isinstance(error, BrokenProcessPool):
        message = "The process that worked on it died, perhaps for lack of memory."
        return Finding("crashed", message, "Run the command again with a lower --jobs; finished work is kept.")
    cause = traceback.format_exception_only(error)[-1].strip()
    return Finding(
        "crashed", f"umi failed on it ({cause}).", "This is a fault in umi: please report it, with the clip."
    )


class Workers:
    def __init__(self, store: Store, count: int, progress: Progress) -> None:
        self.store, self.progress = store, progress
        self._count, self._idle = count, list[_Worker]()
        self._crashes: dict[str, Finding] = {}  # Not stored, so the next run tries again.

    def close(self) -> None:
        for worker in self._idle:
            worker.pool.shutdown()

    def run(self, title: str, costs: Mapping[Job, float]) -> None:
        """Do the jobs that are not in the store, the costliest first."""
        waiting = sorted((job for job in costs if not self.store.has(job)), key=costs.__getitem__)
        total, done = sum(costs[job] for job in waiting), 0.0
        running: dict[Future, tuple[Job, _Worker]] = {}
        while waiting or running:
            while waiting and len(running) < self._count:
                job, worker = waiting.pop(), self._idle.pop() if self._idle else _Worker()
                worker.share_done.value = 0
                running[worker.pool.submit(_compute, self.store, job)] = job, worker
            for future in wait(running, 0.2, FIRST_COMPLETED).done:
                job, worker = running.pop(future)
                done, error = done + costs[job], future.exception()
                if not isinstance(error, BrokenProcessPool):
                    self._idle.append(worker)
                if isinstance(error, OSError):  # A full disk is no fault of the clip's.
                    raise error
                if error:
                    self._crashes[job.key] = _crash(error)
            partly = sum(costs[job] * worker.share_done.value for job, worker in running.values())
            self.progress(title, done + partly if waiting or running else total, total)

    def outcome(self, job: Job[T]) -> T | Finding:
        """A job's result, or why it has none."""
        try:
            return self._crashes.get(job.key) or self.store.result(job)
        except UmiError as error:
            return error.finding
