"""Invented letters, reports, invoices and forms, each with what a reader should find in it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from flat_odf import LOOKS, Cell, Document, Merged

FONTS = ("Liberation Serif", "Liberation Sans", "Carlito", "DejaVu Sans")
FIRST = ("Ida", "Tor", "Hanne", "Eli", "Dag", "Ulf", "Lio", "Zoë", "Marta", "Owen", "Priya", "René")
LAST = ("Moss", "Asker", "Ruel", "Foss", "Moen", "Berg", "Brandt", "Okafor", "Lindqvist", "Hartley-Shaw")
TOWNS = ("Hurnsk", "Dremmet", "Bergen", "Narvik", "Ely", "Upper Corvo", "St Brindle", "Köln")
SITES = ("Pell", "Vinter", "Corvo", "Brindle", "Orla", "Fellside", "Harrow", "Quay", "Linden", "Skerry")
BUILDINGS = ("Mill", "Hall", "Yard", "Wharf", "House", "Depot", "Lodge", "Works")
GOODS = (
    "Rope",
    "Deck paint",
    "Brass hinges",
    "Oak planks, planed on both sides and cut to length at the yard",
    "Delivery to Upper Corvo by the morning ferry, with unloading",
    "Labour",
    "Winter cover for the North Quay crane",
    "Bolts M8",
)
TASKS = (
    "Ask the council for leave to close the towpath during the repairs",
    "Order new signs",
    "Write to the Harbour Board about the lights on the North Quay",
    "Get three quotes for the roof, and send them round before the next meeting",
    "Book the hall",
    "Check the fire doors",
)
DEEDS = (
    "opened the new workshop at {site} after the floods of the previous winter",
    "has looked after the accounts of {site} since the trust was founded",
    "told the committee that the roof of {site} would need work before the autumn",
    "moved to {town} and now runs the evening classes at {site}",
    "agreed to lend the old maps of {town} to the exhibition",
)


@dataclass
class Sample:
    """`cells` are (what names the row, header, value). `has` must be in the text, in this order, and `lacks` not."""

    document: Document
    random: Random
    look: str
    cells: list[tuple[list[str], str, str]] = field(default_factory=list)
    has: list[str] = field(default_factory=list)
    lacks: list[str] = field(default_factory=list)

    def person(self) -> str:
        return f"{self.random.choice(FIRST)} {self.random.choice(LAST)}"

    def town(self) -> str:
        return self.random.choice(TOWNS)

    def sites(self, count: int) -> list[str]:
        return self.random.sample([f"{site} {building}" for site in SITES for building in BUILDINGS], count)

    def number(self, most: int = 900) -> str:
        return str(self.random.randint(1, most))

    def date(self) -> str:
        return f"{self.number(28)} {self.random.choice(['March', 'May', 'September'])} 2024"

    def address(self) -> str:
        return f"{self.person()}\n{self.number(90)} {self.random.choice(SITES)} Road\n{self.town()}"

    def prose(self, count: int, layout: str = "") -> None:
        deeds = (self.random.choice(DEEDS).format(site=self.sites(1)[0], town=self.town()) for _ in range(count))
        sentences = [f"{self.person()} {deed}." for deed in deeds]
        self.has += sentences
        self.document.paragraph(" ".join(sentences), layout)

    def expect(self, names: list[str], rows: list[list[str]], *, keys: int = 1, section: str = "") -> None:
        for row in rows:
            key = [*filter(None, [*row[:keys], section])]
            self.cells += [(key, name, value) for name, value in zip(names, row, strict=True) if value]

    def table(self, names: list[str], rows: list[list[str]], widths: list[float], **options: object) -> None:
        self.expect(names, rows)
        bold, align = self.random.random() < 0.75, self.random.choice(["top", "top", "middle", "bottom"])
        self.document.table([names, *rows], widths, self.look, bold=bold, align=align, **options)


def letter(s: Sample) -> None:
    d = s.document
    d.header = f"Harbour Trust, ref. MW-{s.number()}"
    d.table([[s.address(), s.address()]], [10, 7], "open", headers=0)
    d.paragraph(f"Dear {s.person()},")
    s.prose(3)
    cost, old = f"£{s.random.randint(2, 9)},500", s.person()
    d.paragraph(f"The survey cost {cost}{d.footnote('The sum is given before tax.')} and took a week.")
    d.paragraph(f"Your warden is {d.struck(old + ' Senior')} Nils Varga from now on.")
    s.has += [f"The survey cost {cost} and took a week.", "Your warden is Nils Varga from now on."]
    s.lacks += [f"{cost}1", f"{old} Senior"]
    s.table(["Site", "Due", "Rent"], [[site, s.date(), f"£{s.number()}"] for site in s.sites(3)], [5, 5, 3])
    d.paragraph("Yours sincerely,")


def report(s: Sample) -> None:
    d = s.document
    d.header, d.footer = "Annual report of the Harbour Trust", "Approved by the board"
    d.heading("The year at our sites")
    s.prose(5, 'fo:text-align="justify"')
    d.heading("Sales and staff", 2)
    rows = [[site, s.number(), s.number(9), s.number(), s.number(9)] for site in s.sites(4)]
    groups: list[Cell] = [Merged("Shop", rows=2), Merged("2023", 2), None, Merged("2024", 2), None]
    d.table([groups, [None, "Sales", "Staff", "Sales", "Staff"], *rows], [5, 2.5, 2.5, 2.5, 2.5], s.look, headers=2)
    s.expect(["Shop", "2023 Sales", "2023 Staff", "2024 Sales", "2024 Staff"], rows)
    s.prose(4)
    d.heading("Managers", 2)
    rows = [[site, s.person(), s.town(), s.person() * (s.random.random() < 0.7)] for site in s.sites(55)]
    s.table(["Site", "Manager", "Town", "Deputy"], rows, [4, 4.5, 3.5, 4.5], repeat=s.random.random() < 0.5)
    s.prose(2)


def invoice(s: Sample) -> None:
    d = s.document
    d.heading("Invoice")
    details = [["Invoice no:", f"A-{s.number()}"], ["Date:", s.date()], ["Contact:", s.person()]]
    d.table([[f"Bill to:\n{s.address()}", f"Deliver to:\n{s.address()}"]], [9, 8], "open", headers=0)
    d.paragraph("Please quote these details when you pay.")
    d.table(details, [3.5, 6], "open", headers=0)
    s.cells += [([], label.rstrip(":"), value) for label, value in details]
    d.heading("Goods and work", 2)
    items = [(good, s.random.randint(1, 20), s.random.randint(2, 300)) for good in s.random.sample(GOODS, 5)]
    rows = [[good, str(count), f"£{price}.00", f"£{count * price:,}.00"] for good, count, price in items]
    rows.append(["Total", "", "", f"£{sum(count * price for _, count, price in items):,}.00"])
    s.table(["Description", "Qty", "Price for each unit", "Amount"], rows, [8, 2, 2.6, 3])
    d.paragraph("Payment is due within thirty days.")


def form(s: Sample) -> None:
    d = s.document
    d.heading("Mooring application")
    fields = [
        ["Boat name", "Petrel"],
        ["Skipper", s.person()],
        ["Home port", s.town()],
        ["Length", f"{s.number(30)} m"],
    ]
    fields += [["Date of arrival", s.date()], ["Reason for the stay", s.random.choice(TASKS)]]
    s.cells += [([], label, value) for label, value in fields]
    d.table([[label + ":" * (s.look != "grid"), value] for label, value in fields], [5, 8], s.look, headers=0)
    d.heading("Crew", 2)
    names = s.random.sample(FIRST, 4)
    s.table(
        ["Name", "Role", "Age"],
        [[f"{n} Moen", s.random.choice(["cook", "deck hand"]), s.number(70)] for n in names],
        [5, 4, 2],
    )


def fillable(s: Sample) -> None:
    d = s.document
    d.heading("Request for a key")
    s.prose(2)
    for label, value in (("Applicant", s.person()), ("Building", s.sites(1)[0]), ("Needed from", s.date())):
        d.paragraph(f"{label}: {d.control(value)}")
        s.has.append(f"{label}: {value}")
        s.cells.append((["optional"], label, value))


def minutes(s: Sample) -> None:
    d = s.document
    d.heading("Minutes of the works committee")
    s.prose(3)
    points = s.random.sample(TASKS, 3)
    d.items(points, numbered=s.random.random() < 0.5)
    s.has += points
    d.heading("Actions", 2)
    rows = [[task, s.person(), s.date()] for task in s.random.sample(TASKS, 5)]
    s.table(["Action", "Owner", "Due"], rows, [7, 3, 4.5])
    d.heading("Wardens", 2)
    sites, both, town = s.sites(3), s.person(), s.town()
    rows = [
        [sites[0], both, both, town],
        [sites[1], s.person(), s.person(), town],
        [sites[2], s.person(), s.person(), "Bodo"],
    ]
    names = ["Site", "Morning warden", "Evening warden", "Town"]
    merged: list[list[Cell]] = [
        [sites[0], Merged(both, 2), None, Merged(town, rows=2)],
        [*rows[1][:3], None],
        [*rows[2]],
    ]
    d.table([[*names], *merged], [4, 4.5, 4.5, 3], "grid")
    s.expect(names, rows)


def newsletter(s: Sample) -> None:
    d = s.document
    d.heading("News from the harbour")
    start, layout = len(d.body), s.random.choice(["", 'fo:text-align="justify"'])
    for title in ("Spring", "Summer", "Autumn"):
        d.heading(title, 2)
        s.prose(4, layout)
        if title == "Spring":
            s.table(["Site", "Visits"], [[site, s.number()] for site in s.sites(4)], [3.4, 1.6])
        s.prose(3, layout)
    d.in_columns(start, s.random.choice([2, 2, 3]))


def statement(s: Sample) -> None:
    d = s.document
    d.footer = "Statement to the inquiry"
    d.heading("Statement")
    for _ in range(7):
        s.prose(4, 'fo:line-height="200%" fo:text-indent="1cm"')
    d.heading("Prices quoted", 2)
    names, rows = ["Site", "Town", "Price"], [[site, s.town(), f"£{s.number()}"] for site in s.sites(5)]
    d.tabbed([names, *rows], [6, 14], dotted=s.random.random() < 0.5)
    s.expect(names, rows)


def budget(s: Sample) -> None:
    names, rows = ["Item", "2023", "2024"], list[list[Cell]]()
    for section in ("Income", "Spending"):
        lines = [[item, s.number(), s.number()] for item in ("Moorings", "Events", "Shop and café")]
        s.expect(names, lines, section=section)
        rows += [[Merged(section, 3), None, None], *lines]
    s.document.table([[*names], *rows], [5, 2.5, 2.5], s.look, name="Budget")


def stock(s: Sample) -> None:
    rows = [[site, s.number(), s.town(), s.number(40), s.person()] for site in s.sites(75)]
    s.table(
        ["Site", "Crates", "Town", "Vans", "Keeper"],
        rows,
        [3.8, 1.8, 3, 1.5, 5],
        repeat=s.random.random() < 0.5,
        name="Stock",
    )


def slides(s: Sample) -> None:
    for title, names in (("Visitors", ["Site", "Adults", "Children"]), ("Repairs", ["Building", "Days", "Cost"])):
        s.table(names, [[site, s.number(), s.number()] for site in s.sites(4)], [8, 5, 5])
        s.document.slide(title)


KINDS: dict[Callable[[Sample], None], tuple[str, int]] = {
    **dict.fromkeys((letter, report, invoice, form, minutes), ("fodt", 6)),
    **dict.fromkeys((newsletter, statement), ("fodt", 3)),
    **dict.fromkeys((budget, stock), ("fods", 3)),
    fillable: ("fodt", 2),
    slides: ("fodp", 1),
}
"""Each kind's source format, and how many there are of it."""


def samples(seed: int) -> dict[str, Sample]:
    made = {}
    for kind, (ending, count) in KINDS.items():
        random = Random(f"{seed} {kind.__name__}")
        for look in random.sample(LOOKS, count):
            document = Document(ending, random.choice(FONTS), random.choice([10, 10.5, 11, 12]))
            kind(sample := Sample(document, random, look))
            made[f"{kind.__name__}-{look}"] = sample
    return made
