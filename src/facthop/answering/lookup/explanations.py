"""Answers "why" and "how" with the sentences that say it, as the user's edits leave them."""

from collections import defaultdict

from facthop.answering.lookup.excerpts import LinesInForce, excerpts_of, fitted
from facthop.answering.lookup.subjects import lacks_every_name
from facthop.edits.overlay import Line
from facthop.methods.kbevo.finding import Finding
from facthop.models.ct2.answerer import members_of
from facthop.models.registry import Models
from facthop.records import Step
from facthop.store.store import Store
from facthop.text.words import closed, contains, share, terms

_SAME_WORDS = 0.7
_LEAST_TOTAL = 0.3


def explain(question: str, evidence: LinesInForce, store: Store, models: Models) -> list[Finding]:
    """One finding for each run of sentences that the answerer points to, by quoting some of their words.

    It may quote a sentence in many ways, so a run's probability is its share of all that the answerer wrote.
    """
    if not (groups := fitted(evidence.in_force(question))):
        return []
    outputs = models.answerer.read(question, excerpts_of(groups))
    total = max(outputs.total, _LEAST_TOTAL)
    lines = [line for group in groups for line in group]
    runs, probabilities = dict[Line, list[Line]](), defaultdict[Line, float](float)
    for text, probability in outputs.answers:
        if quoted := list(dict.fromkeys(filter(None, (_quoted(part, lines, question) for part in members_of(text))))):
            runs.setdefault(quoted[0], quoted)
            probabilities[quoted[0]] += probability / total
    findings = []
    for first in sorted(runs, key=lambda line: -probabilities[line]):
        context = " ".join([first.header, *(line.text for group in groups if first in group for line in group)])
        steps = tuple(dict.fromkeys(step for line in runs[first] for step in _steps(line)))
        told, is_valid = " ".join(closed(line.text) for line in runs[first]), _is_about(question, first, context, store)
        findings.append(Finding(told, probabilities[first], steps, is_valid, context=context))
    return findings


def _quoted(quote: str, lines: list[Line], question: str) -> Line | None:
    """The line that has the words. Of several, a document's own that is most like the question."""
    wanted, asked = terms(quote), terms(question)
    holding = [line for line in lines if contains(line.text, quote)]
    holding = holding or [line for line in lines if share(wanted, line.text) >= _SAME_WORDS]
    return max(holding, key=lambda line: (not line.step.fact, share(asked, line.text)), default=None)


def _is_about(question: str, line: Line, context: str, store: Store) -> bool:
    """Whether the line's document has a name of the question.

    A document with none of the question's names explains something else.
    """
    document = store.documents.get(line.step.source.document) if line.step.source else None
    return not lacks_every_name(question, f"{context} {document.text if document else ''}")


def _steps(line: Line) -> list[Step]:
    return [line.step, *(Step(fact, None) for fact in line.edits)]
