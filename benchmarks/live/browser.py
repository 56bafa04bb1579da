"""Chromium, signed in, with the page's own clock noting when things were painted."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.site import Site


@contextmanager
def signed_in_page(site: Site) -> Iterator[Page]:
    if not (program := shutil.which("chromium")):
        sys.exit("This measurement needs chromium on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script(path=Path(__file__).with_name("paints.js"))
        page.goto(site.sign_in_link())
        yield page


def load(page: Page, address: str, boxes: int) -> float:
    """Milliseconds from asking for the page until it is painted, with its socket's first update."""
    page.goto(address, wait_until="commit")
    script = "async (n) => await inTime(heard.then(() => drawn(n))) - performance.timeOrigin"
    return float(page.evaluate(script, boxes))


def open_group(page: Page, boxes: int) -> float:
    """Milliseconds from the click until the group's children are painted."""
    script = """async (count) => {
      const [began, toggle] = [Date.now(), document.querySelector("#graph [data-toggle]")];
      toggle.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
      return await inTime(drawn(count)) - began;
    }"""
    return float(page.evaluate(script, boxes))


def heap_mb(page: Page) -> float:
    """What the page's scripts and its document hold."""
    session = page.context.new_cdp_session(page)
    session.send("HeapProfiler.collectGarbage")
    usage = session.send("Runtime.getHeapUsage")
    return float(usage["usedSize"] + usage["embedderHeapUsedSize"]) / 1e6
