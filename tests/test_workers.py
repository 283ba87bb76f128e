import os
from contextlib import closing

from umi_tools.pipeline.store import Job, Store
from umi_tools.pipeline.workers import Workers


def die():
    os._exit(1)


def test_a_crash_costs_only_its_own_job_and_is_tried_again(tmp_path):
    jobs, store = [Job(die), Job(divmod, 1, 0), Job(divmod, 7, 2)], Store(tmp_path)
    with closing(Workers(store, 1, lambda *_: None)) as workers:
        workers.run("", dict(zip(jobs, (3, 2, 1), strict=True)))
        died, raised, result = map(workers.outcome, jobs)
    assert "died" in died.message and "ZeroDivisionError" in raised.message and result == (3, 1)
    assert [store.has(job) for job in jobs] == [False, False, True]
