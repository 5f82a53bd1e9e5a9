"""The whole base as a graph of four layers: attributes, entities, documents (its passages) and communities."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from facthop.formats.graphs.model import relation_with_state
from facthop.formats.graphs.nodes import (
    ATTRIBUTE,
    COMMUNITY,
    DOCUMENT,
    ENTITY,
    EQUIVALENT,
    MENTIONED_IN,
    Node,
    NodeGraph,
)
from facthop.records import Fact, Progress
from facthop.retrieval.communities import find_communities
from facthop.retrieval.graph_view import GraphView
from facthop.text.values import typed_form
from facthop.text.words import has_digit, key

_LONGEST_NAME = 8  # words; a longer value describes its subject
_DESCRIBING = ("type", "description")
_IMPORTED_MEMBER, _IMPORTED_SUMMARY = "belongs to community", "community summary"


def four_layers(view: GraphView, progress: Progress, *, communities: bool = True) -> NodeGraph:
    """The whole graph, in which node n is the passage in row n. It follows the edits, and not the order of adding."""
    builder = _Builder(view)
    with view.store.database.unscoped():
        facts = view.log.in_force(Fact(*triple, "import") for triple in sorted(view.store.facts.imported()))
        for row in range(view.table.size):
            progress("Linking", row, view.table.size)
            builder.link(row)
        progress("Linking", view.table.size, view.table.size)
    for fact in view.edited_facts + facts:
        builder.state(fact, None)
    builder.join_aliases()
    if communities:
        builder.group()
    return builder.graph()


class _Builder:
    def __init__(self, view: GraphView) -> None:
        self._view, table = view, view.table
        self._nodes: list[Node] = []
        self._numbers: dict[tuple[str, str], int] = {}
        self._keys: set[str] = set()
        self._relations: dict[str, int] = {}
        self._edges: dict[tuple[int, int, int], None] = {}
        self._entities_of: defaultdict[int, list[int]] = defaultdict(list)
        self._grouped: set[int] = set()
        for row, name in enumerate(table.document_names):
            text = view.text(row)
            label = name if table.document_sizes[row] == 1 else f"{name} at {text.passage.start}"
            self._node(DOCUMENT, str(row), label, label)
            content = text.for_models if text.passage.cells else text.passage.text
            self._nodes[row] = replace(self._nodes[row], attributes={"content": content}, title=text.passage.header)

    def _node(self, kind: str, identity: str, wanted_key: str, name: str) -> int:
        """The node's number; it is added if it is new. An entity never merges with a document of the same name."""
        if (kind, identity) not in self._numbers:
            while wanted_key in self._keys:
                wanted_key += f" ({kind})"
            self._keys.add(wanted_key)
            self._numbers[kind, identity] = len(self._nodes)
            self._nodes.append(Node(wanted_key, name, kind))
        return self._numbers[kind, identity]

    def _entity(self, name: str) -> int:
        return self._node(ENTITY, key(name) or name, key(name) or name, name)

    def _edge(self, source: int, relation: str, target: int) -> None:
        self._edges[source, self._relations.setdefault(relation, len(self._relations)), target] = None

    def link(self, row: int) -> None:
        names = self._view.names_of(row)
        facts = [fact for fact in dict.fromkeys(f for name in names for f in name.facts) if fact.sources]
        values = {key(fact.value) for fact in facts if _is_attribute(fact)}
        for name in names:
            is_name = name.is_capitalised and not name.is_nested and name.start >= 0
            if name.is_topic or (name.key not in values and (is_name or any(f.sources for f in name.facts))):
                self._entities_of[row].append(self._entity(name.spelling))
                self._edge(self._entities_of[row][-1], MENTIONED_IN, row)
        listed = self._view.store.facts.stated_in(int(self._view.table.ids[row]), by_structure=True)
        for fact in facts + self._view.log.in_force(listed):
            self.state(fact, row)

    def state(self, fact: Fact, row: int | None) -> None:
        document = None if row is None else self._view.table.document_names[row]
        subject, value = (self._view.log.identity.meaning(end, document) for end in (fact.subject, fact.value))
        relation = relation_with_state(fact)
        if fact.origin == "import" and relation == _IMPORTED_SUMMARY:
            self._nodes[self._node(COMMUNITY, subject, subject, subject)].attributes["summary"] = value
        elif fact.origin == "import" and relation == _IMPORTED_MEMBER:
            self._grouped.add(self._entity(subject))
            self._edge(self._entity(subject), "belongs_to", self._node(COMMUNITY, value, value, value))
        elif _is_attribute(fact):
            attribute = self._node(ATTRIBUTE, *[f"{relation}: {value}"] * 3)
            self._edge(self._entity(subject), "has_attribute", attribute)
            if row is not None:
                self._edge(attribute, "included_in", row)
        else:
            self._edge(self._entity(subject), relation, self._entity(value))

    def join_aliases(self) -> None:
        identity = self._view.log.identity
        merged = [(name, other) for name in sorted(identity.edited_names) for other in sorted(identity.group(name))]
        for one, other in self._view.store.links.aliases() + merged:
            ends = [self._numbers.get((ENTITY, name)) for name in (one, other)]
            if ends[0] is not None and ends[1] is not None and one != other and not identity.are_apart(one, other):
                self._edge(ends[0], EQUIVALENT, ends[1])

    def group(self) -> None:
        """Adds the communities. Entities that an imported community holds stay in that one."""
        entities_of = {row: [e for e in found if e not in self._grouped] for row, found in self._entities_of.items()}
        for community in find_communities(self._view, entities_of, [node.name for node in self._nodes]):
            number = self._node(COMMUNITY, f"\0{community.entities[0]}", community.title, community.title)
            self._nodes[number].attributes["summary"] = community.summary
            for entity in community.entities:
                self._edge(entity, "belongs_to", number)

    def graph(self) -> NodeGraph:
        edges = np.array(list(self._edges), np.int64).reshape(-1, 3)
        return NodeGraph(self._nodes, [Node(name, name) for name in self._relations], edges)


def _is_attribute(fact: Fact) -> bool:
    is_description = fact.origin == "import" and fact.relation in _DESCRIBING
    is_amount = has_digit(fact.value) and not any(map(str.isupper, fact.value))
    return is_description or is_amount or len(fact.value.split()) > _LONGEST_NAME or bool(typed_form(fact.value))
