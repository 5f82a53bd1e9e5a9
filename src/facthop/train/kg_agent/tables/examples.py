"""What the table planner learns from: a question on a table, with the sketches that are right for it."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from facthop.methods.kg_agent.tables.compiler import InvalidSketchError, compile_sketch
from facthop.methods.kg_agent.tables.mentions import Embed, Mention, Question, find_mentions
from facthop.methods.kg_agent.tables.sketches import ROLES, Choice, Sketch, allowed_choices, choice
from facthop.methods.kg_agent.tables.views import View
from facthop.train.kg_agent.tables.questions import Draft, Piece
from facthop.train.kg_agent.tables.sheets import DATES, Concept, Sheet

_DROPPED_SHARE, _DROPPED_SHARE_OF_FREE = 0.06, 0.17


@dataclass
class Example:
    """A question with its right sketches. `unaccounted` has the tokens that ask for what the table lacks, or None if
    they are not known. A question whose sketches were searched for has its `answers`. `links` has the column that each
    token is about, if that is known."""

    question: Question
    view: View
    sketches: list[Sketch] = field(default_factory=list)
    scope: str = "program"
    unaccounted: Sequence[int] | None = ()
    answers: Sequence[str] = ()
    links: Sequence[int] = ()


def example_of(draft: Draft, sheet: Sheet, embed: Embed, rng: random.Random) -> Example | None:
    """The example, or None if it is invalid. Some lose a column that they need, so the planner learns to miss it."""
    question, spans = _written(draft.pieces, rng)
    if question.is_too_long or not question.tokens:
        return None
    places = [question.places(*span) for span in spans]

    def unsupported(view: View, unaccounted_words: Sequence[Piece]) -> Example:
        options = {option for _, option, _ in draft.choices} | {piece.role for piece in draft.pieces if piece.role}
        is_lookup = options <= {"show", "=", "lookup"} and ("answer", "show", sheet.key) not in draft.choices
        unaccounted = [
            p
            for piece, span in zip(draft.pieces, places, strict=True)
            if piece in unaccounted_words
            for p in range(*span)
        ]
        return Example(
            question,
            view,
            [],
            "lookup" if is_lookup else "computation",
            [p for p in unaccounted if p in question.content],
        )

    if any(slot == "scope" for slot, _, _ in draft.choices):
        unaccounted_words = [piece for piece in draft.pieces if piece.is_unaccounted]
        known = {word for concept in sheet.concepts for noun in _nouns_of(concept) for word in [*noun.split(), noun]}
        known |= {text.lower() for own in sheet.view.fields for text in own.categories}
        is_there = any(
            not known.isdisjoint([p.text.strip(), *p.text.split()[:1]]) for p in unaccounted_words if not p.column
        )
        found = unsupported(sheet.view, unaccounted_words)
        return None if is_there else replace(found, scope=next(o for slot, o, _ in draft.choices if slot == "scope"))
    share = _DROPPED_SHARE_OF_FREE if draft.is_free else _DROPPED_SHARE
    if sheet.concepts and rng.random() < share and (column := _droppable(draft, sheet, rng)):
        fields = [own for own in sheet.view.fields if own is not sheet.view[column] and not own.call]
        found = unsupported(View(sheet.view.table, fields), [piece for piece in draft.pieces if piece.column == column])
        return found if found.unaccounted else None
    mentions = find_mentions(question, sheet.view, embed)
    allowed = allowed_choices(sheet.view, mentions)
    sketch = [own for each in draft.choices if (own := choice(*each))[1:] != (0, 0)]
    for piece, (first, last) in zip(draft.pieces, places, strict=True):
        if piece.role:
            options = [choice(place, piece.role, piece.column) for place in range(len(mentions))]
            fitting = [(_overlap(m, first, last), c) for m, c in zip(mentions, options, strict=True) if allowed[c]]
            if not fitting or max(fitting)[0] <= 0:
                return unsupported(sheet.view, [piece]) if not any(map(str.isdigit, piece.text)) else None
            sketch.append(_as_contains(max(fitting)[1], sheet, mentions))
    try:
        compile_sketch(tuple(sketch), sheet.view, mentions)
    except InvalidSketchError:
        return None
    is_valid = all(allowed[each] for each in sketch) and len({each[:2] for each in sketch}) == len(sketch)
    links = [0] * len(question.tokens)
    for piece, span in zip(draft.pieces, places, strict=True):
        for place in set(range(*span)).intersection(question.content) if piece.column else ():
            links[place] = piece.column
    return Example(question, sheet.view, [tuple(sketch)], links=links if sheet.concepts else ()) if is_valid else None


def _nouns_of(concept: Concept) -> list[str]:
    return [word for attribute in ("noun", "count", "up", "down") for word in concept.words.get(attribute, ())]


def _overlap(mention: Mention, first: int, last: int) -> float:
    return (min(mention.last, last) - max(mention.first, first)) / (max(mention.last, last) - min(mention.first, first))


def _as_contains(found: Choice, sheet: Sheet, mentions: Sequence[Mention]) -> Choice:
    """The choice as a test of "contains", where the cells list several values."""
    match = mentions[found.slot - choice(0, "=").slot].matches.get(found.column)
    is_listed = (
        match
        and 0 < len(match.exact) < len(match.holding)
        and sheet.concepts
        and sheet.concepts[found.column - 1].kind == "many"
    )
    return found._replace(option=ROLES.index("contains")) if is_listed and found.name == "=" else found


def _droppable(draft: Draft, sheet: Sheet, rng: random.Random) -> int:
    """A column that the question has words for. "How many dogs" is not one, as the rows themselves may be dogs."""
    spoken = {piece.column for piece in draft.pieces if piece.text.strip()} - {0, sheet.key}
    options = [n for n in sorted(spoken) if "head" not in sheet.concepts[n - 1].words and sheet.concepts[n - 1].name]
    kinds = [concept.kind for concept in sheet.concepts]
    if not draft.is_free:  # the grammar's words for money and dates fit any such column
        options = [n for n in options if kinds[n - 1] not in ("money", *DATES) or kinds.count(kinds[n - 1]) == 1]
    return rng.choice(options) if options else 0


def _written(pieces: Sequence[Piece], rng: random.Random) -> tuple[Question, list[tuple[int, int]]]:
    text, spans = "", []
    for piece in pieces:
        own = re.sub(" +", " ", piece.text)
        own = own.lstrip() if text[-1:] in ("", " ") else own
        spans.append((len(text), len(text) + len(own)))
        text += own
    text = text.lower() if rng.random() < 0.2 else text[:1].upper() + text[1:]
    return Question(text.rstrip() + "?"), spans
