"""How quick the pages stay with many takes, in Chromium.

python -m benchmarks.pages FOLDER

It makes 1,000 synthetic takes there, once. Opening their report is compared with opening that of ten.
Last, a review of 10,000 takes is opened, searched and decided.
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from . import synthetic

_WATCHING_MS = 1500
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def _umi(*arguments: object) -> None:
    subprocess.run(["umi", *map(str, arguments)], check=True, capture_output=True)


def _opening_s(page: Page, folder: Path, count: int) -> float:
    report = folder / f"{count}.html"
    if not report.exists():
        source = synthetic.write(folder / f"{count}.zarr.zip", synthetic.source(range(count), 64, 10))
        _umi("quality", source, "-o", report)
    start = time.perf_counter()
    page.goto(report.as_uri())
    page.wait_for_selector("details[open] svg")
    page.evaluate(_PAINTED)
    return time.perf_counter() - start


def _review(page: Page, output: Path) -> None:
    with subprocess.Popen(["umi", "review", output, "--sample", "1"], stdout=subprocess.PIPE, text=True) as server:
        page.goto(server.stdout.readline().split()[2])
        waits = []
        for _ in range(12):
            start = time.perf_counter()
            page.wait_for_function("video.readyState >= 2")
            playing = time.perf_counter()
            page.wait_for_timeout(_WATCHING_MS)
            deciding = time.perf_counter()
            page.evaluate("press('a'), saving")
            waits.append((playing - start, time.perf_counter() - deciding))
            page.keyboard.press("n")
        server.kill()
    (first, _), (later, saving) = waits[0], np.median(waits[1:], axis=0)
    print(f"review: the next video takes {later:.2f} s, {later / first:.2f} times the first; saving {saving:.2f} s")


def _many(page: Page, folder: Path) -> None:
    """Ten folders' worth of takes in one, most of them with no video."""
    many = folder / "many"
    shutil.rmtree(many, ignore_errors=True)
    shutil.copytree(folder / "out", many, ignore=shutil.ignore_patterns("review.json"))
    summary = json.loads((many / "summary.json").read_text())
    summary["episodes"] += [each | {"id": f"{each['id']}_{n}"} for n in range(9) for each in summary["episodes"]]
    (many / "summary.json").write_text(json.dumps(summary))
    with subprocess.Popen(["umi", "review", many], stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().split()[2]
        actions = {
            "opening": lambda: (page.goto(address), page.wait_for_function("current")),
            "deciding": lambda: page.evaluate("press('a'), saving"),
            "the next take": lambda: page.keyboard.press("ArrowDown"),
            "searching": lambda: page.fill("#search", "block"),
            "deciding all": lambda: page.evaluate("byId('accept-all').click(), saving"),
            "deciding again": lambda: page.evaluate("press('r'), saving"),
        }
        seconds = {}
        for name, action in actions.items():
            start = time.perf_counter()
            action()
            page.evaluate(_PAINTED)
            seconds[name] = time.perf_counter() - start
        server.kill()
    print("review of 10,000:", ", ".join(f"{name} {each:.2f} s" for name, each in seconds.items()))


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        few, many = (_opening_s(page, folder.resolve(), count) for count in (10, 1000))
        print(f"report: 1,000 takes open in {many:.2f} s, {many / few:.1f} times ten", flush=True)
        if not (folder / "out").exists():
            _umi("retarget", folder / "1000.zarr.zip", "-o", folder / "out")
        (folder / "out/review.json").unlink(missing_ok=True)
        _review(page, folder / "out")
        _many(page, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
