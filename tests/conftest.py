import os

import pytest
from filelock import FileLock

from umi_tools.runtime.worker import use_one_thread

from . import sample
from .browsing import browser as browser
from .browsing import page as page
from .tabs import firefox as firefox
from .tabs import open_tab as open_tab


@pytest.fixture(scope="session", autouse=True)
def one_core_each():
    """Xdist fills the cores already, and each further worker would import and compile everything again.

    Commands that a test starts as processes, as test_survival.py does, still see every core.
    """
    with pytest.MonkeyPatch.context() as patch:
        if "PYTEST_XDIST_WORKER" in os.environ:
            patch.setattr(os, "sched_getaffinity", lambda pid: {0}, raising=False)
            use_one_thread()
        yield


@pytest.fixture(scope="session")
def processed(tmp_path_factory):
    """The sample, in both formats, made once for all of xdist's workers. Tests that change it work on a copy."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "processed"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "summary.json").exists():
            sample.umi("process", sample.SESSION, "-o", folder, *sample.OPTIONS)
    return sample.Output(folder)
