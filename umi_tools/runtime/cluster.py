"""Runs tasks on a Ray cluster. Ray is optional, so it is imported only when it is asked for."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from umi_tools.core.findings import UmiError

RETRIES = 3


def on_ray(
    task: Callable[[Any, int], Any], inputs: Sequence[Any], address: str, cores: int
) -> Iterator[tuple[int, Any]]:
    """Gives each input's index and result as it ends, or None where its worker was lost too often.

    `task` is given an input and its number of cores, which is `cores` unless no node has so many.
    """
    try:
        import ray

        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except ImportError as error:
        raise UmiError("no_ray", "Ray is not installed.", "From umi's checkout: pip install '.[ray]'.") from error
    except (ConnectionError, ValueError, RuntimeError) as error:
        message = f"No Ray cluster answers there: {error}"
        raise UmiError("no_ray", message, "Start one with `ray start --head`.", address) from error
    try:
        most = int(max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]))
        cores = min(cores, most or cores)
        remote = ray.remote(num_cpus=cores, max_retries=RETRIES)(task)
        waiting = {remote.remote(each, cores): index for index, each in enumerate(inputs)}
        while waiting:
            (done,), _ = ray.wait(list(waiting))
            try:
                result = ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None
            except ray.exceptions.RayError:
                result = None
            yield waiting.pop(done), result
    finally:
        ray.shutdown()
