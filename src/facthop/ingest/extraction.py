"""The fact tier: a model proposes facts, and those that their passage supports are stored."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from facthop.errors import ModelError, RefusalError, ReplyError
from facthop.ingest.fact_states import state_of, worded_state
from facthop.ingest.fact_verification import are_stated, claim_of
from facthop.ingest.grounding import ground
from facthop.ingest.passage_views import LONGEST_HEADER, windows
from facthop.ingest.structure_facts import structure_facts
from facthop.ingest.workers import Workers
from facthop.models.ct2.t5_prompts import EXTRACTOR_WINDOW
from facthop.models.protocols import Extractor, Triple
from facthop.models.registry import Models
from facthop.records import ExtractReport, Fact, Passage, Problem, Progress
from facthop.store.store import Store
from facthop.text.words import Span, contains, flatten, key, sentences

_FAILURES_IN_A_ROW = 10
_PASSAGES_A_BATCH = 8
_MAX_WINDOWS = 3  # read for one name while a question waits


Proposals = list[Fact | None] | ReplyError
"""Those of one window of a passage; None for each that was dropped."""


def _propose(
    extractor_of: Callable[[Models], Extractor], models: Models, groups: list[dict[int, Passage]]
) -> tuple[list[dict[int, Passage]], list[tuple[int, Proposals]]]:
    """The groups, and each window's facts by its passage's id. It needs no base, so any machine can do it."""
    extractor = extractor_of(models)
    batches = [[(n, p, span) for n, p in group.items() for span in _unread(p, extractor, models)] for group in groups]
    excerpts = [[_excerpt(passage, span) for _, passage, span in batch] for batch in batches]
    parts = [part for batch in batches for part in batch]
    grounded: list[Proposals] = [
        triples if isinstance(triples, ReplyError) else _grounded(triples, passage, span, models)
        for (_, passage, span), triples in zip(parts, extractor.extract(excerpts), strict=True)
    ]
    pairs = zip(grounded, parts, strict=True)
    claims = [(fact, passage) for facts, (_, passage, _) in pairs if isinstance(facts, list) for fact in facts if fact]
    judged = iter(_verified(models, claims) if models.verifier else [_with_state(models, *claim) for claim in claims])
    grounded = [[fact and next(judged) for fact in facts] if isinstance(facts, list) else facts for facts in grounded]
    return groups, [(number, facts) for (number, _, _), facts in zip(parts, grounded, strict=True)]


def _excerpt(passage: Passage, window: Span) -> tuple[str, str]:
    return passage.header[:LONGEST_HEADER], flatten(passage.text[slice(*window)])[0]


def _grounded(triples: list[Triple], passage: Passage, window: Span, models: Models) -> list[Fact | None]:
    """None stands for a triple that the passage lacks, or a built-in one that repeats the fact of a list or field."""
    facts = [ground(triple, passage, window) for triple in dict.fromkeys(triples)]
    listed = structure_facts(passage, models.kind_of) if models.verifier and any(facts) else []
    return [fact if fact and not any(_repeats(fact, other) for other in listed) else None for fact in facts]


def _repeats(fact: Fact, listed: Fact) -> bool:
    [own], [line] = fact.sources, listed.sources
    return line.start <= own.start < line.end and key(fact.value) == key(listed.value)


def _unread(passage: Passage, extractor: Extractor, models: Models) -> list[Span]:
    """The windows to extract from. The built-in extractor skips those whose every line gave a fact by its form."""
    facts = structure_facts(passage, models.kind_of) if models.verifier else []
    taken = [(fact.sources[0].start - passage.start, fact.sources[0].end - passage.start) for fact in facts]
    left = [start for start, _ in sentences(passage.text) if not any(a <= start < b for a, b in taken)]
    return [(a, b) for a, b in windows(passage, extractor.window) if not taken or any(a <= start < b for start in left)]


def _verified(models: Models, claims: list[tuple[Fact, Passage]]) -> list[Fact | None]:
    """The built-in extractor's facts, with None for each that the verifier drops. Their relations word their states.

    The extractor leaves out a repeated subject, and may forget to change back. So a dropped fact is also tried with
    the last other subject of its passage.
    """
    kept = [
        fact if is_stated else None
        for (fact, _), is_stated in zip(claims, are_stated(models.checker, claims), strict=True)
    ]
    retried = {}
    for place, (fact, passage) in enumerate(claims):
        earlier = [
            other.subject for other, (_, own) in zip(kept[:place], claims, strict=False) if other and own is passage
        ]
        subjects = [name for name in earlier if name != fact.subject and not contains(name, fact.value)]
        if not kept[place] and subjects and fact.subject == earlier[-1]:
            retried[place] = replace(fact, subject=subjects[-1]), passage
    for (place, (fact, _)), is_stated in zip(
        retried.items(), are_stated(models.checker, list(retried.values())), strict=True
    ):
        kept[place] = fact if is_stated else None
    return [fact and replace(fact, state=worded_state(models, fact.relation)) for fact in kept]


def _with_state(models: Models, fact: Fact, passage: Passage) -> Fact:
    return replace(fact, state=state_of(models, claim_of(fact, passage)[0], (fact.subject, fact.relation, fact.value)))


def facts_near(models: Models, name: str, passages: list[Passage]) -> list[Fact]:
    """What the built-in extractor finds in the parts of these passages that have the name. Nothing is stored."""
    parts = [(passage, span) for passage in passages for span in windows(passage, EXTRACTOR_WINDOW)]
    parts = [part for part in parts if contains(" ".join(_excerpt(*part)), name)][:_MAX_WINDOWS]
    proposed = models.built_in_extractor.extract([[_excerpt(*part)] for part in parts]) if parts else []
    claims = [
        (fact, passage)
        for (passage, span), triples in zip(parts, proposed, strict=True)
        for triple in (triples if isinstance(triples, list) else ())
        if (fact := ground(triple, passage, span))
    ]
    return list(filter(None, _verified(models, claims))) if claims else []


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
