"""The papers' graph of some documents: a chat model lists each one's entities, and then its triples."""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

from facthop.formats.graphs.nodes import DOCUMENT, ENTITY, MENTIONED_IN, Node, NodeGraph
from facthop.models.llm.graph_chat import GraphChat
from facthop.models.protocols import Triple


def normalised(text: str) -> str:
    """The papers' form of a name, with its inner double spaces. Unlike their code, it keeps letters outside ASCII."""
    lowered = unicodedata.normalize("NFC", text).lower()
    return "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in lowered).strip()


def triples_of(chat: GraphChat, title: str, text: str) -> list[Triple]:
    passage = f"{title}\n{text}"
    found = chat.triples(passage, list(dict.fromkeys(chat.entities(passage))))
    return [triple for s, p, o in found if all(triple := (normalised(s), normalised(p), normalised(o)))]


def graph_of(documents: Mapping[str, str], triples: Mapping[str, Sequence[Triple]]) -> NodeGraph:
    """The graph of the documents and their triples. Documents come first. Two entities keep every relation between
    them, and an entity never merges with a document of its name."""
    nodes = [Node(title, title, DOCUMENT, {"content": text}) for title, text in documents.items()]
    entities: dict[str, int] = {}
    relations: dict[str, int] = {}
    edges: dict[tuple[int, int, int], None] = {}

    def entity(name: str) -> int:
        if name not in entities:
            key = name
            while key in documents:
                key += f" ({ENTITY})"
            entities[name] = len(nodes)
            nodes.append(Node(key, name, ENTITY))
        return entities[name]

    for document, title in enumerate(documents):
        for subject, predicate, value in triples.get(title, ()):
            head, tail = entity(subject), entity(value)
            for source, relation, target in (
                (head, predicate, tail),
                *((e, MENTIONED_IN, document) for e in (head, tail)),
            ):
                edges[source, relations.setdefault(relation, len(relations)), target] = None
    return NodeGraph(nodes, [Node(name, name) for name in relations], np.array(list(edges), np.int64).reshape(-1, 3))
