"""A real S3 server and a Ray cluster of several nodes, on loopback. SeaweedFS's `weed` must be on the path."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
import psutil
from botocore.config import Config

_PORTS = ("master", "volume", "filer", "s3")


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def kill_tree(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        if process.ppid() == os.getpid():  # Another's child stays a zombie for as long as its parent likes.
            process.wait()


class S3Server:
    """`environment` is what its clients need. It keeps them from asking any cloud's metadata address."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        ports = _free_ports(2 * len(_PORTS))
        self._command = ["weed", "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        self._command += ["-master.volumeSizeLimitMB=256", "-volume.max=100", "-master.telemetry=false"]
        self._command += ["-s3.port.iceberg=0", "-volume.preStopSeconds=0"]
        for number, name in enumerate(_PORTS):
            self._command += [f"-{name}.port={ports[2 * number]}", f"-{name}.port.grpc={ports[2 * number + 1]}"]
        self._folder = folder
        self.environment = {
            "AWS_ACCESS_KEY_ID": "loopback-key-id",
            "AWS_SECRET_ACCESS_KEY": "loopback-secret",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports[-2]}",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        key, secret, endpoint, region, _ = self.environment.values()
        config = Config(retries={"max_attempts": 0})
        self.client = boto3.Session(key, secret, region_name=region).client("s3", endpoint_url=endpoint, config=config)

    def start(self) -> None:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = psutil.Popen(self._command, cwd=self._folder, env=os.environ | self.environment, **quiet)
        for _ in range(600):
            with suppress(Exception):
                if not self.client.list_buckets()["Buckets"]:
                    self.client.create_bucket(Bucket="field")
                self.client.put_object(Bucket="field", Key="ready", Body=b"1")
                return
            assert self._process.poll() is None, "weed has stopped"
            time.sleep(0.1)
        raise TimeoutError("weed does not answer")

    def stop(self) -> None:
        kill_tree(self._process)

    def put(self, folder: Path, prefix: str) -> str:
        """Copies a folder into the bucket, and gives its URL."""
        for path in (each for each in folder.rglob("*") if each.is_file()):
            self.client.put_object(Bucket="field", Key=f"{prefix}/{path.relative_to(folder)}", Body=path.read_bytes())
        return f"s3://field/{prefix}"

    def objects(self, prefix: str) -> dict[str, dict]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="field", Prefix=prefix)
        return {each["Key"]: each for page in pages for each in page.get("Contents", ())}


@contextmanager
def s3_server(folder: Path) -> Iterator[S3Server]:
    server = S3Server(folder)
    server.start()
    try:
        yield server
    finally:
        server.stop()


def ray_environment(home: Path) -> dict[str, str]:
    """Without these, Ray asks cloud providers' metadata addresses where it is."""
    home.mkdir(exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


_CLUSTER = """
import os, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
for cores, folder in zip([0, *[1] * len(sys.argv)], sys.argv[1:]):
    os.environ["TMPDIR"] = folder
    node = cluster.add_node(num_cpus=cores, object_store_memory=10**8, include_dashboard=False)
    print(node.all_processes["raylet"][0].process.pid, flush=True)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@contextmanager
def ray_cluster(folder: Path, nodes: int, environment: dict[str, str]) -> Iterator[tuple[str, list[psutil.Process]]]:
    """A head that does no work, and nodes of one core with scratch folders of their own. Gives its address and them."""
    folders = [folder / name for name in ("head", *(f"node{number}" for number in range(nodes)))]
    for each in folders:
        each.mkdir()
    env = os.environ | environment | {"RAY_TMPDIR": "/tmp"}  # Its sockets' paths must be short.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, "-c", _CLUSTER, *folders], env=env, **pipes) as cluster:
        try:
            processes = [psutil.Process(int(cluster.stdout.readline())) for _ in folders]
            address = cluster.stdout.readline().strip()
            assert address.startswith("127.0.0.1:"), address
            yield address, processes[1:]
        finally:
            kill_tree(cluster)
