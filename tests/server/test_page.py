"""The page's features one by one, in Chromium, on one server whose base each test empties."""

import json
import re
from contextlib import closing
from itertools import combinations
from urllib.parse import quote

import pytest
from browser_helpers import answer_with, ask, chromium, drop, look, page_of
from pdf_helpers import Sheet
from playwright.sync_api import expect
from server_helpers import apart, post, serving, until, upload

from facthop import Fact, KnowledgeBase, Step
from facthop.server.connection import Connection

BOATS = "boat,skipper,harbour\nSkua,Ulf Berg,Dremmet\nTern,Eli Foss,Bergen\n"
SKIPPER = "Who is the skipper of Skua?"

tab, page = pytest.fixture(chromium, scope="module", name="tab"), pytest.fixture(page_of, name="page")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    with serving("--kb", folder / "base.db", **apart(folder)) as client:
        client.kb = folder / "base.db"
        yield client


@pytest.fixture
def client(running):
    yield running
    while edits(running):
        post(running, "undo")
    upload(running, {"last.csv": "a,b\nc,d"})  # removing also forgets what could be redone
    post(running, "remove", documents=names(running))


def names(client):
    return [row["document"] for row in client.get("/api/documents").json()]


def edits(client):
    return client.get("/api/history").json()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def slow_double_click(page, target, has_acted):
    """Both clicks fall on one spot, and the second comes when the page has been drawn again."""
    target.hover()
    page.mouse.down()
    page.mouse.up()
    has_acted()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_an_upload_of_a_known_name_asks_before_it_replaces(page, client, write):
    upload(client, {"minutes.txt": "The board chose Leeds."}, extract=False)
    page.goto(client.url)
    page.locator("#files").set_input_files(write("minutes.txt", "Shopping list: eggs."))
    expect(page.get_by_role("button", name="Keep both")).to_be_visible()
    look(page, "choice")
    page.get_by_role("button", name="Replace uploads/minutes.txt").click()
    expect(page.locator("#notice-add")).to_contain_text("1 updated")
    assert names(client) == ["uploads/minutes.txt"]


def test_a_conversation_shows_its_work_and_lives_in_the_address(page, client):
    upload(client, {"ida.txt": "Ida Moss founded Orla Press. Ida Moss was born in Leeds."}, extract=False)
    page.goto(client.url)
    page.evaluate("""() => new MutationObserver(() => {
        if (!document.querySelector(".answer")) window.seen = document.querySelector(".work")?.innerText ?? window.seen;
    }).observe(document.body, {subtree: true, childList: true})""")
    ask(page, "Who founded Orla Press?", "Ida Moss")
    assert re.search(r"Searching for “Who founded Orla Press\?”\s+uploads/ida.txt", page.evaluate("seen"))
    ask(page, "Where was she born?", "Leeds", afresh=False)
    expect(page.locator(".understood b")).to_contain_text("Ida Moss")
    look(page, "conversation")
    page.get_by_role("link", name="Documents", exact=True).click()
    page.go_back()
    page.reload()
    expect(page.locator(".answer")).to_have_text(["Ida Moss", "Leeds"])
    expect(page.locator(".understood b")).to_contain_text("Ida Moss")
    page.go_back()
    expect(page.locator(".answer")).to_have_text(["Ida Moss"])


def test_a_question_is_limited_to_chosen_documents(page, client):
    upload(client, {"new/boats.csv": BOATS, "old/boats.csv": BOATS.replace("Ulf Berg", "Dag Moen")})
    page.goto(client.url)
    press(page, "Asking all documents")
    page.get_by_label("uploads/old/", exact=True).check()
    press(page, "Use the chosen ones")
    expect(page.get_by_role("button", name="Asking uploads/old/")).to_be_visible()
    ask(page, SKIPPER, "Dag Moen")
    assert "in=uploads%2Fold%2F" in page.url and "new/boats.csv" not in page.locator(".turn").text_content()
    page.goto(f"{client.url}/#ask?q=Who&in=gone.txt")
    expect(page.locator(".turn .failure")).to_contain_text("Choose others")


def test_an_export_that_is_added_is_imported(page, client, write):
    upload(client, {"boats.csv": BOATS})
    post(client, "merge", name="Skua", other="Tern")
    export = write("facthop.jsonl", client.get("/api/export").content)
    post(client, "undo")
    post(client, "remove", documents=["boats.csv"])
    page.goto(client.url)
    page.locator("#files").set_input_files(export)
    expect(page.locator("#notice-add p")).to_have_text("Imported 1 document, 4 facts and 1 edit.")
    assert names(client) == ["uploads/boats.csv"] and [edit["action"] for edit in edits(client)] == ["merge"]


def test_good_files_finish_and_every_skipped_one_stays_listed(page, client, write):
    page.goto(client.url)
    expect(page.get_by_text("This base is empty")).to_be_visible()
    photos = [write(f"trip/photo {n}.heic", b"\0\1") for n in range(7)]
    write("trip/deep/boats.csv", BOATS)
    drop(page, "trip", write("report.pdf", b"%PDF-1.7 cut short"))
    expect(page.locator("#notice-skipped li").first).to_contain_text("report.pdf: is not a readable PDF")
    drop(page, write("a.csv", "a,b\nc,d"), write("Q: and A.txt", "Nothing yet."))
    expect(page.locator("#notice-add p")).to_have_text("Added 2 documents.")
    assert names(client) == ["uploads/Q: and A.txt", "uploads/a.csv", "uploads/trip/deep/boats.csv"]
    page.reload()
    for path in photos:
        expect(page.locator("#notice-skipped")).to_contain_text(path.name)
    expect(page.locator("#notice-skipped")).to_contain_text("report.pdf")
    look(page, "skipped")


def test_a_drop_is_taken_when_the_view_was_just_drawn_again(page, client, write):
    page.goto(client.url)
    expect(page.get_by_text("This base is empty")).to_be_visible()

    def redraw():
        page.evaluate("""() => {
            const below = document.elementsFromPoint(300, 300).find((each) => !each.closest("#drop"));
            below.replaceWith(below.cloneNode(true));
        }""")

    drop(page, write("boats.csv", BOATS), write("note.txt", "Nothing yet."), before_release=redraw)
    expect(page.locator("#notice-add p")).to_have_text("Added 2 documents.")
    assert names(client) == ["uploads/boats.csv", "uploads/note.txt"]


def test_a_folder_is_chosen_and_a_graph_imported(page, client, write):
    page.goto(client.url)
    for label, path, said in (
        ("Add a folder", write("fleet/old/boats.csv", BOATS).parents[1], "Added 1 document."),
        ("Import a graph or an export", write("bad.ttl", "@prefix"), re.compile("Nothing was imported")),
    ):
        page.get_by_label("More ways to add").click()
        with page.expect_file_chooser() as chooser:
            press(page, label)
        chooser.value.set_files(path)
        expect(page.locator("#notice-add > div")).to_have_text(said)
    assert names(client) == ["uploads/fleet/old/boats.csv"]
    rows = (
        {"type": "facthop", "version": 1},
        {"type": "edit", "id": 1, "action": "merge", "subject": "A", "value": "B"},
    )
    page.locator("#graph").set_input_files(write("one.jsonl", list(rows)))
    expect(page.locator("#notice-add")).to_contain_text("Imported 0 documents, 0 facts and 1 edit")


def test_names_are_merged_and_split_and_each_undo_acts_once_and_can_be_redone(page, client):
    upload(client, {"boats.csv": BOATS, "birds.csv": "bird,colour\nSkua,brown\nEider,white\n"})
    page.goto(f"{client.url}/#entity/Skua")
    page.get_by_text("Merge with another name").click()
    page.get_by_label("Another name for Skua").fill("Nobody at all")
    press(page, "Merge")
    expect(page.locator(".failure")).to_have_text("The base does not know 'Nobody at all'.")
    page.get_by_label("Another name for Skua").fill("Tern")
    press(page, "Merge")
    expect(page.locator("main")).to_contain_text("Eli Foss")
    page.get_by_text("Split from another").click()
    page.get_by_label("uploads/birds.csv").check()
    page.get_by_label("The other’s name").fill("Skua (bird)")
    press(page, "Split")
    expect(page.locator("main")).not_to_contain_text("brown")
    made = edits(client)
    assert [(edit["action"], edit["documents"]) for edit in made] == [("merge", []), ("split", ["uploads/birds.csv"])]

    page.get_by_role("link", name="History").click()
    undo, redo = (page.locator("main").get_by_role("button", name=name) for name in ("Undo", "Redo"))
    slow_double_click(page, undo.first, lambda: expect(redo).to_be_focused())
    page.mouse.down()
    page.mouse.up()
    look(page, "undone")
    page.reload()
    expect(undo).to_have_count(1)
    assert edits(client) == made[:1]
    redo.dblclick()
    expect(undo).to_have_count(2)
    assert edits(client) == made


def test_a_double_click_keeps_one_value(page, client):
    upload(
        client, {"one.csv": BOATS, "two.csv": BOATS.replace("Ulf Berg", "Dag Moen").replace("Eli Foss", "Tor Asker")}
    )
    page.goto(f"{client.url}/#conflicts")
    keep = page.get_by_role("button", name="Keep this")
    expect(keep).to_have_count(4)
    slow_double_click(page, keep.first, lambda: expect(page.locator("#notice-edit")).to_be_focused())
    expect(keep).to_have_count(2)
    press(page, "Undo")
    expect(keep).to_have_count(4)
    assert edits(client) == []


def test_an_edited_hop_keeps_the_focus_its_old_value_and_its_undo(page, client):
    upload(client, {"boats.csv": BOATS})
    page.goto(f"{client.url}/#ask?q={quote(SKIPPER)}")
    expect(page.locator(".answer")).to_have_text("Ulf Berg")
    page.locator(".turn details").first.evaluate("(sources) => (sources.open = true)")
    page.locator(".hop").press("Enter")
    page.get_by_label("Value", exact=True).fill("Ida Moss")
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_have_text("Ida Moss")
    expect(page.locator(".hop")).to_be_focused()
    view, notice = (page.locator(part).bounding_box() for part in ("#view", "#notice-edit"))
    assert view["y"] + view["height"] <= notice["y"] + 1
    page.reload()
    expect(page.locator(".edited del")).to_have_text("Ulf Berg")
    look(page, "edited")
    page.get_by_role("button", name="Undo this edit").press("Enter")
    expect(page.locator(".answer")).to_have_text("Ulf Berg")
    expect(page.locator(".hop")).to_be_focused()
    expect(page.get_by_role("button", name="Redo")).to_be_visible()
    answer_with(page, ["Bergen"])
    ask(page, "And Tern's harbour?", "Bergen", afresh=False)
    expect(page.locator("#notice-edit")).to_have_count(0)


def test_long_lists_have_a_count_and_a_way_on_and_filters_find_parts(page, client):
    rows = "".join(f"Dinghy {number},Port Sorrel\n" for number in range(110))
    upload(
        client,
        {"boats.csv": f"boat,harbour\n{rows}", **{f"{n}.csv": "boat,length\nSkua,9 m" + "\n" * n for n in range(3)}},
    )
    page.goto(f"{client.url}/#facts")
    held = []
    page.route("**/api/facts?*offset=100", lambda route: held.append(route))
    page.get_by_text("Show more").dblclick()
    page.keyboard.press("Enter")
    until(lambda: page.evaluate("1") and held)[0].continue_()
    expect(page.locator(".more")).to_contain_text("111 of 111")
    assert len(set(page.locator(".list li").all_inner_texts())) == page.locator(".list li").count() == 111
    assert len(held) == 1

    page.get_by_label("Subject").fill("ku")
    page.get_by_label("Relation").fill("leng")
    expect(page.locator(".list li")).to_have_count(1)
    expect(page).to_have_url(re.compile("subject=ku&relation=leng"))
    page.reload()
    press(page, "uploads/0.csv and 2 more")
    press(page, "Previous source")
    expect(page.locator("#source-title")).to_have_text("uploads/2.csv")
    expect(page.locator("#source .tools")).to_contain_text("3 of 3")

    for address, items, counts in (
        ("entities?words=dinghy", ".cloud a", (100, 110)),
        ("entity/Port Sorrel", "h2 + .list li:has(b)", (50, 100, 110)),
    ):
        page.goto(f"{client.url}/#{address}")
        for count in counts:
            expect(page.locator(items)).to_have_count(count)
            expect(page.locator("main")).to_contain_text(f"{count} of {counts[-1]}")
            if count < counts[-1]:
                press(page, "Show more")


def test_the_bar_never_stands_at_zero_and_an_add_wipes_nothing_typed(page, client, write):
    work, held = {"stage": "Extracting facts", "done": 0, "total": 5}, []
    status = client.get("/api/status").json() | {"models": "ready", "work": [work]}
    page.route("**/api/status?", lambda route: route.fulfill(body=json.dumps(status)))
    page.route("**/api/add?*", lambda route: held.append(route))
    upload(client, {"boats.csv": BOATS})
    page.goto(f"{client.url}/#entity/Skua")
    expect(page.locator("progress:indeterminate")).to_be_visible()
    work["done"] = 2
    expect(page.locator("progress")).to_have_js_property("position", 0.4)

    page.locator("#files").set_input_files(write("more.csv", "boat,length\nSkua,9 m"))
    page.get_by_text("Add or correct a fact").click()
    page.get_by_label("Relation", exact=True).press_sequentially("built")
    until(lambda: page.evaluate("1") and held)[0].continue_()
    expect(page.locator("main")).to_contain_text("9 m")
    page.keyboard.type(" in")
    expect(page.get_by_label("Relation", exact=True)).to_have_value("built in")


def test_a_small_extraction_reports_its_progress(quick, warm_models, write, tmp_path):
    quick.add([write(f"{name}.txt", f"{name} was born in Hull.") for name in ("Ida", "Tom", "Zed")])
    reports = []
    conn = Connection(tmp_path / "facthop.db", warm_models, None, lambda *r: reports.append(r), read_only=False)
    with closing(conn):
        conn.kb.extract()
    assert sorted({done for _, done, _ in reports}) == [0, 1, 2, 3]


def test_a_row_is_a_table_with_the_right_cell_marked(page, client):
    upload(client, {"sales.csv": "product,region,returns,units\nWidget 18,South,8,8\nSprocket,North,1,14\n"})
    page.goto(f"{client.url}/#ask?q={quote('How many units does Widget 18 have?')}")
    expect(page.locator(".hop td:has(mark)")).to_have_text(["8"])
    expect(page.locator(".hop td:last-child mark")).to_have_text("8")
    page.goto(f"{client.url}/#facts?subject=widget&relation=units")
    press(page, "uploads/sales.csv")
    expect(page.locator("#source th")).to_have_text(["product", "region", "returns", "units"])
    expect(page.locator("#source mark")).to_have_count(1)
    expect(page.locator("#source tbody tr:first-child td:last-child mark")).to_have_text("8")
    assert "product," not in page.locator("#source").inner_text()
    look(page, "table")


def test_a_pdf_opens_on_its_page_with_the_words_marked_while_its_file_is_at_hand(page, client, quick, write):
    rows = [line.split(",") for line in BOATS.splitlines()]
    sheet = Sheet().lines(72, 100, ["Tern and the other boats are listed overleaf."]).page()
    sheet.table([72, 172, 272, 372], 300, rows, ruled=True, bold=True, order="columns")
    path = write("fleet.pdf", bytes(sheet.pdf.output()))
    with KnowledgeBase(client.kb) as kb:
        kb.add(path, extract=False)

    def check_marks():
        expect(page.get_by_alt_text("Page 2 of fleet.pdf")).to_be_visible()
        whole, marks = (
            page.locator(".sheet").bounding_box(),
            [m.bounding_box() for m in page.locator(".sheet mark").all()],
        )
        points = [[(box[axis] - whole[axis]) * 595 / whole["width"] for box in marks] for axis in "xy"]
        assert points == [pytest.approx([72, 172, 272], abs=5), pytest.approx([322] * 3, abs=5)]

    page.goto(f"{client.url}/#facts?value=Foss")
    press(page, "fleet.pdf, page 2")
    check_marks()
    look(page, "pdf")
    press(page, "Previous page")
    expect(page.get_by_alt_text("Page 1 of fleet.pdf")).to_be_visible()
    expect(page.locator(".sheet mark")).to_have_count(0)
    press(page, "Close")
    moved = path.rename("elsewhere.pdf")
    write("fleet.pdf", moved.read_bytes() + b"\n% changed")
    press(page, "fleet.pdf, page 2")
    expect(page.locator("#source td mark")).to_have_text("Eli Foss")
    page.get_by_label("The PDF file").set_input_files(path)
    expect(page.locator("#source")).to_contain_text("That is not the file")
    page.get_by_label("The PDF file").set_input_files(moved)
    check_marks()


def test_prose_is_body_text_with_its_lines_and_a_comparison_is_in_words(page, client):
    def size_of(selector):
        return page.locator(selector).evaluate("(element) => parseFloat(getComputedStyle(element).fontSize)")

    page.goto(client.url)
    for text in ("The lease ends in May.", "1. Open the tap.\n2. Wait."):
        answer_with(page, [text])
        ask(page, text[::-1].replace("\n", " "), text)
        assert page.locator(".answer").inner_text() == text and size_of(".answer") < 1.2 * size_of("body")
    answer_with(page, ["yes"], note="Computed same(Leeds; Leeds (city)).")
    ask(page, "Were they born in one town?", "yes")
    expect(page.locator(".turn")).to_contain_text("Found by comparing “Leeds” and “Leeds (city)”.")
    assert size_of(".answer") > 1.5 * size_of("body")
    look(page, "comparison")


def test_each_branch_of_a_chain_has_its_own_line(page, client):
    links = [("Orla", "author", name) for name in ("Ida", "Tom", "Zed")]
    links += [("Ida", "born in", "Leeds"), ("Tom", "born in", "Hull"), ("Ida", "lives in", "Whitby")]
    answer_with(page, ["Leeds", "Hull"], [Step(Fact(*link, "import"), None) for link in links], question="Orla?")
    page.goto(f"{client.url}/#ask?q=Orla")
    expect(page.locator(".graph path")).to_have_count(6)
    boxes = page.locator(".graph path").evaluate_all(
        "(all) => all.map((path) => path.getBoundingClientRect().toJSON())"
    )
    for one, other in combinations(boxes, 2):
        assert any(
            a[low] > b[high]
            for a, b in ((one, other), (other, one))
            for low, high in (("left", "right"), ("top", "bottom"))
        )
    expect(page.locator(".graph .node")).to_have_text(["Orla", "Ida", "Leeds", "Whitby", "Tom", "Hull", "Zed"])
    look(page, "branches")


def test_what_was_replaced_is_shown_and_any_answer_can_be_corrected(page, client):
    offices = {f"staff-{year}.csv": f"name,office\nMina Park,{town}\n" for year, town in ((2021, "Ely"), (2025, "Ayr"))}
    upload(client, offices)
    page.goto(client.url)
    ask(page, "What is the office of Mina Park?", "Ayr")
    expect(page.locator(".turn")).to_contain_text(re.compile("This replaced.*Ely", re.S))
    page.get_by_text("Wrong answer?").click()
    page.get_by_label("The right answer").fill("Oban")
    press(page, "Save answer")
    expect(page.locator(".answer")).to_have_text("Oban")
    assert len(edits(client)) == 1


def test_an_edit_that_would_override_another_relation_is_saved_only_after_a_warning(page, client):
    def set_fact(relation, value):
        page.get_by_label("Relation", exact=True).fill(relation)
        page.get_by_label("Value", exact=True).fill(value)
        press(page, "Set the fact")

    upload(client, {"staff.csv": "name,manager,office\nMina Park,Ulf Berg,Ely\nTor Asker,Eli Foss,Ayr\n"})
    page.goto(f"{client.url}/#entity/Mina Park")
    page.get_by_text("Add or correct a fact").click()
    warning = page.get_by_role("alert").filter(has_text="This would also override:")
    set_fact("boss", "Dag Moen")
    expect(warning.locator("li")).to_have_text([re.compile("Mina Park.*manager.*Ulf Berg")])
    assert edits(client) == []
    look(page, "override")
    press(page, "Save it")
    expect(page.locator("#notice-edit")).to_contain_text("Dag Moen")
    expect(page.locator("main")).not_to_contain_text("Ulf Berg")

    set_fact("office", "Oban")  # its own relation, so it needs no warning
    expect(page.locator("#notice-edit")).to_contain_text("Oban")
    expect(warning).to_have_count(0)
    assert [edit["relation"] for edit in edits(client)] == ["boss", "office"]
