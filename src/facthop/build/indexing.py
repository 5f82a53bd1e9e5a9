"""The index tier: passages with their keywords, vectors and mentions, and the facts of table rows."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from facthop.build.grounding import row_facts
from facthop.build.intake import Change, Intake
from facthop.build.mentions import find_mentions
from facthop.build.passages import split_passages
from facthop.build.views import view_of
from facthop.errors import StoreError
from facthop.formats.files import File, find_files
from facthop.models.protocols import Encoder
from facthop.records import AddReport, Document, Passage, Problem, Progress
from facthop.store.documents import TABLE_EXTRACTOR
from facthop.store.store import Store
from facthop.text import storable

log = logging.getLogger(__name__)

_PASSAGES_AT_ONCE = 64
_TICKS_A_FILE = 1000


def add_paths(
    store: Store,
    encoder: Callable[[], Encoder],
    paths: Sequence[Path],
    exclude: Sequence[str],
    progress: Progress,
    *,
    dry_run: bool,
    sync: bool,
) -> AddReport:
    """Index what is new or changed. `encoder` is called only when there is something to embed.

    With `sync`, the report's `removed` names the documents that are gone; the caller removes them.
    """
    found = [item for path in paths for item in find_files(path, exclude)]
    problems = [item for item in found if isinstance(item, Problem)]
    base = store.database.path.resolve()
    files = [item for item in found if isinstance(item, File) and item.path != base]
    names: dict[str, list[str]] = {"added": [], "updated": [], "unchanged": [], "outdated": [], "gone": []}
    intake, writer = Intake(store.documents, sync=sync), _Writer(store, encoder)
    for number, file in enumerate(files):
        changes = intake.changes(file)
        for place, change in enumerate(changes):
            done = number * _TICKS_A_FILE + place * _TICKS_A_FILE // len(changes)
            progress("Indexing", done, len(files) * _TICKS_A_FILE)
            if isinstance(change, Problem):
                problems.append(change)
                continue
            names["unchanged" if change.action == "moved" else change.action].append(change.name)
            if not dry_run and change.action not in ("unchanged", "gone"):
                writer.add(change)
    writer.flush()
    progress("Indexing", 1, 1)
    for folder in (os.path.realpath(path) for path in paths if sync and path.is_dir()):
        names["gone"] += [known.name for known in store.documents.below(storable(folder)) if _is_gone(known.path)]
    added, updated, unchanged = (tuple(names[action]) for action in ("added", "updated", "unchanged"))
    return AddReport(
        added, updated, unchanged, tuple(problems), tuple(sorted({*names["gone"]} - {*added, *updated, *unchanged}))
    )


def _is_gone(path: str) -> bool:
    """A file in a folder that cannot be read is not known to be gone."""
    try:
        Path(path).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


class _Writer:
    """Embeds and commits several small documents at once, to use every core. None is ever stored in part."""

    def __init__(self, store: Store, encoder: Callable[[], Encoder]) -> None:
        self._store, self._encoder = store, encoder
        self._waiting: list[tuple[Change, list[Passage]]] = []

    def add(self, change: Change) -> None:
        self._waiting.append((change, split_passages(change.name, change.layout) if change.layout else []))
        if sum(len(passages) or 1 for _, passages in self._waiting) >= _PASSAGES_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        store = self._store
        texts = [view_of(passage).text for _, passages in self._waiting for passage in passages]
        encoder = self._encoder() if texts else None
        vectors = encoder.encode(texts) if encoder else None
        with store.database.transaction():
            for change, passages in self._waiting:
                if change.action == "moved":
                    store.documents.move(change.name, change.path)
                elif change.layout is None:
                    store.documents.delete(change.name)
                else:
                    document = Document(change.name, change.layout.title, change.layout.text)
                    ids = store.documents.put(document, change.path, change.digest, passages)
                    if encoder and vectors is not None:
                        store.vectors.put(ids, encoder.fingerprint, vectors[: len(ids)])
                        vectors = vectors[len(ids) :]
                    for number, passage in zip(ids, passages, strict=True):
                        store.entities.put(number, find_mentions(passage))
                        if passage.cells:
                            store.facts.replace(number, row_facts(passage), TABLE_EXTRACTOR)
        self._waiting = []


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
