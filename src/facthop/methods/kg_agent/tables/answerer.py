"""Answers a question from the tables of a base: picks the tables that it may be about, and the likeliest program."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from weakref import WeakKeyDictionary

import numpy as np

from facthop.methods.kg_agent.tables.catalogue import Catalogue
from facthop.methods.kg_agent.tables.citations import answer_of
from facthop.methods.kg_agent.tables.conditions import index_of
from facthop.methods.kg_agent.tables.confidence import with_confidence
from facthop.methods.kg_agent.tables.executor import TableExecutor
from facthop.methods.kg_agent.tables.mentions import Question
from facthop.methods.kg_agent.tables.periods import years_in
from facthop.methods.kg_agent.tables.plain_words import program_in_words
from facthop.methods.kg_agent.tables.planner import Candidate, Plan, TablePlanner
from facthop.methods.kg_agent.tables.sketches import FIRST_MENTION
from facthop.methods.kg_agent.tables.table import Table
from facthop.methods.kg_agent.tables.views import Field, View, in_words, view_of
from facthop.records import Answer, Computation
from facthop.text.words import key

_MAX_TABLES = 3
_MAX_COLUMNS = 30
_LEAST_SCOPE, _RIVAL, _CLEARLY = 0.1, 0.5, 0.9
_LINKED = {"join": 0.5, "count_related": 0.9}
_A_WORD = 6  # how much likelier a table becomes with each word of the question that it accounts for


@dataclass(frozen=True)
class TableAnswer:
    """An answer from tables. `is_computation` says that the question asks a table for more than a named row's cell,
    whether or not a program was found. `candidate` is the likeliest program, even if the answer is unknown. `columns`
    has the keys of its table's headers, and `unaccounted_words` the words that ask for what it lacks.
    `is_about_figures` says that it asks for arithmetic on a row that it names in full, across years, and so is not
    about prose."""

    answer: Answer
    candidate: Candidate | None
    is_computation: bool
    is_imported: bool
    columns: frozenset[str]
    unaccounted_words: Sequence[str]
    is_about_figures: bool


class TableAnswerer:
    def __init__(self, planner: TablePlanner) -> None:
        self._planner = planner
        self._views: WeakKeyDictionary[Catalogue, dict[Table, View]] = WeakKeyDictionary()

    def answer(self, text: str, catalogue: Catalogue, *, guess: bool, threshold: float | None) -> TableAnswer | None:
        """The likeliest table's answer, or None if the question is about no table."""
        question, today = Question(text), date.today()
        if question.is_too_long or not question.content or not catalogue.tables:
            return None
        executor, views = TableExecutor(catalogue.tables, today), self._shortlist(question, catalogue)
        self._planner.encoding.prepare([question], views)
        plans = [self._planner.plan(question, view, executor, least_scope=_LEAST_SCOPE * (not guess)) for view in views]
        plans = [
            with_confidence(plan, self._planner.weights)
            for plan in plans
            if guess or 1 - plan.scope["elsewhere"] >= _LEAST_SCOPE
        ]
        if not plans:
            return None
        plan, candidate = _likeliest(plans, guess=guess)
        least = self._planner.threshold if threshold is None else threshold
        if candidate and (guess or replace(plan, candidates=[candidate]).answer(least)):
            answer = answer_of(text, candidate.program, candidate.results[-1], candidate.members, catalogue, today)
            answer = replace(answer, confidence=candidate.confidence, topics=_topics(plan, candidate))
        else:
            answer = _unknown(plan, candidate, today)
        share = plan.scope["computation"] + plan.scope["program"] * (1 - plan.lookup_share)
        is_computation = candidate.is_computation if candidate and answer.answers else share > 0.5
        table = catalogue.tables[plan.view.table.name]
        is_imported = catalogue.origins[table].sheets[0].origin == "import"
        columns = frozenset(key(column.name) for column in table.columns)
        is_about_figures = share > _CLEARLY and _names_row_and_year(plan)
        return TableAnswer(
            answer, candidate, is_computation, is_imported, columns, plan.unaccounted_words, is_about_figures
        )

    def _shortlist(self, question: Question, catalogue: Catalogue) -> list[View]:
        tables, embed = list(catalogue.tables.values()), self._planner.encoding.embed
        if len(tables) > _MAX_TABLES:
            texts = [in_words(f"{table.name}: {', '.join(c.name for c in table.columns)}") for table in tables]
            similarities = dict(zip(tables, embed(texts) @ embed([question.text])[0], strict=True))
            tables.sort(key=lambda table: -_shared_words(question, table) - 4 * similarities[table])
        views = self._views.setdefault(catalogue, {})
        views |= {table: view_of(table, catalogue.tables) for table in tables[:_MAX_TABLES] if table not in views}
        return [self._narrowed(question, views[table].for_question(question.text)) for table in tables[:_MAX_TABLES]]

    def _narrowed(self, question: Question, view: View) -> View:
        """Of a wide table, the key and the columns that are most like the question's words or that hold one."""
        if len(view.fields) <= _MAX_COLUMNS:
            return view
        embed, asked = self._planner.encoding.embed, {question.stems[place] for place in question.content}
        scores = (
            embed([own.label.lower() for own in view.fields]) @ embed([question.tokens[p] for p in question.content]).T
        ).max(axis=1)
        scores += [len(asked.intersection(own.stems)) + 0.5 * _holds(own, asked) for own in view.fields]
        scores[0] = np.inf
        return View(
            view.table, [view.fields[place] for place in sorted(np.argsort(-scores, kind="stable")[:_MAX_COLUMNS])]
        )


def _names_row_and_year(plan: Plan) -> bool:
    keys = (match for mention in plan.mentions if (match := mention.matches.get(1)))
    has_years = any(years_in(own.name) or own.is_years for own in plan.view.table.columns[1:])
    return has_years and bool(years_in(plan.question.text)) and any(own.exact and own.way == "same" for own in keys)


def _holds(field: Field, words: set[str]) -> bool:
    return field.has_words and not words.isdisjoint(index_of(field.column).postings.keys() & words)


def _shared_words(question: Question, table: Table) -> float:
    """How many of the question's words the table has. One in a cell counts half."""
    asked, fields = (
        {question.stems[place] for place in question.content},
        [Field(c, in_words(c.name)) for c in table.columns],
    )
    named = asked.intersection(word for own in (View(table, ()).title, *fields) for word in own.stems)
    return len(named) + 0.5 * sum(any(_holds(own, {word}) for own in fields) for word in asked - named)


def _accounted(plan: Plan, candidate: Candidate | None) -> float:
    """How many of the question's words the table's name, the program's columns and its values stand for. A word that
    takes a join counts less, as the other table has it of its own."""
    view, question = plan.view, plan.question
    weights = dict.fromkeys([*view.title.stems, *view[1].stems], 1.0)
    for each in candidate.sketch if candidate else ():
        own = view[each.column] if each.column else view.title
        mention = (
            plan.mentions[each.slot - FIRST_MENTION] if each.slot >= FIRST_MENTION and each.name != "absent" else None
        )
        words = (*own.stems, *(question.stems[mention.first : mention.last] if mention else ()))
        weights = dict.fromkeys(words, _LINKED.get(own.call[0], 1.0) if own.call else 1.0) | weights
        if own.call[:1] == ("join",):
            weights |= {word: 1.0 for link in view.fields if link.column.name == own.call[1] for word in link.stems}
    return sum(weights.get(word, 0) for word in {question.stems[place] for place in question.content})


def _likeliest(plans: Sequence[Plan], *, guess: bool) -> tuple[Plan, Candidate | None]:
    """The best plan and its candidate. Tables that give different answers share the confidence."""
    firsts = [next((c for c in plan.candidates if c.members or not guess), None) for plan in plans]
    weights = [
        (1 - plan.scope["elsewhere"] + 1e-6)
        * (0.1 + (first.confidence if first else 0))
        * _A_WORD ** _accounted(plan, first)
        for plan, first in zip(plans, firsts, strict=True)
    ]
    best = int(np.argmax(weights))
    if not (candidate := firsts[best]):
        return plans[best], None
    rivals = (
        w * c.confidence
        for w, c in zip(weights, firsts, strict=True)
        if c and c.confidence >= _RIVAL and c.members and sorted(c.members) != sorted(candidate.members)
        if not _only_counts(c, plans[best].view.table)
    )
    return plans[best], replace(
        candidate, confidence=candidate.confidence * weights[best] / (weights[best] + sum(rivals))
    )


def _only_counts(candidate: Candidate, table: Table) -> bool:
    """Whether it looks up how many rows of that table a name has, which the table's own plan could have counted."""
    counted = (call.arguments[2] for call in candidate.program if call.tool == "count_related")
    return candidate.is_lookup and table.name in counted


def _topics(plan: Plan, candidate: Candidate) -> tuple[str, ...]:
    used = ((plan.mentions[c.slot - FIRST_MENTION], c.column) for c in candidate.sketch if c.slot >= FIRST_MENTION)
    matches = ((match, plan.view[column].column) for mention, column in used if (match := mention.matches.get(column)))
    return tuple(dict.fromkeys(column.texts[code] for match, column in matches for code in match.exact))


def _unknown(plan: Plan, candidate: Candidate | None, today: date) -> Answer:
    """An unknown answer that says which part failed. It shows a program only if that accounts for every word."""
    unknown, table = Answer(plan.question.text, (), 0.0, "agent", 0.0, ()), plan.view.table.name
    if unaccounted_words := plan.unaccounted_words:
        return replace(
            unknown, note=f"No column, value or computation of {table} accounts for “{'”, “'.join(unaccounted_words)}”."
        )
    if not candidate or plan.scope["program"] < 0.5:
        return replace(unknown, note=f"No program over {table} accounts for the whole question.")
    values = candidate.values
    reason = "" if candidate.members or not values else " ".join([values.dead_end, *values.notes]).strip()
    return replace(
        unknown,
        note=candidate.error or reason or "This program is too uncertain to count.",
        program=tuple(map(str, candidate.program)),
        computation=Computation(program_in_words(candidate.program, today)),
    )
