import os
import subprocess
import sys

from umi_tools.runtime.cache import Cache, Job
from umi_tools.runtime.log import logging_in
from umi_tools.runtime.workers import Workers


def die():
    os._exit(1)


def test_a_crash_costs_only_its_own_job_and_is_tried_again(tmp_path):
    jobs, cache = [Job(die), Job(divmod, 1, 0), Job(divmod, 7, 2)], Cache(tmp_path)
    with logging_in(tmp_path), Workers(cache, 1, lambda *_: None) as workers:
        workers.run("", dict(zip(jobs, (3, 2, 1), strict=True)))
        died, raised, result = map(workers.outcome, jobs)
    assert "died" in died.message and "ZeroDivisionError" in raised.message and result == (3, 1)
    assert "Traceback" in (tmp_path / "umi.log").read_text()
    assert [cache.has(job) for job in jobs] == [False, False, True]


def test_a_run_does_not_load_what_only_some_sessions_need():
    code = "import sys, umi_tools.pipeline.process, umi_tools.pipeline.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy.signal", "scipy.stats", "pinocchio"} & set(loaded)


def test_looking_through_the_formats_does_not_load_pytorch():
    code = (
        "import sys; from umi_tools.datasets.readers import READERS; from umi_tools.datasets.writers import WRITERS;"
        " [each[name] for each in (READERS, WRITERS) for name in each]; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
