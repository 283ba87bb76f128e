"""Pages in Chromium, at a laptop's width and at a phone's in dark mode. conftest.py offers these fixtures."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from .sample import COMMAND

_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
_SCREENS = {
    "laptop": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 390, "height": 780}, "color_scheme": "dark"},
}
# The words and numbers that lie on more than one line.
_BROKEN = """() => {
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), broken = [];
  while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/[\\w.]+/g)) {
    const range = new Range();
    range.setStart(texts.currentNode, word.index);
    range.setEnd(texts.currentNode, word.index + word[0].length);
    if (new Set([...range.getClientRects()].map((box) => Math.round(box.top))).size > 1) broken.push(word[0]);
  }
  return broken;
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture(params=_SCREENS)
def page(browser, request):
    """Set UMI_SCREENSHOTS to a folder to see how each test leaves it."""
    context = browser.new_context(**_SCREENS[request.param])
    troubles = []
    context.on("weberror", lambda error: troubles.append(error.error))
    context.on("request", lambda sent: re.match(r"https?://(?!127\.0\.0\.1:)", sent.url) and troubles.append(sent.url))
    page = context.new_page()
    page.on("dialog", troubles.append)
    yield page
    if (folder := os.environ.get("UMI_SCREENSHOTS")) and not page.is_closed():
        page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
    context.close()
    assert not troubles


def check_layout(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    broken = page.evaluate(_BROKEN)
    assert not broken, broken
    paper = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (paper < 60) == page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")


@contextmanager
def reviewing(*arguments):
    with subprocess.Popen([*COMMAND, "review", *arguments], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.kill()
