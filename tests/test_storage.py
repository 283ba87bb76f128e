"""Footage, outputs and datasets in a bucket, on a real S3 server on loopback."""

import json
import os
import shutil
import subprocess
import time

import pytest

import umi_tools
from benchmarks import services, synthetic
from umi_tools.datasets.curation.decisions import read_decisions
from umi_tools.review.queue import Review
from umi_tools.review.server import application
from umi_tools.runtime.storage import commits, objects, stand_ins
from umi_tools.runtime.storage.mirror import local, mirroring

from . import sample
from .sample import COMMAND, told, umi


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed")
    with services.s3_server(tmp_path_factory.mktemp("s3")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    return [
        synthetic.write(folder / f"{day}.zarr.zip", synthetic.source(range(3 * day, 3 * day + 3), fps=10))
        for day in range(3)
    ]


def poses(source):
    return {each.id: each.poses.tobytes() for each in umi_tools.load_episodes(source)}


def stamps(s3, prefix):
    return {key: (each["ETag"], each["LastModified"]) for key, each in s3.objects(prefix).items()}


def test_a_session_goes_from_a_bucket_through_review_to_a_dataset_in_one(s3, processed, tmp_path):
    session = s3.put(sample.SESSION, "day 1")
    s3.put(processed.folder / ".umi-cache", "day 1/umi_output/.umi-cache")
    output = f"{session}/umi_output"
    assert f"{output}/dataset.zarr.zip" in umi("process", session, "--task", "move the block").stdout
    assert poses(output) == poses(f"{output}/dataset.zarr.zip") | poses(processed.folder)
    before = stamps(s3, "day 1")
    umi_tools.process(session, task="move the block")
    assert stamps(s3, "day 1") == before

    with mirroring():
        page = application(Review([local(output)], 0)).test_client()
        id = page.get("/state").json["takes"][0]["id"]
        assert (
            page.get(f"/0/{id}.mp4").status_code
            == page.post("/0/decide", json={"id": id, "decision": "reject"}).status_code
            == 200
        )
        with mirroring():  # It is in the bucket as soon as the page is told that it is saved.
            assert read_decisions(local(output)) == {id: {"decision": "reject"}}
    umi("review", output, "--apply")
    report = told("export", output, "-o", "s3://field/sets/cups", "--format", "lerobot")
    assert (report["dataset"], report["episodes"]) == ("s3://field/sets/cups", 1) and told("check", report["dataset"])[
        "passed"
    ]
    assert told("report", "s3://field/day 1")["total"]["usable"] == 1
    assert umi_tools.Deployment(report["dataset"], bases=[(0, 0, 0, 0)]).fps == 30
    for key in (each for each in s3.objects("") if each.endswith((".json", ".log", ".html", ".md"))):
        content = objects.read(f"s3://field/{key}")
        assert b"loopback-" not in content and b"umi-mirror" not in content, key


def test_an_append_uploads_only_what_is_new_and_old_versions_stay(s3, days, monkeypatch):
    url = "s3://field/growing"
    umi_tools.export(days[0], url, "lerobot")
    before = {key: stamp for key, stamp in stamps(s3, "growing/").items() if "file-000" in key}
    fetched = []
    download = objects.download
    monkeypatch.setattr(objects, "download", lambda address, *more: fetched.append(address) or download(address, *more))
    umi_tools.export(days[1], url, append=True)
    assert before.items() <= stamps(s3, "growing/").items() and not [each for each in fetched if each.endswith(".mp4")]
    umi_tools.export(days[2], url, "lerobot")
    assert [len(poses(f"{url}@{number}")) for number in (1, 2, 3)] == [3, 6, 3]
    assert not [key for key in s3.objects("") if "staged" in key or key.startswith("growing/data/chunk-000/file-001")]


def test_of_two_writers_only_one_wins(s3, days):
    url = "s3://field/contested"
    umi_tools.export(days[0], url, "lerobot")
    with pytest.raises(umi_tools.UmiError, match="Another run"), mirroring():
        (local(url) / "notes.txt").write_text("late")
        umi_tools.export(days[1], url, append=True)
    assert len(poses(url)) == 6 and not [key for key in s3.objects("") if key.endswith("notes.txt") or "staged" in key]


@pytest.mark.parametrize(("step", "count"), [("create", 3), ("copy", 6)])
def test_a_writer_that_dies_leaves_the_old_dataset_or_the_new_one_whole(s3, days, monkeypatch, step, count):
    url = f"s3://field/killed_in_{step}"
    umi_tools.export(days[0], url, "lerobot")
    real = getattr(objects, step)

    def dying(*arguments):
        if step == "create" or arguments[1].endswith("umi.json"):
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(objects, step, dying)
        umi_tools.export(days[1], url, append=True)
    assert len(poses(url)) == count and told("check", url)["passed"]


def test_many_objects_large_ones_and_little_room(s3, tmp_path, monkeypatch):
    monkeypatch.setattr(stand_ins, "ROOM_BYTES", 0)
    monkeypatch.setattr(stand_ins, "_FEWEST_KEPT", 1)
    content = {"a.mp4": os.urandom(20 << 20), "b.mp4": os.urandom(1 << 20)}
    with mirroring():
        (folder := local("s3://field/large")).mkdir()
        for name, data in content.items():
            (folder / name).write_bytes(data)
    commits.side_by_side(lambda number: objects.create(f"s3://field/paged/{number}", b"1"), range(1100))
    assert len(objects.list_under("s3://field/paged")) == 1100
    before = stamps(s3, "large")
    with mirroring():
        folder = local("s3://field/large")
        for name in ("a.mp4", "b.mp4", "a.mp4", "b.mp4"):
            assert stand_ins.fetch(folder / name).read_bytes() == content[name]
        assert sum(each.stat().st_blocks * 512 for each in folder.iterdir()) < 2 << 20
    assert stamps(s3, "large") == before


def test_what_cannot_be_reached_is_refused_by_its_cause(s3, days, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "ftp://" in umi("export", days[0], "-o", "ftp://127.0.0.1/set", status=2).stderr
    assert "s3://field/nothing" in umi("check", "s3://field/nothing", status=2).stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    refusal = umi("export", days[0], "-o", "s3://field/set", status=1).stderr
    assert "refused" in refusal and "loopback-" not in refusal and not list(tmp_path.iterdir())


def test_one_session_spreads_over_nodes_that_share_only_the_bucket_and_outlasts_one(s3, processed, tmp_path):
    s3.put(sample.SESSION, "root/day")
    environment = services.ray_environment(tmp_path / "home") | s3.environment
    with services.ray_cluster(tmp_path, 3, environment) as (address, nodes):
        options = "-o", "s3://field/outputs", "--merge", "s3://field/merged", "--ray", address, "--robot", "none"
        how = {"env": os.environ | environment, "stdout": subprocess.PIPE}
        with subprocess.Popen([*COMMAND, "batch", "s3://field/root", *options, "--json"], **how) as run:
            used = set()
            while len(used) < 2 or not any("/decode" in key for key in s3.objects("outputs/")):
                assert run.poll() is None
                used |= {
                    each.parent.name
                    for each in tmp_path.glob("node*/umi-mirror-*")
                    if any(each.glob(".fetched/*.json"))
                }
                time.sleep(0.1)
            done = stamps(s3, "outputs/day/.umi-cache")
            services.kill_tree(nodes[int(min(used)[-1])])
            report = json.loads(run.communicate()[0])
    assert [row["output"] for row in report["sessions"]] == ["s3://field/outputs/day"]
    assert done.items() <= stamps(s3, "outputs/day/.umi-cache").items()
    assert poses(report["merged"]["dataset"]) == poses(processed.folder / "dataset.zarr.zip")
