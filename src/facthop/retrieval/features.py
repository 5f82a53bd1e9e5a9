"""A neighbourhood as the network's input. Each node and edge is described by how it fits the question, never by
its own words, which is why one small network serves any base. Changing a signal means training it again;
a new one goes at the end of its row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from math import log1p

import numpy as np

from facthop.methods.g_reasoner.network.inputs import Adjacency, Floats, Indices, Inputs
from facthop.methods.g_reasoner.network.numpy_model import Network
from facthop.records import Fact
from facthop.retrieval.graph_view import Name
from facthop.retrieval.neighbourhood import Bridge, Neighbourhood
from facthop.retrieval.similarities import Similarities
from facthop.store.links import MENTION, PART, TOPIC
from facthop.text.words import key

WIDTH = 60
QUESTION = np.ones(WIDTH, np.float32)
"""What the question says is in the signals already."""

# Where each group of signals starts, in a node's row and in an edge's.
_ENTITY, _ASKED, _DOCUMENT = 34, 46, 52
_INVERSE, _KIND, _PAIR, _NAME, _FROM, _TO, _REFERENCE = 0, 1, 5, 17, 26, 40, 52
_BRIDGE, _UNLINKED, _MENTION, _FACT = range(4)


@dataclass(frozen=True)
class Subgraph:
    """A neighbourhood with its features. The nodes are the passages in `rows` and then the entities. Each edge has a
    reason and two ends."""

    rows: list[int]
    entities: list[Name]
    reasons: list[Bridge | Fact | None]
    ends: Indices
    inputs: Inputs
    starts: Floats


def inputs_of(nodes: Floats, edges: Floats, ends: Indices) -> Inputs:
    """The network's input. Every edge is a relation of its own, whose vector is its signals."""
    relations = np.concatenate([edges, edges])
    relations[len(edges) :, _INVERSE] = 1
    rows = np.column_stack([ends[:, 0], np.arange(len(ends)), ends[:, 1]])
    return Inputs(Adjacency.of_rows(len(nodes), rows, len(ends)), nodes, relations)


def padded_to_width(network: Network) -> Network:
    """The network with a weight of zero for each signal that is newer than it, so a user's fine-tuned one still
    loads."""
    missing = WIDTH - network.config.feature_width
    if network.config.features != "signals" or missing <= 0:
        return network
    inputs = (f"{name}_mlp.weight" for name in ("question", "rel", "ent"))
    padded = {name: np.pad(network.weights[name], ((0, 0), (0, missing))) for name in inputs if name in network.weights}
    return Network(replace(network.config, feature_width=WIDTH), network.weights | padded)


def subgraph_of(near: Neighbourhood, similarities: Similarities, relevance: Mapping[int, float]) -> Subgraph:
    """The neighbourhood with the features of its nodes and edges. `relevance` has the reranker's scores so far."""
    return _FeatureBuilder(near, similarities, relevance).subgraph()


class _FeatureBuilder:
    def __init__(self, near: Neighbourhood, similarities: Similarities, relevance: Mapping[int, float]) -> None:
        self._near, self._similarities, self._relevance = near, similarities, relevance
        self._query, self._view, self._asked = near.query, near.query.view, similarities.asked
        self._rows = np.array(near.rows)
        self._place = {row: place for place, row in enumerate(near.rows)}
        self._texts = dict(zip(near.rows, self._view.texts(near.rows), strict=True))

    def subgraph(self) -> Subgraph:
        near, similarities, count = self._near, self._similarities, len(self._rows)
        named = self._named()
        mentions = dict(named)
        entities = dict(self._asked)
        for bridge in near.bridges:
            if bridge.name:
                entities.setdefault(bridge.name.key, bridge.name)
                mentions.setdefault((bridge.name.key, bridge.seed), TOPIC if bridge.name.is_topic else MENTION)
                mentions.setdefault((bridge.name.key, bridge.row), bridge.how)
        node_of = {name: count + place for place, name in enumerate(entities)}
        stated = (fact for seed in near.seeds for name in self._view.names_of(seed) for fact in name.facts)
        facts = [f for f in dict.fromkeys(stated) if key(f.subject) in node_of and key(f.value) in node_of]

        ends = [(self._place[bridge.row], self._place[bridge.seed]) for bridge in near.bridges]
        ends += [(self._place[row], node_of[name]) for name, row in mentions]
        ends += [(node_of[key(fact.value)], node_of[key(fact.subject)]) for fact in facts]
        edges = np.zeros((len(ends), WIDTH), np.float32)
        self._describe_bridges(edges[: len(near.bridges)])
        of_mentions, of_facts = np.split(edges[len(near.bridges) :], [len(mentions)])
        of_mentions[:, _KIND + _MENTION] = of_facts[:, _KIND + _FACT] = 1
        _fill(of_mentions[:, _NAME:_FROM], [similarities.name(name) for name, _ in mentions])
        _fill(
            of_mentions[:, _TO:_REFERENCE], [similarities.mention(*mention, how) for mention, how in mentions.items()]
        )
        _fill(of_facts[:, _TO - 3 : _TO], [similarities.facts((fact,)) for fact in facts])

        nodes = np.zeros((count + len(entities), WIDTH), np.float32)
        nodes[:count, :_ENTITY] = self._passages(named)
        nodes[:count, _DOCUMENT:] = self._within_documents()
        _fill(nodes[count:, _ENTITY:_ASKED], [similarities.entity(name) for name in entities])
        nodes[:, _ASKED : _ASKED + 3] = self._question()
        starts = np.zeros(len(nodes), np.float32)
        starts[[self._place[row] for row in self._query.starts] + [node_of[name] for name in self._asked]] = 1
        pairs = np.array(ends, np.int64).reshape(-1, 2)
        reasons: list[Bridge | Fact | None] = [*near.bridges, *[None] * len(mentions), *facts]
        return Subgraph(near.rows, list(entities.values()), reasons, pairs, inputs_of(nodes, edges, pairs), starts)

    def _named(self) -> dict[tuple[str, int], int]:
        """How each passage mentions each of the question's names."""
        found: dict[tuple[str, int], int] = {}
        for name in self._query.names:
            mentioning, phrase = self._view.mentioning(name.key), f" {name.key} "
            hows = {} if name.is_nested else {row: MENTION for row, text in self._texts.items() if phrase in text.plain}
            listed = zip(mentioning.rows.tolist(), mentioning.hows.tolist(), strict=True)
            hows |= {row: how for row, how in listed if row in self._place and (how & TOPIC or not name.is_nested)}
            found |= {(name.key, row): how for row, how in hows.items()}
        return found

    def _question(self) -> list[float]:
        whole = sum(name.is_capitalised and not name.is_nested for name in self._query.names)
        return [log1p(float(self._query.rarities.sum())) / 2, min(whole, 4) / 2, bool(self._relevance)]

    def _passages(self, named: dict[tuple[str, int], int]) -> Floats:
        query, table, rows = self._query, self._view.table, self._rows
        has_term = query.has_term[:, rows]
        by_name = np.zeros((6, len(rows)), np.float32)
        for (name, row), how in named.items():
            asked, features = self._asked[name], by_name[:, self._place[row]]
            rarity, share = self._view.mentioning(name).rarity, query.overlap(name.split())
            if how >= PART or asked.is_nested:
                features[0] = max(features[0], share)
            elif how & TOPIC:
                features[1:3] = np.maximum(features[1:3], (rarity * asked.is_capitalised, share))
            else:
                early = rarity * self._similarities.earliness(name, row)
                features[3:] = max(features[3], rarity), features[4] + share, max(features[5], early)
        relevance = np.array([self._relevance.get(row, np.nan) for row in self._near.rows], np.float32)
        is_read = ~np.isnan(relevance)
        relevance = np.nan_to_num(relevance, nan=-20)
        judged = [relevance / 5, (relevance - relevance.max()) / 5, 1 / (1 + np.exp(-relevance)), _by_rank(relevance)]
        columns = [
            np.ones(len(rows)),
            *(scores[rows] for scores in (query.similarity, query.dense, query.keyword, query.coverage)),
            *(_by_rank(scores[rows]) for scores in (query.dense, query.keyword, query.prior)),
            query.weights @ query.header_has_term[:, rows],
            (query.rarities[:, None] * has_term).max(axis=0, initial=0),
            # Words that few other passages here hold.
            (query.weights / np.maximum(has_term.sum(axis=1), 1) ** 0.5) @ has_term * 3,
            *np.array([self._similarities.wording(row) for row in self._near.rows], np.float32).T,
            *by_name,
            np.log(np.minimum(table.lengths[rows], 2000) / 400) / 2,
            table.opens_document[rows],
            table.is_row[rows],
            1 / table.document_sizes[rows],
            *np.array([self._start_flags(row) for row in self._near.rows], np.float32).T,
            is_read,
            *(is_read * column for column in judged),
        ]
        return np.array(columns, np.float32).T

    def _within_documents(self) -> Floats:
        """How each passage's document fits the question, and how the passage stands out in it."""
        query, table, rows = self._query, self._view.table, self._rows
        is_sibling = (table.documents[rows][:, None] == table.documents[rows]) & ~np.eye(len(rows), dtype=bool)
        relevance = np.array([self._relevance.get(row, -20) for row in self._near.rows], np.float32)
        counts = np.array([self._similarities.in_document(int(table.documents[row])) for row in rows]).T
        columns = [
            query.weights @ (counts > 0),
            query.weights @ (query.has_term[:, rows] / np.maximum(counts, 1)) * 2,
            (is_sibling * np.maximum(query.prior[rows], 0)).max(axis=1),
            (is_sibling / (1 + np.exp(-relevance / 2))).max(axis=1),
            *np.array([self._similarities.place(row) for row in self._near.rows], np.float32).T,
        ]
        return np.array(columns, np.float32).T

    def _start_flags(self, row: int) -> tuple[float, float]:
        return row in self._near.seeds, row in self._query.starts

    def _describe_bridges(self, edges: Floats) -> None:
        query, table, bridges = self._query, self._view.table, self._near.bridges
        if not bridges:
            return
        seeds, rows = np.array([(bridge.seed, bridge.row) for bridge in bridges]).T
        one, other, weights = query.has_term[:, seeds], query.has_term[:, rows], query.weights
        first, second = table.vectors(seeds), table.vectors(rows)
        # What the question says beyond the seed.
        rest = query.vector - np.einsum("ed,d->e", first, query.vector)[:, None] * first
        rest /= np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1e-6)
        gain = weights @ (other & ~one)
        is_same_document = table.documents[seeds] == table.documents[rows]
        edges[:, _PAIR:_NAME] = np.transpose(
            [
                weights @ (one | other),
                2 * gain,
                gain / np.maximum(weights @ ~one, 0.05),
                weights @ (one & ~other),
                weights @ (one & other),
                2 * weights @ (query.header_has_term[:, rows] & ~one),
                (query.rarities[:, None] * (other & ~one)).max(axis=0, initial=0),
                query.above_median(np.einsum("ed,ed->e", first, second)),
                2 * np.einsum("ed,ed->e", rest, second),
                is_same_document,
                is_same_document & (abs(seeds - rows) == 1),
                [1 / (1 + self._near.seeds.index(bridge.seed)) for bridge in bridges],
            ]
        )
        edges[:, _REFERENCE] = [table.documents[b.row] in self._view.references(b.seed) for b in bridges]
        linked = [(bridge, bridge.name) for bridge in bridges if bridge.name]
        unlinked, by_name = np.split(edges, [len(bridges) - len(linked)])  # a neighbourhood lists them in this order
        unlinked[:, _KIND + _UNLINKED] = by_name[:, _KIND + _BRIDGE] = 1
        of = self._similarities
        _fill(
            by_name[:, _NAME:_REFERENCE],
            [of.name(n.key) + of.source(b.seed, n) + of.mention(n.key, b.row, b.how) for b, n in linked],
        )


def _fill(block: Floats, rows: list[list[float]]) -> None:
    block[:] = np.fromiter(chain.from_iterable(rows), np.float32).reshape(block.shape)


def _by_rank(scores: Floats) -> Floats:
    """1 for the best, then falling; equal scores get equal values."""
    ranks: Floats = (scores[None, :] > scores[:, None]).sum(axis=1, dtype=np.float32)
    return np.float32(2) / (ranks + np.float32(2))
