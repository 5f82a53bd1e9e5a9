"""JSON Lines that hold a whole base: documents, then facts with their sources, then edits."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

from facthop.errors import InputError
from facthop.formats.graphs.kbevo import triple_of
from facthop.formats.graphs.model import Graph, StoredDocument, StoredPassage
from facthop.formats.json_lines import Row
from facthop.records import Document, Edit, Fact, Passage, State
from facthop.text.ids import is_fact_id
from facthop.text.words import contains, storable

_VERSION = 1
_Places = dict[str, list[StoredPassage]]


def write(graph: Graph) -> str:
    """The whole base as text. The order is fixed, so that equal bases give equal files."""
    return "".join(json.dumps(row) + "\n" for row in _rows(graph))


def _rows(graph: Graph) -> Iterator[Row]:
    yield {"type": "facthop", "version": _VERSION}
    facts = {fact.id: fact for fact in (Fact(*triple, "import") for triple in graph.triples)}
    listed: set[tuple[str, str, int]] = set()
    for stored in graph.documents:
        passages = []
        for part in stored.passages or ():
            fields = {name: getattr(part.passage, name) for name in ("start", "end", "heading", "page", "cells")}
            parents = {"parents": part.passage.parents} if part.passage.parents else {}
            dated = {"date": part.passage.date} if part.passage.date else {}
            passages.append({**fields, **parents, **dated, "extractor": part.extractor})
            listed |= {(fact.id, s.document, s.start) for fact in part.listed for s in fact.sources}
            for fact in (*part.facts, *part.listed):
                facts[fact.id] = replace(
                    fact, sources=(facts[fact.id].sources if fact.id in facts else ()) + fact.sources
                )
        about = {"document": stored.document.name, "title": stored.document.title, "digest": stored.digest}
        yield {"type": "document", **about, "text": stored.document.text, "passages": passages}
    for fact in sorted(facts.values(), key=lambda fact: (fact.subject, fact.relation, fact.value, fact.id)):
        qualifiers = graph.qualifiers.get((fact.subject, fact.relation, fact.value)) if not fact.sources else None
        fields = fact.to_dict()
        del fields["valid_from"], fields["valid_to"]  # these follow from the passages
        for source in fields["sources"]:
            del source["section"], source["date"]
            source |= {"listed": True} if (fact.id, source["document"], source["start"]) in listed else {}
        yield {"type": "fact", **fields, **({"qualifiers": qualifiers} if qualifiers else {})}
    for number, edit in enumerate(graph.edits, 1):
        yield {"type": "edit", **edit.to_saved(), "id": number}


def read(text: str) -> Graph:
    """The graph in an export, or in other programs' lines or array of bare triples."""
    graph, own = Graph(), []
    for number, row in _numbered(text):
        if isinstance(row, dict) and row.get("type") in ("facthop", "document", "fact", "edit"):
            own.append((number, row))
        else:
            graph.triples.append(triple_of(row, f"line {number}"))
    places: _Places = {}
    for number, row in sorted(own, key=lambda item: (item[1]["type"] != "facthop", item[1]["type"] != "document")):
        try:
            _read_own(row, graph, places)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"line {number} is a damaged {row['type']} ({error}); export the base again") from error
    graph.edits.sort(key=lambda edit: edit.id)
    return graph


def _numbered(text: str) -> Iterator[tuple[int, Any]]:
    is_array = text.lstrip()[:1] == "[" and text.lstrip()[1:].lstrip()[:1] in "[{"
    for number, line in enumerate([text] if is_array else text.split("\n"), 1):
        try:
            rows = [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {number} is not JSON ({error}); correct it") from error
        yield from enumerate(rows[0], 1) if is_array else ((number, row) for row in rows)


def _read_own(row: Row, graph: Graph, places: _Places) -> None:
    if row["type"] == "facthop" and row["version"] > _VERSION:
        raise InputError("was written by a newer facthop; upgrade to read it")
    if row["type"] == "document":
        document = Document(*(_text(row[name]) for name in ("document", "title", "text")))
        _require(bool(document.name) and document.name not in places, "its name is empty or repeated")
        places[document.name] = [_passage(document, fields) for fields in row["passages"]]
        starts = [part.passage.start for part in places[document.name]]
        _require(starts == sorted(set(starts)), "its passages are out of order")
        graph.documents.append(StoredDocument(document, _text(row["digest"]), places[document.name]))
    elif row["type"] == "fact" and not row.get("sources"):
        graph.triples.append(triple := triple_of(row, "a fact"))
        for name, value in row.get("qualifiers", ()):
            graph.qualifiers.setdefault(triple, []).append((_text(name), _text(value)))
    elif row["type"] == "fact":
        _attach(row, places)
    elif row["type"] == "edit":
        graph.edits.append(_edit(row))


def _passage(document: Document, fields: Row) -> StoredPassage:
    start, end, page, extractor = (fields[name] for name in ("start", "end", "page", "extractor"))
    _require(0 <= start < end <= len(document.text) and isinstance(page, int | None), "a passage lies outside the text")
    cells = tuple((_text(column), _text(value)) for column, value in fields["cells"])
    _require(all(value for _, value in cells), "a cell is empty")
    heading, parents = _text(fields["heading"]), tuple(map(_text, fields.get("parents", ())))
    day = _text(fields.get("date", ""))
    _require(bool(re.fullmatch(r"([0-9]{4}(-[0-9]{2}){0,2})?", day)), "a date is not in ISO form")
    passage = Passage(
        document.name, start, end, document.text[start:end], document.title, heading, page, cells, parents, day
    )
    return StoredPassage(passage, extractor and _text(extractor))


def _attach(row: Row, places: _Places) -> None:
    """Adds a fact to the passages that it cites. An imported citation is checked like any other."""
    _require(row["origin"] in ("text", "table") and row["state"] in get_args(State), "unknown origin or state")
    fact = Fact(_text(row["subject"]), _text(row["relation"]), _text(row["value"]), row["origin"], row["state"])
    for cited in row["sources"]:
        parts = places[cited["document"]]
        place = bisect_right(parts, cited["start"], key=lambda part: part.passage.start) - 1
        passage = parts[place].passage
        source = passage.source(cited["start"] - passage.start, cited["end"] - passage.start)
        is_stated = contains(source.quote, fact.value) or any(fact.value == cell for _, cell in passage.cells)
        _require(place >= 0 and source.quote == cited["quote"] and is_stated, "its quote does not state it")
        part, found = parts[place], replace(fact, sources=(source,))
        is_listed = cited.get("listed") is True
        parts[place] = (
            replace(part, listed=(*part.listed, found)) if is_listed else replace(part, facts=(*part.facts, found))
        )


def _edit(row: Row) -> Edit:
    edit = Edit.from_dict({name: part for name, part in row.items() if name != "type"})
    optional = (
        edit.replaces or "",
        edit.fact_id or "",
        *edit.documents,
        *edit.matched_subjects,
        *edit.matched_relations,
        *edit.matched_values,
        *edit.matched_sentences,
        *edit.spared_sentences,
    )
    for part in (edit.subject, edit.relation, edit.value, *optional):
        _text(part)
    is_whole = {
        "set": edit.subject and edit.relation and edit.value and (not edit.fact_id or is_fact_id(edit.fact_id)),
        "answer": edit.subject and (edit.value or edit.replaces),
        "retract": is_fact_id(edit.fact_id or ""),
        **dict.fromkeys(("merge", "split"), edit.subject and edit.value),
    }
    _require(bool(is_whole[edit.action]) and isinstance(edit.id, int), "a part is missing")
    return edit


def _text(value: Any) -> str:
    _require(isinstance(value, str) and storable(value) == value, "a field is not plain text")
    return str(value)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
