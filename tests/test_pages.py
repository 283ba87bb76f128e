"""The report and the review page, in Chromium."""

import http.client
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import umi_tools
from benchmarks import synthetic

from . import sample, unscaled
from .sample import COMMAND, told, umi

TASK = "stack <img src=x onerror=alert(1)> </script>"
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*_QUIET, "--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser, request):
    """Set UMI_SCREENSHOTS to a folder to see how each test leaves it."""
    page, troubles = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on("request", lambda sent: re.match(r"https?://(?!127\.0\.0\.1:)", sent.url) and troubles.append(sent.url))
    yield page
    if folder := os.environ.get("UMI_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
    page.close()
    assert not troubles


@pytest.fixture(scope="module")
def flagged(processed, tmp_path_factory):
    """The sample, for an arm that stands too far away."""
    folder = shutil.copytree(processed.folder, tmp_path_factory.mktemp("flagged") / "out")
    return sample.process(sample.SESSION, folder, "--task", TASK, "--base", "0,-1.15,0,-1.57")


@contextmanager
def reviewing(folder):
    with subprocess.Popen([*COMMAND, "review", folder], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.kill()


def _coloured_pixels(locator):
    image = cv2.imdecode(np.frombuffer(locator.screenshot(), np.uint8), cv2.IMREAD_COLOR)
    return (np.ptp(image[60:], axis=2) > 80).sum()


def test_the_report_draws(page, flagged):
    page.goto((flagged.folder / "report.html").as_uri())
    expect(page.locator("#verdict")).to_contain_text("Kept 2 of 2")
    expect(page.locator("#paths canvas").first).to_be_visible(timeout=30_000)
    expect(page.locator("details[open] .scatterlayer .trace")).to_have_count(3)
    expect(page.locator("details[open]")).to_contain_text(TASK)
    expect(page.locator("#coverage .heatmaplayer image")).to_have_count(2)
    assert page.locator("details[open] img").evaluate("image => image.naturalWidth") > 200
    assert _coloured_pixels(page.locator("#paths")) > 300


def test_an_unscaled_take_is_drawn_with_no_unit_of_length(page, tmp_path):
    path = synthetic.write(tmp_path / "set.zarr.zip", unscaled.source(range(1), "take0"))
    umi("quality", path, "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#paths canvas").first).to_be_visible(timeout=30_000)
    assert page.evaluate("byId('paths').layout.scene.xaxis.title.text") == "x, unscaled"
    expect(page.locator("details[open] .g-ytitle, details[open] .g-y2title")).to_have_text(
        ["Width, mm", "Speed, unscaled"]
    )
    expect(page.locator("details[open] .scatterlayer .trace")).to_have_count(2)


def test_a_long_report_draws_only_what_is_opened(page, tmp_path):
    path = synthetic.write(tmp_path / "set.zarr.zip", synthetic.source(range(120), 0, 10, take77="retry"))
    umi("quality", path, "-o", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("details")).to_have_count(50, timeout=30_000)
    expect(page.locator("details .js-plotly-plot")).to_have_count(1, timeout=30_000)
    page.fill("#search", "retry")
    expect(page.locator("details")).to_contain_text(["take77"])


def test_the_teams_page_draws(page, flagged, tmp_path):
    umi("report", flagged.folder, "-o", tmp_path / "team.html", "--hourly-rate", "20")
    page.goto((tmp_path / "team.html").as_uri())
    expect(page.locator("#days .bars .point").first).to_be_attached()
    expect(page.locator("h1")).to_contain_text("of 2 demonstrations")


def test_a_decision_survives_a_restart_and_a_new_run_and_governs_exports(page, flagged, tmp_path):
    folder = shutil.copytree(flagged.folder, tmp_path / "out")
    worst, other = sorted(flagged.summary["episodes"], key=lambda entry: entry["score"])
    with reviewing(folder) as address:
        page.goto(address)
        expect(page.locator("#name")).to_contain_text(worst["sources"][0])
        page.wait_for_function("video.currentTime > 0.3 && video.videoWidth > 0")
        page.keyboard.press("Space")
        page.wait_for_function("video.paused")
        page.locator(".moment").first.click()
        page.wait_for_function(
            "at => Math.abs(cursor.dataset.seconds - at) < 0.05", arg=worst["findings"][0]["start_s"]
        )
        for key in "rsau":
            page.keyboard.press(key)
        expect(page.locator("#queue b")).to_have_text(["reject", "success"])
        page.wait_for_function("working.then(() => true)")
    with reviewing(folder) as address:
        page.goto(address)
        expect(page.locator("#queue b")).to_have_text(["reject", "success"])
        page.wait_for_function("video.currentTime > 0.3")
    assert told("export", folder, "-o", tmp_path / "set")["left_out"] == {"rejected in review": 1}
    assert [episode.metadata["success"] for episode in umi_tools.load_episodes(tmp_path / "set")] == ["true"]
    again = sample.process(sample.SESSION, folder)
    assert [entry["id"] for entry in again.summary["episodes"] if entry["segments"]] == [other["id"]]


def test_the_server_gives_nothing_else_and_takes_nothing_from_another_site(flagged, tmp_path):
    folder, id = shutil.copytree(flagged.folder, tmp_path / "out"), flagged.summary["episodes"][0]["id"]
    (tmp_path / "private.json").write_text("{}")
    said, as_json = json.dumps({"id": id, "decision": "reject"}), {"Content-Type": "application/json"}

    def status(path, body=None, **headers):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request("POST" if body else "GET", path, body, as_json | headers)
        return connection.getresponse().status

    with reviewing(folder) as address:
        assert status(f"/0/{id}.mp4", Range="bytes=0-9") == 206
        for path in ("/../private.json", "/0/..%2f..%2fprivate.json", "/0/summary.json", "/7/x.mp4"):
            assert status(path) == 404
        assert status("/queue", Host="other.invalid") == 400
        assert status("/0/decide", said, Origin="http://other.invalid") == 403
        assert status("/0/decide", said, **{"Content-Type": "text/plain"}) == 403
        assert status("/0/decide", json.dumps({"id": id, "decision": "burn"})) == 400
        assert not (folder / "review.json").exists() and status("/0/decide", said) == 200
