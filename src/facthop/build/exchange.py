"""Moves a graph file's content into the store, and the whole store out."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from facthop.build.grounding import row_facts
from facthop.build.mentions import find_mentions
from facthop.build.passages import split_passages
from facthop.build.views import view_of
from facthop.errors import InputError
from facthop.formats.files import titled_text
from facthop.formats.graphs.model import Graph, StoredDocument, StoredPassage
from facthop.models.protocols import Encoder
from facthop.records import ImportReport, Progress
from facthop.store.documents import TABLE_EXTRACTOR
from facthop.store.store import Store


def import_graph(store: Store, encoder: Callable[[], Encoder], graph: Graph, progress: Progress) -> ImportReport:
    documents = _new_documents(store, graph)
    if documents:
        encoder()  # its first use writes to the base, which cannot happen inside the transaction
    with store.database.transaction():
        before = store.facts.count() if documents else 0
        for number, stored in enumerate(documents):
            progress("Indexing", number, len(documents))
            _put(store, stored, encoder())
        progress("Indexing", len(documents), len(documents))
        stated = store.facts.count() - before if documents else 0
        imported = store.facts.add_imported(graph.triples)
        known, edits = Counter(replace(edit, id=0) for edit in store.edits.all()), 0
        for edit in (replace(edit, id=0) for edit in graph.edits):
            known[edit] -= 1
            if known[edit] < 0:
                store.edits.append(edit)
                edits += 1
    return ImportReport(stated + imported, len(documents), edits)


def _new_documents(store: Store, graph: Graph) -> list[StoredDocument]:
    new: dict[str, StoredDocument] = {}
    for stored in graph.documents:
        name = stored.document.name
        if name in new and new[name].digest != stored.digest:  # a repeated title, as in JSON Lines
            name = f"{name} #{stored.digest[:8]}"
        known = store.documents.get(name)
        if known and known.text != stored.document.text:
            raise InputError(
                f"The base holds another {name!r}. Remove it, or import into a new base. Nothing was imported."
            )
        if not known:
            new[name] = replace(stored, document=replace(stored.document, name=name))
    return list(new.values())


def _put(store: Store, stored: StoredDocument, encoder: Encoder) -> None:
    document, parts = stored.document, stored.passages
    if parts is None:
        cut = split_passages(document.name, titled_text(document.title, document.text))
        parts = [StoredPassage(p, TABLE_EXTRACTOR if p.cells else None, tuple(row_facts(p))) for p in cut]
    ids = store.documents.put(document, "", stored.digest, [part.passage for part in parts])
    store.vectors.put(ids, encoder.fingerprint, encoder.encode([view_of(part.passage).text for part in parts]))
    for number, part in zip(ids, parts, strict=True):
        store.entities.put(number, find_mentions(part.passage))
        store.facts.replace(number, list(part.facts), part.extractor or "earlier")
        store.documents.mark_extracted(number, part.extractor)


def whole_base(store: Store) -> Graph:
    """Vectors and mentions are left out, since they follow from the text; so are this machine's paths."""
    with store.database.transaction(writing=False):
        graph = Graph(store.facts.imported(), edits=store.edits.all())
        for name in store.documents.names():
            document, known = store.documents.get(name), store.documents.named(name)
            passages = store.documents.passages(store.documents.passage_ids(name)).items()
            parts = [
                StoredPassage(passage, extractor, tuple(store.facts.stated_in(number)))
                for (number, passage), extractor in zip(passages, store.documents.extractors(name), strict=True)
            ]
            if document and known:
                graph.documents.append(StoredDocument(document, known.digest, parts))
    return graph
