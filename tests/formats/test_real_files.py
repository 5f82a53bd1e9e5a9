"""Files as people save them give what a clean file gives, or a message that names the cause."""

import gzip
import io
import json
import os
import resource
import subprocess
import sys
import textwrap
import unicodedata
from datetime import datetime
from email.message import EmailMessage
from pathlib import Path

import openpyxl
import pptx
import pytest
from file_helpers import archive, layout_of
from fpdf import FPDF

from facthop import InputError
from facthop.formats.decoding import decode
from facthop.formats.graphs import read_graph
from facthop.formats.question_files import read_questions
from facthop.ingest.grounding import ground, row_facts
from facthop.ingest.passages import split_passages
from facthop.methods.kg_agent.comparison import ordered, passes
from facthop.text.values import Date, parse_value
from facthop.text.words import sentences

ROWS = [["name", "town", "fee"], ["Zoë Brel", "Besançon", "1200.5"], ["René Ash", "Köln", "950"]]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)
FACTS = {(row[0], name, value) for row in ROWS[1:] for name, value in zip(ROWS[0][1:], row[1:], strict=True)}
PROSE = [
    "Orla Press was founded by Ida Moss in a loft above the bicycle shop that her brother kept in the town.",
    "The well-known company prints maps for international customers, and its well-known guides sell out each year.",
    "Tom Reyl has been the managing director since the spring, when the founder went to live beside the sea.",
    "Fellside Freight delivers the books to the shops every week, and takes the unsold copies away with it.",
]


def facts_of(name, data):
    passages = split_passages(name, layout_of(name, data))
    return {(f.subject, f.relation, f.value) for passage in passages if passage.cells for f in row_facts(passage)}


def saved(document):
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def slides():
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 5))
    first.shapes.title.text, first.placeholders[1].text, second.shapes.title.text = "Ida Moss", "Born in Leeds", "Fees"
    first.notes_slide.notes_text_frame.text = "She keeps bees."
    table = second.shapes.add_table(3, 3, 0, 2_000_000, 999, 999).table
    for number, row in enumerate(ROWS):
        for column, text in enumerate(row):
            table.cell(number, column).text = text
    return saved(deck)


HTML = f"<html><body><table>{''.join('<tr><td>' + '<td>'.join(row) for row in ROWS)}</table>"
BOOK = {
    "META-INF/container.xml": '<container xmlns="urn:c"><rootfile full-path="b/p.opf"/></container>',
    "b/p.opf": '<package xmlns="urn:p"><title>Fees</title><item id="1" href="a.xhtml"/>'
    '<item id="2" href="z%20z.xhtml"/><itemref idref="2"/><itemref idref="1"/></package>',
    "b/a.xhtml": HTML,
    "b/z z.xhtml": "<html><head><title/></head><body><p>First words.</p></body></html>",
}


def mail(body, kind="plain", **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë Brel <zoe@example.org>", "Köln office"
    message.set_content(body, subtype=kind, **options)
    message.add_attachment(b"\0", "application", "pdf", filename="lease.pdf")
    return bytes(message)


NUMERIC = [ROWS[0], *([*row[:2], float(row[2])] for row in ROWS[1:])]
SAME_TABLE = {
    **{f"{codec}.csv": CLEAN.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "decomposed.csv": unicodedata.normalize("NFD", CLEAN),
    "semicolons.csv": CLEAN.replace(",", ";").replace("1200.5", "1.200,5"),
    "tabs.txt": CLEAN.replace(",", "\t").replace("1200.5", "1\xa0200,5").encode("utf-16"),
    "untidy.csv": "Fees for 2024,,\n,,\n NAME , Town,FEE \n\n" + CLEAN.partition("\n")[2].replace(",", " , "),
    "remarks.csv": "Staff list,,Updated 5 May\nReport date:,2024-05-01\n\n" + CLEAN,
    "stray.csv": CLEAN.encode().replace("ç".encode(), b"\xe7"),
    "wrapped.json": json.dumps({"count": 2, "results": [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]}),
    "grouped.csv": "Person,Details,\n" + CLEAN,
    "reordered.csv": "".join(",".join(row[::-1]) + "\n" for row in ROWS),
    "records.json": json.dumps([dict(zip(ROWS[0], row, strict=True)) for row in NUMERIC[1:]]).replace(".0}", "}"),
    "sheets.xlsx": saved(workbook(A=[["Fees"], [], *NUMERIC[:2]], B=[[None, *row] for row in NUMERIC[::2]])),
    "workbook.csv": saved(workbook(A=NUMERIC)),
    "page.xls": HTML.replace("Besan", "Be&shy;san"),
    "table.xlsx": CLEAN,
    "slides.pptx": slides(),
    "slides.pdf": slides(),
    "book.epub": archive(BOOK),
    "mail.eml": mail(HTML, "html", charset="iso-8859-1", cte="quoted-printable"),
    "mail.txt": mail(HTML, "html", cte="base64"),
}


MIXED = pytest.mark.xfail(strict=True, reason="chardet gives a whole file one encoding; the warning names it")
TOO_FEW = pytest.mark.xfail(strict=True, reason="two kanji in English are too few for chardet; the warning shows it")


@pytest.mark.parametrize("name", [pytest.param(n, marks=[MIXED] * (n == "stray.csv")) for n in SAME_TABLE])
def test_a_table_gives_the_same_facts_however_it_is_saved(name):
    assert facts_of(name, SAME_TABLE[name]) == FACTS


def test_each_format_keeps_its_order_pages_and_titles():
    deck = split_passages("s", layout_of("s.pptx", slides()))
    assert [(p.page, p.heading, p.text) for p in deck[:1]] == [(1, "Ida Moss", "Born in Leeds\n\nShe keeps bees.")]
    book = layout_of("b.epub", archive(BOOK))
    assert book.title == "Fees" and book.text.startswith("First words.")
    letter = layout_of("m.eml", mail("Ida moved to Besançon. " * 9, cte="quoted-printable"))
    assert letter.title == "Köln office" and "From: Zoë Brel" in letter.text and "lease.pdf" in letter.warnings[0]
    assert letter.text.count("Ida moved to Besançon.") == 9


def test_a_workbooks_values_are_read_as_they_are_shown():
    book = workbook(A=[["name", "start", "share", "fee", "code"], ["Ida", datetime(2024, 3, 5), 0.07, 12.5, 501]], H=[])
    for place, style in (("C2", "0%"), ("D2", '"£"#,##0.00'), ("E2", "00000")):
        book["A"][place].number_format = style
    for row in ([], ["site", "staff"], ["Ely", 4]):
        book["A"].append(row)
    book["H"].sheet_state = "hidden"
    shown = {"start": "2024-03-05", "share": "7%", "fee": "£12.50", "code": "00501"}
    assert facts_of("a.xlsx", saved(book)) == {("Ida", *pair) for pair in shown.items()} | {("Ely", "staff", "4")}
    assert "hidden sheet H" in layout_of("a.xlsx", saved(book)).warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "田中さんは大阪で生まれました。",
        "名前,住所\n田中,大阪\n",
        pytest.param("Orla Press is in 東京 near the station. " * 3, marks=TOO_FEW),
    ],
)
def test_shift_jis(text):
    assert decode(text.encode("shift_jis")) == text


@pytest.mark.parametrize("text", ["Zoë", "“Größe” – 5 €", "É\nÀ côté, l’été", "It’s Ida’s “café”…"])
def test_short_western_text(text):
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    "text",
    [
        "05.03.2024",
        "05.03.24",
        "2024.03.05",
        "5-Mar-24",
        "5. März 2024",
        "5 de marzo de 2024",
        "2024年3月5日",
        "5Mar2024",
    ],
)
def test_spellings_of_a_date(text):
    assert parse_value(text) == Date(2024, 3, 5)


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        *[(text, 1234567.5) for text in ("1,234,567.5", "1.234.567,5", "1 234 567,50 €", "1'234'567.5", "12,34,567.5")],
        *[("0,125", 0.125), ("1.234,5", 1234.5), ("$(1,200)", -1200), ("5e-05", 0.00005), ("$.99", 0.99), ("$5B", 5e9)],
        *[("two thousand five hundred", 2500), ("one million two hundred thousand", 1.2e6), ("25 Marina 2000", 25)],
    ],
)
def test_spellings_of_a_number(text, amount):
    assert parse_value(text).amount == amount


def test_an_assumed_thousands_separator_is_named():
    table = "name;fee;host\nIda;1.200;192.168.100.200\nTom;950;192.168.100.201\n"
    assert facts_of("t.csv", table) > {("Ida", "fee", "1200"), ("Ida", "host", "192.168.100.200")}
    assert "1.200 is read as 1200" in layout_of("t.csv", table).warnings[0]
    assert ("Ida", "fee", "1.200") in facts_of("t.csv", table.replace("950", "9.5"))


def test_answers_are_the_same_from_a_continental_table_or_graph(kb, write):
    kb.add(
        write(
            "books.csv", "Book;Price;Published\nSalt;1.200,50 €;13/02/24\nReed;95,00 €;01/03/24\nFern;980 €;02/01/24\n"
        )
    )
    assert kb.ask("Which book has the highest price?").answer == "Salt"
    assert kb.ask("How many books have a price over 100?").answer == "2"
    assert kb.ask("Which book was published last?", reasoner="agent", guess=True).answer == "Reed"
    kb.import_graph(write("g.csv", "Ely;height;1.200\nHull;height;95,5\nBath;height;980\n"))
    assert kb.ask("What has the largest height?", reasoner="agent", guess=True).answer == "Ely"


def test_a_total_is_no_row_like_the_others(kb, write):
    kb.add(write("books.csv", "Book,Price\nSalt,12.50\nReed,９５．５\nTotal,108\n"))
    assert kb.ask("Which book has the highest price?").answer == "Reed"
    assert kb.ask("How many books are there?").answer == "2"


def test_a_ranking_that_names_no_noun_leaves_out_the_total(kb, write):
    kb.add(write("books.csv", "Book,Price\nSalt,12.50\nReed,９５．５\nTotal,108\n"))
    assert kb.ask("What has the highest price?", reasoner="agent", guess=True).answer == "Reed"


@pytest.mark.parametrize(
    ("name", "text", "fact"),
    [
        ("a.csv", "Name,Role,Notes,\nIda,Head,new,yes\nTom,Rep,since 2020,no", ("Ida", "role", "Head")),
        ("a.csv", 'Name,Grades,Pay\nIda,"1,2","52,000"\nTom,3,"41,500"', ("Ida", "pay", "52,000")),
        ("a.csv", "Name,Town\nPaweł,Białystok".encode("cp1250"), ("Paweł", "town", "Białystok")),
        ("a.md", "| Name | Town |\n|-|-|\n| Ida | York<br>Leeds |", ("Ida", "town", "York Leeds")),
        ("a.html", "<table><tr><th>Name<th>Pay<tr><td>Ida<td>10<sup>3</sup>", ("Ida", "pay", "10^3")),
    ],
)
def test_tables_that_invite_a_misreading(name, text, fact):
    assert fact in facts_of(name, text)


def test_no_text_is_lost_to_the_mail_reader():
    receipt = "Supplier: Acme\nReceived: 5 May 2024\nApproved by: Ida Moss"
    assert layout_of("a.txt", receipt).text == receipt
    message = EmailMessage()
    message.set_content(" ")
    message.add_alternative("<p>First.</p>", subtype="html")
    message.add_attachment("Second.", disposition="inline")
    assert layout_of("a.eml", bytes(message)).text == "First.\n\nSecond."


@pytest.mark.parametrize(("one", "other"), [("12a", "12b"), ("1.2.3", "1.2.9"), ("9780141036137", "9780141036144")])
def test_codes_that_start_alike_are_not_equal(one, other):
    assert passes(one, "=", one) and not passes(one, "=", other)


def test_the_latest_entry_of_a_day():
    times = ["2024-03-05 09:00", "2024-03-05T17:00", "2024-03-04 23:00"]
    assert sorted(times, key=ordered(times).get) == [times[2], *times[:2]]


@pytest.mark.parametrize("angle", [0, 90, 270])
def test_a_pdf_table_on_a_turned_page_with_numbers_set_right(angle):
    (pdf := FPDF()).add_page()
    pdf.set_font("Helvetica", size=10)
    cells = [
        (40, 0, "Name"),
        (70, 0, "Salary"),
        (105, 0, "Bonus"),
        (40, 1, "Ida Moss"),
        (92, 1, "52000"),
        (125, 1, "300"),
    ]
    with pdf.rotation(angle, 105, 148):
        for left, row, text in cells:
            pdf.text(left, 140 + 6 * row, text)
    assert facts_of("a.pdf", bytes(pdf.output())) == {("Ida Moss", "salary", "52000"), ("Ida Moss", "bonus", "300")}


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_questions_and_triples_from_a_spreadsheet(write, delimiter, codec):
    def file(*rows):
        return write(
            "f.csv", "".join(delimiter.join(row) + "\r\n" for row in [["Saved in May"], [""], *rows]).encode(codec)
        )

    asked = file([" ID ", "Question"], ["7", ' "Who, then, runs Köln?"'], ["", ""])
    assert read_questions(asked) == [{"id": "7", "question": "Who, then, runs Köln?"}]
    for header in ([], [["SUBJECT", " Relation ", "value"]]):
        graph = read_graph(file(*header, ["Zoë ", " town", "Köln"], ["", "", ""], ["Ida", "town", "Ely"]), None)
        assert graph.triples == [("Zoë", "town", "Köln"), ("Ida", "town", "Ely")]


def two_column_pdf(across):
    pdf = FPDF()
    pdf.set_font("Helvetica", size=10)
    for page in (1, 2):
        pdf.add_page()
        pdf.text(15, 12, "Annual report of the Guild")
        pdf.text(100, 288, f"Page {page} of 2")
        wrapped = [textwrap.wrap(PROSE[2 * page - 2 + side], 30) for side in (0, 1)]
        if page == 1:
            wrapped[1] = ["The well-known company prints maps for inter-", "national customers, and its well-"]
            wrapped[1] += ["known guides sell out each year."]
        lines = [(side, row, text) for side in (0, 1) for row, text in enumerate(wrapped[side])]
        for side, row, text in sorted(lines, key=lambda line: line[1] if across else 0):
            pdf.text(15 + 90 * side, 50 + 4.2 * row, text)
    return bytes(pdf.output())


@pytest.mark.parametrize("across", [False, True])
def test_a_pdf_with_columns_running_headers_and_hyphens(across):
    text = layout_of("report.pdf", two_column_pdf(across)).text
    assert [" ".join(text[start:end].split()) for start, end in sentences(text)] == [
        *PROSE,
        "Annual report of the Guild",
    ]


def test_justified_lines_are_no_table_and_a_sentence_may_cross_pages():
    prose = [
        "The International Cartographic Association, Northumberland Conservation Volunteers, met Ida Moss.",
        *PROSE,
    ] * 4
    pdf = FPDF(format=(75, 100))
    pdf.set_font("Helvetica", size=10)
    pdf.add_page()
    pdf.multi_cell(0, 4.2, " ".join(prose), align="J")
    passages = split_passages("a", layout_of("a.pdf", bytes(pdf.output())))
    assert [passage.text[start:end] for passage in passages for start, end in sentences(passage.text)] == prose
    assert passages[-1].page > 2


def test_merged_cells_belong_to_each_row():
    book = workbook(A=[["name", "team"], ["Ida", "Maps"], ["Tom"]])
    book["A"].merge_cells("B2:B3")
    assert facts_of("a.xlsx", saved(book)) == {("Ida", "team", "Maps"), ("Tom", "team", "Maps")}


def blank_pdf():
    (pdf := FPDF()).add_page()
    pdf.rect(10, 10, 99, 99, "F")
    return bytes(pdf.output())


REFUSED = {
    "scan.pdf": (blank_pdf(), "scanned"),
    "photo.pdf": (b"\xff\xd8\xff\xe0", "image"),
    "locked.xlsx": (b"\xd0\xcf\x11\xe0" + bytes(99), "password"),
    "sums.xlsx": (saved(workbook(A=[["name", "fee"], ["Ida", "=1+1"]])), "formulas"),
    "cut.pptx": (slides()[:999], "damaged"),
    "sold.epub": (archive(BOOK | {"META-INF/encryption.xml": '<e URI="b/a.xhtml"/>'}), "copy protection"),
    "deep.json": ('[{"a":' * 100_000, "nested"),
    "deep.html": ("<div>" * 100_000, "nested"),
    "deep.md": ("> " * 500 + "Words", "nested"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause(name):
    with pytest.raises(InputError, match=REFUSED[name][1]):
        layout_of(name, REFUSED[name][0])


def test_files_past_the_limits_are_refused_under_a_memory_cap(write):
    write("d/bomb.txt.gz", gzip.compress(bytes(10_000_000)) * 300)
    write("d/bomb.docx", archive({"word/document.xml": " " * 101_000_000}))
    for name in ("d/large.txt", "d/film.mp4"):
        os.truncate(write(name, "Words"), 2_000_000_000)
    done = subprocess.run(
        [sys.executable, "-m", "facthop", "add", "d", "--dry-run", "--json"],
        capture_output=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (700_000_000,) * 2),
    )
    reasons = [problem["reason"].partition(" MB")[0][:30] for problem in json.loads(done.stdout)["problems"]]
    assert reasons[:2] == ["unpacks to more than 100", "unpacks to more than 1,000"]
    assert reasons[2].startswith("is not text") and reasons[3] == "has more than 1,000"


def test_a_folder_as_it_really_is(kb, write):
    for name in (".git/HEAD", ".DS_Store", "~$a.docx", ".~lock.a.csv#", "uv.lock", "a.md~", "__MACOSX/a.md"):
        write(f"d/{name}", "Noise")
    for name in ("d/a/notes.md", "d/b/notes.md", "elsewhere/notes.md"):
        write(name, f"Words of {name}")
    write("d/tool.exe", b"MZ\0\0\0\0\0")
    write("d/array.json", json.dumps([{"title": "Wrens", "text": "They nest low."}], indent=1))
    for link, target in {"d/a/up": "..", "d/b/top": "../..", "d/c": "../elsewhere", "elsewhere/back": "."}.items():
        Path(link).symlink_to(target)
    Path("d/loop").symlink_to("loop")
    report = kb.add("d", extract=False)
    assert sorted(report.added) == ["Wrens", "d/a/notes.md", "d/b/notes.md", "d/c/notes.md"]
    assert [problem.name for problem in report.problems] == ["d/loop", "d/tool.exe"]


def test_an_ascii_locale(facthop, write):
    write(unicodedata.normalize("NFD", "d/Köln.csv"), CLEAN)
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert facthop("add", "d", "--json", **plain).rows[0]["added"] == ["d/Köln.csv"]
    assert facthop("ask", "What is the town of Zoë Brel?", "--json", **plain).rows[0]["answer"] == "Besançon"
    assert facthop("add", "d", "--sync", "--json").rows[0]["unchanged"] == ["d/Köln.csv"]


def test_awkward_names(kb, write):
    names = [
        "C++",
        "C#",
        "C",
        "AC/DC",
        "O'Brien",
        "NOT",
        "null",
        "1990",
        "Москва",
        "東京",
        "京都",
        "किला",
        "काला",
        "서울",
    ]
    owners = dict(zip(names, (f"{letter}ana Brel" for letter in "BCDFGHJKLMNPRS"), strict=True))
    kb.add(write("t.csv", "project,owner\n" + "".join(f"{name},{owner}\n" for name, owner in owners.items())))
    for name, owner in owners.items():
        assert [fact.value for fact in kb.facts(name)] == [owner]
        assert kb.ask(f"Who is the owner of {name}?").answer == owner, name
        assert owner in [hit.passage.cells[1][1] for hit in kb.search(name, retriever="keyword", k=3)]


@pytest.mark.parametrize("retriever", ["graph", "hybrid", "keyword"])
def test_chinese_and_japanese_can_be_searched(kb, write, retriever):
    texts = [
        "王芳出生在上海，现在是一名医生。",
        "李明创办了长江出版社。",
        "田中さんは大阪のガラス工場で働いています。",
        "佐藤さんは京都に住む。",
    ]
    kb.add([write(f"{number}.txt", text) for number, text in enumerate(texts)], extract=False)
    for text, question in zip(texts, ["上海", "谁创办了出版社？", "ガラス工場", "京都に住んでいるのは誰"], strict=True):
        [hit] = kb.search(question, retriever=retriever, k=1)
        assert hit.passage.text == text
    assert ground(("佐藤", "lives in", "京都"), hit.passage).value == "京都"
