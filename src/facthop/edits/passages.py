"""Edits as a retriever shows them: superseded words replaced, and each edit as a passage of its own."""

from dataclasses import replace

from facthop.edits.correction import Correction
from facthop.edits.log import EditLog
from facthop.records import Document, Hit, Passage
from facthop.text.words import Span, contains, locate, terms

MASK = "[retracted]"


def with_edits(log: EditLog, question: str, hits: list[Hit]) -> list[Hit]:
    """The hits with the edits among them: first if asked for, or else above the first passage that they correct."""
    if not log.corrections:
        return hits
    live = log.live()
    asked = [correction for correction in live if _is_asked(correction, question)]
    results = [Hit(_passage(correction), hits[0].score if hits else 0.0) for correction in asked]
    for hit in hits:
        passage, applied = hit.passage, applying(log, hit.passage)
        for correction in (c for c in applied if c in live and c not in asked):
            asked.append(correction)
            results.append(Hit(_passage(correction), hit.score))
        results.append(replace(hit, corrected=_corrected(log, passage, applied)) if applied else hit)
    return results


def applying(log: EditLog, passage: Passage) -> list[Correction]:
    """The corrections that override some of its words."""
    near = dict.fromkeys([*log.near((), f"{passage.header} {passage.text}"), *log.of_hops])
    return [correction for correction in near if correction.covers(passage.source())]


def edited(log: EditLog, passage: Passage) -> Passage:
    """The passage with its superseded words and cells replaced. Its positions no longer hold, so never cite it."""
    if not (applied := log.corrections and applying(log, passage)):
        return passage

    def now(cell: str) -> str:
        successors = (log.successor(correction) for correction in applied if correction.had(cell))
        return next((new.value if new else MASK for new in successors), cell)

    cells = passage.cells[:1] + tuple((column, now(cell)) for column, cell in passage.cells[1:])
    return replace(passage, text=_corrected(log, passage, applied), cells=cells)


def edit_document(log: EditLog, name: str) -> Document | None:
    passages = (_passage(correction) for correction in log.live())
    return next((Document(name, found.title, found.text) for found in passages if found.document == name), None)


def _passage(correction: Correction) -> Passage:
    fact = correction.claim
    text = f"{fact.subject}, {fact.relation}: {fact.value}"
    return Passage(f"edit {correction.edit.id}", 0, len(text), text, fact.subject)


def _is_asked(correction: Correction, question: str) -> bool:
    names_subject = any(contains(question, name) for name in correction.names)
    return contains(question, correction.claim.value) or (
        names_subject and bool(terms(question) & terms(" ".join(correction.relations)))
    )


def _corrected(log: EditLog, passage: Passage, corrections: list[Correction]) -> str:
    changes: dict[Span, str] = {}
    for correction in corrections:
        new = log.successor(correction)
        for old in sorted(correction.old_values, key=len, reverse=True):
            for start, end in locate(passage.text, old):
                is_free = not any(start < last and first < end for first, last in changes)
                if is_free and correction.covers(passage.source(start, end)):
                    changes[start, end] = new.value if new else MASK
    text = passage.text
    for (start, end), words in sorted(changes.items(), reverse=True):
        text = text[:start] + words + text[end:]
    return text
