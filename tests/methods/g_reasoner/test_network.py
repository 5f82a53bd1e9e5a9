import math
from pathlib import Path

import numpy as np
import pytest
from graph_helpers import VARIANTS, random_graph, random_network, reference_logits, saved_network

from facthop import ModelError
from facthop.formats.graphs.nodes import Node, NodeGraph
from facthop.methods.g_reasoner.network.checkpoint import load_network, save_network
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.fast_pass import IncrementalPass
from facthop.methods.g_reasoner.network.inputs import Adjacency
from facthop.methods.g_reasoner.network.numpy_model import FullPass, Network
from facthop.methods.g_reasoner.network.paths import best_walks, edge_importance
from facthop.methods.g_reasoner.retriever import document_scores, start_weights


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_the_plain_pass_follows_the_equations(variant):
    network, (rows, *given) = random_network(**variant), random_graph()
    assert FullPass(network, *given).logits == pytest.approx(
        reference_logits(network, rows, *given), rel=1e-3, abs=1e-4
    )


@pytest.mark.parametrize(("variant", "compiled"), [({}, False), *((variant, True) for variant in VARIANTS)], ids=str)
def test_the_tuned_pass_equals_the_plain_one(variant, compiled):
    """The graph is sparse enough that early layers reach few nodes, and late ones need few."""
    network, (_, inputs, question, _) = random_network(**variant, layers=6), random_graph(nodes=9000, edges=14000)
    tuned, random = IncrementalPass(network, inputs, compiled=compiled), np.random.default_rng(2)
    for start_count, wanted_count in [(3, 9000), (200, 5), (0, 300), (5000, 300), (3, 9000)]:
        starts = np.zeros(9000, np.float32)
        starts[random.choice(9000, start_count)] = 0.5
        wanted, question = np.sort(random.permutation(9000)[:wanted_count]), -question
        plain = FullPass(network, inputs, question, starts).logits[wanted]
        np.testing.assert_allclose(tuned.logits(question, starts, wanted), plain, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_importance_is_the_gradient_by_each_layers_own_multiplier(variant):
    network, (rows, inputs, question, starts) = random_network(**variant), random_graph(nodes=7, edges=7)
    rows, starts = np.unique(rows, axis=0), starts + np.linspace(0.1, 0.3, 7, dtype=np.float32)  # no ties under max
    inputs = type(inputs)(Adjacency.of_rows(7, rows, 3), inputs.nodes, inputs.relations)
    adjacency, target = inputs.adjacency, int(rows[2, 0])
    found = edge_importance(FullPass(network, inputs, question, starts), target)
    resting = reference_logits(network, rows, inputs, question, starts)[target]
    for layer in range(3):
        edges = zip(adjacency.receivers, adjacency.senders, adjacency.relations, strict=True)
        nudged = [reference_logits(network, rows, inputs, question, starts, {(layer, *e): 1 + 1e-6}) for e in edges]
        assert found[layer] == pytest.approx([(z[target] - resting) / 1e-6 for z in nudged], rel=1e-2, abs=1e-3)
    assert np.abs(found).max() > 0.01


def test_walks_are_the_best_of_all_paths_from_a_start_node():
    network, (_, inputs, question, starts) = random_network(), random_graph(nodes=9, edges=12)
    done, adjacency = FullPass(network, inputs, question, starts), inputs.adjacency
    target = int(np.flatnonzero(starts == 0)[1])
    importance, every = edge_importance(done, target), []

    def extend(nodes, edges):
        if nodes[-1] == target:
            every.append((np.mean([importance[layer][edge] for layer, edge in enumerate(edges)]), edges))
        elif len(edges) < 3:
            for edge in np.flatnonzero((adjacency.senders == nodes[-1]) & ~np.isin(adjacency.receivers, nodes)):
                extend([*nodes, adjacency.receivers[edge]], (*edges, edge))

    for start in np.flatnonzero(starts):
        extend([start], ())
    walks = best_walks(done, starts, target, count=100)
    assert len(every) > 3
    assert {walk.edges for walk in walks} == {edges for _, edges in every}
    assert [walk.importance for walk in walks] == pytest.approx(sorted((v for v, _ in every), reverse=True), abs=1e-6)


@pytest.mark.parametrize(
    ("config", "tensors", "parameters"),
    [
        (NetworkConfig(1024, 1024, encoder="e"), 62, 34_640_897),
        (NetworkConfig(768, 512, fusion="none", encoder="e"), 56, 8_144_897),
    ],
)
def test_the_released_networks_have_their_published_sizes(config, tensors, parameters):
    assert (len(config.shapes()), sum(map(math.prod, config.shapes().values()))) == (tensors, parameters)


@pytest.mark.parametrize(
    ("ranker", "expected"),
    [("idf-top-k", [1.5, 0.5]), ("top-k", [2, 1]), ("sum", [5, 1]), ("idf-sum", [4, 0])],
)
def test_gfm_rag_ranks_documents_from_entities(ranker, expected):
    nodes = [Node(name, name, "document" if name.isupper() else "entity") for name in "AaBbcd"]
    graph = NodeGraph(nodes, [Node("in", "in")], np.array([[1, 0, 0], [1, 0, 0], [3, 0, 0], [3, 0, 2], [4, 0, 2]]))
    config = random_network(fusion="none", ranker=ranker, ranker_depth=2, weigh_starts=True).config
    logits = np.array([3, 2, -1, 0], np.float32)
    assert document_scores(config, graph, graph.of_type("entity"), logits).tolist() == expected
    assert start_weights(config, graph, [1, 3, 5]).tolist() == [0, 1, 0, 0.5, 0, 0]


def test_an_edge_to_nowhere_never_reaches_a_kernel():
    for row in ([0, 0, 2], [0, 1, 1], [-1, 0, 1]):
        with pytest.raises(ValueError, match="lacks"):
            Adjacency.of_rows(2, np.array([row]), 1)


def test_a_checkpoint_that_does_not_fit_is_named(write):
    network = load_network(saved_network("good"))
    assert network.config == random_network().config
    save_network(Network(network.config, network.weights | {"rel_mlp.bias": np.zeros(3, np.float32)}), Path("good"))
    write("cut/graph.safetensors", b"\x10")
    write("released/config.json", "{}")
    write("released/model.pth", "not a zip")
    write("empty/notes.txt", "")
    for name, cause in {
        "good": r"rel_mlp.bias has shape \(3,\), and the config needs \(8,\)",
        "cut": "Cannot load",
        "released": "not a file of tensors",
        "empty": "holds neither",
        "missing": "no folder missing",
    }.items():
        with pytest.raises(ModelError, match=cause):
            load_network(name)
