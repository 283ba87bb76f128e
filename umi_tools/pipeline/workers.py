"""Runs jobs side by side. Each worker is a process, so a crash or a hang costs only the job that caused it."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from multiprocessing.connection import wait
from typing import Protocol

from umi_tools.core.findings import Finding, UmiError

from .store import Job, Store, T
from .worker import Worker

_ATTEMPTS, _POLL_S = 2, 0.2
_AGAIN = "finished work is kept."
_DIED = Finding(
    "crashed",
    "The process that worked on it died, perhaps for lack of memory.",
    f"Run the command again with a lower --jobs; {_AGAIN}",
)
_STUCK = Finding(
    "crashed",
    "The process that worked on it was stuck, and was stopped.",
    f"Check the disk, or raise run.patience_s, and run it again; {_AGAIN}",
)


class Progress(Protocol):
    def __call__(self, title: str, done: float, total: float) -> None: ...


def quiet(title: str, done: float, total: float) -> None:
    """For when nobody is watching."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    def __init__(self, store: Store, count: int, progress: Progress, patience_s: float = 600) -> None:
        self.store, self.progress, self._count, self._patience_s = store, progress, count, patience_s
        self._idle, self._running = list[Worker](), dict[Worker, Job]()
        self._crashes: dict[str, Finding] = {}  # Not stored, so the next run tries again.

    def close(self) -> None:
        for worker in (*self._idle, *self._running):
            worker.stop()

    def _unfinished(self, job: Job) -> Iterator[Job]:
        """The job, and those that it would do on the way."""
        if not self.store.has(job):
            yield job
            yield from (
                each for argument in job.arguments if isinstance(argument, Job) for each in self._unfinished(argument)
            )

    def _crash(self, job: Job) -> Finding | None:
        return next((self._crashes[each.key] for each in self._unfinished(job) if each.key in self._crashes), None)

    def _news(self, worker: Worker, waited_s: float) -> Finding | bool:
        """Whether its job is done, or why it never will be."""
        try:
            while worker.connection.poll():
                if not isinstance(answer := worker.connection.recv(), float):
                    break
                worker.heard(answer)
            else:
                return _STUCK if worker.is_stuck(waited_s, self._patience_s) else False
        except (EOFError, OSError):
            return _DIED
        if isinstance(answer, OSError):  # A full disk is no fault of the clip's.
            raise answer
        remedy = "This is a fault in umi: please report it, with the clip."
        return Finding("crashed", f"umi failed on it ({answer}).", remedy) if answer else True

    def run(self, title: str, costs: Mapping[Job, float]) -> None:
        """Do the jobs that are not in the store, the costliest first. One whose worker is lost gets a second try."""
        waiting = sorted(
            (job for job in costs if not self.store.has(job) and not self._crash(job)), key=costs.__getitem__
        )
        total, done, attempts = sum(costs[job] for job in waiting), 0.0, Counter[Job]()
        while waiting or self._running:
            while waiting and len(self._running) < self._count:
                worker = self._idle.pop() if self._idle else Worker()
                self._running[worker] = waiting.pop()
                worker.give(self.store, self._running[worker])
            start = time.monotonic()
            wait([worker.connection for worker in self._running], _POLL_S)
            waited_s = min(
                time.monotonic() - start, 2 * _POLL_S
            )  # Time in which the whole run was suspended does not count.
            for worker in list(self._running):
                if not (news := self._news(worker, waited_s)):
                    continue
                job, lost = self._running.pop(worker), news in (_DIED, _STUCK)
                attempts[job] += 1
                if lost:
                    worker.stop()
                else:
                    self._idle.append(worker)
                if lost and attempts[job] < _ATTEMPTS:
                    waiting.append(job)
                    continue
                done += costs[job]
                if isinstance(news, Finding):
                    self._crashes |= dict.fromkeys((each.key for each in self._unfinished(job)), news)
            partly = sum(costs[job] * worker.share for worker, job in self._running.items())
            self.progress(title, done + partly if waiting or self._running else total, total)

    def outcome(self, job: Job[T]) -> T | Finding:
        """A job's result, or why it has none."""
        try:
            return self._crash(job) or self.store.result(job)
        except UmiError as error:
            return error.finding
