"""A PDF's tables have each cell under its header, however they were drawn."""

import pytest
from pdf_helpers import Sheet, as_records, paragraphs, records

XS = [72, 172, 272, 372]
BOATS = [
    ["Boat", "Skipper", "Harbour"],
    ["Petrel", "Dag Moen", "Hurnsk"],
    ["Skua", "Ulf Berg", "Dremmet"],
    ["Tern", "Eli Foss", "Bergen"],
    ["Gannet", "Lio Brandt", "Narvik"],
    ["Eider", "Tor Asker", "Bodo"],
]
GAPS = [BOATS[0], ["Petrel", "", "Hurnsk"], ["Skua", "Ulf Berg", ""], *BOATS[3:]]
WRAPPED = [
    ["Task", "Owner", "Cost"],
    ["Paint the hull and\nthe wheelhouse", "Dag Moen", "120"],
    ["Order rope", "Hanne Ruel and\nUlf Berg", "45"],
    ["Write to the\nHarbour Board", "Eli Foss", "0"],
    ["Book the hall", "Tor Asker", "300"],
]
FEES = [
    ["Boat", "Length", "Fee"],
    ["Petrel", "12", "1,200"],
    ["Skua", "9", "950"],
    ["Tern", "14", "40"],
    ["Eider", "7", "5"],
]
ORDERS = ["rows", "columns", "lines", "backward"]


@pytest.mark.parametrize("ruled", [False, True])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("rows", [BOATS, GAPS, WRAPPED, FEES, [row[:2] for row in BOATS], BOATS[:2]])
def test_the_order_of_drawing_does_not_matter(rows, order, ruled):
    sheet = Sheet().lines(72, 90, ["These are the boats that lay in the harbour over the winter."])
    sheet.table(XS[: len(rows[0]) + 1], 120, rows, order=order, ruled=ruled, right=[1, 2] * (rows is FEES))
    layout = sheet.lines(72, 300, ["They all left in May."]).read()
    assert records(layout) == as_records(rows)
    assert paragraphs(layout)[1:] == ["They all left in May."] and not layout.warnings


@pytest.mark.parametrize("ruled", [False, True])
def test_an_empty_corner(ruled):
    rows = [["", "Pell Mill", "Vinter Hall"], ["Manager", "Tor Asker", "Hanne Ruel"], ["Town", "Hurnsk", "Dremmet"]]
    layout = Sheet().table(XS, 120, rows, ruled=ruled).read()
    assert "Manager | Tor Asker | Hanne Ruel" in layout.text
    assert [row["Pell Mill"] for row in records(layout)] == ["Tor Asker", "Hurnsk"]


@pytest.mark.parametrize("ruled", [False, True])
def test_columns_with_hardly_a_gap(ruled):
    rows = [
        ["Site", "Vans", "Town"],
        ["Pell Mill", "4", "Hurnsk"],
        ["Vinter Hall", "12", "Dremmet"],
        ["Quay", "7", "Ely"],
    ]
    assert records(Sheet().table([72, 122, 162, 222], 120, rows, ruled=ruled, right=[1]).read()) == as_records(rows)


def test_a_typewritten_table():
    lines = [
        "Boat     Skipper    Fee",
        "-------  ---------  -----",
        "Petrel   Dag Moen     120",
        "Skua     Ulf Berg      95",
    ]
    rows = [["Boat", "Skipper", "Fee"], ["Petrel", "Dag Moen", "120"], ["Skua", "Ulf Berg", "95"]]
    assert records(Sheet("Courier").lines(72, 120, lines).read()) == as_records(rows)


@pytest.mark.parametrize("names", [["Sales", "Staff", "Sales", "Staff"], ["Sales", "Staff", "Rent", "Vans"]])
def test_a_header_with_centred_groups(names):
    sheet = Sheet()
    sheet.text(200, 104, "2023"), sheet.text(320, 104, "2024")
    rows = [["Shop", *names], ["Pell", "410", "4", "520", "6"], ["Vinter", "300", "3", "280", "2"]]
    found = records(sheet.table([72, 170, 230, 290, 350], 120, rows).read())
    assert list(found[0]) == ["Shop", *(f"{2023 + number // 2} {name}" for number, name in enumerate(names))]
    assert list(found[1].values()) == rows[2]


def test_accounts_with_sections_and_currency_signs_set_apart():
    sheet = Sheet()
    sheet.text(380, 100, "2024", right=True), sheet.text(460, 100, "2023", right=True)
    rows = [
        ("Income:",),
        ("Moorings", "1,200", "900"),
        ("Events", "80", "75"),
        ("Costs:",),
        ("Wages and",),
        ("pensions", "700", "(65)"),
    ]
    for number, (label, *amounts) in enumerate(rows, 1):
        sheet.text(72, 100 + 13 * number, label)
        for x, amount in zip((380, 460), amounts, strict=False):
            sheet.text(x - 55, 100 + 13 * number, "$"), sheet.text(x, 100 + 13 * number, amount, right=True)
    assert [list(row.values()) for row in records(sheet.read())] == [
        ["Moorings", "$ 1,200", "$ 900", "Income"],
        ["Events", "$ 80", "$ 75", "Income"],
        ["Wages and pensions", "$ 700", "$ (65)", "Costs"],
    ]


def test_merged_cells_in_a_grid():
    sheet = Sheet().table(XS, 120, [["Site", "Day", "Night"], ["Pell", "Tor Asker", ""], ["", "Eli Foss", "Ulf Berg"]])
    for line in [(72, 109, 372, 109), (72, 125, 372, 125), (172, 141, 372, 141), (72, 157, 372, 157)]:
        sheet.pdf.line(*line)
    for line in [*((x, 109, x, 157) for x in (72, 172, 372)), (272, 109, 272, 125), (272, 141, 272, 157)]:
        sheet.pdf.line(*line)
    assert sheet.read().text.splitlines()[1:] == ["Pell | Tor Asker | Tor Asker", "Pell | Eli Foss | Ulf Berg"]


@pytest.mark.parametrize("order", ["rows", "columns"])
def test_rules_around_the_header_and_between_the_columns_only(order):
    sheet = Sheet().table(XS, 120, FEES, order=order)
    for line in [*((72, y, 372, y) for y in (109, 125, 260)), *((x, 109, x, 260) for x in XS)]:
        sheet.pdf.line(*line)
    assert records(sheet.read()) == as_records(FEES)


@pytest.mark.parametrize("ruled", [False, True])
def test_tables_side_by_side_and_one_under_another(ruled):
    sheet = Sheet().table([40, 100, 170, 240], 120, BOATS, ruled=ruled, bold=True)
    sheet.table([320, 380, 440, 500], 120, FEES, ruled=ruled, bold=True).table(XS, 240, WRAPPED, ruled=ruled, bold=True)
    assert records(sheet.read()) == [*as_records(BOATS), *as_records(FEES), *as_records(WRAPPED)]


@pytest.mark.parametrize("ruled", [False, True])
@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("title", ["", "Fleet list (continued)"])
@pytest.mark.parametrize("cut", [1, 3, 5])
def test_a_table_goes_on_past_a_footer_and_a_title(cut, title, repeats, ruled):
    sheet = Sheet().table(XS, 760 - 16 * cut, BOATS[:cut], ruled=ruled)
    sheet.text(72, 810, "Printed for the Harbour Trust"), sheet.text(500, 810, "Page 1")
    sheet.page().lines(72, 60, [title] * bool(title)).table(XS, 90, BOATS[:repeats] + BOATS[cut:], ruled=ruled)
    layout = sheet.read()
    assert records(layout) == as_records(BOATS) and "Printed for the Harbour Trust" in layout.text
    assert [block.page for block in layout.blocks if block.cells] == [1] * (cut - 1) + [2] * (6 - cut)


@pytest.mark.parametrize("ruled", [False, True])
def test_a_table_over_many_pages_with_a_repeated_header(ruled):
    sheet, rows = Sheet(), [[f"Boat {letter}{n}", str(n + 3), str(7 * n)] for letter in "ABCD" for n in range(45)]
    for start in range(0, 180, 45):
        (sheet.page() if start else sheet).table(XS, 60, [FEES[0], *rows[start : start + 45]], ruled=ruled)
    assert records(sheet.read()) == as_records([FEES[0], *rows])


def test_a_row_that_a_page_cuts_in_two():
    sheet = Sheet().table(XS, 740, [*WRAPPED[:2], ["Write to the", "Eli Foss", "0"]], ruled=True)
    sheet.page().table(XS, 60, [["harbour board", "", ""], WRAPPED[4]], ruled=True)
    assert [row["Task"] for row in records(sheet.read())][1:] == ["Write to the harbour board", "Book the hall"]


@pytest.mark.parametrize("ruled", [False, True])
@pytest.mark.parametrize("how", ["bold", "heading", "numbers"])
def test_another_table_on_the_next_page_keeps_its_own_header(how, ruled):
    other = (
        [["Site", "Vans", "Rent"], ["Pell", "4", "90"]]
        if how == "numbers"
        else [["Site", "Owner", "Use"], ["Pell", "Ida", "Mill"]]
    )
    sheet = Sheet().table(XS, 680, BOATS, ruled=ruled, bold=how == "bold").page()
    sheet.lines(72, 60, ["Buildings"] * (how == "heading"), size=14).table(
        XS, 90, other, ruled=ruled, bold=how == "bold"
    )
    assert records(sheet.read()) == as_records(BOATS) + as_records(other)


@pytest.mark.parametrize("is_doubtful", [False, True])
def test_a_doubtful_continuation_has_a_warning(is_doubtful):
    """Full names under a header of single words show which row is data. Single words do not."""
    rows = [[cell.split()[0] for cell in row] for row in BOATS] if is_doubtful else BOATS
    layout = Sheet().table(XS, 100, rows[:3]).page().table(XS, 100, rows[3:]).read()
    assert records(layout) == as_records(rows)
    assert ["page 2 has no header" in warning for warning in layout.warnings] == [True] * is_doubtful


def test_rows_go_on_under_a_letterhead_but_not_under_another_years_title():
    sheet = Sheet().table(XS, 680, BOATS[:3]).page().lines(72, 60, ["Harbour Trust"], size=14)
    assert records(sheet.table(XS, 90, BOATS[3:]).read()) == as_records(BOATS)
    sheet = Sheet().lines(72, 650, ["Fees 2023"], size=14).table(XS, 680, FEES[:3])
    layout = sheet.page().lines(72, 60, ["Fees 2024"], size=14).table(XS, 90, FEES[:1] + FEES[3:]).read()
    assert layout.text.index("Skua") < layout.text.index("Fees 2024") < layout.text.index("Tern")


def test_a_section_with_space_above_it_starts_no_new_table():
    sheet = Sheet().table(XS, 100, BOATS[:3], bold=True).lines(74, 165, ["Visitors:"]).table(XS, 181, BOATS[3:])
    assert records(sheet.read())[2] == as_records(BOATS)[2] | {"section": "Visitors"}


@pytest.mark.parametrize("order", ["rows", "columns"])
def test_a_form_with_no_colons_and_signatures_have_no_header(order):
    rows = [["Boat name", "Petrel"], ["Skipper", "Dag Moen"], ["Harbour", "Hurnsk"]]
    sheet = Sheet().table(XS, 100, rows, order=order)
    sheet.table([72, 300], 400, [["Ida Moss", "Tom Reyl"], ["Director", "Secretary"]], order=order)
    assert records(sheet.read()) == [{"name": "Title", label: value} for label, value in rows]


@pytest.mark.parametrize("ruled", [False, True])
def test_a_row_of_data_never_names_the_columns(ruled):
    layout = Sheet().table(XS, 100, FEES[1:], ruled=ruled).read()
    assert not records(layout) and layout.text.splitlines() == [" | ".join(row) for row in FEES[1:]]


def test_two_addresses_and_a_list_of_details_are_no_table():
    sheet = (
        Sheet()
        .lines(72, 100, ["Ida Moss", "4 Quay Road", "Hurnsk"])
        .lines(250, 100, ["Tor Asker", "19 Mill Lane", "Ely"])
    )
    sheet.lines(72, 200, ["Orla Press", "2 Loft Row", "Leeds"])
    layout = sheet.table(
        [350, 430], 200, [["Invoice:", "A-17"], ["Date:", "5 May 2024"], ["Terms:", "30 days"]], pitch=12
    ).read()
    assert paragraphs(layout) == [
        "Ida Moss\n4 Quay Road\nHurnsk",
        "Tor Asker\n19 Mill Lane\nEly",
        "Orla Press\n2 Loft Row\nLeeds",
    ]
    assert [list(row.items())[1] for row in records(layout)] == [
        ("Invoice", "A-17"),
        ("Date", "5 May 2024"),
        ("Terms", "30 days"),
    ]


@pytest.mark.parametrize("order", ["rows", "lines", "columns"])
def test_a_table_of_prose_is_not_two_columns_of_text(order):
    rows = [["Question", "Answer"]] + [
        [f"When does the {place} open in\nthe summer months?", f"The {place} opens at nine on every\nday of the week."]
        for place in ("shop", "mill", "hall", "yard")
    ]
    assert records(Sheet().table([72, 272], 100, rows, pitch=20, order=order, bold=True).read()) == as_records(rows)
