"""The web page in Chromium, from start to finish. Each test has its own server."""

import re

import pytest
from browser_helpers import ask, chromium, look, page_of
from playwright.sync_api import expect
from server_helpers import QUESTION, serving, upload

SCRIPT = '<script>window.ran = 1</script><img src="x" onerror="window.ran = 1">'

tab, page = pytest.fixture(chromium, scope="module", name="tab"), pytest.fixture(page_of, name="page")


def test_upload_ask_open_the_source_correct_and_undo(page, examples, write):
    hostile = write("<b>note.txt", f"🦉 {SCRIPT}\n\nZed Vane was born in Hull.")
    with serving() as client:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(client.url)
        expect(page.get_by_text("This base is empty")).to_be_visible()
        look(page, "empty")
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose files").click()
        chooser.value.set_files([hostile, write("x.png", b"\0"), *(p for p in examples.rglob("*") if p.is_file())])
        expect(page.locator("#notice-add")).to_contain_text("Added 7 documents")
        expect(page.locator("#notice-skipped")).to_contain_text("Skipped uploads/x.png")
        look(page, "adding")
        expect(page.locator("#notice-add")).not_to_contain_text("while the facts are read")
        for topic in ("add", "skipped"):
            page.locator(f"#notice-{topic}").get_by_label("Dismiss").click()

        ask(page, QUESTION, "Leeds")
        expect(page.locator(".graph .node")).to_have_text(["Orla Press", "Ida Moss", "Leeds"])
        expect(page.locator(".graph path")).to_have_count(2)
        look(page, "answer")
        page.locator(".edge").last.press("Enter")
        expect(page.locator("dialog mark")).to_have_text("Ida Moss was born in Leeds on 3 March 1951.")
        look(page, "source")
        page.get_by_label("Value", exact=True).fill("York")
        page.keyboard.press("Enter")
        expect(page.locator(".answer")).to_have_text("York")
        expect(page.locator(".hop").last).to_contain_text("Your edit")
        look(page, "corrected")
        page.get_by_role("button", name="Undo", exact=True).click()
        expect(page.locator(".answer")).to_have_text("Leeds")

        ask(page, "Where was Zed Vane born?", "Hull")
        page.locator(".hop").first.click()
        expect(page.locator("dialog mark")).to_have_text("Zed Vane was born in Hull.")
        expect(page.locator("dialog .text")).to_contain_text(SCRIPT)
        expect(page.locator("#source-title")).to_have_text("uploads/<b>note.txt")
        assert page.evaluate("window.ran") is None and page.locator("dialog img, dialog script").count() == 0
        page.keyboard.press("Escape")

        ask(page, "Who designed the Orla Press submarine?", "Unknown")
        expect(page.get_by_text("The closest passages")).to_be_visible()
        look(page, "unknown")
        assert all(url.startswith(client.url) for url in requested)
    expect(page.locator("#banners")).to_contain_text("The server does not answer. Start it again")


def test_browsing_on_a_phone_in_the_dark(page, orla):
    with serving() as client:
        upload(client, {"one.txt": "Ida Moss was born in Leeds.", "other.txt": "Ida Moss was born in Hull."})
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size({"width": 390, "height": 780})
        page.goto(client.url)
        page.get_by_role("link", name="History").click()
        expect(page.get_by_text("No edits yet")).to_be_visible()
        page.get_by_role("link", name="Conflicts").click()
        for town in ("Leeds", "Hull"):
            expect(page.locator("li", has_text=town).get_by_role("button", name="Keep this").first).to_be_visible()
        look(page, "phone-conflicts")
        page.locator("li", has_text="Hull").get_by_role("button", name="Keep this").click()
        expect(page.get_by_text("No stored facts disagree")).to_be_visible()
        page.get_by_label("Dismiss").click()
        page.keyboard.press("/")
        ask(page, QUESTION, "Hull")
        look(page, "phone-answer")
        page.locator(".graph").get_by_role("link", name="Ida Moss").click()
        expect(page.get_by_text("Mentioned in")).to_be_visible()
        look(page, "phone-entity")
        page.set_viewport_size({"width": 1040, "height": 680})
        look(page, "entity")
        shown = {"Entities": "Tom Reyl", "Facts": "Orla Press", "Documents": "other.txt", "API": "POST /api/ask"}
        for view, words in (shown | {"History": "Hull"}).items():
            page.get_by_role("link", name=view, exact=True).click()
            expect(page.locator("h1")).to_have_text(re.compile(view))
            expect(page.locator("main")).to_contain_text(words)
            look(page, view.lower())
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_text("Undone", exact=True)).to_be_visible()
        assert client.get("/api/history").json() == []


def test_a_token_a_read_only_base_and_a_model_that_cannot_be_had(page, orla):
    token, offline = "a-long-secret-token", {"FACTHOP_CACHE": "cache", "HF_HOME": "hub", "HF_HUB_OFFLINE": "1"}
    with serving("--read-only", FACTHOP_TOKEN=token, HF_HUB_CACHE="hub", **offline) as client:
        page.goto(f"{client.url}/#documents")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("history.md")
        expect(page.locator("#banners details")).to_contain_text("facthop models download")
        expect(page.locator("#banners p")).to_have_text(re.compile("^A model could not be downloaded. Check"))
        expect(page.get_by_role("button", name="Add files")).to_be_hidden()
        look(page, "failed")
