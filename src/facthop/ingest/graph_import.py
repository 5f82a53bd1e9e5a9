"""Moves a graph file's content into the store, and the whole store out."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from facthop.errors import InputError
from facthop.formats.documents.readers import titled_text
from facthop.formats.graphs.model import Claim, Graph, StoredDocument, StoredPassage, Triple
from facthop.ingest.fact_states import worded_state
from facthop.ingest.grounding import ground, row_facts
from facthop.ingest.passage_views import sentence_around, view_of
from facthop.ingest.passages import split_passages
from facthop.ingest.structure_facts import mentions_with
from facthop.models.protocols import Encoder
from facthop.models.registry import Models
from facthop.records import Fact, ImportReport, Passage, Progress
from facthop.store.documents import STRUCTURE_EXTRACTOR, TABLE_EXTRACTOR
from facthop.store.store import UNFINISHED, Store
from facthop.text.words import contains, key, locate, terms, words


def import_graph(
    store: Store, encoder: Callable[[], Encoder], models: Models, graph: Graph, progress: Progress
) -> ImportReport:
    names, documents = _new_documents(store, graph)
    if documents:
        encoder()  # its first use writes to the base, which cannot happen inside the transaction
    with store.database.transaction():
        before = store.facts.count() if names else 0
        for number, stored in enumerate(documents):
            progress("Indexing", number, len(documents))
            _put(store, stored, encoder(), models)
        progress("Indexing", len(documents), len(documents))
        ungrounded = _ground_claims(store, models, graph, names, progress)
        stated = store.facts.count() - before if names else 0
        imported = store.facts.add_imported([*graph.triples, *ungrounded])
        store.facts.qualify(graph.qualifiers)
        for edit in graph.edits:
            store.edits.append(edit)
    return ImportReport(stated + imported, len(documents), len(graph.edits))


def _new_documents(store: Store, graph: Graph) -> tuple[list[str], list[StoredDocument]]:
    """The name in the base of each of the graph's documents, and the documents that the base lacks."""
    names: list[str] = []
    digests: dict[str, str] = {}
    new: dict[str, StoredDocument] = {}
    for stored in graph.documents:
        name, text = stored.document.name, stored.document.text
        known = store.documents.get(name)
        # Another tool's names are only titles, so one that is taken is a repeated title, as in JSON Lines.
        if digests.get(name, stored.digest) != stored.digest or (graph.tool and known and known.text != text):
            name = f"{name} #{stored.digest[:8]}"
            known = store.documents.get(name)
        if known and known.text != text:
            raise InputError(
                f"The base holds another {name!r}. Remove it, or import into a new base. Nothing was imported."
            )
        names.append(name)
        digests[name] = stored.digest
        if not known:
            new[name] = replace(stored, document=replace(stored.document, name=name))
    return names, list(new.values())


def _put(store: Store, stored: StoredDocument, encoder: Encoder, models: Models) -> None:
    document, parts = stored.document, stored.passages
    if parts is None:
        cut = split_passages(document.name, titled_text(document.title, document.text))
        parts = [StoredPassage(p, TABLE_EXTRACTOR if p.cells else None, tuple(row_facts(p))) for p in cut]
    if stored.digest.startswith(UNFINISHED):
        store.mark_unfinished()
    ids = store.documents.put(document, "", stored.digest, [part.passage for part in parts])
    store.vectors.put(ids, encoder.fingerprint, encoder.encode([view_of(part.passage).text for part in parts]))
    for number, part in zip(ids, parts, strict=True):
        store.entities.put(number, mentions_with(part.passage, part.listed, models))
        store.facts.add(number, list(part.listed), STRUCTURE_EXTRACTOR)
        store.facts.replace(number, list(part.facts), part.extractor or "earlier")
        store.documents.mark_extracted(number, part.extractor)


def _ground_claims(store: Store, models: Models, graph: Graph, names: list[str], progress: Progress) -> list[Triple]:
    """Store each claim that its text supports as a fact of one passage, and return the other triples."""

    @cache
    def prose(name: str) -> list[tuple[int, Passage, str]]:
        """The document's passages but for its rows, which have their own facts that `extract --redo` never reads."""
        passages = store.documents.passages(store.documents.passage_ids(name))
        return [(number, p, f" {' '.join(words(p.text))} ") for number, p in passages.items() if not p.cells]

    facts: dict[str, dict[int, list[Fact]]] = defaultdict(lambda: defaultdict(list))
    ungrounded = []
    for done, claim in enumerate(graph.claims):
        progress("Finding quotes", done, len(graph.claims))
        ends = [f" {key(end)} " for end in claim.triple[::2]]
        passages = {
            number: passage
            for excerpt in claim.excerpts
            for number, passage, flat in prose(names[excerpt.document])
            if passage.start < excerpt.end and passage.end > excerpt.start and any(end in flat for end in ends)
        }
        if best := _best_quote(claim, passages):
            number, fact = best
            facts[passages[number].document][number].append(replace(fact, state=worded_state(models, fact.relation)))
        else:
            ungrounded.append(claim.triple)
    progress("Finding quotes", len(graph.claims), len(graph.claims))
    for name, stated in facts.items():
        extractors = dict(zip(store.documents.passage_ids(name), store.documents.extractors(name), strict=True))
        for number, found in stated.items():
            _add_facts(store, number, found, extractors[number], graph.tool)
    return ungrounded


def _best_quote(claim: Claim, passages: dict[int, Passage]) -> tuple[int, Fact] | None:
    """The one passage and fact to cite. An edge merged from many may owe each of its relations to just one."""
    subject, relation, value = claim.triple
    ways = [claim.triple] if claim.is_directed else [claim.triple, (value, relation, subject)]
    wanted = terms(relation) - terms(f"{subject} {value}")

    def fit(option: tuple[int, Fact]) -> tuple[int, bool]:
        quote = option[1].sources[0].quote
        return len(terms(quote) & wanted), contains(quote, option[1].subject)

    options = [(n, fact) for n, passage in passages.items() for way in ways if (fact := ground(way, passage))]
    options = options or [(n, fact) for n, p in passages.items() if (fact := _ground_late_subject(claim.triple, p))]
    return max(options, key=fit, default=None)


def _ground_late_subject(triple: Triple, passage: Passage) -> Fact | None:
    """The fact whose subject follows its value, as in "Orla is a press. Ida founded it.", with both sentences."""
    subject, relation, value = triple
    if (turned := ground((value, relation, subject), passage)) is None:
        return None
    end = turned.sources[0].end - passage.start
    if not (earlier := [span for span in locate(passage.text, value) if span[1] <= end]):
        return None  # the value is only in the title, and a quote must hold it
    source = passage.source(sentence_around(passage, *earlier[-1])[0], end)
    return replace(turned, subject=turned.value, value=turned.subject, sources=(source,))


def _add_facts(store: Store, passage: int, facts: list[Fact], extractor: str | None, tool: str) -> None:
    """Store the facts. A passage that was read before keeps its own, and then names both extractors."""
    earlier = store.facts.stated_in(passage)
    if {fact.id for fact in facts} - {fact.id for fact in earlier}:
        both = " + ".join(dict.fromkeys([*(extractor.split(" + ") if extractor else ()), tool]))
        store.facts.replace(passage, [*earlier, *facts], both)
        store.documents.mark_extracted(passage, both)


def whole_base(store: Store) -> Graph:
    """The base as a graph, without this machine's paths, or the vectors and mentions that follow from the text."""
    with store.database.transaction(writing=False):
        graph = Graph(store.facts.imported(), edits=store.edits.all(), qualifiers=store.facts.all_qualifiers())
        for name in store.documents.names():
            document, known = store.documents.get(name), store.documents.named(name)
            passages = store.documents.passages(store.documents.passage_ids(name)).items()
            parts = [
                StoredPassage(
                    passage, extractor, *(tuple(store.facts.stated_in(number, by_structure=b)) for b in (False, True))
                )
                for (number, passage), extractor in zip(passages, store.documents.extractors(name), strict=True)
            ]
            if document and known:
                graph.documents.append(StoredDocument(document, known.digest, parts))
    return graph
