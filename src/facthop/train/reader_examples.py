"""Questions paired with a context and the span that answers, or with no span."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from facthop.build.views import View, joined, view_of
from facthop.records import Passage
from facthop.text import Span, contains, key, locate, sentences, terms, words
from facthop.train import public
from facthop.train.cases import Case, GoldHop, hotpotqa_case, musique_case, two_wiki_case, written_cases
from facthop.train.sources import Material
from facthop.train.statements import short_notes

Cases = Callable[[Material], list[Case]]

_MOST_ALIKE = 3
_WITH_DISTRACTOR = 0.5
_WITHOUT_ANSWER = 0.08


@dataclass(frozen=True)
class Reading:
    question: str
    context: str
    answer: Span | None


def reader_examples(material: Material) -> list[Reading]:
    """A source is named `set-kind`, such as `musique-hops`."""
    sets: dict[str, Cases] = {"written": _written, "2wiki": _two_wiki, "musique": _musique, "hotpotqa": _hotpotqa}
    kinds = {
        "hops": _hops,
        "sentences": _sentences,
        "whole": _whole,
        "passages": _other_passage,
        "subjects": _other_subject,
        "relations": _other_relation,
    }
    made: dict[str, list[Case]] = {}

    def examples(name: str, kind: str, material: Material) -> Iterator[Reading]:
        made[name] = made.get(name) or sets[name](material)
        return kinds[kind](made[name], material)

    sources = {f"{name}-{kind}": partial(examples, name, kind) for name in sets for kind in kinds}
    return material.mix({**sources, "squad": _squad, "statements": _statements})


def _written(material: Material) -> list[Case]:
    return list(written_cases(material))


def _two_wiki(material: Material) -> list[Case]:
    wordings = material.wordings()
    return [two_wiki_case(row, material, wordings) for row in public.two_wiki(material)]


def _musique(material: Material) -> list[Case]:
    plans, wordings = public.labelled_plans(material), material.wordings()
    return [musique_case(row, plans, wordings) for row in public.musique(material)]


def _hotpotqa(material: Material) -> list[Case]:
    plans = public.labelled_plans(material)
    return [hotpotqa_case(row, plans) for row in public.hotpotqa(material)]


def _distinct_hops(cases: list[Case]) -> list[tuple[GoldHop, Case]]:
    pairs = {hop.lookup.question: (hop, case) for case in cases for hop in case.hops if not hop.lookup.is_check}
    return list(pairs.values())


def _place(question: str, value: str, passages: list[Passage]) -> tuple[View, Span] | None:
    """Where the value stands among the most words of the question."""
    wanted, options = terms(question), []
    for view in map(view_of, passages):
        for start, end in locate(view.text, value):
            sentence = next(view.text[a:b] for a, b in sentences(view.text) if b > start)
            merit = len(wanted & terms(view.text)), start >= view.body, len(wanted & terms(sentence)), -start
            options.append((merit, (view, (start, end))))
    return max(options, key=lambda option: option[0])[1] if options else None


def _most_alike(question: str, passages: list[Passage]) -> list[View]:
    wanted = terms(question)
    return sorted(map(view_of, passages), key=lambda view: -len(wanted & terms(view.text)))[:_MOST_ALIKE]


def _view_for(hop: GoldHop, case: Case) -> View | None:
    own = case.of(hop.document)
    found = _place(hop.lookup.question, hop.value, own) if hop.value else None
    return found[0] if found else next(iter(_most_alike(hop.lookup.question, own)), None)


def _hops(cases: list[Case], material: Material) -> Iterator[Reading]:
    for hop, case in _distinct_hops(cases):
        if hop.value and (found := _place(hop.lookup.question, hop.value, case.of(hop.document))):
            yield Reading(hop.lookup.question, found[0].text, found[1])
        elif not hop.value and (view := _view_for(hop, case)):
            yield Reading(hop.lookup.question, view.text, None)


def _sentences(cases: list[Case], material: Material) -> Iterator[Reading]:
    """A hop's sentence alone, under another title, since people's notes are short and seldom named for a subject."""
    named = _named_hops(cases)
    for hop, _, view in named:
        body, title = view.text[view.body :], material.random.choice(named)[2].passage.title
        for sentence in (body[start:end] for start, end in sentences(body)):
            if contains(sentence, hop.lookup.subject) and (spans := locate(sentence, hop.value or "")):
                yield _titled(hop.lookup.question, title, sentence, spans[0])
                break


def _statements(material: Material) -> Iterator[Reading]:
    return (_titled(*note) for note in short_notes(material))


def _titled(question: str, title: str, text: str, span: Span | None) -> Reading:
    header = f"{title}: "
    return Reading(question, header + text, span and (len(header) + span[0], len(header) + span[1]))


def _whole(cases: list[Case], material: Material) -> Iterator[Reading]:
    """The question itself, on the passages of all its hops together. Now and then the answer's is missing."""
    random = material.random
    for case in cases:
        found = _place(case.question, case.answer, case.of(case.evidence[-1])) if case.answer else None
        if len(set(case.evidence)) < 2 or case.answer in ("yes", "no") or (case.answer and not found):
            continue
        views = [_view_for(hop, case) for hop in case.hops] if len(case.hops) == len(case.evidence) else []
        views = views or [next(iter(_most_alike(case.question, case.of(name))), None) for name in case.evidence]
        views[-1] = found[0] if found else views[-1]
        shown = list({view.text: view for view in views if view}.values())
        others = [
            p for p in case.passages if p.document not in case.evidence and not contains(p.text, case.answer or "")
        ]
        if others and random.random() < _WITH_DISTRACTOR:
            shown.append(random.choice(_most_alike(case.question, others)))
            rest = [view for view in shown if not contains(view.text, case.answer or "")]
            if found and len(rest) > 1 and random.random() < _WITHOUT_ANSWER / _WITH_DISTRACTOR:
                shown, found = rest, None
        random.shuffle(shown)
        context, starts = joined(shown)
        offset = starts[shown.index(found[0])] if found else 0
        yield Reading(case.question, context, found and (offset + found[1][0], offset + found[1][1]))


def _other_passage(cases: list[Case], material: Material) -> Iterator[Reading]:
    """Passages that share the question's words but lack its value."""
    for hop, case in _distinct_hops(cases):
        others = [passage for passage in case.passages if not contains(view_of(passage).text, hop.value or "")]
        if others:
            yield Reading(
                hop.lookup.question, material.random.choice(_most_alike(hop.lookup.question, others)).text, None
            )


def _named_hops(cases: list[Case]) -> list[tuple[GoldHop, Case, View]]:
    """Hops whose subject is a name that their passage has."""
    viewed = ((hop, case, _view_for(hop, case)) for hop, case in _distinct_hops(cases) if hop.value)
    return [
        (h, c, v) for h, c, v in viewed if v and h.lookup.subject[0].isupper() and contains(v.text, h.lookup.subject)
    ]


def _swappable(hop: GoldHop, case: Case, named: list[tuple[GoldHop, Case, View]]) -> list[GoldHop]:
    """Other hops of its collection if it has one, or else of its set."""
    related = [other for other, its_case, _ in named if its_case.passages is case.passages]
    return [other for other in (related if len(related) > len(case.hops) else (n[0] for n in named)) if other != hop]


def _other_subject(cases: list[Case], material: Material) -> Iterator[Reading]:
    """The right passage and relation, asked of a subject that the passage does not speak of."""
    named = _named_hops(cases)
    for hop, case, view in named:
        present = set(words(view.text))
        absent = [
            other for other in _swappable(hop, case, named) if not set(key(other.lookup.subject).split()) & present
        ]
        alike = [other for other in absent if other.lookup.relation == hop.lookup.relation]
        if absent:
            subject = material.random.choice(alike or absent).lookup.subject
            yield Reading(hop.lookup.question.replace(hop.lookup.subject, subject), view.text, None)


def _other_relation(cases: list[Case], material: Material) -> Iterator[Reading]:
    """The right passage and subject, asked for something that the passage has no word of."""
    named = _named_hops(cases)
    for hop, case, view in named:
        present, opening = (
            terms(f"{view.text} {hop.lookup.relation} {hop.lookup.question}"),
            words(hop.lookup.question)[0],
        )
        asked = (
            (other, terms(f"{other.lookup.relation} {other.lookup.question}") - terms(other.lookup.subject))
            for other in _swappable(hop, case, named)
        )
        absent = [other for other, wanted in asked if len(wanted) > 1 and not wanted & present]
        alike = [other for other in absent if words(other.lookup.question)[0] == opening]
        if absent:
            other = material.random.choice(alike or absent).lookup
            yield Reading(other.question.replace(other.subject, hop.lookup.subject), view.text, None)


def _squad(material: Material) -> Iterator[Reading]:
    """Keeps the base model's skill at other kinds of question."""
    for row in material.public("reading/squad2_train.jsonl.gz"):
        header = f"{row['title'].replace('_', ' ')}: "
        for question in row["qas"]:
            starts = [(len(header) + gold["answer_start"], len(gold["text"])) for gold in question["answers"]]
            span = (starts[0][0], sum(starts[0])) if starts else None
            yield Reading(question["question"], header + row["context"], span)
