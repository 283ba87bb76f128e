"""Runs tasks on a Ray cluster. Ray is optional, so it is imported only when it is asked for."""

import io
import logging
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from umi_tools.core.findings import Finding, UmiError

from .cache import Cache, Job
from .storage.addresses import address_of
from .storage.mirror import current_mirror, local, mirroring
from .workers import Workers, quiet

RETRIES = 3
LOST = Finding(
    "crashed", f"Its Ray worker was lost {RETRIES + 1} times.", "Run the command again; finished work is kept."
)


@contextmanager
def joined_cluster(address: str) -> Iterator[list[int]]:
    """Gives each node's number of cores."""
    try:
        import ray

        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except ImportError as error:
        raise UmiError("no_ray", "Ray is not installed.", "From umi's checkout: pip install '.[ray]'.") from error
    except (ConnectionError, ValueError, RuntimeError) as error:
        message = f"No Ray cluster answers there: {error}"
        raise UmiError("no_ray", message, "Start one with `ray start --head`.", address) from error
    try:
        yield [cores for node in ray.nodes() if node["Alive"] and (cores := int(node["Resources"].get("CPU", 0)))]
    finally:
        ray.shutdown()


def run_tasks(task: Callable[..., Any], calls: Sequence[tuple], cores: int) -> Iterator[tuple[int, Any]]:
    """Gives each call's index and result as it ends, or None where its worker was lost too often."""
    import ray

    remote = ray.remote(num_cpus=cores, max_retries=RETRIES)(task)
    waiting = {remote.remote(*each): index for index, each in enumerate(calls)}
    while waiting:
        (done,), _ = ray.wait(list(waiting))
        try:
            result = ray.get(done)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError:
            result = None
        yield waiting.pop(done), result


class _Packer(pickle.Pickler):
    """Each node has its own mirror and its own cache of models, so paths in those go by where they are from."""

    def persistent_id(self, value: Any) -> str | None:
        if not isinstance(value, Path):
            return None
        is_a_model = value.parent == user_cache_path("umi")
        return address_of(value) or (value.name if is_a_model else None)


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, name: str) -> Path:
        return current_mirror().path_of(name) if address_of(name) else user_cache_path("umi") / name


def _do_job(packed: bytes, footage: str, prepare: Callable[[], object], patience_s: float) -> Finding | bool:
    """Leaves a job's result in the bucket. Gives why it crashed, if it did."""
    prepare()
    with mirroring():
        local(footage)
        folder, job = _Unpacker(io.BytesIO(packed)).load()
        with Workers(Cache(folder.parent), 1, quiet, patience_s) as workers:
            workers.run("", [job])
            return workers.crash_of(job) or True


class ClusterWorkers(Workers):
    """Spreads the jobs of one session over the nodes. Its footage and its output are in buckets."""

    def __init__(self, footage: str, prepare: Callable[[], object], *arguments: Any) -> None:
        """`prepare` is called on a node before each job."""
        super().__init__(*arguments)
        self._footage = footage
        self._prepare = prepare

    def _call(self, job: Job) -> tuple:
        _Packer(packed := io.BytesIO()).dump((self.cache.folder, job))
        return packed.getvalue(), self._footage, self._prepare, self._patience_s

    def _do(self, title: str, waiting: list[Job], costs: Mapping[Job, float]) -> None:
        waiting.reverse()
        for index, news in run_tasks(_do_job, list(map(self._call, waiting)), 1):
            if news is not True:
                self._note_crash(waiting[index], news or LOST)
