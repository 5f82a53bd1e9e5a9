"""The one check of every policy's answer: it stands in its cited lines or was computed from them."""

import re
from collections.abc import Callable

from facthop.answering.actions import Conclude
from facthop.answering.evidence import Evidence, Result
from facthop.answering.lookup.subjects import lacks_every_name
from facthop.answering.transcript import cited_lines
from facthop.edits.overlay import Line
from facthop.edits.passages import MASK
from facthop.text.values import Quantity, parse_value
from facthop.text.words import STOP_WORDS, is_numbering, key, stem, terms, words

VERDICTS = ("yes", "no", "true", "false")

_SHORT_ANSWER = 6  # words
_GROUNDED_SHARE = 0.6
_NUMERAL = re.compile(r"(?:(?<![^\s(])[-−])?\d+(?:\.\d+)?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_BULLET = re.compile(r"[-*+•]\s|\d+[.)]\s")


def fault_of(conclusion: Conclude, question: str, evidence: Evidence, text_of: Callable[[str], str]) -> str | None:
    """Why the answer cannot be given, in words for the policy and the user. `text_of` gives a document's text."""
    if not conclusion.answers:
        return None
    if missing := [number for number in conclusion.lines if number not in evidence]:
        return f"The answer cites line {missing[0]}, and there is no such line."
    if not (numbers := cited_lines(conclusion, evidence)):
        return "The answer cites no line."
    lines = [evidence[number] for number in numbers]
    worked_out = {value for line in lines if isinstance(line, Result) for value in line.values}
    count = Quantity(len(items_among(numbers, evidence)))
    for member in conclusion.answers:
        is_count = count.amount and len(member.split()) == 1 and parse_value(member) == count
        if member not in worked_out and not is_count and not _is_supported(member, lines, question):
            return f"The answer {member[:80]!r} does not stand in the lines that it cites."
    if not worked_out and _is_about_others(question, lines, text_of):
        return "No cited document names what the question asks about."
    return None


def appears_in(value: str, text: str) -> bool:
    """Whether the text has the value's words together, but for small words and endings, and its numbers whole."""
    wanted = _content_words(value) or key(value)
    is_found = bool(wanted) and f" {wanted} " in f" {_content_words(text)} " and _numerals(value) <= _numerals(text)
    return is_found and not is_numbering(value, text)


def items_among(numbers: list[int], evidence: Evidence) -> list[int]:
    """The lines that can be counted: rows, facts and list items. Not every format keeps its bullets, so a line that
    ends as neither a sentence nor a lead-in is one too."""

    def is_item(number: int) -> bool:
        line, passage = evidence[number], evidence.group_of(number).passage
        if isinstance(line, Result) or not passage or not line.step.source:
            return isinstance(line, Line)
        return bool(passage.cells or _BULLET.match(line.step.source.quote)) or line.text[-1:] not in ".:!?"

    return list(filter(is_item, numbers))


def _is_supported(value: str, lines: list[Line | Result], question: str) -> bool:
    """Whether the lines support the value.

    A verdict needs only a citation. A short value stands in the lines, above them, or in the question that offered it.
    Prose has most of its words there, and all of its numbers.
    """
    if key(value) in VERDICTS:
        return True
    if key(value) == key(MASK) or not terms(value):  # such as "US", whose capitals are all that tells it from "us"
        return value.isupper() and any(value in line.text for line in lines)
    steps = (step for line in lines for step in line.steps_for())
    places = [question, *(line.header for line in lines), *(step.source.document for step in steps if step.source)]
    text = " ".join(line.text for line in lines)
    if len(value.split()) > _SHORT_ANSWER:
        known, wanted = " ".join([text, *places]), terms(value)
        return _numerals(value) <= _numerals(known) and len(wanted & terms(known)) >= _GROUNDED_SHARE * len(wanted)
    return any(appears_in(value, place) for place in (*places, text))


def _content_words(text: str) -> str:
    return " ".join(stem(word) for word in words(_THOUSANDS.sub("", text)) if word not in STOP_WORDS)


def _numerals(text: str) -> set[str]:
    return set(_NUMERAL.findall(_THOUSANDS.sub("", text).replace("−", "-")))


def _is_about_others(question: str, lines: list[Line | Result], text_of: Callable[[str], str]) -> bool:
    """Whether the cited documents lack every name of the question.

    A weak policy answers with any line that it can cite. One name will do, as a good one knows their variants.
    """
    if not lacks_every_name(question, " ".join(f"{line.header} {line.text}" for line in lines)):
        return False
    documents = {step.source.document for line in lines for step in line.steps_for() if step.source}
    return all(lacks_every_name(question, f"{document} {text_of(document)}") for document in documents)
