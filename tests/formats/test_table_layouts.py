"""Each cell lands under its own header, however the table is laid out."""

import io
import json
import tracemalloc

import openpyxl
import pytest
from file_helpers import layout_of, rows_of

from facthop import InputError
from facthop.formats.documents.office.number_formats import shown_number

SALES = ["Shop=Pell; 2023 Sales=410; 2023 Staff=4; 2024 Sales=520; 2024 Staff=6"]
LAYOUTS = {
    "groups": ("Shop,2023,,2024,/,Sales,Staff,Sales,Staff/Pell,410,4,520,6", SALES),
    "groups, key below": (",2023,,2024,/Shop,Sales,Staff,Sales,Staff/Pell,410,4,520,6", SALES),
    "groups repeated": ("Shop,2023,2023,2024,2024/Shop,Sales,Staff,Sales,Staff/Pell,410,4,520,6", SALES),
    "groups set right": (",,2023,,2024/Shop,Sales,Staff,Sales,Staff/Pell,410,4,520,6", SALES),
    "one group of words": (
        "Site,Warden,,Phone/,Morning,Evening,/Pell,Tor,Lio,204",
        ["Site=Pell; Warden Morning=Tor; Warden Evening=Lio; Phone=204"],
    ),
    "years with a centred label and a unit": (
        ",,Year ended May,/,2024,2023,2022/,,(in millions),/Sales,$5,$6,$7",
        [
            "column 1=Sales; Year ended May 2024 (in millions)=$5; Year ended May 2023 (in millions)=$6; "
            "Year ended May 2022 (in millions)=$7"
        ],
    ),
    "years under a remark": ("Report date:,2024-05-01/Name,2023,2024/Ida,5,6", ["Name=Ida; 2023=5; 2024=6"]),
    "years over amounts like years": ("Item,2023,2024/Sales,1950,2010", ["Item=Sales; 2023=1950; 2024=2010"]),
    "a header again for other dates": (
        "Fund,May 2023,May 2024/Roof,5,6/Fund,May 2021,May 2022/Roof,3,4",
        ["Fund=Roof; May 2023=5; May 2024=6", "Fund=Roof; May 2021=3; May 2022=4"],
    ),
    "a header on each page": ("name,fee/Ida,5/name,fee/Tom,7", ["name=Ida; fee=5", "name=Tom; fee=7"]),
    "a blank corner": (
        ",Pell,Vinter/Manager,Tor,Eli/Staff,4,5/Rooms,6,7",
        [
            "column 1=Manager; Pell=Tor; Vinter=Eli",
            "column 1=Staff; Pell=4; Vinter=5",
            "column 1=Rooms; Pell=6; Vinter=7",
        ],
    ),
    "a blank corner and one column": (
        ",Pell/Manager,Tor/Town,Ely",
        ["column 1=Manager; Pell=Tor", "column 1=Town; Pell=Ely"],
    ),
    "units in brackets": ("name,length/(text),(m)/Skua,12", ["name=Skua; length (m)=12"]),
    "units of every column": (
        "time,area/s,m2/1,7/2,8",
        ["time (s)=1; area (m2)=7", "time (s)=2; area (m2)=8"],
    ),
    "no units": ("name,fee/Ida,TBC/Tom,5/Ann,6", ["name=Ida; fee=TBC", "name=Tom; fee=5", "name=Ann; fee=6"]),
    "sections and a total": (
        "Ticket,Price/Summer,/Day,£12/Winter,/Day,£7/Total,£19",
        ["Ticket=Day; Price=£12; section=Summer", "Ticket=Day; Price=£7; section=Winter", "Ticket=Total; Price=£19"],
    ),
    "a sum with no label closes its section": (
        ",2024/Charges:,/Fees,27/Fines,3/,30/Other,17/Rent,4",
        [
            *(f"column 1={row}; section=Charges" for row in ("Fees; 2024=27", "Fines; 2024=3")),
            *("column 1=Other; 2024=17", "column 1=Rent; 2024=4"),
        ],
    ),
    "a section after an empty row": (
        "Name,Town/Ida,York//Former staff,/Ann Lee,Hull",
        ["Name=Ida; Town=York", "Name=Ann Lee; Town=Hull; section=Former staff"],
    ),
    "a record with one cell": ("Name,Town/Ida,/Tom,York/Ann,Ely", ["Name=Tom; Town=York", "Name=Ann; Town=Ely"]),
    "side by side, of two heights": (
        "Boat,Berth,,Van,Bay/Petrel,4,,Clover,7/Skua,5,,,",
        ["Boat=Petrel; Berth=4", "Boat=Skua; Berth=5", "Van=Clover; Bay=7"],
    ),
    "a column that is only a space": (
        "Name,Town,,Sales,Staff/Ida,York,,410,4",
        ["Name=Ida; Town=York; Sales=410; Staff=4"],
    ),
    "one below another": (
        "Boats/Boat,Harbour/Petrel,Hurnsk//Vans/Van,Depot/Clover,York",
        ["Boat=Petrel; Harbour=Hurnsk", "Van=Clover; Depot=York"],
    ),
    "a form with no colons": ("Invoice,204/Customer,Acme", ["name=t; Invoice=204", "name=t; Customer=Acme"]),
    "a form of two pairs a row": (
        "Owner:,Ida,Berth:,12/Boat:,,Fee:,£80",
        ["name=t; Owner=Ida; Berth=12", "name=t; Fee=£80"],
    ),
    "sums below": (
        "Item,Price,Amount/Rope,40,80/Chain,10,30/,VAT,22",
        ["Item=Rope; Price=40; Amount=80", "Item=Chain; Price=10; Amount=30", "Price=VAT; Amount=22"],
    ),
}


def as_workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([cell or None for cell in row])
    return saved(book)


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("kind", LAYOUTS)
def test_a_layout_reads_the_same_from_a_csv_file_a_sheet_and_a_page(kind):
    text, expected = LAYOUTS[kind]
    rows = [line.split(",") for line in text.split("/")]
    page = "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in rows)
    assert rows_of(layout_of("t.csv", text.replace("/", "\n"))) == expected
    assert rows_of(layout_of("t.xlsx", as_workbook(rows))) == expected
    assert rows_of(layout_of("t.html", page)) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ida,5,6/Tom,7,8/Ann,9,10", "the row of Ida is read as a header"),
        ("Boat,Harbour/Petrel,Hurnsk//Van,Depot/Clover,York", "the row of Van is read as a part of the table above"),
        ("Name,Town/Sales,/Ida,York/Works,/Ann,Hull", "such as Sales, are read as the titles"),
        ("Boat,Skipper,,Van,Driver/Petrel,Dag,,Clover,Eli", "the columns from Van on are read as a table of their own"),
    ],
)
def test_a_layout_that_fits_two_readings_gets_a_warning(text, words):
    [warning] = layout_of("t.csv", text.replace("/", "\n")).warnings
    assert words in warning


def test_rows_that_a_filter_or_an_outline_folds_away_are_read():
    book = openpyxl.Workbook()
    for row in (["name", "fee"], ["Ida", 5], ["Tom", 6], ["Ann", 7], ["Bo", 8]):
        book.active.append(row)
    book.active.auto_filter.ref = "A1:B3"
    book.active.auto_filter.add_filter_column(0, ["Ida"])
    book.active.row_dimensions.group(4, hidden=True)
    book.active.row_dimensions[3].hidden = book.active.row_dimensions[5].hidden = True
    assert rows_of(layout_of("t.xlsx", saved(book))) == ["name=Ida; fee=5", "name=Tom; fee=6", "name=Ann; fee=7"]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (12, 'General" kg"', "12 kg"),
        (12.5, "0.0\\ \\k\\m", "12.5 km"),
        (1200.5, "#,##0.00\\ [$€-407]", "1200.50 €"),
        (1200, "[$GBP]\\ #,##0", "GBP 1200"),
        (-5, '_-"£"* #,##0.00_-;\\-"£"* #,##0.00_-;_-"£"* "-"??_-', "-£5.00"),
        (0, '_-"£"* #,##0.00_-;\\-"£"* #,##0.00_-;_-"£"* "-"??_-', "£0.00"),
        (-1200, "#,##0_);[Red](#,##0)", "-1200"),
        (-5, '0" Cr";0" Dr"', "5 Dr"),
        (0, '"£"0;-"£"0;"Free"', "Free"),
        (2_500_000, '0.0,,"m"', "2.5m"),
        (2_500_000, "#,##0,", "2500000"),
        (1, '[=1]0" day";0" days"', "1 day"),
        (1 / 3, "0%", "33.33%"),
        (7, '0"%"', "7%"),
        (10.498, '"£"0.00', "£10.50"),
        (0.00042, "0.00", "0.00042"),
        (204, '"INV-"0000', "INV-0204"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (1.5, "# ?/?", "1.5"),
        (45356.75, "d mmm yy h:mm AM/PM", "2024-03-05 18:00"),
        (1.25, "[h]:mm", "30 hours"),
        (0.1 + 0.2, "General", "0.3"),
    ],
)
def test_a_number_keeps_what_its_format_says(value, code, shown):
    assert shown_number(value, code) == shown


def sparse_workbook(count):
    book = openpyxl.Workbook()
    book.active.append(["name", *(f"c{number}" for number in range(count))])
    for number in range(count):
        book.active.append({1: f"Shop{number}", number + 2: "York"})
    book.active.merge_cells(f"A{count + 3}:B{count + 3}")
    return saved(book)


SPARSE = {
    "t.csv": lambda count: (
        "name" + "".join(f",c{n}" for n in range(count)) + "".join(f"\nShop{n},York" for n in range(count))
    ),
    "t.json": lambda count: json.dumps([{"name": f"Shop{n}", f"c{n}": "York"} for n in range(count)]),
    "t.xlsx": sparse_workbook,
}


@pytest.mark.parametrize("name", SPARSE)
def test_a_sparse_table_costs_memory_in_step_with_its_filled_cells(name):
    def peak(count):
        data = SPARSE[name](count)
        tracemalloc.start()
        try:
            assert len(rows_of(layout_of(name, data))) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    layout_of(name, SPARSE[name](3))
    assert peak(600) < 6 * peak(150)


def test_a_stray_far_cell_is_named():
    text = "name,city\nFirst,Leeds" + "," * 16382 + "x\n" + "".join(f"Shop{number},York\n" for number in range(5000))
    with pytest.raises(InputError, match="line 2 has more cells than the header's 2"):
        layout_of("wide.csv", text)
