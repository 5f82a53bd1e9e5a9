"""The table planner's examples, from written sheets, WikiTableQuestions, Spider and questions about prose."""

import random
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from facthop.evaluate.table_answers import as_csv
from facthop.formats.documents.delimited import read_delimited
from facthop.formats.json_lines import read_rows
from facthop.methods.kg_agent.tables.catalogue import sheet_of, table_of
from facthop.methods.kg_agent.tables.encoding import Encoding
from facthop.methods.kg_agent.tables.executor import TableExecutor
from facthop.methods.kg_agent.tables.mentions import Question, find_mentions
from facthop.methods.kg_agent.tables.table import Table
from facthop.methods.kg_agent.tables.unpivot import Unpivoted
from facthop.methods.kg_agent.tables.views import View, view_of
from facthop.train.kg_agent.tables import spider
from facthop.train.kg_agent.tables.examples import Example, example_of
from facthop.train.kg_agent.tables.questions import Grammar
from facthop.train.kg_agent.tables.search import Search
from facthop.train.kg_agent.tables.sheets import Sheet, SheetMaker, read_descriptions, sheet_from
from facthop.train.kg_agent.tables.statements import StatementMaker

_SHEET_FILES = ("sheets.txt", "free.txt")
_QUESTIONS_A_SHEET, _FREE_QUESTIONS_A_SHEET = 50, 30
_HELD_OUT_TABLES = 7  # one in this many of WikiTableQuestions' training tables
_MAX_COLUMNS = 24
_ELSEWHERE_SHARE = 0.04


def executor_for(view: View) -> TableExecutor:
    table = view.table.source if isinstance(view.table, Unpivoted) else view.table
    return TableExecutor({table.name: table}, date.today())


def table_from(name: str, text: str) -> Table | None:
    """The table as `add` would read it from a CSV file."""
    rows = [block.cells for block in read_delimited(text, name).blocks if block.cells]
    sheet = sheet_of(name, name, range(len(rows)), rows)
    return table_of(name, [sheet]) if sheet.rows else None


class Sources:
    """Draws examples. `examples` is the folder of written sheets, and `data` that of the public sets, or None."""

    def __init__(
        self, examples: Path, data: Path | None, held_out: Sequence[str], encoding: Encoding, seed: int
    ) -> None:
        self._folder, self._data, self._encoding, self._rng = (
            examples / "tables",
            data,
            encoding,
            random.Random(seed),
        )
        self._grammar, self._maker = Grammar(self._folder / "wordings.txt"), SheetMaker(self._folder, self._rng)
        self._descriptions, self._held_out = read_descriptions(*(self._folder / n for n in _SHEET_FILES)), held_out

    def written(self, count: int, *, is_held_out: bool = False) -> list[Example]:
        """Examples from the grammar. Some are asked of the wrong sheet."""
        kinds = [each for each in self._descriptions if (each.names[0] in self._held_out) == is_held_out]
        sheets = [self._maker.sheet(kinds[n % len(kinds)]) for n in range(max(count // _QUESTIONS_A_SHEET, 2))]
        found = list(self._asked(sheets, count))
        for example in self._rng.sample(found, int(_ELSEWHERE_SHARE * len(found))):
            other = self._rng.choice(sheets)
            known = {word for own in (other.view.title, *other.view.fields) for word in own.stems}
            known |= {word[:-1] if word.endswith(("e", "y")) else word for noun in other.nouns for word in noun.split()}
            own = {word for field in (example.view.title, *example.view.fields) for word in field.stems}
            if known.isdisjoint(example.question.stems) and not own.isdisjoint(example.question.stems):
                found.append(Example(example.question, other.view, scope="elsewhere", unaccounted=None))
        return found

    def free(self, count: int) -> list[Example]:
        """From the questions that were written for one kind of sheet each, with new headers and cells every time."""
        kinds = [each for each in self._descriptions if each.questions]
        drawn = [kinds[n % len(kinds)] for n in range(count // _FREE_QUESTIONS_A_SHEET)]
        pairs = [(self._maker.sheet(kind), kind.questions) for kind in drawn]
        return self._from_own([(s, q) for s, own in pairs for q in self._rng.choices(own, k=_FREE_QUESTIONS_A_SHEET)])

    def on_statements(self, count: int) -> list[Example]:
        """On financial statements, most of which have a column for each year."""
        maker = StatementMaker(self._folder / "statements.txt", self._rng)
        sheets = [maker.sheet() for _ in range(count // _FREE_QUESTIONS_A_SHEET)]
        return self._from_own([(sheet, f"<{rule}>") for sheet, rule in sheets * _FREE_QUESTIONS_A_SHEET])

    def _from_own(self, written: Sequence[tuple[Sheet, str]]) -> list[Example]:
        self._encoding.prepare([], {sheet.view for sheet, _ in written})
        drafts = ((self._grammar.draft(sheet, self._rng, question), sheet) for sheet, question in written)
        found = (example_of(draft, sheet, self._encoding.embed, self._rng) for draft, sheet in drafts if draft)
        return [example for example in found if example]

    def on_real_tables(self, count: int) -> list[Example]:
        """The written wordings, on the headers and cells of WikiTableQuestions' training tables."""
        tables = (view.table for name, view in self._views.items() if not _is_held_out(name))
        return list(self._asked([sheet for sheet in map(sheet_from, tables) if sheet], count))

    def _asked(self, sheets: Sequence[Sheet], count: int) -> Iterator[Example]:
        self._encoding.prepare([], (sheet.view for sheet in sheets))
        for number in range(count if sheets else 0):
            sheet = sheets[number % len(sheets)]
            draft = self._grammar.draft(sheet, self._rng)
            if draft and (example := example_of(draft, sheet, self._encoding.embed, self._rng)):
                yield example

    def _rows(self, name: str) -> list[dict[str, Any]]:
        return read_rows(self._data / name) if self._data else []

    @cached_property
    def _views(self) -> dict[str, View]:
        wanted = {row["table"] for row in self._rows("wikitables/train.jsonl.gz")}
        grids = (row for row in self._rows("wikitables/tables.jsonl.gz") if row["table"] in wanted)
        tables = {row["table"]: table_from("table", as_csv([row["header"], *row["rows"]])) for row in grids}
        return {
            name: view_of(table, {}) for name, table in tables.items() if table and len(table.columns) <= _MAX_COLUMNS
        }

    def wikitables(self, *, is_held_out: bool = False) -> list[Example]:
        """WikiTableQuestions' examples. One with no sketch asks for a computation that the planner lacks."""
        rows = [row for row in self._rows("wikitables/train.jsonl.gz") if row["table"] in self._views]
        rows = [row for row in rows if _is_held_out(row["table"]) == is_held_out]
        found = [replace(_answered(row, self._views[row["table"]]), unaccounted=None) for row in rows]
        self._encoding.embed([token for each in found for token in each.question.tokens if token.isalpha()])
        self._encoding.prepare([], {each.view for each in found})
        for each in () if is_held_out else found:
            mentions = find_mentions(each.question, each.view, self._encoding.embed)
            each.sketches = Search(each.question, each.view, mentions, executor_for(each.view), each.answers).sketches()
            each.scope, each.unaccounted = ("program", ()) if each.sketches else ("computation", None)
        return found

    def everyday(self) -> list[Example]:
        """Questions in free wording, with their answers, on sheets that are kept out of training."""
        folder = self._folder / "held-out"
        tables = {path.name: table_from(path.stem, path.read_text(encoding="utf-8")) for path in folder.glob("*.csv")}
        views = {name: view_of(table, {}) for name, table in tables.items() if table}
        rows = read_rows(folder / "questions.jsonl") if views else []
        return [_answered(row, views[row["sheet"]]) for row in rows]

    def spider(self) -> list[Example]:
        drafts = (spider.draft_of(row, self._rng) for row in self._rows("rules_and_dialogue/spider/dev.jsonl.gz"))
        found = (example_of(*each, self._encoding.embed, self._rng) for each in drafts if each)
        return [example for example in found if example and example.sketches]

    def about_prose(self, count: int, views: Sequence[View]) -> list[Example]:
        """Questions about documents, each put to some table."""
        squad = [row for paragraph in self._rows("reading/squad2_train.jsonl.gz") for row in paragraph["qas"]]
        sets = squad, self._rows("hotpotqa/train.jsonl.gz")
        rows = [row for own in sets for row in self._rng.sample(own, min(len(own), count // 2))]
        texts = [row["question"] for row in rows] + self._written_prose * (1 + count // 300)
        questions = (question for question in map(Question, texts) if question.tokens and len(question.tokens) < 30)
        return [
            Example(question, self._rng.choice(views), scope="elsewhere", unaccounted=None) for question in questions
        ]

    @property
    def _written_prose(self) -> list[str]:
        return (self._folder / "prose.txt").read_text(encoding="utf-8").splitlines()[1:]


def _answered(row: Mapping[str, Any], view: View) -> Example:
    return Example(Question(row["question"]), view.for_question(row["question"]), answers=row["answers"])


def _is_held_out(table: str) -> bool:
    return zlib.crc32(table.encode()) % _HELD_OUT_TABLES == 0
