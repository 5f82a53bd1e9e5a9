"""What the calibrator weighs of a candidate answer: the models' probabilities, and how far they agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from facthop.answering.coverage import Coverage
from facthop.answering.lookup.calibrator import Features, floats, log_odds_of, nearness, scaled
from facthop.answering.lookup.candidates import support
from facthop.answering.lookup.chain import Attempt
from facthop.answering.lookup.subjects import lacks_a_name
from facthop.edits.arbiter import agree
from facthop.models.classifiers.question_kinds import Kind, kind_of_value
from facthop.models.ct2.answerer import MEMBERS
from facthop.models.protocols import Outputs
from facthop.plans import Computation, Lookup
from facthop.text.words import share, terms

_LIKELY, _SURE = 0.5, 0.8
_NAMED = 0.5  # the share of a value's words by which a passage names it


@dataclass(frozen=True)
class QuestionRecord:
    """All that was learnt about one question: the kinds of answer that it may want, its chain, and each reading."""

    question: str
    kinds: dict[Kind, float]
    attempt: Attempt
    readings: Sequence[Outputs]
    coverage: Coverage


@dataclass(frozen=True)
class CitedText:
    """The text of an answer's cited `lines`, their `passages` and their `documents`, and the passages' best `rank` in a
    reading. A reading's answer has its `own` passage, and that one's document; the chain's has neither."""

    lines: str
    passages: str
    documents: str
    rank: int | None
    own: str | None
    own_document: str


def features_of(record: QuestionRecord, members: Sequence[str], cited_text: CitedText) -> Features:
    value, kind = MEMBERS.join(members), kind_of_value(members[0], record.question)
    kinds = record.kinds
    is_open = kind in ("name", "number")
    features = {
        "bias": 1,
        **_of_readings(record.readings, value, kind),
        **_of_chain(record.attempt, members, kind),
        **_of_shortcuts(record, cited_text),
        "near_question": nearness(cited_text.rank),
        "right_kind": kinds[kind] - 1,
        "right_form": (1 - kinds["verdict"] - kinds["choice"] if is_open else kinds[kind]) - 1,
        "question_in_passages": share(terms(record.question), cited_text.passages),
        "question_in_lines": share(terms(record.question), cited_text.lines),
        "names_in_passages": -lacks_a_name(record.question, cited_text.passages),
        "names_in_documents": -lacks_a_name(record.question, cited_text.documents),
    }
    return floats(features)


def is_refuted(features: Features) -> bool:
    """Whether every reading takes the question to have no answer and no chain says otherwise, or a reading skipped a
    hop that its lookup did not find. Of such candidates on held-out questions, about a fifth were right."""
    by_steps = sum(features[name] for name in ("by_lookup", "by_chain", "by_comparison", "verdict_by_comparison"))
    unled = -min(features["names_need_no_hop"], features["relation_needs_no_hop"])
    skipped = max(features["near_the_bridge"] * features["last_hop_found"], unled)
    return (features["answerable"] < -_LIKELY and by_steps < _LIKELY) or skipped > _SURE


def _of_readings(readings: Sequence[Outputs], value: str, kind: Kind) -> dict[str, float]:
    """The features of the answerer's probabilities.

    A verdict or a choice has a fair probability by luck alone, so it has weights of its own.
    """
    probabilities = [support(outputs, value) for outputs in readings]
    rivals = [p for outputs in readings for text, p in outputs.answers if not agree(text, value)]
    odds = scaled(2 * log_odds_of(max(probabilities)))
    return {
        "reader": odds * (kind not in ("verdict", "choice")),
        "reader_of_verdict": odds * (kind == "verdict"),
        "reader_of_choice": odds * (kind == "choice"),
        "last_reading": probabilities[-1],
        "every_reading": min(probabilities),
        "no_rival": -max(rivals, default=0),
        "answerable": -min(outputs.no_answer for outputs in readings),
        "needs_no_search": -readings[-1].searching,
        "verdict": -(kind == "verdict"),
        "choice": -(kind == "choice"),
    }


def _of_shortcuts(record: QuestionRecord, cited_text: CitedText) -> dict[str, float]:
    """The features that show a skipped hop.

    A reading may skip a hop, and give a value of some other subject. Its passage then lacks what the chain reached, or,
    if the chain found nothing, the question's own words.
    """
    attempt, question, own = record.attempt, record.question, cited_text.own
    relation = next((step.relation for step in attempt.plan[:1] if isinstance(step, Lookup)), "")
    is_chain = own is not None and len(attempt.plan) > 1 and isinstance(attempt.plan[-1], Lookup)
    leading, own = attempt.chain[: len(attempt.plan) - 1], own or ""
    led = math.prod(found.probability for found in leading) if leading else 0.0
    is_apart = bool(leading) and share(terms(leading[-1].value), own) < _NAMED
    unled = is_chain * (1 - led)
    return {
        "near_the_bridge": -is_chain * led * is_apart,
        "first_hop_found": -unled,
        "needs_no_hop": -unled * (1 - share(terms(question), own)),
        "relation_needs_no_hop": -unled * bool(terms(relation) & terms(question) - terms(cited_text.documents)),
        "names_need_no_hop": -unled * lacks_a_name(record.question, cited_text.own_document),
    }


def _of_chain(attempt: Attempt, members: Sequence[str], kind: Kind) -> dict[str, float]:
    given = attempt.answer.answers if attempt.answer else ()
    agrees = len(given) == len(members) and agree(" ".join(given), " ".join(members))
    joint = math.prod(f.probability for f in attempt.chain) * (1 if attempt.is_valid else 0.5) if given else 0.0
    has_hops, is_computed = len(attempt.plan) > 1, any(isinstance(step, Computation) for step in attempt.plan[-1:])
    leading = attempt.chain[: len(attempt.plan) - 1]
    is_led = has_hops and not is_computed and len(leading) == len(attempt.plan) - 1
    led = math.prod(found.probability for found in leading) if is_led else 0.0
    return {
        "by_lookup": agrees * joint * (not has_hops),
        "by_chain": agrees * joint * (has_hops and not is_computed),
        "by_comparison": agrees * joint * (is_computed and kind != "verdict"),
        "verdict_by_comparison": agrees * joint * (is_computed and kind == "verdict"),
        "undisputed": -(not agrees) * joint,
        "last_hop_found": -led * (1 - agrees * joint),
        "past_the_bridge": -max((f.probability for f in leading if is_led and agree(f.value, members[0])), default=0),
    }
