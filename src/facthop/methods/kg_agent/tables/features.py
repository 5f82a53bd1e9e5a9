"""One question on one table, in the numbers that the planner's network reads. No feature reads the table's rows."""

from collections.abc import Sequence
from functools import lru_cache
from math import log1p
from typing import Any, NamedTuple

import numpy as np

from facthop.methods.kg_agent.tables.amounts import read_amount
from facthop.methods.kg_agent.tables.mentions import Embed, Mention, Question
from facthop.methods.kg_agent.tables.sketches import allowed_choices, literal_for
from facthop.methods.kg_agent.tables.views import COLUMN_FEATURES, Field, View
from facthop.models.protocols import Vectors
from facthop.text.words import STOP_WORDS, stem

TOKEN_FEATURES, PAIR_FEATURES, MATCH_FEATURES = 12, 16, 24

Array = Any

_PERSON = ("person, customer or staff member", "anna smith, john okafor, priya patel, luis chen")  # a header, and cells


class Inputs(NamedTuple):
    """By token T, column C, mention M, slot S and option K. `words` and `names` are the frozen encoder's vectors."""

    words: Array  # T, 2 * 384: alone, and in the question
    tokens: Array  # T, TOKEN_FEATURES
    names: Array  # C, 2 * 384: the header, and some values
    columns: Array  # C, COLUMN_FEATURES
    pairs: Array  # T, C, PAIR_FEATURES
    spans: Array  # M, T
    matches: Array  # M, C, MATCH_FEATURES
    allowed: Array  # S, C, K


def word_forms(question: Question) -> list[str]:
    """The tokens to embed. All numbers are one word, so that the planner cannot lean on their size."""
    return ["0" if any(map(str.isdigit, token)) else token for token in question.tokens]


def name_texts(view: View) -> list[str]:
    """For each column, what is embedded: its name, then its examples."""
    return [view.title.label.lower(), "", *(text.lower() for own in view.fields for text in (own.label, own.examples))]


def inputs_for(question: Question, states: Vectors, view: View, mentions: Sequence[Mention], embed: Embed) -> Inputs:
    """The network's inputs. `states` has the encoder's vector for each token in the question."""
    fields = [view.title, *view.fields]
    alone, names = embed(word_forms(question)), embed(name_texts(view)).reshape(len(fields), 2, -1)
    states = states / np.linalg.norm(states, axis=1, keepdims=True)
    columns = np.zeros((len(fields), COLUMN_FEATURES), np.float32)
    columns[1:, 2:-2] = [own.features for own in view.fields]
    columns[1:, -2:] = 2 * (names[1:] * embed(_PERSON)).sum(-1)
    columns[0, 0] = 1
    columns[1:, 1] = 1 / np.arange(1, len(fields))
    pairs = _pairs(question, fields, alone, states, names, embed)
    spans = np.zeros((len(mentions), len(question.tokens)), np.float32)
    matches = np.zeros((len(mentions), len(fields), MATCH_FEATURES), np.float32)
    for place, mention in enumerate(mentions):
        inside = slice(mention.first, mention.last)
        spans[place, inside] = 1 / (mention.last - mention.first)
        _fill_matches(matches[place], question, view, mention, mentions)
        matches[place, :, 14] = pairs[inside, :, 8].mean(axis=0)
        pairs[inside, :, 11:] = np.maximum(pairs[inside, :, 11:], matches[place][:, [0, 1, 5, 9, 11]])
    words, tokens = np.concatenate([alone, states], axis=1), _tokens(question, mentions)
    return Inputs(
        words, tokens, names.reshape(len(fields), -1), columns, pairs, spans, matches, allowed_choices(view, mentions)
    )


def _tokens(question: Question, mentions: Sequence[Mention]) -> Array:
    found = np.zeros((len(question.tokens), TOKEN_FEATURES), np.float32)
    for place, (start, _) in enumerate(question.spans):
        token = question.tokens[place]
        found[place, :5] = (
            place > 0 and question.text[start].isupper(),
            token in STOP_WORDS,
            token.endswith("s"),
            token.endswith("est"),
            place == 0,
        )
        found[place, 11] = token.startswith(("un", "non"))
    found[-1, 5] = 1
    for mention in mentions:
        found[mention.first : mention.last, 6:9] += bool(mention.number), bool(mention.period), mention.may_be_absent
        found[mention.first, 9] = found[mention.last - 1, 10] = 1
    return found.clip(0, 1)


def _pairs(
    question: Question, fields: list[Field], alone: Vectors, states: Vectors, names: Vectors, embed: Embed
) -> Array:
    pairs = np.zeros((len(question.tokens), len(fields), PAIR_FEATURES), np.float32)
    asked, content = set(question.stems), np.zeros((len(question.tokens), 1), np.float32)
    content[question.content] = 1
    for column, own in enumerate(fields):
        share = len(asked.intersection(own.stems)) / max(len(set(own.stems)), 1)
        for place in question.word_places:
            if (spelling := _spelling(question.stems[place], own.stems)) is not None:
                pairs[place, column, spelling] = 1
                pairs[place, column, 3] = share * (spelling == 0)
        if own.words:
            pairs[:, column, 4] = (alone @ embed(own.words[:6]).T).max(axis=1)
    pairs[..., 5] = alone @ names[:, 0].T
    pairs[..., 6] = 2 * states @ names[:, 0].T
    best = np.maximum(pairs[..., 4], pairs[..., 5])
    pairs[..., 7] = best * (best >= best.max(axis=1, keepdims=True) - 1e-4)
    pairs[..., 8] = alone @ names[:, 1].T
    pairs[..., 9] = (best - best.mean(axis=1, keepdims=True)) * 2
    pairs[..., 10] = best * ((best * content) >= (best * content).max(axis=0) - 1e-4)
    pairs[..., 4:11] *= np.maximum(content, 0.3)[..., None]
    return pairs


@lru_cache(maxsize=65536)
def _spelling(word: str, header: tuple[str, ...]) -> int | None:
    """0 for a word of the header, 1 for another form of one, and 2 where one is short for it or ends it."""
    if word in header:
        return 0
    if word in STOP_WORDS or len(word) < 3:
        return None
    if any(stem(word) == stem(own) or (len(own) > 3 and own[:5] == word[: min(len(own), 5)]) for own in header):
        return 1
    for own in header:
        letters = iter(word)
        is_short = 1 < len(own) < 5 and own[0] == word[0] and all(letter in letters for letter in own)
        if is_short or (len(own) > 3 and word.endswith(own)):
            return 2
    return None


def _fill_matches(found: Array, question: Question, view: View, mention: Mention, mentions: Sequence[Mention]) -> None:
    size, amount = mention.last - mention.first, read_amount(mention.number) if mention.number else None
    around = [m for m in mentions if m is not mention and m.first <= mention.first and m.last >= mention.last]
    found[:, 15:] = [
        bool(mention.number),
        bool(mention.period),
        mention.may_be_absent,
        bool(around),
        any(match.exact for other in around for match in other.matches.values()),
        mention.first > 0 and mention.text[0].isupper(),
        all(token in STOP_WORDS for token in question.tokens[mention.first : mention.last]),
        size > 1,
        any(match.exact and match.way == "same" for match in mention.matches.values()),
    ]
    for column, match in mention.matches.items():
        own = view[column].column
        cell, is_spelt = own.texts[(match.exact or match.holding)[0]], match.way in ("same", "near")
        found[column, :9] = [
            bool(match.exact) and is_spelt,
            not match.exact,
            min(len(match.phrase) / len(cell), 1),
            match.way == "near",
            match.way == "initials",
            match.similarity or 0.4 * (match.way == "initials"),
            log1p(len(match.holding) - 1) / 2,
            len(match.holding) == len(own.texts) - 1,
            not is_spelt
            and len(cell) > 2
            and (mention.text.lower().endswith(cell.lower()) or cell.lower().endswith(mention.text.lower())),
        ]
    for column, field in enumerate(view.fields, 1) if mention.number or mention.period else ():
        if literal_for(mention, field):
            numbers, unit = field.numbers
            is_dated = bool(mention.period) and (field.column.kind == "date" or field.column.is_years)
            value = amount.amount / (unit.scale if amount.unit == unit.kind else amount.scale) if amount else None
            is_within = bool(numbers) and value is not None and min(numbers) <= value <= max(numbers)
            units = (amount.unit, unit.kind) if amount and amount.unit else ("", "")
            found[column, 9:14] = (
                is_within or is_dated,
                value in numbers,
                units[0] == units[1] != "",
                units[0] != units[1],
                is_dated,
            )
