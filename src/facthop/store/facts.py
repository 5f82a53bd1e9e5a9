"""Facts and the spans that state them."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import Any

from facthop.records import Fact, Source, section_of
from facthop.store.database import Database
from facthop.store.documents import STRUCTURE_EXTRACTOR, parents_in
from facthop.text.ids import fact_id
from facthop.text.periods import Period, period_of
from facthop.text.values import typed_form
from facthop.text.words import key

_SELECT = """SELECT f.subject, f.relation, f.value, f.origin, f.state,
    d.name, s.start, s.end, substr(p.text, s.start - p.start + 1, s.end - s.start), p.page,
    p.title, p.heading, p.parents, coalesce(p.date, ''), f.valid_from, f.valid_to, p.id
    FROM facts f LEFT JOIN sources s ON s.fact = f.id LEFT JOIN passages p ON p.id = s.passage
    LEFT JOIN documents d ON d.id = p.document WHERE in_scope(d.name)"""
_ORDER = "ORDER BY f.subject_key, f.relation, f.value, f.id, d.name, s.start"
_ANY = "IN (SELECT value FROM json_each(?))"
_INSERT = "INSERT OR IGNORE INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL)"
_MAX_TOUCHING = 20_000  # in each direction
_SAMPLE = 300
_MANY_VALUED_SHARE = 0.25


class Facts:
    def __init__(self, database: Database) -> None:
        self._db = database

    def replace(self, passage: int, facts: list[Fact], extractor: str) -> None:
        """Make these the passage's facts, beside those of its structure. One that other passages state keeps those."""
        self._db.execute("DELETE FROM sources WHERE passage = ? AND extractor != ?", passage, STRUCTURE_EXTRACTOR)
        self.add(passage, facts, extractor)

    def add(self, passage: int, facts: list[Fact], extractor: str) -> None:
        if not facts:
            return
        self._insert([(f.subject, f.relation, f.value, f.origin, f.state) for f in facts])
        day = self._db.value("SELECT coalesce(date, '') FROM passages WHERE id = ?", passage)
        self._db.execute_many(
            "INSERT OR IGNORE INTO sources VALUES (?, ?, ?, ?, ?, nullif(?, ''), nullif(?, ''))",
            (
                (fact.id, passage, source.start, source.end, extractor, *period_of_fact(fact, source.quote, day))
                for fact in facts
                for source in fact.sources
            ),
        )

    def add_imported(self, triples: Iterable[tuple[str, str, str]]) -> int:
        """Returns how many were new."""
        return self._insert([(*triple, "import", "asserted") for triple in triples])

    def qualify(self, qualifiers: Mapping[tuple[str, str, str], Iterable[tuple[str, str]]]) -> None:
        """Add to the qualifiers of imported facts. The column maps each name to a list of values."""
        for triple, new in qualifiers.items():
            pairs = sorted({*self.qualifiers(triple), *new})
            listed = {name: [value for _, value in group] for name, group in groupby(pairs, key=lambda pair: pair[0])}
            self._db.execute("UPDATE facts SET qualifiers = ? WHERE id = ?", json.dumps(listed), _imported_id(triple))

    def qualifiers(self, triple: tuple[str, str, str]) -> list[tuple[str, str]]:
        return _pairs(self._db.value("SELECT qualifiers FROM facts WHERE id = ?", _imported_id(triple)))

    def all_qualifiers(self) -> dict[tuple[str, str, str], list[tuple[str, str]]]:
        rows = self._db.execute("SELECT subject, relation, value, qualifiers FROM facts WHERE qualifiers IS NOT NULL")
        return {row[:3]: _pairs(row[3]) for row in rows}

    def relations(self) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT DISTINCT relation FROM facts")]

    def imported_types(self, relation: str, most: int, each: int) -> dict[str, list[str]]:
        """The commonest values of the relation, each with some of its subjects."""
        rows = self._db.execute(
            """SELECT value, json_group_array(subject) FROM facts WHERE relation = ? AND origin = 'import'
            GROUP BY value ORDER BY count(*) DESC, value LIMIT ?""",
            *(relation, most),
        )
        return {kind: sorted(json.loads(subjects))[:each] for kind, subjects in rows}

    def stating(self, triple: tuple[str, str, str]) -> Fact | None:
        """A fact that holds now and is spelt just so."""
        where = "f.subject_key = ? AND f.subject = ? AND f.relation = ? AND f.value = ? AND f.state = 'asserted'"
        return next(iter(_grouped(self._db.execute(f"{_SELECT} AND {where} {_ORDER}", key(triple[0]), *triple))), None)

    def imported(self, most: int = -1) -> list[tuple[str, str, str]]:
        return self._db.execute("SELECT subject, relation, value FROM facts WHERE origin = 'import' LIMIT ?", most)

    def any(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM facts LIMIT 1"))

    def any_beside_tables(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM facts WHERE origin != 'table' LIMIT 1"))

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM facts"))

    def stated_in(self, passage: int, *, by_structure: bool = False) -> list[Fact]:
        """The facts of its row or its sentences; or else those of its lists and fields."""
        sql = f"{_SELECT} AND s.passage = ? AND (s.extractor = ?) = ? {_ORDER}"
        return _grouped(self._db.execute(sql, passage, STRUCTURE_EXTRACTOR, by_structure))

    def with_words(self, words: str) -> list[Fact]:
        """The facts whose subject or value has these words together."""
        where = "instr(' ' || f.subject_key || ' | ' || f.value_key || ' ', ?)"
        return _grouped(self._db.execute(f"{_SELECT} AND {where} {_ORDER}", f" {key(words)} ")) if key(words) else []

    def _insert(self, facts: Sequence[tuple[str, str, str, str, str]]) -> int:
        typed = cache(lambda value: typed_form(value) or (None, None))
        rows = [(fact_id(*fact), *fact, key(fact[0]), key(fact[2]), *typed(fact[2])) for fact in facts]
        return self._db.execute_many(_INSERT, rows)

    def get(self, identifier: str) -> Fact | None:
        return next(iter(_grouped(self._db.execute(f"{_SELECT} AND f.id = ? {_ORDER}", identifier))), None)

    def all(self) -> list[Fact]:
        return _grouped(self._db.execute(f"{_SELECT} {_ORDER}"))

    def about(self, entities: Iterable[str]) -> list[Fact]:
        return _grouped(self._db.execute(f"{_SELECT} AND f.subject_key {_ANY} {_ORDER}", json.dumps(list(entities))))

    def touching(self, entities: Iterable[str], most: int = _MAX_TOUCHING) -> list[tuple[int | None, Fact]]:
        """Facts from and to the entities, once for each passage that states them. With -1, `most` is no limit."""
        wanted = json.dumps(list(entities))
        queries = (f"{_SELECT} AND f.{end} {_ANY} {_ORDER} LIMIT ?" for end in ("subject_key", "value_key"))
        rows = dict.fromkeys(row for query in queries for row in self._db.execute(query, wanted, most))
        return [(row[-1], _grouped([row])[0]) for row in rows]

    def hop(self, keys: Iterable[str], relation: str | None, *, backwards: bool) -> list[Any]:
        """The key and spelling of the near end, the relation, the far end and the origin, of facts that hold now."""
        near, far = ("value", "subject") if backwards else ("subject", "value")
        index = near if backwards or relation is None else "relation"
        return self._db.execute(
            f"""SELECT f.{near}_key, f.{near}, f.relation, f.{far}, f.origin FROM json_each(?1) wanted
            CROSS JOIN facts f INDEXED BY facts_by_{index} ON f.{near}_key = wanted.value
            WHERE f.state = 'asserted' AND {"?2 IS NULL" if relation is None else "f.relation = ?2"}""",
            *(json.dumps(list(keys)), relation),
        )

    def all_imported_hops(self, relation: str, most: int, *, backwards: bool) -> list[tuple[str, str, str]] | None:
        """The near end's key and both ends of each fact of the relation, if they are few enough and all imported."""
        near, far = ("value", "subject") if backwards else ("subject", "value")
        sql = (
            f"SELECT CASE origin WHEN 'import' THEN {near}_key END, {near}, {far} FROM facts WHERE relation = ? LIMIT ?"
        )
        rows = self._db.execute(sql, relation, most + 1)
        return None if len(rows) > most or any(row[0] is None for row in rows) else rows

    def ends_of(self, relation: str, most: int, *, backwards: bool) -> list[tuple[str, str]]:
        """Its subjects or, backwards, its values, each with the fact's origin."""
        sql = f"SELECT DISTINCT {'value' if backwards else 'subject'}, origin FROM facts WHERE relation = ? LIMIT ?"
        return self._db.execute(sql, relation, most)

    def spellings(self, keys: Iterable[str]) -> list[str]:
        sql = f"SELECT subject FROM facts WHERE subject_key {_ANY} UNION SELECT value FROM facts WHERE value_key {_ANY}"
        return [row[0] for row in self._db.execute(sql, *[json.dumps(list(keys))] * 2)]

    def is_imported_name(self, name: str) -> bool:
        """Whether an imported fact has the name, in exactly this spelling."""
        ends = "(subject_key = ?1 AND subject = ?2 OR value_key = ?1 AND value = ?2)"
        return bool(self._db.value(f"SELECT 1 FROM facts WHERE origin = 'import' AND {ends} LIMIT 1", key(name), name))

    def subjects_starting(self, name: str) -> list[str]:
        """The subjects that are this name and then more words."""
        sql = "SELECT DISTINCT subject FROM facts WHERE subject_key > ?1 || ' ' AND subject_key < ?1 || '!' LIMIT 50"
        return sorted(row[0] for row in self._db.execute(sql, key(name)))

    def names_with_brackets(self) -> list[str]:
        sql = "SELECT {0} FROM facts WHERE origin != 'text' AND {0} LIKE '% (%)'"
        return sorted(row[0] for row in self._db.execute(f"{sql.format('subject')} UNION {sql.format('value')}"))

    def has_relation(self, relation: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM facts WHERE relation = ? LIMIT 1", relation))

    def is_many_valued(self, relation: str) -> bool:
        """Whether, in a sample, one document, dated section or import often gives a subject several values of it."""
        rows = self._db.execute(
            """SELECT DISTINCT f.subject_key, p.document, p.date, f.value_key
            FROM (SELECT * FROM facts WHERE relation = ? AND state = 'asserted' ORDER BY subject_key LIMIT ?) f
            LEFT JOIN sources s ON s.fact = f.id LEFT JOIN passages p ON p.id = s.passage""",
            *(relation, _SAMPLE),
        )
        counts = Counter(row[:3] for row in rows)
        return sum(count > 1 for count in counts.values()) >= max(_MANY_VALUED_SHARE * len(counts), 1)


def _imported_id(triple: tuple[str, str, str]) -> str:
    return fact_id(*triple, "import", "asserted")


def _pairs(column: str | None) -> list[tuple[str, str]]:
    return [(name, value) for name, values in json.loads(column or "{}").items() for value in values]


def _source(row: Any) -> Source:
    document, start, end, quote, page, title, heading, parents, day = row[5:14]
    return Source(document, start, end, quote, page, section_of(title, heading, parents_in(parents)), day)


def _grouped(rows: list[Any]) -> list[Fact]:
    return [
        Fact(subject, relation, value, origin, state, tuple(_source(row) for row in group if row[5]), start, end)
        for (subject, relation, value, origin, state, start, end), group in groupby(rows, lambda r: r[:5] + r[14:16])
    ]


def period_of_fact(fact: Fact | None, quote: str, written_on: str) -> Period:
    """When the fact holds. A table's row holds from its document's date, since its own dates are values."""
    if fact and fact.origin == "table":
        return Period(written_on)
    return period_of(quote, written_on, fact.value if fact else "")
