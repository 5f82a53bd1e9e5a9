"""The fact tier: a model proposes facts, and the grounded ones are stored."""

from facthop.build.grounding import ground
from facthop.build.views import LONGEST_HEADER, windows
from facthop.errors import ModelError, ReplyError
from facthop.models.protocols import Extractor
from facthop.records import ExtractReport, Fact, Problem, Progress
from facthop.store.store import Store
from facthop.text import flatten

_FAILURES_IN_A_ROW = 10


def extract_facts(store: Store, extractor: Extractor, progress: Progress) -> ExtractReport:
    """Read the passages that lack facts. Each batch is saved whole, so a resumed run forms the same batches."""
    pending = store.documents.to_extract()
    done = kept = dropped = failures = 0
    problems: list[Problem] = []
    for first in range(0, len(pending), extractor.batch_size):
        progress("Extracting facts", first, len(pending))
        passages = store.documents.passages(pending[first : first + extractor.batch_size])
        parts = [(number, p, window) for number, p in passages.items() for window in windows(p, extractor.window)]
        excerpts = [(p.header[:LONGEST_HEADER], flatten(p.text[slice(*window)])[0]) for _, p, window in parts]
        facts: dict[int, list[Fact]] = {number: [] for number in passages}
        for (number, passage, window), triples in zip(parts, extractor.extract(excerpts), strict=True):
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
    progress("Extracting facts", len(pending), len(pending))
    return ExtractReport(done, kept, dropped, tuple(problems))
