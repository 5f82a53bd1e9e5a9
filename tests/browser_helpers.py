"""Drives Chromium. With FACTHOP_SCREENSHOTS set to a folder, each view that is looked at is saved there."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from facthop import Answer

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
INTERNAL = re.compile(r"`facthop|\s--[a-z]|\blookup|Computed \w+\(|\b[0-9a-f]{12,}\b|\bedit \d", re.IGNORECASE)
expect.set_options(timeout=90_000)


def chromium():
    """For a fixture of one module. Playwright's event loop would be in the way of other modules' own."""
    if not (CHROMIUM or os.environ.get("CI")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        tab = browser.new_page(reduced_motion="reduce")
        tab.set_default_timeout(90_000)
        yield tab
        browser.close()


def page_of(tab):
    """The module's one tab, cleared, since a new one costs more than most tests."""
    errors = []
    tab.on("pageerror", note := lambda error: errors.append(error))
    tab.set_viewport_size({"width": 1040, "height": 680})
    tab.emulate_media(color_scheme="light")
    yield tab
    tab.remove_listener("pageerror", note)
    tab.evaluate("origin === 'null' || sessionStorage.clear()")
    tab.goto("about:blank")
    tab.unroute_all(behavior="ignoreErrors")
    assert not errors


def look(page, name):
    fits = "[document.documentElement, view].every((each) => each.scrollWidth <= each.clientWidth)"
    assert page.evaluate(fits), f"{name} is wider than the window"
    assert name == "api" or not INTERNAL.search(page.locator("body").inner_text())
    if folder := os.environ.get("FACTHOP_SCREENSHOTS"):
        page.wait_for_timeout(900)
        page.screenshot(path=Path(folder, f"{name}.png"))


def ask(page, question, answer, *, afresh=True):
    if afresh and (link := page.get_by_role("link", name="New conversation")).is_visible():
        link.click()
        expect(page.locator(".turn")).to_have_count(0)
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    expect(page.locator(".turn").last.locator(".answer")).to_have_text(answer)


def drop(page, *paths, before_release=None):
    """Drops files and folders as the system does, which a script's own event cannot."""
    data = {"items": [], "files": [str(Path(path).resolve()) for path in paths], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        if kind == "drop" and before_release:
            before_release()
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})


def answer_with(page, members, steps=(), note=None, **fields):
    """Stands in for the models, where a test is of how an answer is set."""
    answer = Answer("", tuple(members), 0.9, "lookup", 0, tuple(steps), note).to_dict() | fields
    page.route("**/api/ask/live", lambda route: route.fulfill(body=json.dumps({"answer": answer}) + "\n"))
