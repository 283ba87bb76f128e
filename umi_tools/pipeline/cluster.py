"""Sessions as Ray tasks. The footage and the outputs must be at the same paths on every node."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from umi_tools.core.findings import Finding, UmiError

from . import batch, process
from .store import code_version

_RETRIES = 3
_LOST = Finding(
    "crashed", f"Its Ray worker was lost {_RETRIES + 1} times.", "Run the command again; finished work is kept."
)


def _task(request: process.Request, version: str, folder: Path, model: str | None) -> batch.Row:
    if version != code_version() or not request.session.is_dir() or not folder.is_dir():
        message = "A node has another version of umi, or does not see the session or the working folder."
        return batch.failed_row(
            Finding("bad_node", message, "Install one version on all, and run from shared storage.")
        )
    os.chdir(folder)  # Settings may name files by relative paths.
    settings = replace(
        request.settings, hands=replace(request.settings.hands, model=request.settings.hands.model or model)
    )
    return batch.run_session(replace(request, settings=settings))


def on_ray(requests: list[process.Request], address: str) -> Iterator[tuple[int, batch.Row]]:
    """A task whose worker or node dies is run again elsewhere, and goes on from what the store has."""
    try:
        import ray

        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except ImportError as error:
        raise UmiError("no_ray", "Ray is not installed.", "From umi's checkout: pip install '.[ray]'.") from error
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise UmiError(
            "no_ray", f"No Ray cluster answers there: {error}", "Start one with `ray start --head`.", address
        ) from error
    try:
        most = int(max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]))
        jobs = min(requests[0].jobs, most or requests[0].jobs) if requests else 1
        task, shared = (
            ray.remote(num_cpus=jobs, max_retries=_RETRIES)(_task),
            (code_version(), Path.cwd(), os.environ.get("UMI_HAND_MODEL")),
        )
        waiting = {task.remote(replace(request, jobs=jobs), *shared): index for index, request in enumerate(requests)}
        while waiting:
            (done,), _ = ray.wait(list(waiting))
            try:
                row = ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None
            except ray.exceptions.RayError:
                row = batch.failed_row(_LOST)
            yield waiting.pop(done), row
    finally:
        ray.shutdown()
