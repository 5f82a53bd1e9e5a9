"""Reads the whole question on its best few passages at once. It needs no plan, so its errors differ from a chain's."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

from facthop.build.mentions import names_in, unqualified
from facthop.build.states import asks_other_state, can_answer
from facthop.build.views import View, joined, view_of
from facthop.models.protocols import Reader, Reading
from facthop.plans import UNNAMED, Lookup, Plan
from facthop.reason.candidates import from_reading
from facthop.reason.judge import ASKS_FOR_PERSON
from facthop.reason.links import is_wrong_way
from facthop.reason.subjects import Subject, full_name, named_words, proper_words
from facthop.records import Passage, Source, Step
from facthop.store.store import Store
from facthop.text import contains, key, sentences, terms, words

_ROOM = 1700  # characters, which the reader takes in one pass
_FEWEST = 2


@dataclass(frozen=True)
class Whole:
    """`context` joins the cited passages. `rank` is that of the answer's, and `sentence` is where the answer stands."""

    value: str
    steps: tuple[Step, ...]
    log_odds: float
    rank: int
    context: str
    sentence: str
    sound: bool


def fitting(passages: list[Passage]) -> list[View]:
    views = list(map(view_of, passages))
    while len(views) > _FEWEST and len(joined(views)[0]) > _ROOM:
        views.pop()
    return views


def read_whole(question: str, plan: Plan, views: list[View], store: Store, reader: Reader) -> Whole | None:
    context, starts = joined(views)
    [reading] = reader.read(question, [context])
    if not reading:
        return None
    rank = bisect_right(starts, reading.start) - 1
    view, start = views[rank], starts[rank]
    own = Reading(reading.start - start, min(reading.end - start, len(view.text)), reading.log_odds)
    found = from_reading(store, Lookup(UNNAMED, question, question), Subject(question, (), ()), view, own)
    if not found:
        return None
    # No relation was named, so only a table's own facts are shown as facts.
    last = [step if step.fact and step.fact.origin == "table" else replace(step, fact=None) for step in found.steps]
    links = list(_links(question, view, found.context, [other for other in views if other is not view]))
    value = found.value
    if ASKS_FOR_PERSON.search(question) and (full := full_name(store, value, view.passage)):
        value, last = full[0], [*last, full[1]]
    is_sound = can_answer(found.state, question) and not (view.passage.cells and asks_other_state(question, view.text))
    steps = tuple(dict.fromkeys([*(step for _, step in reversed(links)), *last]))
    cited, hops = [view, *(other for other, _ in links)], [step for step in plan if isinstance(step, Lookup)]
    # A question's first word is capitalised anyway, so only the plan can tell that it is a name.
    names = named_words(question) | proper_words(hops[0].subject if hops else "") & {*words(question)}
    is_sound = is_sound and _has_names(names, cited, store) and (len(steps) >= len(hops) or _reach(names, steps, cited))
    is_sound = is_sound and not any(step.fact and is_wrong_way(step.fact, hop) for step in last for hop in hops[-1:])
    return Whole(value, steps, reading.log_odds, rank, " ".join(v.text for v in cited), found.context, is_sound)


def _reach(names: set[str], steps: tuple[Step, ...], cited: list[View]) -> bool:
    """Fewer steps than hops will do only if they reach the question's names."""
    quotes = [*(step.source.quote for step in steps if step.source), *(view.passage.header for view in cited)]
    return names <= set(words(" ".join(quotes)))


def _has_names(names: set[str], cited: list[View], store: Store) -> bool:
    """Otherwise the value is some other subject's."""
    missing = names - set(words(joined(cited)[0]))
    for view in (view for view in cited if missing and not view.passage.cells):
        document = store.documents.get(view.passage.document)
        missing -= set(words(document.text if document else ""))
    return not missing


def _links(question: str, view: View, sentence: str, others: list[View]) -> Iterator[tuple[View, Step]]:
    """Back from the answer: sentences that have words of the question still wanting, in passages joined by a name."""
    wanting, reached = terms(question) - terms(f"{view.passage.header} {sentence}"), [view]
    while wanting and others:
        options = [
            (
                len(wanting & terms(f"{other.passage.header} {quote.quote}"))
                + any(contains(quote.quote, n) for n in shared),
                other,
                quote,
            )
            for other in others
            if (shared := [name for known in reached for name in _shared_names(known, other, question)])
            and wanting & terms(other.text)
            for quote in _quotes(other.passage)
        ]
        if not options:
            return
        _, other, quote = max(options, key=lambda option: option[0])
        yield other, Step(None, quote)
        wanting -= terms(f"{other.passage.header} {quote.quote}")
        reached, others = [*reached, other], [rest for rest in others if rest is not other]


def _quotes(passage: Passage) -> list[Source]:
    return [passage.source()] if passage.cells else [passage.source(*span) for span in sentences(passage.text)]


def _shared_names(one: View, other: View, question: str) -> list[str]:
    """A question that names both passages' topics joins them itself."""
    topics = [unqualified(view.passage.title) for view in (one, other)]
    if all(contains(question, topic) for topic in topics):
        return topics
    names = {*topics, *(view.text[a:b] for view in (one, other) for a, b in names_in(view.text))}
    return sorted(
        name for name in names if len(key(name)) > 2 and contains(one.text, name) and contains(other.text, name)
    )
