"""The `lookup` reasoner with a two-phase model, which writes its own lookups and sees only their values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from facthop.methods.kbevo.finding import BLIND_GUESS, Finding
from facthop.methods.kbevo.index import Embed, LookupResult, TripleIndex, batch_lookup
from facthop.methods.kbevo.phases import Episode, LookUp, TwoPhase
from facthop.methods.kbevo.prompts import MISS, Query
from facthop.models.protocols import Triple
from facthop.plans import Lookup
from facthop.records import Answer, Fact, Step

_MAX_VALUES = 20
_RIVALS = 4
_ASSUMED_PROBABILITY = 0.9  # the paper's lookup gives no probability
_VERBAL = re.compile(r"^(?:is|was|are|were|has|had|have|\w+ed)\b|\b(?:by|in|on|at|of|to|for|from|with|as)$")


class Lookups:
    """A way to look up, which remembers the evidence of each triple that it returns."""

    def __init__(self, look_up: LookUp, findings: dict[Triple, Finding]) -> None:
        self.look_up, self.findings = look_up, findings

    @classmethod
    def of_paper(cls, facts: Sequence[Fact], phases: TwoPhase, stored: Embed, asked: Embed) -> "Lookups":
        """The paper's lookups: the nearest of all the asserted facts."""
        findings = {
            (f.subject, f.relation, f.value): Finding(
                f.value, _ASSUMED_PROBABILITY, (Step(f, f.sources[0] if f.sources else None),)
            )
            for f in facts
            if f.state == "asserted"
        }
        index = TripleIndex(sorted(findings), stored, phases.lookup_settings)
        return cls(lambda queries: batch_lookup([index], asked)([(0, query) for _, query in queries]), findings)

    @classmethod
    def of_finder(
        cls, find: Callable[[Lookup], list[Finding]], relations: Callable[[str], list[str]], threshold: float
    ) -> "Lookups":
        """Lookups that give only the entity's own facts, in the direction asked, each value once, and all of a set."""
        findings: dict[Triple, Finding] = {}

        @cache
        def result(query: Query) -> LookupResult:
            if query.relation is None:
                return LookupResult(", ".join(relations(query.entity)) or MISS)
            found = find(Lookup(query.relation, query.entity, _as_question(query.entity, query.relation)))
            found = [finding for finding in found if finding.is_valid and finding.probability >= threshold]
            found = found[: _MAX_VALUES if found and found[0].is_member else _RIVALS]
            triples = {(query.entity, query.relation, finding.value): finding for finding in found}
            findings.update(triples)
            separator = "; " if any("," in finding.value for finding in found) else ", "
            return LookupResult(separator.join(f.value for f in found) or MISS, tuple((t[2], t) for t in triples))

        return cls(lambda queries: [result(query) for _, query in queries], findings)


def _as_question(entity: str, relation: str) -> str:
    return f"{entity} {relation} what?" if _VERBAL.search(relation) else f"What is the {relation} of {entity}?"


def answer_in_two_phases(questions: Sequence[str], phases: TwoPhase, lookups: Lookups, *, guess: bool) -> list[Answer]:
    episodes = phases.answer([" ".join(question.split()) for question in questions], lookups.look_up)
    return [replace(_answer(e, lookups.findings, guess), question=q) for q, e in zip(questions, episodes, strict=True)]


def _answer(episode: Episode, findings: dict[Triple, Finding], guess: bool) -> Answer:
    used = [findings[triple] for _, _, triple in episode.used()]
    steps = tuple(dict.fromkeys(step for finding in used for step in finding.steps))
    conflicts = tuple(step for finding in used for step in finding.disputed_by)
    blank = Answer(episode.question, (), 0.0, "lookup", 0.0, steps, conflicts=conflicts, trace=episode.trace)
    blank = replace(blank, replaced=tuple(step for finding in used for step in finding.replaces))
    if episode.answer and episode.is_grounded:
        return replace(blank, answers=(episode.answer,), confidence=min(finding.probability for finding in used))
    missed = next((query for query, result in episode.lookups if query and not result.hits), None)
    note = "The model's answer does not follow from its lookups." if episode.answer else "The model gave no answer."
    blank = replace(blank, note=f"Not found: {missed.entity} → {missed.relation}" if missed else note)
    is_guess = guess and episode.answer and episode.answer.lower() != MISS
    return replace(blank, answers=(episode.answer or "",), confidence=BLIND_GUESS) if is_guess else blank
