"""Chromium, watched for what no page may do. Use the database before or after it, since it runs an event loop."""

import contextlib
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from portal.local.site import PATIENCE

DESKTOP, PHONE = {"width": 1280, "height": 860}, {"width": 360, "height": 740}


@contextlib.contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed: there is no `chromium` on PATH")
    with sync_playwright() as playwright, contextlib.closing(playwright.chromium.launch(executable_path=program)) as it:
        yield it


@contextlib.contextmanager
def tab(browser, url, session=None, scheme="light", size=DESKTOP):
    """A page with cookies of its own. Leaving it fails on any console error, or any request to another host."""
    context = browser.new_context(base_url=url, color_scheme=scheme, viewport=size)
    if session:
        context.add_cookies([{"name": "sessionid", "value": session, "url": url}])
    context.set_default_timeout(PATIENCE * 1000)
    page, faults = context.new_page(), []
    page.on("console", lambda said: said.type == "error" and faults.append(f"{page.url}: {said.text}"))
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    page.on("request", lambda sent: sent.url.startswith(f"{url}/") or faults.append(f"a request to {sent.url}"))
    with contextlib.closing(context):
        yield page
    assert not faults, faults


def flaws(page):
    """Serious findings of axe, and sideways scroll, once the page has loaded its late parts."""
    expect(page.locator(".loading")).to_have_count(0)
    found = [
        f"{page.url}: {finding['id']} at {finding['nodes'][0]['html'][:200]}"
        for finding in Axe().run(page).response["violations"]
        if finding["impact"] in ("serious", "critical")
    ]
    if page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth"):
        found.append(f"{page.url} scrolls sideways")
    return found
