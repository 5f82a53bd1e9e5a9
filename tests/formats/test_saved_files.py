"""Files that were once misread, and one document, workbook and deck as LibreOffice saves them in each format."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from file_helpers import FILES, content_of, layout_of, prose_of, rows_of

from facthop.formats.documents import readers
from facthop.formats.documents.layout import LayoutWriter
from facthop.ingest.grounding import ground
from facthop.ingest.passages import split_passages

ROWS = {
    "control-in-table.docx": [
        "Site=Pell Mill; Manager=Tor Asker; Deputy=Lio Brandt",
        "Site=Vinter Hall; Manager=Hanne Ruel; Deputy=Eli Foss",
    ],
    "strict-xlsx.xlsx": ["Site=Pell Mill; Manager=Tor Asker"],
    "two-row-header.xlsx": [
        "Shop=Pell; 2023 Sales=410; 2023 Staff=4; 2024 Sales=520; 2024 Staff=6",
        "Shop=Vinter; 2023 Sales=300; 2023 Staff=3; 2024 Sales=280; 2024 Staff=2",
    ],
    "side-by-side.xlsx": [
        "Boat=Petrel; Skipper=Dag Moen",
        "Boat=Skua; Skipper=Ulf Berg",
        "Van=Bluebell; Driver=Lio Brandt",
        "Van=Clover; Driver=Eli Foss",
    ],
    "section-rows.html": ["Ticket=Day pass; Price=£12; section=Summer", "Ticket=Day pass; Price=£7; section=Winter"],
    "merged-cell.xlsx": [
        "Site=Pell Mill; Morning warden=Tor Asker; Evening warden=Tor Asker",
        "Site=Vinter Hall; Morning warden=Hanne Ruel; Evening warden=Eli Foss",
    ],
    "nested-table.docx": [
        "Boat=Petrel; Skipper=Dag Moen; Mate=Lio Brandt",
        "Boat=Skua; Skipper=Ulf Berg; Mate=Eli Foss",
    ],
    "number-format.xlsx": ["Crate=Alder; Weight=12 kg", "Crate=Birch; Weight=900 g"],
    "units-row.csv": [
        "name=Petrel; skipper=Dag Moen; launched=2019-03-04; length (m)=9.5; price (GBP)=12500",
        "name=Skua; skipper=Ulf Berg; launched=2021-11-23; length (m)=12.25; price (GBP)=48000",
        "name=Tern; skipper=Eli Foss; launched=2020-07-15; length (m)=7.75; price (GBP)=950",
    ],
    "chart.pptx": ["category=Pell Mill; Visitors=410", "category=Vinter Hall; Visitors=275"],
    "wiki-link.md": ["Boat=Petrel; Skipper=Dag Moen", "Boat=Skua; Skipper=Ulf Berg"],
    "rst-table.rst": ["Boat=Petrel; Skipper=Dag Moen; Harbour=Hurnsk", "Boat=Skua; Skipper=Ulf Berg; Harbour=Dremmet"],
}
PROSE = {
    "superscript.docx": "The Brindle survey cost £4,500. Before tax.",
    "struck-out.docx": "The rent of Pell Mill is £750 a month.",
    "struck-out-c.md": "The post is vacant.",
    "hidden-text.docx": "The warden of Vinter Hall is Hanne Ruel.",
    "numbering.docx": "4. Payment 4.1 The deposit is £300. 4.2 The late fee is £25. "
    "The sum in clause 4.2 is waived in August.",
    "equation.docx": "The safe load of the hoist is 250 kg.",
    "text-box.docx": "Spring open day The open day is organised by Hanne Ruel.",
    "footnote.docx": "Pell Mill was rebuilt in 1921. Pell Mill was designed by Ulf Berg.",
    "header-footer.docx": "Corvo Works, reference MW-204 Your mooring is confirmed.",
    "strict-docx.docx": "Pell Mill is owned by Tor Asker.",
    "pdf-marker.txt": "%PDF-1.7 is the marker at the start of our files. The archive is kept by Tor Asker.",
}


def read(folder, name):
    return layout_of(name, (FILES / folder / name).read_bytes())


@pytest.mark.parametrize("name", ROWS)
def test_the_rows_of_a_case(name):
    assert rows_of(read("cases", name)) == ROWS[name]


@pytest.mark.parametrize("name", PROSE)
def test_the_prose_of_a_case(name):
    assert prose_of(read("cases", name)) == PROSE[name]


def test_a_mailbox_with_no_ending():
    mill, hall = content_of("Sent", (FILES / "cases" / "mbox").read_bytes()).collection()
    assert (mill.title, hall.title, hall.date) == ("Mill", "Hall", "2025-03-04")
    assert hall.text.endswith("The café is run by Zoë Åberg.")


def test_an_empty_file_gets_a_warning(quick, write):
    files = {"a.csv": "", "b.txt": "\n \n", "c.docx": "", "d.json": "[]", "e.html": "<html><body>", "f.rst": ""}
    report = quick.add([write(name, text) for name, text in files.items()])
    assert sorted((w.name, w.reason) for w in report.warnings) == [(name, readers.EMPTY) for name in files]
    assert not report.problems


@pytest.mark.parametrize("ending", ["docx", "odt", "rtf", "fodt"])
def test_a_report_reads_the_same_in_every_format(ending):
    layout = read("saved", f"report.{ending}")
    assert layout.title == "Harbour report"
    assert layout.text.startswith("Corvo Works, reference MW-204") and layout.text.endswith("Registered in Dremmet")
    assert "Page" not in layout.text
    for words in (
        "The rent of Pell Mill is £750 a month. The warden is Paweł Ruel. Zoë Åberg set the rent.",
        "The survey cost £4,500 and covered 40 m^2 on the 1st floor.",
        "The open day is organised by Hanne Ruel.",
        "4. Payment 4.1 The deposit is £300. 4.2 The late fee is £25. 5. Notice",
        "Before tax.",
    ):
        assert words in prose_of(layout)
    assert rows_of(layout) == [
        "Shop=Pell; 2023 Sales=410; 2023 Staff=4; 2024 Sales=520; 2024 Staff=6; section=North",
        "Shop=Vinter; 2023 Sales=300; 2023 Staff=3; 2024 Sales=280; 2024 Staff=2; section=South",
        "Site=Pell Mill; Team=Maps; Morning=Tor Asker; Evening=Tor Asker",
        "Site=Vinter Hall; Team=Maps; Morning=Hanne Ruel; Evening=Eli Foss",
        "Harbour=Hurnsk; Master=Ida Moss",
        "Boat=Petrel; Skipper=Dag Moen",
        "Boat=Skua; Skipper=Ulf Berg",
        "name=Mooring 204; Owner=Tom Reyl; Berth=12",
        "name=Mooring 204; Vessel=Tern; Fee=£80",
    ]
    [skua] = [passage for passage in split_passages("a", layout) if "Skua" in passage.text]
    assert skua.section == ("Harbour report", "Fleet", "Hurnsk, Boats")
    assert layout.warnings[:2] == ["left out: struck-out text (£900; 9)", "left out: hidden text (Lio Brandt)"]
    assert layout.warnings[2].startswith("left out: comments")


def test_an_opendocument_formula():
    assert "The mean depth is (a+b)/2 metres." in read("saved", "report.fodt").text


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_a_workbook_reads_the_same_in_every_format(ending):
    layout = read("saved", f"loads.{ending}")
    assert rows_of(layout) == [
        "Crate=Alder; Weight=12 kg; Price=£1200.50; Share=7.5%; Packed=2024-03-05; Opens=09:30; Month=March 2024; "
        "Code=00501; Balance=-1200 NOK; Tax=171.50; Sealed=yes; Keeper=Zoë Åberg",
        "Crate=Birch; Weight=900 g; Price=£950.00; Share=50%; Packed=2024-11-23; Opens=17:00; Month=December 2024; "
        "Code=12345; Balance=40 NOK; Sealed=no",
        *ROWS["side-by-side.xlsx"],
        *ROWS["two-row-header.xlsx"],
        "name=Invoice 204; Customer=Corvo Works",
        "name=Invoice 204; Contact=Ida Moss",
        "name=Invoice 204; Date=2024-05-02",
        "name=Invoice 204; Terms=30 days",
        "Item=Rope; Quantity=2; Unit=coil; Price=40; Amount=80",
        "Item=Chain; Quantity=3; Unit=metre; Price=10; Amount=30",
        "Item=Total; Amount=110",
    ]
    assert set(layout.warnings) >= {
        "its hidden sheet Drafts is not read",
        "left out: struck-out text (Lio Brandt; Eli Foss)",
        "left out: cells with errors (Loads!K4)",
        "left out: comments (Loads!A2)",
        "left out: hidden columns (Loads!C)",
        "left out: hidden rows (Loads!3)",
    }


@pytest.mark.parametrize("ending", ["pptx", "odp"])
def test_a_deck_reads_the_same_in_every_format(ending):
    layout = read("saved", f"plans.{ending}")
    assert prose_of(layout).startswith("The rent is £750 a month. a) Paint the hall. b) Mend the roof. Ida keeps bees.")
    assert rows_of(layout) == [
        "Site=Pell Mill; Team=Maps; Warden=Tor Asker",
        "Site=Vinter Hall; Team=Maps; Warden=Eli Foss",
        "category=Pell Mill; 2023=410; 2024=520",
        "category=Vinter Hall; 2023=275",
    ]
    assert split_passages("a", layout)[-1].section[1:] == ("Visits", "Visitors a year")
    assert [block.page for block in layout.blocks if block.cells] == [3, 3, 4, 4]
    assert layout.warnings == ["left out: struck-out text (£900)", "left out: hidden slides (2)"]


def mark_as_read_by_older_rules():
    with closing(sqlite3.connect("facthop.db")) as other, other:
        other.execute("UPDATE documents SET layout = 2")


def test_a_file_whose_reader_has_improved_is_read_again_and_its_edits_hold(quick, monkeypatch):
    def older_reader(content):
        (writer := LayoutWriter("sites")).table(readers.Table.of(rows))
        return writer.finish()

    rows = [["Site", "Manager", "Deputy"], ["Pell Mill", "Lio Brandt"], ["Vinter Hall", "Hanne Ruel", "Eli Foss"]]
    Path("sites.docx").write_bytes((FILES / "cases" / "control-in-table.docx").read_bytes())
    with monkeypatch.context() as patched:
        patched.setattr(readers.Content, "layout", older_reader)
        quick.add("sites.docx")
    quick.set("Vinter Hall", "manager", "Bo Li")
    mark_as_read_by_older_rules()
    assert quick.add("sites.docx").updated == ("sites.docx",)
    assert {(fact.subject, fact.value) for fact in quick.facts() if fact.relation == "manager"} == {
        ("Pell Mill", "Tor Asker"),
        ("Vinter Hall", "Bo Li"),
    }
    assert quick.add("sites.docx").unchanged == ("sites.docx",) and quick.check() == []


def test_edits_follow_a_column_whose_name_gains_its_unit(quick, write, monkeypatch):
    with monkeypatch.context() as patched:
        older = layout_of("boats.csv", "name,length\nPetrel,9.5\nSkua,12\nTern,7\n")
        patched.setattr(readers.Content, "layout", lambda content: older)
        quick.add(write("boats.csv", "name,length\n,m\nPetrel,9.5\nSkua,12\nTern,7\n"))
    quick.set("Petrel", "length", "10")
    quick.retract(quick.facts("Skua")[0].id)
    mark_as_read_by_older_rules()
    quick.add("boats.csv")
    assert {(fact.subject, fact.relation, fact.value) for fact in quick.facts()} == {
        ("Petrel", "length", "10"),
        ("Tern", "length (m)", "7"),
    }


@pytest.mark.parametrize("margin", ["", "Corvo Works"], ids=["same text", "moved text"])
def test_extracted_facts_outlast_a_new_reading_unless_they_were_struck_out(quick, write, monkeypatch, margin):
    def with_a_margin(content):
        (writer := LayoutWriter("Pell Mill", is_titled=True)).margin(margin)
        writer.include("", original(content))
        return writer.finish()

    text = "# Pell Mill\n\nIts architect is Ulf Berg.\n\n## Staff\n\nIts warden is ~~Lio Brandt~~ gone."
    quick.add(write("mill.md", text))
    store, original = quick._engine.store, readers.Content.layout
    passages = store.documents.passages(store.documents.passage_ids("mill.md"))
    with store.database.transaction():
        for (number, passage), value in zip(passages.items(), ["Ulf Berg", "Lio Brandt"], strict=True):
            store.facts.replace(number, [ground(("Pell Mill", "has", value), passage)], "older")
            store.documents.mark_extracted(number, "older")
    mark_as_read_by_older_rules()
    monkeypatch.setattr(readers.Content, "layout", with_a_margin if margin else original)
    quick.add("mill.md")
    assert quick.show("mill.md").text.startswith(margin) and quick.check() == []
    assert [fact.sources[0].quote for fact in quick.facts()] == ["Its architect is Ulf Berg."]
