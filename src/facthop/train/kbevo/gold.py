"""Supervised examples with no teacher, from the triples and decompositions that data sets come with."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from facthop.evaluate.questions import parse_questions
from facthop.formats.json_lines import Row
from facthop.ingest.names import names_in
from facthop.methods.kbevo import prompts
from facthop.methods.kbevo.index import Embed, LookupSettings, TripleIndex, batch_lookup
from facthop.methods.kbevo.prompts import Query
from facthop.models.protocols import Triple
from facthop.plans import REFERENCE
from facthop.text.words import STOP_WORDS, contains, terms
from facthop.train.kbevo.examples import Trajectory


def from_gold(row: Row, embed: Embed) -> list[Trajectory]:
    """The examples in one row of a data set. A passage with its triples teaches the first phase. A question with its
    gold hops teaches the second, and the first too if it has its passages. The hops are its whole base, unless it also
    has the `triples` of all its passages."""
    if not row.get("question"):
        triples, text = _triples(row.get("extracted_triples") or row.get("triples")), row.get("text")
        return [building_example([(row.get("title") or "Passage", text)], triples)] if triples and text else []
    [question] = parse_questions([row], "the file")
    base, second = _triples(row.get("triples")), []
    passages = [(p.title, p.text) for p in (question.paragraphs if base else question.supporting) if p.text]
    for path in _derivations(row) if question.answers else ():
        if trace := _trace(question.text, path, base or path, question.answers[0], embed):
            base, second = base or path, [Trajectory(prompts.answering_prompt(question.text), trace)]
            break
    return [building_example(passages, base), *second] if passages and base else second


def building_example(passages: Sequence[tuple[str, str]], triples: Sequence[Triple]) -> Trajectory:
    return Trajectory(prompts.building_prompt(prompts.context_of(passages)), prompts.written_triples(triples))


def _triples(listed: Any) -> list[Triple]:
    whole = (row for row in listed or () if isinstance(row, list) and len(row) == 3)
    parts = ([str(part).strip(" .") for part in row] for row in whole)
    return list(dict.fromkeys((s, r, v) for s, r, v in parts if s and r and v))


def _derivations(row: Row) -> Iterator[list[Triple]]:
    """2WikiMultiHopQA's evidences, MuSiQue's steps, and R4C's derivations with the tersest first."""
    if row.get("evidences"):
        yield _triples(row["evidences"])
    if steps := row.get("question_decomposition"):
        yield _triples([_of_step(step, [earlier["answer"] for earlier in steps]) for step in steps])
    derived = [_triples([step[2] for step in derivation]) for derivation in row.get("derivations") or ()]
    yield from sorted(derived, key=lambda triples: len(str(triples)))


def _of_step(step: Row, answers: list[str]) -> list[str]:
    earlier = [answers[int(number) - 1] for number in REFERENCE.findall(step["question"])]
    asked = REFERENCE.sub(lambda found: answers[int(found[1]) - 1], step["question"])
    subject, arrow, relation = asked.partition(" >> ")
    if not arrow:
        subject = next(iter(earlier), "") or max((asked[a:b] for a, b in names_in(asked)), key=len, default="")
        rest = re.findall(r"\w+", asked.replace(subject, " ").lower())
        relation = " ".join(word for word in rest if word not in STOP_WORDS or word in ("when", "where"))
    return [subject, relation, step["answer"]]


def _trace(question: str, path: list[Triple], base: list[Triple], answer: str, embed: Embed) -> str | None:
    """The trace that walks the path out from the question, with real lookups in the base, if it reaches the answer."""
    look_up = batch_lookup([TripleIndex(base, embed, LookupSettings())], embed)
    known, left, hops = terms(question), list(path), []
    while ways := [(t, way) for turn in (1, -1) for t in left if terms((way := t[::turn])[0]) <= known]:
        triple, (entity, relation, value) = ways[0]
        [result] = look_up([(0, query := Query(entity, relation))])
        if value not in (found for found, _ in result.hits):
            return None
        hops.append(("", query, result.text, value))
        known |= terms(value)
        left.remove(triple)
    is_choice = len(hops) > 1 and (answer.lower() in ("yes", "no") or contains(question, answer))
    is_reached = is_choice or any(contains(hop[3], answer) for hop in hops)
    return prompts.written_trace(hops, answer) if is_reached else None
