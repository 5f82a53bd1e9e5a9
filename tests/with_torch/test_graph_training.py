import json
from pathlib import Path

import numpy as np
import pytest
from graph_helpers import FIRMS, MINILM, published_folder, saved_network
from launch_helpers import torchrun

from facthop import InputError, KnowledgeBase
from facthop.methods.g_reasoner.network.checkpoint import load_network
from facthop.train.g_reasoner.recipe import load_recipe

torch = pytest.importorskip("torch")

RECIPES = Path(__file__).parents[2] / "recipes"
OTHERS = [
    (f"{a} Works", f"{b} Stone", f"{a}ton")
    for a, b in zip("ABCDEFG", ["Jo", "Al", "Bo", "Cy", "Di", "Ed", "Fi"], strict=True)
]


def recipe(settings="", network=""):
    """Two published folders, and a small network that reads text."""
    if not Path("set1").exists():
        published_folder("set1", FIRMS, answer_entities=False)
        published_folder("set2", OTHERS, answer_entities=False)
    given = {"batch_size": 2, "learning_rate": 0.01, "held_out": 0.3, "precision": '"float32"', "graphs_in_memory": 1}
    lines = [f"{name} = {value}" for name, value in given.items() if name not in settings]
    lines += [
        settings,
        "[network]",
        f'encoder = "{MINILM}"',
        "feature_width = 384",
        "width = 16",
        "layers = 3",
        network,
    ]
    Path("recipe.toml").write_text("\n".join([*lines, "[[data]]", 'questions = "set?"']))
    return Path("recipe.toml")


def train(path, output="out", progress=lambda *_: None, **options):
    from facthop.train.g_reasoner.run import Options, train_graph

    return train_graph(load_recipe(path), Options(Path(output), **options), progress)[1]


def assert_same_weights(one, other, tolerance=0):
    for name, weight in load_network(one).weights.items():
        np.testing.assert_allclose(load_network(other).weights[name], weight, atol=tolerance, rtol=0, err_msg=name)


def test_two_processes_give_the_outputs_and_gradients_of_one():
    assert torchrun(Path(__file__).with_name("two_processes.py")).count("agrees") == 2


@pytest.mark.parametrize(
    ("flags", "batch_size"), [(["--split-validation", "contiguous"], 1), (["--split", "metis"], 2)], ids=str
)
def test_torchrun_trains_the_network_that_one_process_does(flags, batch_size):
    path = recipe("pretrain_steps = 4\nnegatives = 4\nepochs = 6\nlearning_rate = 1e-3")
    scores = train(path, "alone")
    said = torchrun(
        "-m", "facthop", "train", "graph", path, "--output", "two", "--batch-size", batch_size, "--json", *flags
    )
    assert json.loads(said)["held_out"] == pytest.approx(scores)
    assert scores["step"] > 0
    assert_same_weights("alone", "two", 2e-4)


def test_split_inference_predicts_what_the_tuned_pass_does(facthop):
    flags = (
        published_folder(),
        "--retriever",
        "graph",
        "--graph-model",
        saved_network("model", feature_width=384),
        "--json",
    )
    alone = facthop("eval", *flags, "--output", "alone").rows
    split = [json.loads(line) for line in torchrun("-m", "facthop", "eval", *flags, "--split", "metis").splitlines()]
    assert [row["system"] for row in split] == [row["system"] for row in alone]
    for one, other in zip(
        *(json.loads(Path(rows[0]["predictions"]).read_text()) for rows in (alone, split)), strict=True
    ):
        assert dict(other["predictions"]["document"]) == pytest.approx(dict(one["predictions"]["document"]), abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "network"),
    [
        ('precision = "mixed"', ""),
        ("", 'fusion = "none"\nranker = "idf-top-k"\nranker_depth = 3\nweigh_starts = true'),
    ],
)
def test_both_networks_learn_to_follow_two_hops(settings, network):
    scores = train(recipe(f"epochs = 12\n{settings}", network))
    assert scores["step"] > 0
    assert scores["mrr"] > 0.9
    weights = load_network("out").weights["rel_mlp.weight"]
    assert not np.array_equal(weights, torch.tensor(weights).bfloat16().float().numpy())


def test_completion_hides_what_it_asks_for_and_offers_no_true_answer_as_wrong():
    from facthop.methods.g_reasoner.network.process_group import ProcessGroup
    from facthop.models.registry import Models
    from facthop.train.g_reasoner.completion_stage import CompletionStage
    from facthop.train.g_reasoner.graphs import Graphs
    from facthop.train.g_reasoner.question_stage import Parallelism
    from facthop.train.g_reasoner.sources import gather

    settings, quiet = load_recipe(recipe("pretrain_steps = 6\nnegatives = 64")), lambda *_: None
    sources = list(gather(settings, settings.network, None, Path(), quiet))[:1]
    graphs, parallelism = (
        Graphs(sources, settings, settings.network, Models(), Path(), quiet),
        Parallelism(ProcessGroup(0, 1, "cpu"), None),
    )
    [inputs] = [loaded.inputs for loaded in graphs.visit([0])]
    whole, asked = (
        set(
            zip(
                *map(list, (inputs.adjacency.receivers, inputs.adjacency.relations, inputs.adjacency.senders)),
                strict=True,
            )
        ),
        set(),
    )
    for batch in CompletionStage(graphs, settings, parallelism, parallelism).batches(0, 6):
        part = batch.graph._graph
        shown = set(zip(part.receivers.tolist(), part.relations.tolist(), part.senders.tolist(), strict=True))
        for question, starts, places in zip(batch.questions, batch.starts, batch.targets["any"].places, strict=True):
            [relation] = np.flatnonzero((inputs.relations == question.numpy()).all(axis=1))
            known, (hidden, *wrong) = int(starts.argmax()), (places % inputs.adjacency.nodes).tolist()
            assert {(known, relation, hidden), (hidden, (relation + 3) % 6, known)} <= whole - shown
            assert not {(known, relation, node) for node in wrong} & whole
            asked.add(relation // 3)
        assert len(whole - shown) <= 4
    assert asked == {0, 1}


def test_a_stopped_run_resumes_to_the_same_weights():
    def stop(stage, done, total):
        if (stage, done) == ("Training (questions)", 7):
            raise KeyboardInterrupt

    path, steps = recipe("pretrain_steps = 3\nepochs = 3\nvalidate_every = 3"), []
    train(path, "whole")
    with pytest.raises(KeyboardInterrupt):
        train(path, "cut", stop)
    with pytest.raises(InputError, match="other settings"):
        train(path, "cut", steps=50)
    train(path, "cut", lambda stage, done, total: steps.append(done) if stage == "Training (questions)" else None)
    assert steps[0] == 6
    assert_same_weights("whole", "cut")
    assert sorted(path.name for path in Path("cut").iterdir()) == ["graph-data", "graph.safetensors"]


def test_a_user_teaches_the_built_in_network_their_own_questions(kb, write, facthop):
    """Here the wanted passage is always the table row, which the network has no reason to prefer."""
    parts = [f"{a}{b}" for a in ("Ax", "Bo", "Cu", "Dy", "Er", "Fe") for b in ("lon", "mir", "nex", "pol", "rad")]
    kb.add(
        write("notes.jsonl", [{"title": p, "text": f"The {p} part is kept in the store."} for p in parts]),
        extract=False,
    )
    kb.add(write("bins.csv", "part,bin\n" + "".join(f"{p},B{n}\n" for n, p in enumerate(parts))))
    rows = [{"question": f"Where is the {p} part kept?", "answer": f"B{n}"} for n, p in enumerate(parts)]
    asked, before = rows[0]["question"], Path("facthop.db").read_bytes()
    facthop("train", "graph", "--questions", write("q.jsonl", rows[1:]), "--epochs", 10, "--learning-rate", 0.003)
    with KnowledgeBase(graph_model="runs") as tuned:
        assert [base.search(asked)[0].passage.document for base in (kb, tuned)] == ["Axlon", "bins.csv"]
    assert Path("facthop.db").read_bytes() == before
    unusable = write("none.jsonl", [{"question": "Where?", "supporting_documents": ["no such file"]}])
    assert "No question is left" in facthop("train", "graph", "--questions", unusable, status=1).stderr


def test_questions_sampled_from_a_base_train_either_kind_of_network(orla, facthop, write):
    for start in ("built-in", saved_network("text", feature_width=384)):
        facthop(
            "train", "graph", write("all.toml", "held_out = 0"), "--sample", 40, "--graph-model", start, "--steps", 4
        )
        before, after = load_network(start), load_network("runs")
        assert before.config == after.config
        assert 0 < np.abs(after.weights["rel_mlp.weight"] - before.weights["rel_mlp.weight"]).max() < 0.01


def test_a_run_with_nothing_to_learn_from_is_refused():
    path = recipe()
    whole = path.read_text()
    for changed, cause in {
        whole + '\n[[losses]]\nname = "bce"\nnodes = "documents"': "has none",
        whole.replace("set?", "."): "Give a file",
        whole.replace("layers = 3", 'short_cut = "false"'): "short_cut .* valid boolean",
    }.items():
        path.write_text(changed)
        with pytest.raises(InputError, match=cause):
            train(path)
    path.write_text(whole)
    Path("set1/processed/stage1/train.json").write_text('[{"question": "Who?", "supporting_documents": [1]}]')
    with pytest.raises(InputError, match="No question of set1"):
        train(path)


def test_debug_runs_and_logs_to_weights_and_biases(facthop):
    pytest.importorskip("wandb")
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    facthop("train", "graph", "--debug", "--wandb", "trial", **offline)
    [logged] = Path("wandb").glob("offline-run-*/*.wandb")
    assert b"questions/mrr" in logged.read_bytes()
    assert load_network("runs").config.features == "text"


def test_the_shipped_recipe_makes_the_shipped_network_and_the_others_load(facthop):
    recipes = {path.stem: load_recipe(path) for path in RECIPES.glob("graph*.toml")}
    assert recipes["graph"].network == load_network(None).config
    sizes = [
        sum(map(np.prod, recipes[name].network.shapes().values())) for name in ("graph-g-reasoner", "graph-gfm-rag")
    ]
    assert sizes == [34_640_897, 8_144_897]
    assert "--data" in facthop("train", "graph", RECIPES / "graph-gfm-rag.toml", status=1).stderr
