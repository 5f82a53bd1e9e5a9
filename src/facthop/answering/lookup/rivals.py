"""Chooses the passages that may give another value than the one that was read."""

from collections.abc import Iterable
from functools import cmp_to_key

from facthop.answering.lookup.candidates import ReadValue
from facthop.answering.lookup.subjects import Subject
from facthop.edits.timeline import Timeline, origin_of
from facthop.ingest.passage_views import View
from facthop.records import QUOTED, Step
from facthop.text.words import contains, plain_sentences, share, terms

_MAX_READ = 2
_LEAST_SHARE = 0.6  # of the question's words


def rival_views(
    best: ReadValue, views: Iterable[View], hinted: list[View], question: str, subject: Subject, timeline: Timeline
) -> list[View]:
    """Those in another voice that lack the value, and speak of the same thing: the reader or a stored fact has `hinted`
    at a value there, or a sentence has as many of the question's words. The likeliest to hold come first."""
    own, wanted = best.view.passage, terms(question)
    least = max(share(wanted, f"{own.header} {best.context}"), _LEAST_SHARE)

    def may_rival(view: View) -> bool:
        passage = view.passage
        if origin_of(passage.source()) == origin_of(own.source()):
            return False
        if passage.document == own.document and QUOTED in own.parents and QUOTED not in passage.parents:
            return True  # a reply need not repeat what it corrects
        if contains(view.text, best.value) and not timeline.are_ordered(passage.source(), own.source()):
            return False
        if subject.is_name and not (subject.is_in(view.text) and subject.is_in(best.view.text)):
            return False
        lines = [view.text] if passage.cells else [plain for _, plain, _ in plain_sentences(passage.text)]
        is_parallel = any(share(wanted, f"{passage.header} {line}") >= least for line in lines)
        return is_parallel or (view in hinted and subject.is_in(view.text) and subject.is_in(best.view.text))

    def precedence(one: View, other: View) -> int:
        steps = Step(None, one.passage.source()), Step(None, other.passage.source())
        return timeline.outranks(*reversed(steps)) - timeline.outranks(*steps) or (other in hinted) - (one in hinted)

    return sorted(filter(may_rival, views), key=cmp_to_key(precedence))[:_MAX_READ]
