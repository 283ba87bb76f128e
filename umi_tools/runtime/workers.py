"""Runs jobs side by side. Each worker is a process, so a crash or a hang costs only the job that caused it."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Generic, Protocol, TypeVar

from umi_tools.core.findings import Finding, UmiError

from .cache import Cache, Job, T
from .log import log
from .worker import Crash, Worker

K = TypeVar("K")
_ATTEMPTS = 2
_POLL_S = 0.2
_DIED = Finding(
    "crashed",
    "The process that worked on it died, perhaps for lack of memory.",
    "Run the command again with a lower --jobs; finished work is kept.",
)
_STUCK = Finding(
    "crashed",
    "The process that worked on it was stuck, and was stopped.",
    "Check the disk, or raise run.patience_s, and run it again; finished work is kept.",
)


class Progress(Protocol):
    def __call__(self, title: str, done: float, total: float) -> None: ...


def quiet(title: str, done: float, total: float) -> None:
    """For when nobody is watching."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    def __init__(self, cache: Cache, count: int, progress: Progress, patience_s: float = 600) -> None:
        self.cache = cache
        self.progress = progress
        self._count = count
        self._patience_s = patience_s
        self._idle: list[Worker] = []
        self._running: dict[Worker, Job] = {}
        self._crashes: dict[str, Finding] = {}  # Not cached, so the next run tries again.

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *error: object) -> None:
        for worker in (*self._idle, *self._running):
            worker.stop()

    def _unfinished(self, job: Job) -> Iterator[Job]:
        """The job, and those that it would do on the way."""
        if self.cache.has(job):
            return
        yield job
        for argument in job.arguments:
            if isinstance(argument, Job):
                yield from self._unfinished(argument)

    def crash_of(self, job: Job) -> Finding | None:
        return next((self._crashes[each.key] for each in self._unfinished(job) if each.key in self._crashes), None)

    def _news(self, worker: Worker, waited_s: float) -> Finding | bool:
        """Whether its job is done, or why it never will be."""
        try:
            while worker.connection.poll():
                answer = worker.connection.recv()
                if not isinstance(answer, float):
                    break
                worker.heard(answer)
            else:
                return _STUCK if worker.is_stuck(waited_s, self._patience_s) else False
        except (EOFError, OSError):
            return _DIED
        if isinstance(answer, OSError):  # A full disk is no fault of the clip's.
            raise answer
        if isinstance(answer, Crash):
            log.error("%s crashed.\n%s", self._running[worker].key, answer.traceback)
            remedy = "This is a fault in umi: please report it, with the clip and umi.log."
            return Finding("crashed", f"umi failed on it ({answer.cause}).", remedy)
        log.info("%s is done.", self._running[worker].key)
        return True

    def _wait(self) -> float:
        """Gives how long it waited. Time in which the whole run was suspended does not count."""
        start = time.monotonic()
        wait([worker.connection for worker in self._running], _POLL_S)
        return min(time.monotonic() - start, 2 * _POLL_S)

    def run(self, title: str, jobs: Mapping[Job, float] | Iterable[Job]) -> None:
        """Does the jobs that are not cached; given their costs, the costliest first. A lost worker's is tried again."""
        costs = jobs if isinstance(jobs, Mapping) else dict.fromkeys(jobs, 1.0)
        waiting = sorted(
            (job for job in costs if not (self.cache.has(job) or self.crash_of(job))), key=costs.__getitem__
        )
        self._do(title, waiting, costs)

    def _note_crash(self, job: Job, crash: Finding) -> None:
        self._crashes |= {each.key: crash for each in self._unfinished(job)}

    def _do(self, title: str, waiting: list[Job], costs: Mapping[Job, float]) -> None:
        """Takes the jobs from the end of `waiting`."""
        total = sum(costs[job] for job in waiting)
        done = 0.0
        attempts = Counter[Job]()
        while waiting or self._running:
            while waiting and len(self._running) < self._count:
                worker = self._idle.pop() if self._idle else Worker()
                self._running[worker] = waiting.pop()
                worker.give(self.cache, self._running[worker])
            waited_s = self._wait()
            for worker in list(self._running):
                if not (news := self._news(worker, waited_s)):
                    continue
                job = self._running.pop(worker)
                attempts[job] += 1
                if news in (_DIED, _STUCK):
                    log.warning("The worker of %s was lost.\n%s", job.key, worker.stop())
                    if attempts[job] < _ATTEMPTS:
                        waiting.append(job)
                        continue
                else:
                    self._idle.append(worker)
                done += costs[job]
                if isinstance(news, Finding):
                    self._note_crash(job, news)
            partly = sum(costs[job] * worker.share for worker, job in self._running.items())
            self.progress(title, done + partly if waiting or self._running else total, total)

    def outcome(self, job: Job[T]) -> T | Finding:
        """A job's result, or why it has none."""
        try:
            return self.crash_of(job) or self.cache.result(job)
        except UmiError as error:
            return error.finding

    def map(
        self, title: str, stage: Callable[..., T], calls: Mapping[K, tuple], costs: Mapping[K, float] | None = None
    ) -> "Results[K, T]":
        """Runs a stage once for each set of arguments. An argument may be one of an earlier stage's `jobs`."""
        jobs = {key: Job(stage, *arguments) for key, arguments in calls.items()}
        self.run(title, {job: costs[key] if costs else 1.0 for key, job in jobs.items()})
        return Results(self, jobs)


@dataclass(frozen=True)
class Results(Generic[K, T]):
    """What a stage gave for each key. A result is loaded only when it is asked for, since all may not fit in memory."""

    workers: Workers
    jobs: dict[K, Job[T]]

    def __getitem__(self, key: K) -> T | Finding:
        return self.workers.outcome(self.jobs[key])

    def items(self) -> Iterator[tuple[K, T | Finding]]:
        return ((key, self[key]) for key in self.jobs)

    def successes(self, keys: Iterable[K] | None = None) -> Iterator[T]:
        """The results of those keys, or of all, where the stage did not fail."""
        outcomes = (self[key] for key in (self.jobs if keys is None else keys))
        return (each for each in outcomes if not isinstance(each, Finding))
