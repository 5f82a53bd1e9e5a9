"""Random networks and graphs, a published data set folder, and the papers' equations written out one node at a time."""

import json
import math
from pathlib import Path

import numpy as np

from facthop.methods.g_reasoner.network.checkpoint import save_network
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.inputs import Adjacency, Inputs
from facthop.methods.g_reasoner.network.numpy_model import Network

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
VARIANTS = [
    {},
    {"fusion": "none"},
    {"fusion": "early", "aggregate": "mean", "concat_hidden": True},
    {"fusion": "late", "aggregate": "max", "message": "transe"},
    {"message": "rotate", "aggregate": "pna"},
    {"aggregate": "pna", "concat_hidden": True},
    {"short_cut": False, "layer_norm": False, "message": "rotate"},
]


def random_network(**settings):
    config = NetworkConfig(**{"feature_width": 6, "width": 8, "layers": 3, "encoder": MINILM, **settings})
    random = np.random.default_rng(0)
    weights = {name: random.normal(size=shape) / shape[-1] ** 0.5 for name, shape in config.shapes().items()}
    weights = {name: weight + name.endswith("layer_norm.weight") for name, weight in weights.items()}
    return Network(config, {name: weight.astype(np.float32) for name, weight in weights.items()})


def saved_network(folder, **settings):
    Path(folder).mkdir()
    save_network(random_network(**settings), Path(folder))
    return folder


def random_graph(nodes=14, edges=20, features=6, seed=1):
    """Rows, inputs, a question and start weights. One row is repeated, and the last node has no edge."""
    random = np.random.default_rng(seed)
    rows = random.integers(0, [nodes - 1, 3, nodes - 1], (edges, 3))
    rows = np.concatenate([rows, rows[:1]])
    vectors = random.normal(size=(nodes + 7, features)).astype(np.float32)
    starts = np.zeros(nodes, np.float32)
    starts[[rows[0, 0], rows[1, 2]]] = 1, 0.5
    return rows, Inputs(Adjacency.of_rows(nodes, rows, 3), vectors[:nodes], vectors[nodes:-1]), vectors[-1], starts


def reference_logits(network, rows, inputs, question, starts, multipliers=None):
    """`multipliers` maps (layer, receiver, sender, relation) to a factor on that message."""
    config, weights = network.config, {name: weight.astype(np.float64) for name, weight in network.weights.items()}

    def affine(name, x):
        return weights[f"{name}.weight"] @ x + weights[f"{name}.bias"]

    def mlp(name, *parts):
        return affine(f"{name}.2", np.maximum(affine(f"{name}.0", np.concatenate(parts)), 0))

    nodes, half = range(len(starts)), len(inputs.relations) // 2
    edges = [(u, v, r) for u, r, v in rows] + [(v, u, r + half) for u, r, v in rows]
    q, rho = affine("question_mlp", question), [affine("rel_mlp", x) for x in inputs.relations]
    e = [affine("ent_mlp", x) for x in inputs.nodes] if config.fusion != "none" else None
    first = [mlp("early_fuse_mlp", starts[v] * q, e[v]) if "early" in config.fusion else starts[v] * q for v in nodes]
    logs = [math.log(1 + sum(to == v for to, _, _ in edges)) for v in nodes]
    states = [first]
    for layer in range(config.layers):
        at, h, new = f"entity_model.layers.{layer}", states[-1], []
        for v in nodes:
            heard = [first[v]]
            for _, u, r in (edge for edge in edges if edge[0] == v):
                relation = mlp(f"{at}.relation_projection", rho[r])
                turned = np.prod([x[: len(x) // 2] + 1j * x[len(x) // 2 :] for x in (h[u], relation)], axis=0)
                sent = {
                    "distmult": h[u] * relation,
                    "transe": h[u] + relation,
                    "rotate": np.r_[turned.real, turned.imag],
                }
                heard.append(sent[config.message] * (multipliers or {}).get((layer, v, u, r), 1))
            if config.aggregate == "pna":
                scale = logs[v] / np.mean(logs)
                parts = [f(heard, axis=0) for f in (np.mean, np.max, np.min)]
                parts.append(np.sqrt(np.maximum(np.var(heard, axis=0), 1e-6)))
                m = [
                    part[i] * s for i in range(config.width) for part in parts for s in (1, scale, 1 / max(scale, 0.01))
                ]
            else:
                m = getattr(np, config.aggregate)(heard, axis=0)
            x = affine(f"{at}.linear", np.concatenate([h[v], m]))
            if config.layer_norm:
                x = (x - x.mean()) / np.sqrt(x.var() + 1e-5)
                x = x * weights[f"{at}.layer_norm.weight"] + weights[f"{at}.layer_norm.bias"]
            new.append(np.maximum(x, 0) + h[v] * config.short_cut)
        states.append(new)
    seen = states[1:] if config.concat_hidden else states[-1:]
    if "late" in config.fusion:
        return np.array([mlp("predict_mlp", *(h[v] for h in seen), q, e[v])[0] for v in nodes])
    return np.array([mlp("entity_model.mlp", *(h[v] for h in seen), q)[0] for v in nodes])


FIRMS = [
    ("Marlow Books", "Ada Quill", "Derby"),
    ("Fennel Games", "Ben Roake", "Perth"),
    ("Tidal Maps", "Cara Voss", "null"),
    ("Oxbow Tea", "Dev Lall", "Truro"),
    ("Larch Tools", "Eva Nunn", "1990"),
]


def published_folder(name="firms", firms=FIRMS, answer_entities=True):
    """Ten documents and their entities, as the reference writes them, with the same questions for train and test."""
    folder = Path(name, "processed/stage1")
    folder.mkdir(parents=True)
    nodes, entities, edges, questions = ["name,type,attributes"], [], ["source,relation,target,attributes"], []
    for firm, person, town in firms:
        f, p, t = firm.lower(), person.lower(), town.lower()
        nodes += [f"{firm},document,{{'content': '{firm} was founded by {person}.'}}"]
        nodes += [f"{person},document,{{'content': '{person} was born in {town}.'}}"]
        entities += [f"{entity},entity," for entity in (f, p, t)]
        edges += [f"{f},founded by,{p},", f"{p},born in,{t},"]
        edges += [f"{e},is_mentioned_in,{d}," for e, d in ((f, firm), (p, firm), (p, person), (t, person))]
        questions.append(
            {
                "id": f,
                "question": f"Where was the founder of {firm} born?",
                "answer": town,
                "supporting_documents": [firm, person],
                "start_nodes": {"entity": [f, "no such node"]},
                "target_nodes": {"document": [firm, person]} | ({"entity": t} if answer_entities else {}),
                "level": "hard",
            }
        )
    (folder / "nodes.csv").write_text("\n".join(nodes + entities))
    (folder / "edges.csv").write_text("\n".join(edges))
    (folder / "relations.csv").write_text("name,attributes\nfounded by,\nborn in,{}\nis_mentioned_in,")
    for split in ("train", "test"):
        (folder / f"{split}.json").write_text(json.dumps(questions))
    return name
