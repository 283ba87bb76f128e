"""python -m benchmarks.bucket ROOT: a batch on local disk, from a bucket to a bucket, and one that is interrupted.

ROOT is a folder of sessions. The S3 server runs on this machine, and its time counts against the bucket.
In the last run the driver is killed once a clip is decoded, and in its rerun the server is killed and started again.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

import umi_tools

from . import services


def _rows(source: object) -> dict[str, bytes]:
    return {each.id: each.poses.tobytes() + each.images()[0].tobytes() for each in umi_tools.load_episodes(source)}


def _start(root: object, output: object) -> psutil.Popen:
    command = ["umi", "batch", str(root), "-o", f"{output}/sessions", "--merge", f"{output}/merged"]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _seconds(root: object, output: object) -> float:
    start_s = time.perf_counter()
    assert not _start(root, output).wait()
    return time.perf_counter() - start_s


def _finished_work(server: services.S3Server) -> dict[str, object]:
    return {
        key: each["LastModified"] for key, each in server.objects("stopped/").items() if "/.umi-cache/umi_tools" in key
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, services.s3_server(Path(name, "s3")) as server:
        os.environ.update(server.environment | {"TMPDIR": name})
        root = server.put(args.root, "root")
        local_s, bucket_s = _seconds(args.root, Path(name, "out")), _seconds(root, "s3://field/out")
        rows = _rows(Path(name, "out/merged"))
        is_same = _rows("s3://field/out/merged") == rows
        print(
            f"{bucket_s / local_s:.2f}x the time ({local_s:.1f} to {bucket_s:.1f} s). The same rows: {is_same}",
            flush=True,
        )

        run = _start(root, "s3://field/stopped")
        while not any("/decode" in key for key in _finished_work(server)):
            time.sleep(0.2)
        services.kill_tree(run)
        done = _finished_work(server)
        run = _start(root, "s3://field/stopped")
        while len(_finished_work(server)) < len(done) + 2:
            time.sleep(0.2)
        server.stop()
        time.sleep(3)
        server.start()
        assert not run.wait()
        again = len(done.items() - _finished_work(server).items())
        is_same = _rows("s3://field/stopped/merged") == rows
        print(f"Interrupted: {again} of {len(done)} finished stages were done again. The same rows: {is_same}")


if __name__ == "__main__":
    main()
