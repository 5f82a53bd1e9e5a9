"""The fact tier: a model proposes facts, and the grounded ones are stored."""

from collections.abc import Callable, Iterator
from functools import partial

from facthop.build.grounding import ground
from facthop.build.views import LONGEST_HEADER, windows
from facthop.build.workers import Workers
from facthop.errors import ModelError, ReplyError
from facthop.models.choice import Models
from facthop.models.protocols import Extractor, Triple
from facthop.records import ExtractReport, Fact, Passage, Problem, Progress
from facthop.store.store import Store
from facthop.text import Span, flatten

_FAILURES_IN_A_ROW = 10
_PASSAGES_A_BATCH = 8


def _propose(
    extractor_of: Callable[[Models], Extractor], models: Models, groups: list[dict[int, Passage]]
) -> tuple[list[dict[int, Passage]], list[tuple[int, Span, list[Triple] | ReplyError]]]:
    """Needs no base, so any machine can do it."""
    extractor = extractor_of(models)
    batches = [[(n, p, span) for n, p in group.items() for span in windows(p, extractor.window)] for group in groups]
    excerpts = [[(p.header[:LONGEST_HEADER], flatten(p.text[slice(*w)])[0]) for _, p, w in batch] for batch in batches]
    parts = (part for batch in batches for part in batch)
    return groups, [
        (n, span, triples) for (n, _, span), triples in zip(parts, extractor.extract(excerpts), strict=True)
    ]


def extract_facts(
    store: Store, models: Models, extractor_of: Callable[[Models], Extractor], workers: Workers, progress: Progress
) -> ExtractReport:
    """Read the passages that lack facts.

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
    shares = (list(map(store.documents.passages, share)) for share in _shares(pending, extractor.batch_size))
    for groups, proposals in workers.map(partial(_propose, extractor_of), shares):
        passages = {number: passage for group in groups for number, passage in group.items()}
        facts: dict[int, list[Fact]] = {number: [] for number in passages}
        for number, window, triples in proposals:
            passage = passages[number]
            failures = failures + 1 if isinstance(triples, ReplyError) else 0
            if isinstance(triples, ReplyError):
                problems.append(Problem(passage.document, f"no facts at character {passage.start}: {triples}"))
                facts.pop(number, None)
            elif number in facts:
                grounded = [ground(triple, passage, window) for triple in dict.fromkeys(triples)]
                facts[number] += [fact for fact in grounded if fact]
                dropped += grounded.count(None)
        with store.database.transaction():
            current = store.documents.passages(list(facts))  # another program may have replaced some
            for number in (number for number in facts if current.get(number) == passages[number]):
                store.facts.replace(number, facts[number], extractor.name)
                store.documents.mark_extracted(number, extractor.name)
                done, kept = done + 1, kept + len(set(facts[number]))
        if failures >= _FAILURES_IN_A_ROW:
            raise ModelError(f"Stopped after {failures} unusable replies; the last: {triples}. Try another --model.")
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
