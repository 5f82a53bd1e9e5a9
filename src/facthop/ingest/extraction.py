"""The fact tier: a model proposes facts, and those that their passage bears out are stored."""

from collections.abc import Callable, Iterator
from functools import partial

from facthop.errors import ModelError, RefusalError, ReplyError
from facthop.ingest.fact_verification import are_stated
from facthop.ingest.grounding import ground
from facthop.ingest.passage_views import LONGEST_HEADER, windows
from facthop.ingest.structure_facts import structure_facts
from facthop.ingest.workers import Workers
from facthop.models.protocols import Checker, Extractor
from facthop.models.registry import Models
from facthop.records import ExtractReport, Fact, Passage, Problem, Progress
from facthop.store.store import Store
from facthop.text.words import Span, flatten, sentences

_FAILURES_IN_A_ROW = 10
_PASSAGES_A_BATCH = 8


Proposals = list[Fact | None] | ReplyError
"""Those of one window of a passage; None for each that was dropped."""


def _propose(
    extractor_of: Callable[[Models], Extractor], models: Models, groups: list[dict[int, Passage]]
) -> tuple[list[dict[int, Passage]], list[tuple[int, Proposals]]]:
    """Needs no base, so any machine can do it."""
    extractor = extractor_of(models)
    batches = [[(n, p, span) for n, p in group.items() for span in _unread(p, extractor, models)] for group in groups]
    excerpts = [[(p.header[:LONGEST_HEADER], flatten(p.text[slice(*w)])[0]) for _, p, w in batch] for batch in batches]
    parts = [part for batch in batches for part in batch]
    grounded: list[Proposals] = [
        triples if isinstance(triples, ReplyError) else [ground(t, passage, span) for t in dict.fromkeys(triples)]
        for (_, passage, span), triples in zip(parts, extractor.extract(excerpts), strict=True)
    ]
    if models.verifier:
        grounded = _verified(models.verifier, grounded, [passage for _, passage, _ in parts])
    return groups, [(number, facts) for (number, _, _), facts in zip(parts, grounded, strict=True)]


def _unread(passage: Passage, extractor: Extractor, models: Models) -> list[Span]:
    """Its windows. The built-in extractor is spared those whose every line has given a fact by its form."""
    facts = structure_facts(passage, models.kind_of) if models.verifier else []
    taken = [(fact.sources[0].start - passage.start, fact.sources[0].end - passage.start) for fact in facts]
    left = [start for start, _ in sentences(passage.text) if not any(a <= start < b for a, b in taken)]
    return [(a, b) for a, b in windows(passage, extractor.window) if not taken or any(a <= start < b for start in left)]


def _verified(verifier: Checker, grounded: list[Proposals], passages: list[Passage]) -> list[Proposals]:
    pairs = zip(grounded, passages, strict=True)
    claims = [(fact, passage) for facts, passage in pairs if isinstance(facts, list) for fact in facts if fact]
    verdicts = iter(are_stated(verifier, claims))
    return [
        [fact if fact and next(verdicts) else None for fact in facts] if isinstance(facts, list) else facts
        for facts in grounded
    ]


def extract_facts(
    store: Store,
    models: Models,
    extractor_of: Callable[[Models], Extractor],
    workers: Workers,
    progress: Progress,
    least_shares: int = 1,
) -> ExtractReport:
    """Read the passages that lack facts. With more shares, a small job shows its progress, and is a little slower.

    A quantised model's output can vary with the texts beside it. So a batch holds one document's passages alone and
    is saved whole, and the facts depend neither on the order of adding nor on where a run was stopped.
    """
    extractor = extractor_of(models)
    size = min(_PASSAGES_A_BATCH, extractor.batch_size)
    pending = [ids[first : first + size] for ids in store.documents.to_extract() for first in range(0, len(ids), size)]
    done = kept = dropped = failures = 0
    problems: list[Problem] = []
    total, started = sum(map(len, pending)), 0
    progress("Extracting facts", 0, total)
    per_share = min(extractor.batch_size, -(-total // least_shares))
    shares = (list(map(store.documents.passages, share)) for share in _shares(pending, per_share))
    for groups, proposals in workers.map(partial(_propose, extractor_of), shares):
        passages = {number: passage for group in groups for number, passage in group.items()}
        facts: dict[int, list[Fact]] = {number: [] for number in passages}
        for number, proposed in proposals:
            passage = passages[number]
            # Refused passages gather at the front of each later run, and must not keep it from the rest.
            has_failed = isinstance(proposed, ReplyError) and not isinstance(proposed, RefusalError)
            failures = failures + 1 if has_failed else 0
            if isinstance(proposed, ReplyError):
                problems.append(Problem(passage.document, f"no facts at character {passage.start}: {proposed}"))
                facts.pop(number, None)
            elif number in facts:
                facts[number] += [fact for fact in proposed if fact]
                dropped += proposed.count(None)
        with store.database.transaction():
            current = store.documents.passages(list(facts))  # another program may have replaced some
            for number in (number for number in facts if current.get(number) == passages[number]):
                store.facts.replace(number, facts[number], extractor.name)
                store.documents.mark_extracted(number, extractor.name)
                done, kept = done + 1, kept + len(set(facts[number]))
        if failures >= _FAILURES_IN_A_ROW:
            last = str(proposed).rstrip(".")
            raise ModelError(f"Stopped after {failures} unusable replies; the last: {last}. Try another --model.")
        progress("Extracting facts", started := started + len(passages), total)
    progress("Extracting facts", total, total)
    return ExtractReport(done, kept, dropped, tuple(problems))


def _shares(batches: list[list[int]], size: int) -> Iterator[list[list[int]]]:
    """Runs of whole batches that hold about `size` passages."""
    share: list[list[int]] = []
    for batch in batches:
        share.append(batch)
        if sum(map(len, share)) >= size or batch is batches[-1]:
            yield share
            share = []
