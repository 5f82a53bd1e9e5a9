import json
import math
from pathlib import Path

import numpy as np
import pytest
from graph_helpers import MINILM, VARIANTS, published_folder, random_graph, random_network, reference_logits

from facthop import ModelError
from facthop.methods.g_reasoner.network.backends import TorchPass
from facthop.methods.g_reasoner.network.checkpoint import load_network
from facthop.methods.g_reasoner.network.fast_pass import IncrementalPass
from facthop.models.registry import Models

torch = pytest.importorskip("torch")

INSTRUCT = "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery: "
LAYERS = {"message_func": "distmult", "aggregate_func": "sum", "short_cut": True, "layer_norm": True}


def released(name, width, features, heads, model_config, text_config, dtype):
    """A checkpoint with the documented names and shapes, saved as the reference saves it."""
    shapes = {"question_mlp": (width, features), "rel_mlp": (width, features), **heads}
    for at in (f"entity_model.layers.{layer}" for layer in range(6)):
        shapes |= {f"{at}.linear": (width, 2 * width), f"{at}.layer_norm": (width,)}
        shapes |= {f"{at}.relation_projection.{part}": (width, width) for part in (0, 2)}
    torch.manual_seed(0)
    state = torch.nn.Module().state_dict()
    for module, shape in shapes.items():
        state[f"{module}.weight"] = (torch.randn(shape[::-1]) / shape[-1] ** 0.5).to(dtype).t()
        state[f"{module}.bias"] = (torch.randn(shape[0] + 3) / 10).to(dtype)[3:]
    Path(name).mkdir()
    torch.save({"model": state}, f"{name}/model.pth")
    inner = {"_target_": "os.system", "input_dim": width, "hidden_dims": [width] * 6, **LAYERS}
    config = {"text_emb_model_config": text_config, "model_config": {"entity_model": inner, **model_config}}
    if "feat_dim" in model_config:
        config["dataset_config"] = dict.fromkeys(["use_node_feat", "use_relation_feat", "inverse_relation_feat"])
    Path(name, "config.json").write_text(json.dumps(config))
    return state


def gfm_rag(name, encoder="sentence-transformers/all-mpnet-base-v2", **model_config):
    heads = {"entity_model.mlp.0": (1024, 1024), "entity_model.mlp.2": (1, 1024)}
    text = {"text_emb_model_name": encoder, "normalize": False, "query_instruct": None, "passage_instruct": None}
    return released(name, 512, 768, heads, {"_target_": "x.GNNRetriever", **model_config}, text, torch.float32)


def g_reasoner(name, encoder="Qwen/Qwen3-Embedding-0.6B"):
    heads = {"ent_mlp": (1024, 1024), "early_fuse_mlp.0": (1024, 2048), "early_fuse_mlp.2": (1024, 1024)}
    heads |= {"predict_mlp.0": (1024, 3072), "predict_mlp.2": (1, 1024)}
    model = {"_target_": "x.GraphReasoner", "feat_dim": 1024, "use_ent_emb": "early-late-fusion"}
    text = {"text_emb_model_name": encoder, "normalize": True, "query_instruct": INSTRUCT}
    return released(name, 1024, 1024, heads, model, text, torch.bfloat16)


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_torch_follows_the_equations(variant):
    from facthop.methods.g_reasoner.network.process_group import ProcessGroup

    network, (rows, inputs, question, starts) = random_network(**variant), random_graph()
    logits = TorchPass(network, inputs, ProcessGroup(0, 1, "cpu"), None).logits(
        question, starts, np.arange(len(starts))
    )
    assert logits == pytest.approx(reference_logits(network, rows, inputs, question, starts), rel=1e-3, abs=1e-4)


def test_the_sum_that_keeps_no_messages_has_the_right_gradients():
    from facthop.methods.g_reasoner.network.torch_model import GraphTensors, _ProductSum

    graph = GraphTensors.of(random_graph()[1])
    states, relations = (torch.randn(*shape, dtype=torch.float64, requires_grad=True) for shape in ((14, 2, 3), (6, 3)))
    assert torch.autograd.gradcheck(lambda *given: _ProductSum.apply(*given, graph), (states, relations))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (g_reasoner, ("early-late", "none", False, INSTRUCT)),
        (lambda name: gfm_rag(name, rel_emb_dim=768), ("none", "idf-top-k", True, "")),
        (
            lambda name: gfm_rag(name, feat_dim=768, init_nodes_weight=False, ranker={"_target_": "x.SimpleRanker"}),
            ("none", "sum", False, ""),
        ),
    ],
)
def test_released_checkpoints_load_and_follow_the_equations(make, expected):
    state, network = make("model"), load_network("model")
    config = network.config
    assert (config.fusion, config.ranker, config.weigh_starts, config.question_prefix) == expected
    assert all(np.array_equal(network.weights[name], tensor.float().numpy()) for name, tensor in state.items())
    rows, inputs, question, starts = random_graph(6, 6, config.feature_width)
    logits = IncrementalPass(network, inputs).logits(question, starts, np.arange(6))
    assert logits == pytest.approx(reference_logits(network, rows, inputs, question, starts), abs=1e-3)


def test_a_hub_id_is_read_from_the_hubs_cache(facthop, tmp_path):
    snapshots = Path("hub/models--someone--GFM-RAG-8M/snapshots")
    snapshots.mkdir(parents=True)
    gfm_rag(str(snapshots / ("a" * 40)), rel_emb_dim=768)
    snapshots.with_name("refs").mkdir()
    (snapshots.with_name("refs") / "main").write_text("a" * 40)
    offline = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    facthop("models", "use", "--graph-model", "someone/GFM-RAG-8M", **offline)
    assert "Could not download" in facthop("models", "use", "--graph-model", "no/model", status=1, **offline).stderr


def test_nothing_in_a_checkpoint_is_run():
    class Touches:
        def __reduce__(self):
            return Path.touch, (Path("touched"),)

    state = gfm_rag("model", rel_emb_dim=768)
    torch.save({"model": {**state, "extra": Touches()}}, "model/model.pth")
    with pytest.raises(ModelError, match="more than tensors"):
        load_network("model")
    assert not Path("touched").exists()


def tiny_encoder(kind, width):
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["<unk>", "<pad>", "name", "ada", "quill", "was", "born", "in", "derby"]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(kind)
    sizes = {"hidden_size": width, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    sizes |= {"num_key_value_heads": 1, "head_dim": 4} if kind == "qwen3" else {}
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, vocab_size=9, **sizes)).eval()
    model.save_pretrained(kind)
    Path(kind, "1_Pooling").mkdir()
    Path(kind, "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_lasttoken": kind == "qwen3"}))
    return model


@pytest.mark.parametrize(("kind", "width"), [("qwen3", 1024), ("mpnet", 768)])
def test_released_networks_run_with_their_kinds_of_encoder(facthop, kind, width):
    model = tiny_encoder(kind, width)
    states = [model(torch.tensor([ids])).last_hidden_state[0].detach() for ids in ([3, 5, 6, 7, 8], [4])]
    expected = np.array([each[-1] if kind == "qwen3" else each.mean(dim=0) for each in states])
    assert Models().graph_encoder(kind).encode(["ada was born in derby", "quill"]) == pytest.approx(expected, abs=1e-4)
    g_reasoner("model", kind) if kind == "qwen3" else gfm_rag("model", kind, rel_emb_dim=768)
    report = facthop(
        "eval", published_folder(), "--retriever", "graph", "--graph-model", "model", "-k", 10, "--json"
    ).rows[0]
    assert (report["questions"], report["recall@10"]) == (5, 100)


def test_the_losses_are_the_published_formulas():
    from facthop.train.g_reasoner.losses import Targets, loss_of
    from facthop.train.g_reasoner.recipe import Loss

    z, similarity = [1.0, -0.5, 0.3, 2.0], [0.9, 0.1, -0.2, 0.4]
    p, t = [1 / (1 + math.exp(-x)) for x in z], [1 / (1 + math.exp(-x)) for x in similarity]
    hard = [math.exp(x / 0.2) / (math.exp(z[2] / 0.2) + math.exp(z[3] / 0.2)) for x in z[2:]]
    positive = -(math.log(p[0]) + math.log(p[1])) / 2
    expected = {
        Loss("bce"): (positive - sum(a * math.log(1 - x) for a, x in zip(hard, p[2:], strict=True))) / 2,
        Loss("bce", temperature=0): (positive - sum(math.log(1 - x) for x in p[2:]) / 2) / 2,
        Loss("ranking"): -sum(math.log(x / (sum(p) + 1e-5) + 1e-5) for x in p[:2]) / 2,
        Loss("distillation"): sum((x - (c + 1) / 2) ** 2 for x, c in zip(p, similarity, strict=True)) / 4,
        Loss("kl"): sum(a * math.log(a / b) + (1 - a) * math.log((1 - a) / (1 - b)) for a, b in zip(t, p, strict=True)),
        Loss("contrast"): sum(math.log(1 + (math.exp(z[2]) + math.exp(z[3])) / math.exp(x)) for x in z[:2]) / 2,
    }
    labels = torch.tensor([[0, 1, -1, -1, -2], [-1, -1, -1, -1, -2]])
    logits, places, teacher = (
        torch.tensor([[*z, 9.0]]),
        torch.arange(5).expand(2, 5),
        torch.tensor([[*similarity, 0]] * 2),
    )
    for loss, value in expected.items():
        assert loss_of(loss, logits, Targets(places[:1], labels[:1], teacher[:1]))[0].item() == pytest.approx(
            value, 1e-4
        )
    total, counted = loss_of(Loss("ranking"), logits, Targets(places, labels, teacher))
    assert (total.item(), counted) == (pytest.approx(expected[Loss("ranking")], 1e-4), 1)


def test_loading_a_language_model_leaves_torch_its_threads():
    torch.set_num_threads(2)
    Models().encoder(MINILM).encode(["text"])
    assert torch.get_num_threads() == 2
