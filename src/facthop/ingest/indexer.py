"""The index tier: passages with their keywords, vectors and mentions, and the facts of rows, lists and fields."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from facthop.errors import InputError, ModelError, StoreError
from facthop.formats.documents.layout import Layout
from facthop.formats.files import File
from facthop.formats.secrets import secret_in
from facthop.ingest.changes import Change, Intake
from facthop.ingest.grounding import row_facts
from facthop.ingest.passage_views import view_of
from facthop.ingest.passages import split_passages
from facthop.ingest.reindex import EarlierFacts
from facthop.ingest.structure_facts import mentions_with, structure_facts
from facthop.ingest.workers import Workers
from facthop.models.protocols import Encoder, Vectors
from facthop.models.registry import Models
from facthop.records import AddReport, Document, Fact, Passage, Problem, Progress, Rename
from facthop.store.documents import LAYOUT, STRUCTURE_EXTRACTOR, TABLE_EXTRACTOR, WITHOUT_OCR
from facthop.store.entities import Mention
from facthop.store.store import UNFINISHED, Store

log = logging.getLogger(__name__)

_PASSAGES_AT_ONCE = 64
_PASSAGES_A_PART = 256  # a document with more is embedded and saved in parts
_CHANGES_AT_ONCE = 512
_BYTES_AT_ONCE = 40_000
_LEAST_WEIGHT = 1000  # of a file in the progress, which is counted in bytes


@dataclass(frozen=True)
class _Part:
    """Some passages of a document, with what is indexed of them."""

    passages: Sequence[Passage]
    mentions: Sequence[list[Mention]]
    vectors: Vectors
    facts: Sequence[list[Fact]]


@dataclass(frozen=True)
class _Read:
    """A file as read. `first` is the part saved with the document. A secret that is passed over has only its note."""

    change: Change
    document: Document | None = None
    passages: Sequence[Passage] = ()
    notes: Sequence[str] = ()
    first: _Part | None = None
    is_passed_over: bool = False
    earlier: EarlierFacts | None = None
    layout: int = LAYOUT


@dataclass
class _Batch:
    """Small documents that are embedded and committed together. `done` is the progress that these complete."""

    changes: list[Change] = field(default_factory=list)
    done: int = 0
    encoder: tuple[str, str] | None = None  # its name and fingerprint


class Indexer:
    """Reads, embeds and stores files. `encoder` is called only if needed. A dry run stores nothing."""

    def __init__(
        self, store: Store, encoder: Callable[[], Encoder], workers: Workers, progress: Progress, *, dry_run: bool
    ) -> None:
        self._store, self._encoder, self._workers = store, encoder, workers
        self._progress, self._dry_run = progress, dry_run

    def index(self, files: Sequence[File], intake: Intake) -> tuple[AddReport, dict[str, str]]:
        """Index what is new or changed. Returns the report, and a new document's name for each path that gave one."""
        names: dict[str, list[str]] = defaultdict(list)
        problems, warnings, renamed, name_at = list[Problem](), list[Problem](), list[Rename](), dict[str, str]()
        weights, done = list(map(_weight, files)), 0
        self._progress("Indexing", 0, total := sum(weights))
        batches = map(self._with_encoder, _batches(intake, files, weights, problems))
        for batch, results in self._workers.map(_prepare, batches):
            read = [result for result in results if isinstance(result, _Read)]
            problems += [result for result in results if isinstance(result, Problem)]
            warnings += [Problem(each.change.name, note) for each in read for note in each.notes]
            read = [each for each in read if not each.is_passed_over]
            for change in (each.change for each in read):
                names["unchanged" if change.action == "moved" else change.action].append(change.name)
                renamed += [Rename(change.former, change.name)] if change.former else []
                name_at |= {change.path: change.name} if change.action == "added" else {}
            if not self._dry_run:
                for share in self._save(read, batch):
                    self._progress("Indexing", done + int(share * (batch.done - done)), total)
            self._progress("Indexing", done := batch.done, total)
        if not self._dry_run:
            self._store.recount_unfinished()
        warnings += intake.warnings
        added, updated, unchanged = (tuple(names[action]) for action in ("added", "updated", "unchanged"))
        report = AddReport(added, updated, unchanged, tuple(problems), warnings=tuple(warnings), renamed=tuple(renamed))
        return report, name_at

    def _with_encoder(self, batch: _Batch) -> _Batch:
        if not self._dry_run and any(change.size for change in batch.changes):
            fingerprint = self._encoder().fingerprint
            batch.encoder = self._store.vectors.encoder or "", fingerprint
        return batch

    def _save(self, read: list[_Read], batch: _Batch) -> Iterator[float]:
        """Commit the batch, and then the later parts of its large documents. Yields the share of those that is done."""
        if not (read := [r for r in read if r.change.action not in ("unchanged", "gone") or r.change.supersedes]):
            return
        store, encoder = self._store, batch.encoder or ("", "")
        with store.database.transaction():
            read = [replace(r, earlier=EarlierFacts(store, r.document)) if r.document else r for r in read]
            for each in read:
                _apply(store, each, encoder[1])
                if each.earlier:
                    each.earlier.follow_columns(each.passages)
            _rename_in_edits(store, {each.change.former: each.change.name for each in read if each.change.former})
        parts = [(each, first) for each in read for first in _later_parts(store, each)]
        work = ((encoder, each.passages[first : first + _PASSAGES_A_PART]) for each, first in parts)
        for number, part in enumerate(self._workers.map(_embed, work)):
            with store.database.transaction():
                _extend(store, *parts[number], part, encoder[1])
            yield (number + 1) / len(parts)


def _weight(file: File) -> int:
    with suppress(OSError):
        return max(file.path.stat().st_size, _LEAST_WEIGHT)
    return _LEAST_WEIGHT


def _batches(intake: Intake, files: Sequence[File], weights: list[int], problems: list[Problem]) -> Iterator[_Batch]:
    changes, size, done = list[Change](), 0, 0
    for file, weight in zip(files, weights, strict=True):
        some = intake.changes(file)
        for place, change in enumerate(some, 1):
            if isinstance(change, Problem):
                problems.append(change)
                continue
            changes.append(change)
            if (size := size + change.size) >= _BYTES_AT_ONCE or len(changes) >= _CHANGES_AT_ONCE:
                yield _Batch(changes, done + weight * place // len(some))
                changes, size = [], 0
        done += weight
    yield _Batch(changes, done)


def _prepare(models: Models, batch: _Batch) -> tuple[_Batch, list[_Read | Problem]]:
    """All the work that needs no base, so any machine can do it."""
    results = [_read(change, models) for change in batch.changes]
    firsts = [result.passages[:_PASSAGES_A_PART] if isinstance(result, _Read) else () for result in results]
    if batch.encoder and any(firsts):
        whole, start = _embed(models, (batch.encoder, [passage for first in firsts for passage in first])), 0
        for place, (result, first) in enumerate(zip(results, firsts, strict=True)):
            if isinstance(result, _Read):
                own, start = slice(start, start + len(first)), start + len(first)
                results[place] = replace(
                    result, first=_Part(first, whole.mentions[own], whole.vectors[own], whole.facts[own])
                )
    return replace(batch, changes=[]), results


def _embed(models: Models, work: tuple[tuple[str, str], Sequence[Passage]]) -> _Part:
    (name, fingerprint), passages = work
    if (encoder := models.encoder(name)).fingerprint != fingerprint:
        raise ModelError(f"A worker's copy of {name} differs from this machine's. Give both the same files.")
    facts = [structure_facts(passage, models.kind_of) for passage in passages]
    mentions = [mentions_with(*pair, models) for pair in zip(passages, facts, strict=True)]
    return _Part(passages, mentions, encoder.encode([view_of(passage).text for passage in passages]), facts)


def _read(change: Change, models: Models) -> _Read | Problem:
    if change.source is None:
        return _Read(change)
    try:
        layout = change.source if isinstance(change.source, Layout) else change.source.layout()
    except InputError as error:
        return Problem(change.name, str(error))
    change, notes = replace(change, source=None), list(layout.warnings)
    if secret := secret_in(layout.title, layout.text, (block.cells for block in layout.blocks)):
        if not change.is_named:
            note = f"holds {secret}, so it was passed over; to add it all the same, name that file itself"
            if change.action == "updated":
                note += ". What was added of it before is still in the base, until you remove it"
            return _Read(change, notes=[note], is_passed_over=True)
        notes.append(f"holds {secret}; it was added because you named it")
    document, rules = Document(change.name, layout.title, layout.text), WITHOUT_OCR if layout.awaits_ocr else LAYOUT
    passages = split_passages(change.name, layout, lambda label: models.phrases.of("field", label) == "own date")
    return _Read(change, document, passages, notes, layout=rules)


def _apply(store: Store, read: _Read, fingerprint: str) -> None:
    change, documents = read.change, store.documents
    if change.supersedes or change.action in ("updated", "outdated"):
        store.mark_traces()
    for name in (*change.supersedes, *[change.name] * (change.action == "outdated")):
        documents.delete(name)
    if change.former and documents.named(change.former):  # another program may have got here first
        documents.delete(change.name)
        documents.rename(change.former, change.name)
    if change.action == "moved":
        documents.move(change.name, change.path)
    elif read.document and not _is_begun(store, read):
        if is_large := len(read.passages) > _PASSAGES_A_PART:
            store.mark_unfinished()
        digest = UNFINISHED * is_large + change.digest
        ids = documents.put(read.document, change.path, digest, read.first.passages if read.first else (), read.layout)
        if read.first:
            _index(store, ids, read.first, fingerprint, read.earlier)


def _is_begun(store: Store, read: _Read) -> bool:
    """Whether a run that was stopped has stored the document's first passages."""
    known = store.documents.named(read.change.name)
    if not known or (known.path, known.digest) != (read.change.path, UNFINISHED + read.change.digest):
        return False
    stored = list(store.documents.passages(store.documents.passage_ids(known.name)).values())
    return len(stored) < len(read.passages) and stored == list(read.passages[: len(stored)])


def _later_parts(store: Store, read: _Read) -> list[int]:
    """Where each part that the base still lacks starts among the passages."""
    starts = range(_PASSAGES_A_PART, len(read.passages), _PASSAGES_A_PART)
    last = store.documents.last_start(read.change.name) if starts else -1
    return [first for first in starts if read.passages[first].start > last]


def _extend(store: Store, read: _Read, first: int, part: _Part, fingerprint: str) -> None:
    """Store a later part, unless another program has stored it or has replaced the document meanwhile."""
    name, digest, documents = read.change.name, read.change.digest, store.documents
    known = documents.named(name)
    if known and known.digest == UNFINISHED + digest and documents.last_start(name) == read.passages[first - 1].start:
        _index(store, documents.extend(name, part.passages), part, fingerprint, read.earlier)
        if first + len(part.passages) == len(read.passages):
            documents.set_digest(name, digest)


def _index(store: Store, ids: list[int], part: _Part, fingerprint: str, earlier: EarlierFacts | None) -> None:
    store.vectors.put(ids, fingerprint, part.vectors)
    for number, facts in zip(ids, part.facts, strict=True):
        store.facts.add(number, facts, STRUCTURE_EXTRACTOR)
    if earlier:
        earlier.carry_over(ids, part.passages)
    for number, passage, mentions in zip(ids, part.passages, part.mentions, strict=True):
        store.entities.put(number, mentions)
        if passage.cells:
            store.facts.replace(number, row_facts(passage), TABLE_EXTRACTOR)


def _rename_in_edits(store: Store, names: dict[str, str]) -> None:
    """Rename the documents that splits name."""
    for edit in store.edits.all() if names else ():
        if names.keys() & edit.documents:
            store.edits.update(replace(edit, documents=tuple(names.get(name, name) for name in edit.documents)))


def adopt_encoder(store: Store, name: str, encoder: Encoder, progress: Progress) -> None:
    """Re-embed the base if another encoder made its vectors. The old ones serve until the new are whole."""
    if store.vectors.fingerprint == encoder.fingerprint:
        return
    before, missing = store.vectors.encoder, store.vectors.missing(encoder.fingerprint)
    if missing:
        log.warning("This base was embedded with %s. Embedding it again with %s.", before, name)
    try:
        for first in range(0, len(missing), _PASSAGES_AT_ONCE):
            progress("Embedding again", first, len(missing))
            passages = store.documents.passages(missing[first : first + _PASSAGES_AT_ONCE])
            vectors = encoder.encode([view_of(passage).text for passage in passages.values()])
            with store.database.transaction():
                store.vectors.put(list(passages), encoder.fingerprint, vectors)
        with store.database.transaction():
            store.vectors.switch(name, encoder.fingerprint)
    except StoreError as error:
        if before is None:
            raise
        raise StoreError(f"{error} It was embedded with {before}; leave out --encoder to use it as it is.") from error
    if missing:
        progress("Embedding again", len(missing), len(missing))
        store.vectors.index.delete()
        store.vectors.update_index(progress)
