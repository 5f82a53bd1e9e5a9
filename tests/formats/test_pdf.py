"""A PDF's prose and forms are read as a person sees them, and what is left out is named."""

import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from fpdf.enums import TextMode
from hypothesis import given, settings
from hypothesis import strategies as st
from pdf_helpers import Sheet, annotated, box, field, paragraphs, records
from PIL import Image

from facthop import InputError
from facthop.formats.documents import pdf

PROSE = [
    "The hearing was chaired by Hanne Ruel, who has run the harbour at Dremmet since the spring of 2019 and who was "
    "born in the town of Narvik. She heard from Tor Asker and from the owners of the Petrel.",
    "Eli Foss said that the lights on the North Quay had been out since the storm in May, and that Ulf Berg had "
    "written to the Harbour Board about them twice.",
    "The board will meet again at Pell Mill in the autumn, when Dag Moen is to bring the plans for a new slipway and "
    "an estimate of what it would cost to build.",
]


def pairs(layout):
    return {name: value for row in records(layout) for name, value in row.items() if name != "name"}


@pytest.mark.parametrize("width", [34, 50, 90])
@pytest.mark.parametrize(
    ("pitch", "between", "indent"), [(12, 8, 0), (18, 10, 0), (24, 24, 0), (24, 0, 25), (30, 0, 25)]
)
def test_paragraphs_at_any_spacing(width, pitch, between, indent):
    sheet, y = Sheet(), 100
    for text in PROSE:
        first, *rest = textwrap.wrap(text, width, initial_indent=" " * (indent // 5))
        sheet.text(72 + indent, y, first.strip())
        sheet.lines(72, y + pitch, rest, pitch)
        y += pitch * (len(rest) + 1) + between
    assert paragraphs(sheet.read()) == PROSE


def test_a_double_spaced_transcript_loses_its_line_numbers():
    sheet = Sheet()
    for number, line in enumerate(textwrap.wrap(PROSE[0], 35), 1):
        sheet.text(50, 100 + 24 * number, str(number)), sheet.text(90, 100 + 24 * number, line)
    assert paragraphs(sheet.read()) == PROSE[:1]


def test_double_spaced_lines_that_all_start_with_a_capital():
    lines = ["The panel was made up of Hanne", "Ruel, Tor Asker and Marta", "Lindqvist. It met at Vinter", "Hall."]
    assert Sheet().lines(72, 100, lines, 28).read().text == " ".join(lines)


@pytest.mark.parametrize("order", ["columns", "lines"])
def test_columns_with_a_sentence_on_each_line(order):
    left, right = (
        "Pell Mill is run by Tor.\nIt grinds oats and barley.",
        "The hall is run by Ida.\nIt is let for dances.",
    )
    assert paragraphs(Sheet().table([72, 320], 100, [[left, right]], order=order).read()) == [left, right]


def test_a_subscript_stays_in_its_word():
    sheet = Sheet()
    sheet.text(sheet.text(sheet.text(72, 100, "It is H"), 105, "2", 8), 100, "O.")
    assert sheet.read().text == "It is H2O."


def test_a_background_is_named():
    sheet = Sheet()
    sheet.pdf.image(Image.new("L", (9, 9), 240), 0, 0, 595, 842)
    layout = sheet.lines(72, 100, textwrap.wrap(PROSE[0], 80)).read()
    assert (layout.text, layout.warnings) == (PROSE[0], ["left out: pictures behind the text (page 1)"])


def test_lines_that_stand_alone_are_not_joined():
    lines = ["Skipper: Dag Moen of Hurnsk", "Cook: Eli Foss", "Petrel", "Skua"]
    assert paragraphs(Sheet().lines(72, 100, lines, 24).read()) == lines
    assert paragraphs(Sheet().lines(72, 100, lines).read()) == ["\n".join(lines)]


@pytest.mark.parametrize("order", ["columns", "lines", "backward"])
@pytest.mark.parametrize("count", [2, 3])
def test_columns_of_text_between_a_title_and_a_wide_paragraph(count, order):
    sheet, wide = (
        Sheet(),
        "All three of them signed the minutes at the end of the day, in the office of the harbour master.",
    )
    sheet.lines(72, 260, [wide])
    columns = "\n".join, (textwrap.wrap(text, 30) for text in PROSE[:count])
    sheet.table([72, 232, 392], 120, [list(map(*columns))], order=order)
    layout = sheet.lines(72, 80, ["The hearing"], size=16).read()
    assert layout.title == "The hearing" and " ".join(paragraphs(layout)[1:]) == " ".join([*PROSE[:count], wide])


def test_headings_and_lists():
    sheet = Sheet().lines(72, 80, ["Rules"], size=18).lines(72, 110, ["Mooring"], style="B")
    sheet.lines(72, 130, ["Each skipper must do these things before leaving the boat in the harbour:"])
    items = [
        (72, "1.", "Tie up at both ends, and then"),
        (72, "", "check the ropes."),
        (92, "a)", "Use chain in winter."),
        (72, "2.", "Pay the fee."),
    ]
    for number, (x, mark, text) in enumerate(items):
        sheet.lines(x, 150 + 12 * number, [mark] * bool(mark)).text(x + 20, 150 + 12 * number, text)
    layout = sheet.read()
    assert [(block.kind[0], block.level) for block in layout.blocks] == [
        ("h", 1),
        ("h", 2),
        ("p", 0),
        ("p", 1),
        ("p", 2),
        ("p", 1),
    ]
    assert paragraphs(layout)[3] == "1. Tie up at both ends, and then check the ropes."


@pytest.mark.parametrize(
    ("before", "raised", "text"),
    [
        ("It cost £4,500", "2", "It cost £4,500[^2]."),
        ("It is 40 m", "2", "It is 40 m^2."),
        ("On the 21", "st", "On the 21st."),
    ],
)
@pytest.mark.parametrize(("size", "rise"), [(6, 3.5), (7.5, 2.5), (10, 4)])
def test_a_superscript_never_joins_a_number(before, raised, text, size, rise):
    sheet = Sheet()
    sheet.text(sheet.text(sheet.text(72, 100, before), 100 - rise, raised, size), 100, ".")
    assert sheet.read().text == text


@pytest.mark.parametrize("is_raised", [False, True])
def test_a_footnote_follows_its_mark_and_cuts_no_sentence(is_raised):
    sheet = Sheet()
    sheet.text(sheet.text(72, 600, "Pell Mill was rebuilt in 1921."), 596.5, "1", 6)
    sheet.lines(72, 720, ["The new wheel was made in the yard of Tor", "Asker, who had learnt the trade from Hanne"])
    sheet.text(sheet.text(72, 780 - 3 * is_raised, "1", 5 if is_raised else 8) + 3, 780, "Ulf Berg designed it.", 8)
    layout = sheet.page().lines(72, 80, ["Ruel. It still turns."]).read()
    assert paragraphs(layout) == [
        "Pell Mill was rebuilt in 1921.[^1]",
        "[^1]: Ulf Berg designed it.",
        "The new wheel was made in the yard of Tor Asker, who had learnt the trade from Hanne Ruel.",
        "It still turns.",
    ]


@pytest.mark.parametrize("as_one", [False, True])
@pytest.mark.parametrize("how", ["line", "bar"])
def test_struck_out_text_is_left_out_and_underlined_text_is_not(how, as_one):
    sheet = Sheet()
    start = (Sheet() if as_one else sheet).text(72, 100, "The rent is ")
    end = (Sheet() if as_one else sheet).text(start, 100, "£900")
    sheet.text(72, 100, "The rent is £900 £750 a month.") if as_one else sheet.text(end, 100, " £750 a month.")
    sheet.pdf.line(start, 97, end, 97) if how == "line" else sheet.pdf.rect(start, 96.7, end - start, 0.5, "F")
    sheet.pdf.line(72, 101.5, start, 101.5)
    layout = sheet.read()
    assert (layout.text, layout.warnings) == ("The rent is £750 a month.", ["left out: struck-out text (£900)"])


def test_text_that_cannot_be_seen_is_left_out():
    sheet = Sheet().lines(72, 100, ["Seen."]).lines(72, 200, ["Blacked out"]).lines(700, 100, ["Off the page"])
    sheet.pdf.rect(70, 190, 80, 14, "F"), sheet.pdf.rect(70, 290, 80, 14, "F")
    with sheet.pdf.local_context(text_mode=TextMode.INVISIBLE):
        sheet.text(72, 400, "Invisible")
    sheet.pdf.set_text_color(255)
    layout = sheet.lines(72, 300, ["White on black."]).lines(72, 500, ["White on white"]).read()
    assert paragraphs(layout) == ["Seen.", "White on black."]
    assert layout.warnings == ["left out: hidden text (Blacked out; Off the page; Invisible; White on white)"]


def test_a_running_header_and_a_watermark_are_kept_once_and_apart():
    sheet = Sheet()
    for number, text in enumerate(PROSE, 1):
        (sheet.page() if number > 1 else sheet).lines(72, 30, ["Harbour Trust", "Our ref. MW-204"])
        sheet.lines(72, 400, textwrap.wrap(text, 80)).text(280, 810, f"Page {number} of 3")
        with sheet.pdf.rotation(45, 200, 420):
            sheet.text(200, 420, "DRAFT", 50)
    assert paragraphs(sheet.read()) == [*PROSE, "Harbour Trust", "Our ref. MW-204", "DRAFT"]


def test_text_drawn_twice_for_bold_is_read_once():
    assert (
        Sheet().lines(72, 100, ["Pell Mill"]).lines(72, 200, ["Ely"]).lines(72.4, 100, ["Pell Mill"]).read().text
        == "Pell Mill\n\nEly"
    )


@pytest.mark.parametrize("catalog", [None, ""], ids=["form", "pages copied from a form"])
@pytest.mark.parametrize("colon", ["", ":"])
@pytest.mark.parametrize(
    "places",
    [
        [(72, 112, 150, 100), (72, 142, 150, 130)],
        [(72, 112, 130, 100), (300, 112, 350, 100)],
        [(72, 96, 72, 100), (72, 136, 72, 140)],
        [(72, 96, 72, 100), (250, 96, 250, 100)],
    ],
    ids=["beside", "two on a line", "above", "above, two on a line"],
)
def test_a_forms_values_go_with_their_labels(places, colon, catalog):
    filled = {"Boat name": "Petrel", "Skipper": "Dag Moen"}
    labels = [(x, y, label + colon) for (x, y, _, _), label in zip(places, filled, strict=True)]
    fields = [field(x, y, f"Text{x}{y}", value) for (_, _, x, y), value in zip(places, filled.values(), strict=True)]
    assert pairs(pdf.read(annotated(labels, fields, catalog=catalog), "Form")) == filled


def test_boxes_choices_and_fields_with_no_label():
    labels = [
        (72, 110, "Type of boat:"),
        (166, 110, "Sail"),
        (236, 110, "Motor"),
        (88, 150, "Needs power"),
        (88, 170, "Has a dog"),
    ]
    labels += [(72, 212, "Berth:"), (72, 242, "Notes:"), (72, 272, "PIN:")]
    annotations = [
        box(150, 101, "a", False),
        box(220, 101, "b", True),
        box(72, 141, "c", True),
        box(72, 161, "d", False),
    ]
    annotations += [
        (150, 200, 99, 16, "/Subtype/Widget/FT/Ch/Ff 131072/T(e)/V(n)/Opt[[(s)(South Quay)][(n)(North Quay)]]")
    ]
    annotations += [
        field(150, 230, "f", ""),
        field(150, 260, "g", "1234", extra="/Ff 8192"),
        field(300, 500, "home_port", "Ely"),
    ]
    layout = pdf.read(annotated(labels, annotations), "Form")
    assert " ".join(layout.text.replace(" | ", " ").split()) == (
        "Type of boat: Motor Needs power: yes Has a dog: no Berth: North Quay Notes: PIN: home port: Ely"
    )


def test_a_table_of_fields():
    rows = [["Ida Moss", "cook", "31"], ["Tor Asker", "mate", "44"]]
    fields = [field(72 + 130 * c, 104 + 18 * r, f"t{r}{c}", v) for r, row in enumerate(rows) for c, v in enumerate(row)]
    layout = pdf.read(annotated([(72, 100, "Name"), (202, 100, "Role"), (332, 100, "Age")], fields), "Crew")
    assert records(layout) == [dict(zip(["Name", "Role", "Age"], row, strict=True)) for row in rows]


def test_a_printed_form_with_a_label_in_each_box():
    sheet, filled = Sheet(), {"Surname": "Moen", "First name": "Dag", "Town": "Hurnsk", "Boat": "Petrel"}
    for number, (label, value) in enumerate(filled.items()):
        x, y = 72 + 150 * (number % 2), 100 + 30 * (number // 2)
        sheet.pdf.rect(x, y, 150, 30), sheet.text(x + 3, y + 9, label, 7), sheet.text(x + 3, y + 24, value)
    assert pairs(sheet.read()) == filled


def test_typed_text_strike_outs_and_comments():
    annotations = [
        (150, 100, 99, 16, "/Subtype/FreeText/Contents(Dag Moen)"),
        (121, 192, 38, 11, "/Subtype/StrikeOut"),
        (400, 190, 20, 20, "/Subtype/Text/Contents(Is this right?)"),
    ]
    layout = pdf.read(
        annotated(
            [(72, 112, "Skipper:"), (72, 200, "The cook is"), (124, 200, "Eli Foss"), (162, 200, "Ulf Berg.")],
            annotations,
        ),
        "A",
    )
    assert pairs(layout) == {"Skipper": "Dag Moen"} and paragraphs(layout) == ["The cook is Ulf Berg."]
    assert layout.warnings == ["left out: comments (Is this right?)", "left out: struck-out text (Eli Foss)"]


def test_an_attachment_is_named():
    sheet = Sheet().lines(72, 100, ["See the list."])
    sheet.pdf.embed_file(bytes=b"a,b", basename="fees.csv")
    assert sheet.read().warnings == ["left out: attachments (fees.csv)"]


def test_a_form_that_only_adobe_can_draw_is_refused():
    data = annotated([(72, 100, "Please wait...")], [], catalog="/NeedsRendering true/AcroForm<</Fields[]/XFA[]>>")
    with pytest.raises(InputError, match="XFA"):
        pdf.read(data, "Form")


def test_many_threads_read_what_one_does():
    files = [Sheet().lines(72, 100, textwrap.wrap(text, 40)).page().lines(72, 100, ["End."]).data for text in PROSE]
    files.append(annotated([(72, 112, "Skipper:")], [field(150, 100, "a", "Dag Moen")]))
    alone = [pdf.read(data, "A") for data in files]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(pdf.read, files * 25, "A" * 100)) == alone * 25


WORDS = ["{}", "Name {}:", "{} and the rest of it", "{} Of The Long Quay.", "12{}", "1.", "7", "£5"]


@settings(max_examples=60, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 9), st.sampled_from(WORDS), st.integers(0, 1)),
        min_size=1,
        max_size=30,
        unique_by=lambda t: (t[0], t[1], t[3]),
    ),
    st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(0, 9), st.integers(1, 5)), max_size=14),
)
def test_no_word_is_lost_whatever_the_layout(texts, rules):
    sheet = Sheet()
    for page in (0, 1):
        for number, (column, row, words, _) in ((n, text) for n, text in enumerate(texts) if text[3] == page):
            sheet.text(42 + 110 * column, (650, 130)[page] + 14 * row, words.format(f"w{number}x"), 8)
        for is_across, column, row, length in rules:
            x, y = 40 + 110 * column, (640, 120)[page] + 14 * row
            sheet.pdf.line(x, y, x + 110 * length * is_across, y + 14 * length * (not is_across))
        sheet.page()
    text = sheet.read().text
    assert [number for number, (*_, words, _) in enumerate(texts) if "{" in words and f"w{number}x" not in text] == []
