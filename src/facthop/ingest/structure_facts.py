"""The facts that a passage states by its form: lists under a heading, "Key: value" and "Name, role" lines, definitions
and mail headers. No model reads them; the classifier of phrases only tells a name from a label."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from email.utils import getaddresses

from facthop.ingest.names import find_mentions, names_in
from facthop.models.registry import Models
from facthop.records import QUOTED, Fact, Passage
from facthop.store.entities import NAME, Mention
from facthop.text.words import Span, contains, has_digit, key, sentences, trim, without_markup, words

KindOf = Callable[[str], str]
"""Says whether a phrase is a `person`, a `thing`, a `role` or a `label`."""

_ROLE, _LISTED_WITH, _DESCRIPTION = "role", "listed with", "description"
_LONGEST_LABEL = 5  # words, as are the next four
_LONGEST_LEAD_IN = 14
_LONGEST_ITEM = 25
_LONGEST_VALUE = 14
_LONGEST_DEFINITION = 35
_LINE = re.compile(r"[^\n]+")
_BULLET = re.compile(r"([ \t]*)(?:[-*+•]|(\d+[.)]))[ \t]+(?:\[[ xX]\] )?")
_FIELD = re.compile(r"([^:.!?;,|=]{2,60}?) ?:(?: |$)")
_PARTS = re.compile(r"(?P<head>[^,(–—]+?)(?P<aside> \([^()]*\))?(?:(?P<mark>, | [-–—]{1,2} |—)(?P<rest>.+))?")
_JOINED = re.compile(r"[,;] [a-z]{2,3}$")  # to the next item
_CODE = re.compile(r"\s*(?:```|~~~)")
_CONTENTS = re.compile(r"\[[^\]]+\]\(#[^)]*\)")
_ADDRESSED = re.compile(r"<[^<>\s]+@[^<>\s]+>")


@dataclass
class _Line:
    """A line with those that continue it. `indent` is None outside a list."""

    span: Span
    indent: int | None
    is_numbered: bool = False
    text: str = ""


def structure_facts(passage: Passage, kind_of: KindOf) -> list[Fact]:
    """The passage's facts of form. Each cites its line, which holds its value as it is written."""
    if passage.cells or QUOTED in passage.parents:
        return []
    facts, lines = list[Fact](), _lines(passage.text)
    above = [(-1, parent) for parent in passage.parents]
    if passage.parents and lines and lines[0].indent is None:
        above = []
    for place, line in enumerate(lines):
        depth = -1 if line.indent is None else line.indent
        if line.indent is None and _is_bare_item(lines, place):
            depth = 0
        above = [entry for entry in above if entry[0] < depth]
        source = passage.source(*line.span)
        context = _Context(passage, [text for _, text in above], kind_of)
        for subject, relation, value in context.triples(line, is_item=depth >= 0):
            value, relation = _JOINED.sub("", value).strip(" .,;"), _bare(relation).lower()
            if key(relation) and key(subject) and contains(source.quote, value) and not contains(subject, value):
                facts.append(Fact(subject, relation, value, "text", sources=(source,)))
        above.append((depth, line.text))
    return list(dict.fromkeys(facts))


def mentions_with(passage: Passage, facts: Sequence[Fact], models: Models) -> list[Mention]:
    """Its mentions. The person that a line lists, or the thing that it describes, is a name wherever it stands."""

    def is_name(text: str, span: Span) -> bool:
        return models.phrases.is_name(text, span)

    subjects = {fact.subject for fact in facts if fact.relation in (_ROLE, _LISTED_WITH)}
    subjects |= {f.subject for f in facts if f.relation == _DESCRIPTION and is_name(f.subject, (0, len(f.subject)))}
    people = {fact.value for fact in facts if " " in fact.value and _is_name(fact.value)}
    named = {*map(key, subjects), *(key(name) for name in people if models.kind_of(name) == "person")}
    mentions = find_mentions(passage, is_name)
    return [replace(found, naming=max(found.naming, NAME)) if key(found.name) in named else found for found in mentions]


class _Context:
    """What stands above a line: the title, the headings, and in `parents` a lead-in and the items over it."""

    def __init__(self, passage: Passage, parents: list[str], kind_of: KindOf) -> None:
        self._title, self._kind_of = passage.title or passage.document, kind_of
        self._headings = [_bare(part) for part in passage.heading.split(" / ") if key(part)]
        self._parents = parents

    def triples(self, line: _Line, *, is_item: bool) -> Iterator[tuple[str, str, str]]:
        text, field = line.text, _FIELD.match(line.text)
        if field and _is_short(name := _bare(field[1]), _LONGEST_LABEL):
            yield from self._field(name, text[field.end() :], is_item=is_item)
        elif not text.endswith((":", "?")) and len(sentences(text)) == 1:
            parts = _PARTS.fullmatch(text)
            head = parts["head"] if parts and (is_item or parts["rest"]) and _is_name(parts["head"]) else ""
            if parts and head and (kind := self._kind_of(head)) in ("person", "thing"):
                rest = parts["rest"] or (parts["aside"] or "").strip(" ()")
                triples = list(self._about(head, kind, rest, is_item and parts["mark"] not in (None, ", ")))
                yield from triples
                text = head if triples or kind == "person" else text
            is_step = line.is_numbered and not any(parent.endswith(":") for parent in self._parents[-1:])
            if is_item and not is_step and _is_short(text, _LONGEST_ITEM):
                yield from self._listed(text)

    def _field(self, name: str, value: str, *, is_item: bool) -> Iterator[tuple[str, str, str]]:
        if not key(value) or value.endswith((":", "?")) or not name[:1].isalnum():
            return
        if _ADDRESSED.search(value) and (people := getaddresses([value])) and all("@" in a for _, a in people):
            for person, address in people:
                yield self._owner(self._labels()), name, person or address
                yield person, "email", address
        elif (kind := self._kind_of(name)) in ("person", "thing") and _is_name(name):
            yield from self._about(name, kind, value, is_item)
        elif _is_short(value, _LONGEST_VALUE) and len(sentences(value)) == 1 and ": " not in value:
            parts = _PARTS.fullmatch(value)
            is_person = parts and parts["aside"] and not parts["rest"] and self._kind_of(parts["head"]) == "person"
            yield self._owner(self._labels()), name, parts["head"] if parts and is_person else value
        elif is_item and _is_short(first := value[slice(*sentences(value)[0])], _LONGEST_DEFINITION):
            yield from [(self._owner(self._labels()), name, first)] * (": " not in first)

    def _about(self, name: str, kind: str, rest: str, may_define: bool) -> Iterator[tuple[str, str, str]]:
        """What follows a name: a person's role or organisation, or what a thing is."""
        if kind == "person" and key(rest) and _is_short(rest, _LONGEST_LABEL) and not (has_digit(rest) or "@" in rest):
            if (own := self._kind_of(rest)) == "role":
                yield name, _ROLE, rest
            elif own == "thing" and _is_name(rest):
                yield name, _LISTED_WITH, rest
        elif kind == "thing" and may_define and key(rest):
            first = rest[slice(*sentences(rest)[0])]
            yield from [(name, _DESCRIPTION, first)] * _is_short(first, _LONGEST_DEFINITION)

    def _listed(self, value: str) -> Iterator[tuple[str, str, str]]:
        """The relation is the list's own lead-in, or else its heading. Under a longer lead-in there is no fact, since
        that may turn the heading's meaning round."""
        lead, labels = self._parents[-1] if self._parents else "", self._labels()
        is_phrase = _is_short(value, _LONGEST_VALUE) and not value.endswith(".")
        if lead and (lead.endswith(".") or not _is_short(lead, _LONGEST_LABEL)):
            if lead.endswith(":") and _is_short(last := lead[slice(*sentences(lead)[-1])], _LONGEST_LEAD_IN):
                yield self._owner(labels), last, value
            elif lead.endswith(".") and len(self._parents) == 1 and labels and self._is_person(value):
                yield self._owner(labels[:-1]), labels[-1], value
        elif labels and not labels[-1].endswith("?") and _is_short(labels[-1], _LONGEST_LEAD_IN):
            if not (_is_name(labels[-1]) and self._kind_of(labels[-1]) in ("person", "thing")):
                yield from [(self._owner(labels[:-1]), labels[-1], value)] * (is_phrase or lead.endswith(":"))
            elif is_phrase:
                yield labels[-1], "lists", value

    def _is_person(self, value: str) -> bool:
        return _is_name(value) and self._kind_of(value) == "person"

    def _labels(self) -> list[str]:
        return [*self._headings, *(_bare(parent) for parent in self._parents if _is_short(parent, _LONGEST_LABEL))]

    def _owner(self, labels: list[str]) -> str:
        """The nearest heading or parent that names something, or else the title."""
        short = (label for label in reversed(labels) if _is_short(label, _LONGEST_LABEL) and label[-1] not in ".?")
        return next((label for label in short if self._kind_of(label) != "label"), self._title)


def _lines(text: str) -> list[_Line]:
    """The text's lines. Code is left out, and a definition's line joins its term."""
    lines, is_code, ends = list[_Line](), False, {end for _, end in sentences(text)}
    for match in _LINE.finditer(text):
        if (is_fence := bool(_CODE.match(match[0]))) or is_code or not match[0].strip():
            is_code ^= is_fence
            continue
        bullet, (start, end) = _BULLET.match(match[0]), trim(text, *match.span())
        is_next = bool(lines) and text.count("\n", lines[-1].span[1], start) == 1
        if bullet:
            lines.append(_Line((start, end), len(bullet[1]), bool(bullet[2])))
        elif is_next and (lines[-1].span[1] not in ends or text[start] == ":" or _is_under(lines[-1], match[0])):
            lines[-1].span = lines[-1].span[0], end
        else:
            lines.append(_Line((start, end), None))
    for line in lines:
        written = text[slice(*line.span)]
        written = written[bullet.end() :] if (bullet := _BULLET.match(written)) else written
        line.text = "" if _CONTENTS.fullmatch(written) else without_markup(written).strip("_")
    return lines


def _is_under(item: _Line, line: str) -> bool:
    return item.indent is not None and line[0].isspace() and not _FIELD.match(without_markup(line))


def _is_bare_item(lines: list[_Line], place: int) -> bool:
    """Whether it is a name on a line of its own, beside another. Not every format keeps its bullets."""

    def is_bare(line: _Line) -> bool:
        return line.indent is None and line.text[-1:] not in ".:!?" and _is_name(re.split(r", | \(", line.text)[0])

    return is_bare(lines[place]) and any(map(is_bare, lines[max(place - 1, 0) : place] + lines[place + 1 : place + 2]))


def _is_name(text: str) -> bool:
    plain = text.removeprefix("The ").strip()
    return _is_short(plain, _LONGEST_LABEL) and next(names_in(plain), None) == (0, len(plain))


def _is_short(text: str, most: int) -> bool:
    return 0 < len(text.split()) <= most and bool(words(text))


def _bare(label: str) -> str:
    """The label without its number, its emblem and its colon."""
    return re.sub(r"^(?:[^\w(]|_|\d+(?:\.\d+)+\.? |\d+[.)] )+|[\s:_]+$", "", label)
