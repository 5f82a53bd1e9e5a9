"""The index tier: passages with their keywords, vectors and mentions, and the facts of table rows."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from facthop.build.grounding import row_facts
from facthop.build.intake import Change, Intake
from facthop.build.mentions import find_mentions
from facthop.build.passages import split_passages
from facthop.build.views import view_of
from facthop.build.workers import Workers
from facthop.errors import InputError, ModelError, StoreError
from facthop.formats.files import File, find_files, is_gone, stored_path
from facthop.formats.layout import Layout
from facthop.models.choice import Models
from facthop.models.protocols import Encoder, Vectors
from facthop.records import AddReport, Document, Passage, Problem, Progress
from facthop.store.documents import TABLE_EXTRACTOR
from facthop.store.entities import Mention
from facthop.store.store import Store

log = logging.getLogger(__name__)

_PASSAGES_AT_ONCE = 64
_BYTES_AT_ONCE = 40_000
_MOST_TEXTS = 1024  # that are tokenised at once
_TICKS_A_FILE = 1000


@dataclass(frozen=True)
class _Read:
    change: Change
    document: Document | None = None
    passages: Sequence[Passage] = ()
    mentions: Sequence[list[Mention]] = ()
    notes: Sequence[str] = ()


@dataclass
class _Batch:
    """Small documents are embedded and committed together. `done` is the progress that these complete."""

    changes: list[Change] = field(default_factory=list)
    done: int = 0
    encoder: tuple[str, str] | None = None  # its name and fingerprint


def add_paths(
    store: Store,
    encoder: Callable[[], Encoder],
    paths: Sequence[Path],
    exclude: Sequence[str],
    workers: Workers,
    progress: Progress,
    *,
    dry_run: bool,
    sync: bool,
    origin: Path | None = None,
) -> AddReport:
    """Index what is new or changed. `encoder` is called only when there is something to embed.

    With `sync`, the report's `removed` names the documents that are gone; the caller removes them.
    """
    found = [item for path in paths for item in find_files(path, exclude)]
    problems = [item for item in found if isinstance(item, Problem)]
    base = str(store.database.path.resolve())
    own = {base + ending for ending in ("", "-journal", ".index", ".vectors")}
    files = [replace(item, origin=origin) for item in found if isinstance(item, File) and str(item.path) not in own]
    names: dict[str, list[str]] = {"added": [], "updated": [], "unchanged": [], "outdated": [], "gone": []}

    def with_encoder(batch: _Batch) -> _Batch:
        if not dry_run and any(change.size for change in batch.changes):
            fingerprint = encoder().fingerprint
            batch.encoder = store.vectors.encoder or "", fingerprint
        return batch

    warnings: list[Problem] = []
    total = len(files) * _TICKS_A_FILE
    progress("Indexing", 0, total)
    batches = map(with_encoder, _batches(Intake(store.documents, sync=sync), files, problems))
    for batch, results, vectors in workers.map(_prepare, batches):
        problems += [result for result in results if isinstance(result, Problem)]
        read = [result for result in results if isinstance(result, _Read)]
        for each in read:
            names["unchanged" if each.change.action == "moved" else each.change.action].append(each.change.name)
            warnings += [Problem(each.change.name, note) for note in each.notes]
        if not dry_run and (read := [each for each in read if each.change.action not in ("unchanged", "gone")]):
            _commit(store, read, batch, vectors)
        progress("Indexing", batch.done, total)
    for folder in (os.path.realpath(path) for path in paths if sync and path.is_dir()):
        names["gone"] += [known.name for known in store.documents.below(stored_path(folder)) if is_gone(known.path)]
    added, updated, unchanged = (tuple(names[action]) for action in ("added", "updated", "unchanged"))
    gone = tuple(sorted({*names["gone"]} - {*added, *updated, *unchanged}))
    problems.sort(key=lambda problem: problem.name)
    return AddReport(added, updated, unchanged, tuple(problems), gone, warnings=tuple(warnings))


def _batches(intake: Intake, files: list[File], problems: list[Problem]) -> Iterator[_Batch]:
    changes, size = list[Change](), 0
    for number, file in enumerate(files):
        some = intake.changes(file)
        for place, change in enumerate(some):
            if isinstance(change, Problem):
                problems.append(change)
                continue
            changes.append(change)
            if (size := size + change.size) >= _BYTES_AT_ONCE or len(changes) >= 8 * _PASSAGES_AT_ONCE:
                yield _Batch(changes, number * _TICKS_A_FILE + place * _TICKS_A_FILE // len(some))
                changes, size = [], 0
    yield _Batch(changes, len(files) * _TICKS_A_FILE)


def _prepare(models: Models, batch: _Batch) -> tuple[_Batch, list[_Read | Problem], Vectors | None]:
    """All the work that needs no base, so any machine can do it."""
    results = list(map(_read, batch.changes))
    texts = [view_of(p).text for result in results if isinstance(result, _Read) for p in result.passages]
    if not (texts and batch.encoder):
        return replace(batch, changes=[]), results, None
    name, fingerprint = batch.encoder
    if (encoder := models.encoder(name)).fingerprint != fingerprint:
        raise ModelError(f"A worker's copy of {name} differs from this machine's. Give both the same files.")
    parts = [texts[first : first + _MOST_TEXTS] for first in range(0, len(texts), _MOST_TEXTS)]
    return replace(batch, changes=[]), results, np.concatenate(list(map(encoder.encode, parts)))


def _read(change: Change) -> _Read | Problem:
    if change.source is None:
        return _Read(change)
    try:
        layout = change.source if isinstance(change.source, Layout) else change.source.layout()
    except InputError as error:
        return Problem(change.name, str(error))
    document, passages = Document(change.name, layout.title, layout.text), split_passages(change.name, layout)
    return _Read(replace(change, source=None), document, passages, list(map(find_mentions, passages)), layout.notes)


def _commit(store: Store, read: list[_Read], batch: _Batch, vectors: Vectors | None) -> None:
    with store.database.transaction():
        for each in read:
            change = each.change
            if change.action == "moved":
                store.documents.move(change.name, change.path)
            elif each.document is None:
                store.documents.delete(change.name)
            else:
                ids = store.documents.put(each.document, change.path, change.digest, each.passages)
                if batch.encoder and vectors is not None:
                    store.vectors.put(ids, batch.encoder[1], vectors[: len(ids)])
                    vectors = vectors[len(ids) :]
                for number, passage, mentions in zip(ids, each.passages, each.mentions, strict=True):
                    store.entities.put(number, mentions)
                    if passage.cells:
                        store.facts.replace(number, row_facts(passage), TABLE_EXTRACTOR)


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
