"""The probability that a planned answer is right: a small network on what the planner thought and the program gave."""

from collections.abc import Mapping
from dataclasses import replace
from math import log

import numpy as np

from facthop.methods.kg_agent.tables.columns import folded
from facthop.methods.kg_agent.tables.features import Array
from facthop.methods.kg_agent.tables.planner import Candidate, Plan
from facthop.methods.kg_agent.tables.results import Rows
from facthop.methods.kg_agent.tables.sketches import FIRST_MENTION
from facthop.models.protocols import Vectors

FEATURES, HIDDEN = 45, 12

_TINY = 1e-4


def _odds(probability: float) -> float:
    return log((probability + _TINY) / (1 - min(probability, 1) + _TINY)) / 4


def features_of(plan: Plan) -> Vectors:
    """A row for each candidate, whose `confidence` is still the summed probability of its answer's sketches."""
    total = sum(each.confidence for each in plan.candidates) or 1
    fields = plan.view.fields
    shared = [
        log(total + _TINY) / 4,
        _odds(plan.scope["program"]),
        _odds(float(plan.unaccounted.max())),
        len(plan.question.tokens) / 15,
        2 * plan.disagreement,
        sum(own.column.kind != "text" and not own.column.is_pure for own in fields) / len(fields),
    ]
    rows = [
        [_odds(c.confidence / total), log(c.confidence / total + _TINY) / 4, *shared, *_own(c, plan)]
        for c in plan.candidates
    ]
    return np.array(rows, np.float32).reshape(-1, FEATURES)


def _own(candidate: Candidate, plan: Plan) -> list[float]:
    members, options, tools = candidate.members, candidate.options, [call.tool for call in candidate.program]
    used = [(plan.mentions[c.slot - FIRST_MENTION], c.column) for c in candidate.sketch if c.slot >= FIRST_MENTION]
    covered = {place for mention, _ in used for place in range(mention.first, mention.last)}
    headers = {word for each in candidate.sketch if each.column for word in plan.view[each.column].stems}
    covered |= {place for place, word in enumerate(plan.question.stems) if word in headers}
    left = [mention for mention in plan.mentions if covered.isdisjoint(range(mention.first, mention.last))]
    matches = [match for mention, column in used if (match := mention.matches.get(column))]
    others = {word for own in plan.view.fields[1:] for word in own.stems} - headers
    sizes = [len(result) if isinstance(result, Rows) else -1 for result in candidate.results]
    is_idle = any(tool == "where" and sizes[n] == sizes[n - 1] for n, tool in enumerate(tools[: len(sizes)]))
    is_named = len(members) == 1 and f" {folded(members[0])}" in f" {folded(plan.question.text)}"
    is_choice = len(used) > len({column for _, column in used})
    is_ranked = not {"top", "first", "last"}.isdisjoint(tools)
    return [
        *_support(candidate, plan, covered),
        *_coverage(candidate, plan),
        not {"change", "percent_change"}.isdisjoint(options),
        "unpivot" in tools,
        any(tool in ("average", "median") and size == 1 for tool, size in zip(tools[1:], sizes, strict=False)),
        bool(candidate.error),
        not members,
        bool(candidate.values and candidate.values.dead_end),
        "absent" in options,
        len(members) > 1,
        len(members) > 1 and is_ranked and "limit" not in options,
        len(members) > 4,
        members == ["1"],
        is_idle,
        is_named and not is_choice and "show" in options,
        is_choice,
        is_ranked,
        not {"first", "last"}.isdisjoint(options),
        "count" in tools,
        "count" in tools and len(tools) == 3,
        "sum" in tools,
        "group" in tools,
        not {"next", "previous"}.isdisjoint(options),
        candidate.is_lookup,
        any(mention.number or mention.period for mention in left),
        any(match.exact and match.way == "same" for mention in left for match in mention.matches.values()),
        any(not match.exact or match.way != "same" for match in matches),
        sum(plan.question.stems[place] in others for place in plan.question.content if place not in covered) / 2,
        sum(place not in covered for place in plan.question.content) / 4,
        bool(candidate.values and any("left out" in note for note in candidate.values.notes)),
    ]


def _coverage(candidate: Candidate, plan: Plan) -> list[float]:
    """By the planner's links from words to columns: how surely some word is about a column that the program leaves
    out, how surely some word is about its least supported column, and how unsure the least sure word's link is."""
    links, used = plan.links, {0, *(each.column for each in candidate.sketch)}
    left = 1 - links[:, sorted(used)].sum(1)
    chosen = [c.column for c in candidate.sketch if c.column > (c.name == "show") and c.slot < FIRST_MENTION]
    weakest = min((float(links[:, column].max()) for column in chosen), default=0.9)
    return [_odds(max(float(left.max()), 0)), min(float(left.sum()), 2), weakest, 2 * (1 - float(links.max(1).min()))]


def _support(candidate: Candidate, plan: Plan, covered: set[int]) -> list[float]:
    """How well the question's words fit the least supported of the program's columns, how much better another of its
    kind fits, and how well a word that is left over fits a column that was not used."""
    fits = np.maximum(plan.pairs[..., 4:6].max(-1), plan.pairs[..., :3].max(-1) * 0.9)[plan.question.content or [0]]
    best, used = fits.max(0), {each.column for each in candidate.sketch}
    chosen = [c.column for c in candidate.sketch if c.column > (c.name == "show") and c.slot < FIRST_MENTION]
    unused = [column for column in range(2, len(best)) if column not in used]
    kinds = {column: plan.view[column].column.kind for column in (*chosen, *unused)}
    gaps = [best[other] - best[column] for column in chosen for other in unused if kinds[other] == kinds[column]]
    left = [row for row, place in enumerate(plan.question.content) if place not in covered]
    unexplained = [fits[row, other] - fits[row, list(used | {0, 1})].max() for row in left for other in unused]
    weakest = min((best[column] for column in chosen), default=0.9)
    is_bare = len(candidate.program) == 3 and "show" in candidate.options
    return [2 * weakest, weakest < 0.35, 2 * max([0, *gaps]), 2 * max([0, *unexplained]), is_bare]


def scores_of(weights: Mapping[str, Array], features: Array) -> Array:
    """Log-odds against every candidate's being wrong, in NumPy or torch."""
    hidden = (features @ weights["confidence.hidden"] + weights["confidence.shift"]).clip(0)
    return features @ weights["confidence.linear"] + hidden @ weights["confidence.output"] + weights["confidence.bias"]


def with_confidence(plan: Plan, weights: Mapping[str, Vectors]) -> Plan:
    """The plan with its candidates' calibrated confidences, best first."""
    scores = np.append(scores_of(weights, features_of(plan)), 0)
    shares = np.exp(scores - np.logaddexp.reduce(scores)).tolist()
    candidates = [replace(each, confidence=share) for each, share in zip(plan.candidates, shares, strict=False)]
    return replace(plan, candidates=sorted(candidates, key=lambda each: -each.confidence))
