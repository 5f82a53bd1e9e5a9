"""Made-up financial statements: line items down the side, and years or other headings across the top."""

import random
from pathlib import Path

from facthop.methods.kg_agent.tables.columns import Column
from facthop.methods.kg_agent.tables.table import Table
from facthop.methods.kg_agent.tables.views import view_of
from facthop.train.kg_agent.tables.sheets import Concept, Sheet, sections_of

_YEAR_FORMS = ["{0}"] * 14 + ["fiscal {0}", "FY{0}", "FY{1}", "fiscal year {0}", "year {0}"]
_LAYOUTS = {"by_year": 8, "years_down": 1, "by_heading": 1.5}


class StatementMaker:
    def __init__(self, path: Path, rng: random.Random) -> None:
        self._lists = {name: [line.split("|") for line in lines] for name, lines in sections_of(path).items()}
        self._rng = rng

    def _one(self, name: str) -> str:
        return self._rng.choice(self._lists[name][0])

    def sheet(self) -> tuple[Sheet, str]:
        """A statement as the planner sees it, and the name of the grammar's rule that asks about its layout."""
        rng = self._rng
        group = rng.choice(self._lists["items"])
        items = [item for item in group if rng.random() < 0.7] or group
        last, count = rng.randint(2008, 2026), rng.choice([2, 2, 2, 3, 3, 5])
        years = [str(last - n) for n in range(count)][:: rng.choice([1, 1, 1, -1])]
        [layout] = rng.choices(list(_LAYOUTS), list(_LAYOUTS.values()))
        year, name = Concept("year", [], "year", "", {"forms": _YEAR_FORMS}), self._one("names")
        if layout == "years_down":
            columns = [Column(self._one("year_keys"), years), *(self._figures(item, count) for item in items[:4])]
            measures = [Concept("", [], "money", "", {"noun": [item.lower()]}) for item in items[:4]]
            return Sheet(view_of(Table(name, columns), {}), ["year"], [year, *measures], 1), layout
        keys, form = Column(self._one("keys"), items), self._one("years")
        headers = [form.format(own, own[2:]) for own in years]
        if layout == "by_heading":
            headers = [each.format(*years) for each in rng.choice(self._lists["headings"])]
        others = self._others(len(items), years)
        table = Table(name, [keys, *(self._figures(header, len(items)) for header in headers), *others])
        view = view_of(table, {}).for_question("year" if layout == "by_year" else "")
        concepts = [Concept("", [], "other", "", {}) for _ in view.fields]
        concepts[0] = Concept("item", [], "of", "", {})
        if view.table is not table:
            concepts[-2:] = year, Concept("value", [], "money", "", {"noun": [view.fields[-1].label]})
        else:
            concepts[1 : len(headers) + 1] = [Concept("", [], "money", "", {"noun": [h.lower()]}) for h in headers]
        unused = {1: [item for item in [*group, *rng.choice(self._lists["items"])[:2]] if item not in items]}
        return Sheet(view, ["line"], concepts, 1, unused), "by_heading" if view.table is table else layout

    def _figures(self, header: str, count: int) -> Column:
        rng, sign = self._rng, self._rng.choice(["", "", "$", "£"])
        top, places = rng.choice([(90, 1), (900, 1), (9000, 0), (900_000, 0)])
        forms = rng.choices(["{}", f"{sign}{{}}", "({})"], [6, 2, 1], k=count)
        return Column(header, [form.format(f"{rng.uniform(1, top):,.{places}f}") for form in forms])

    def _others(self, count: int, years: list[str]) -> list[Column]:
        """Columns that are no year's: a change, a note's number or a section."""
        rng, found = self._rng, []
        if rng.random() < 0.3:
            found += [self._figures(each.format(*years), count) for each in rng.choice(self._lists["changes"])]
        if rng.random() < 0.12:
            found.append(Column("Note", [rng.choice(["", str(row + 2)]) for row in range(count)]))
        if rng.random() < 0.3:
            sections = rng.choice(self._lists["sections"])
            found.append(Column("section", [sections[len(sections) * row // count] for row in range(count)]))
        return found
