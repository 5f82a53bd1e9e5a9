import gzip
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docx
import pytest
from fpdf import FPDF

from facthop.formats.documents import pdf as pdf_format
from facthop.formats.documents.pdf import pages

ROWS = [["Name", "Role", "Office"], ["Ida Moss", "editor", "Leeds"], ["Tom Reyl", "printer", "York"]]
ROW_FACTS = {
    ("Ida Moss", "role", "editor"),
    ("Ida Moss", "office", "Leeds"),
    ("Tom Reyl", "role", "printer"),
    ("Tom Reyl", "office", "York"),
}


def triples(kb):
    return {(fact.subject, fact.relation, fact.value) for fact in kb.facts()}


def delimited(separator, ending="\n"):
    return "".join(separator.join(row) + ending for row in ROWS)


def write_docx(path):
    document = docx.Document()
    document.add_heading("Handbook", 0)
    document.add_heading("Parking", 1)
    document.add_paragraph("Bicycles go behind the boiler house.")
    table = document.add_table(len(ROWS), 3)
    for row, values in zip(table.rows, ROWS, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    document.save(path)


def write_pdf(path, password=None):
    pdf = FPDF()
    if password:
        pdf.set_encryption(owner_password=password, user_password=password)
    pdf.add_page()
    pdf.set_font("Helvetica", size=20)
    pdf.cell(text="Handbook", new_x="LMARGIN", new_y="NEXT")
    pdf.set_font("Helvetica", size=11)
    pdf.multi_cell(0, text="The office opens at nine and closes when the last person leaves. " * 3)
    pdf.add_page()
    pdf.cell(text="Bicycles go behind the boiler house.", new_x="LMARGIN", new_y="NEXT")
    pdf.ln(10)
    with pdf.table(ROWS):
        pass
    pdf.output(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", delimited(",")),
        ("t.tsv", delimited("\t")),
        ("semicolons.csv", "sep=;\r\n" + delimited(";", "\r\n")),
        ("titled.csv", "Staff list,,\n,,\n" + delimited(", ")),
        ("utf16.csv", delimited(",").encode("utf-16")),
        ("bom.csv", delimited(",").encode("utf-8-sig")),
        ("t.csv.gz", gzip.compress(delimited(",").encode())),
        ("t.md", "# Staff\n\n" + delimited(" | ").replace("\n", "\n--|--|--\n", 1)),
        ("t.html", "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in ROWS) + "</table>"),
        ("t.jsonl", [{"title": "Staff", "text": delimited(" | ").replace("\n", "\n--|--|--\n", 1)}]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_table_rows_become_facts(kb, write, name, content):
    assert not kb.add(write(name, content), extract=False).problems
    assert triples(kb) == ROW_FACTS
    for fact in kb.facts():
        [source] = fact.sources
        assert kb.show(source.document).text[source.start : source.end] == source.quote
        assert fact.origin == "table" and fact.value in source.quote and "\n" not in source.quote


def test_one_odd_name_does_not_change_the_key_column(kb, write):
    kb.add(write("t.csv", "title,author\n1984,Orwell\0\nEmma,Austen\nDune,Herbert\n"), extract=False)
    assert triples(kb) == {("1984", "author", "Orwell"), ("Emma", "author", "Austen"), ("Dune", "author", "Herbert")}


def test_docx_has_headings_and_tables(kb):
    write_docx("h.docx")
    kb.add("h.docx", extract=False)
    assert triples(kb) == ROW_FACTS
    passage = kb.search("bicycles", retriever="keyword")[0].passage
    assert (passage.title, passage.heading) == ("Handbook", "Parking")


def test_threads_take_turns_in_pdfium(monkeypatch):
    """It is not thread-safe, and would crash only now and then."""
    write_pdf(path := Path("report.pdf"))
    inside, together, original = [], [], pages.page_of

    def watched(*arguments):
        inside.append(arguments)
        time.sleep(0.02)
        together.append(len(inside))
        return original(*inside.pop())

    monkeypatch.setattr(pages, "page_of", watched)
    with ThreadPoolExecutor(4) as pool:
        assert len({layout.text for layout in pool.map(pdf_format.read, [path.read_bytes()] * 4, "aaaa")}) == 1
    assert together == [1] * 8


def test_pdf_has_pages_and_tables(kb):
    write_pdf("h.pdf")
    kb.add("h.pdf", extract=False)
    assert triples(kb) == ROW_FACTS
    assert {source.page for fact in kb.facts() for source in fact.sources} == {2}
    assert [kb.search(word, retriever="keyword")[0].passage.page for word in ("nine", "bicycles")] == [1, 2]
    assert kb.documents()[0].title == "Handbook"


def test_html_keeps_only_what_a_reader_sees(kb, write):
    page = (
        "<title>T</title><script>var x</script><nav>Home</nav><h1>Fish &amp; chips</h1><p>Open <b>daily</b>.<p>Cheap."
    )
    kb.add(write("p.html", page), extract=False)
    assert kb.show("p.html").text == "Fish & chips\n\nOpen daily.\n\nCheap."


def test_passages_follow_headings_and_sentences(kb, write):
    long = " ".join(f"Gull number {number} nests on the north cliff." for number in range(60))
    kb.add(write("b.md", f"# Birds\n\n## Sea\n\n### Gulls\n\n{long}\n\n## Land\n\nWrens nest low."), extract=False)
    passages = [hit.passage for hit in kb.search("nest", k=99, retriever="keyword")]
    assert {(p.title, p.heading) for p in passages} == {("Birds", "Sea / Gulls"), ("Birds", "Land")}
    assert len(passages) > 3
    assert all(p.text.startswith(("Gull number", "Wrens")) and p.text.endswith(".") for p in passages)


def test_windows_text_keeps_its_accents(kb, write):
    kb.add(write("n.txt", "Zoë paid £40 at the café in the old town.\r\n".encode("cp1252")), extract=False)
    assert kb.show("n.txt").text == "Zoë paid £40 at the café in the old town.\n"


def test_each_unreadable_file_is_named_and_the_rest_finish(facthop, write):
    write("d/good.md", "Wrens nest low.")
    write("d/cut.pdf", b"%PDF-1.4 oops")
    write("d/fake.docx", b"PK\x03\x04 cut")
    write("d/photo.png", b"\x89PNG")
    write("d/binary.txt", b"ELF\x01\0\0\0\0\0\0 and so on")
    write("d/ragged.csv", "a,b\n1,2\n3,4\n5,6,7\n")
    write("d/lines.jsonl", '{"title": "Kept", "text": "Gulls fly."}\n{broken\n')
    write_pdf("d/locked.pdf", password="secret")
    Path("d/link.md").symlink_to("gone.md")
    done = facthop("add", "d", "--no-extract", "--json", status=1)
    reasons = {problem["name"]: problem["reason"] for problem in done.rows[0]["problems"]}
    expected = {
        "d/cut.pdf": "damaged",
        "d/fake.docx": "damaged",
        "d/photo.png": "--exclude",
        "d/binary.txt": "binary",
        "d/ragged.csv": "line 4",
        "d/lines.jsonl line 2": "JSON",
        "d/locked.pdf": "password",
        "d/link.md": "broken link",
    }
    assert reasons.keys() == expected.keys()
    assert all(word in reasons[name] and name in done.stderr for name, word in expected.items())
    assert sorted(done.rows[0]["added"]) == ["Kept", "d/good.md"]
