import json
import random
import string
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from agent_helpers import KQA_PRO, kopl
from launch_helpers import torchrun
from safetensors.numpy import load_file

from facthop import KnowledgeBase
from facthop.methods.kg_agent.executor import TOOLS
from facthop.methods.kg_agent.planning.pointer_planner import Lexicon
from facthop.models import hub
from facthop.models.registry import AGENT_FILE, SHIPPED, Models
from facthop.train.kg_agent.domains import read_domains
from facthop.train.kg_agent.recipe import AgentRecipe, load_recipe
from facthop.train.kg_agent.synthetic_questions import invented

torch = pytest.importorskip("torch")

RECIPES = Path(__file__).parents[2] / "recipes"


def trained(recipe, output, questions=(), sample=0, steps=None):
    from facthop.train.kg_agent.run import train_agent
    from facthop.train.kg_agent.sources import Given

    given = Given(Path(output), Path(), Path("facthop.db"), None, questions, sample, steps)
    return train_agent(recipe, given, lambda *_: None)[1]


def test_every_recipe_loads():
    recipes = {path.stem: load_recipe(path) for path in [*RECIPES.glob("agent*.toml"), *RECIPES.glob("agent*/*.toml")]}
    assert (recipes["size-2k"].questions, recipes["size-2k"].model) == (2000, recipes["agent-lm-7b"].model)
    assert recipes["mix-1-20-5"].mix["cwq"] == 20


def test_a_batch_in_torch_scores_as_one_question_at_a_time_does_in_numpy():
    from facthop.train.kg_agent.pointer import TorchPointer

    models, domains = Models(), read_domains(RECIPES / "data" / "domains")
    lexicon = Lexicon(models.encoder(hub.ENCODER.name))
    trajectories, model = list(invented(domains, domains, lexicon, random.Random(3))), TorchPointer(16, lexicon)
    model.load(SHIPPED / AGENT_FILE)
    network, loss = models.pointer.network, 0.0
    with torch.no_grad():
        for trajectory in trajectories:
            states, focus = model.states([trajectory.end.linking.words]).numpy(), None
            in_int8 = models.pointer.states(trajectory.end.linking.words)
            assert np.corrcoef(states.ravel(), in_int8.ravel())[0, 1] > 0.98
            for state, moves, right in trajectory.steps:
                names, offer = trajectory.featurizer.offer(state, moves)
                read, start = network.read(states, np.zeros(states.shape[:2], np.float32), lexicon.vectors(names))
                scores, after = network.score_moves(read, focus or start, offer)
                loss, focus = loss + np.logaddexp.reduce(scores) - scores[right], network.chosen(after, [right])
        together = model.move_loss(
            trajectories, model.states([trajectory.end.linking.words for trajectory in trajectories])
        )
    assert float(together) == pytest.approx(loss, abs=1e-3, rel=1e-3) and loss > 0.01


def test_the_planner_learns_a_graph_of_coded_relations_from_one_question_each(kb, write, facthop):
    parts = [f"Part {letter}" for letter in "ABCDEFGH"]
    triples = [f"{part}|{code}|{code} of {n}\n" for n, part in enumerate(parts) for code in ("zq1", "zq2", "zq3")]
    kb.import_graph(write("graph.txt", "".join(triples)))
    wordings = {"zq1": "who makes {}?", "zq2": "where is {} stored?", "zq3": "what does {} cost?"}
    rows = [{"question": text.format("Part A"), "answer_set": [f"{code} of 0"]} for code, text in wordings.items()]
    flags = "--questions", write("mine.jsonl", rows), "--steps", 30, "--batch-size", 8, "--output", "mine", "--json"
    assert facthop("train", "agent", *flags).rows[0]["questions_with_program"] == 3
    with KnowledgeBase(planner="mine") as tuned:
        found = {code: tuned.ask(text.format("Part G"), reasoner="agent").answer for code, text in wordings.items()}
    assert found == {code: f"{code} of 6" for code in wordings}
    assert trained(AgentRecipe(batch_size=8), "sampled", sample=20, steps=1)["sampled"] == 20


def test_the_debug_run_needs_no_data_and_runs_in_two_processes():
    said = torchrun("-m", "facthop", "train", "agent", "--debug", "--json")
    [row] = [json.loads(line) for line in said.splitlines() if line.startswith("{")]
    assert Path(row["weights"]).read_bytes() != (SHIPPED / AGENT_FILE).read_bytes()


@pytest.fixture
def tiny():
    """A tiny Llama, with a tokenizer of its own."""
    from tokenizers import ByteLevelBPETokenizer
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    from facthop.methods.kg_agent.planning import memory

    pieces = ByteLevelBPETokenizer(add_prefix_space=False)
    pieces.train_from_iterator([memory.TOOLBOX] * 2, 700, special_tokens=["</s>"], show_progress=False)
    pieces.save("pieces.json")
    PreTrainedTokenizerFast(tokenizer_file="pieces.json", eos_token="</s>").save_pretrained("tiny")
    torch.manual_seed(0)
    sizes = {"hidden_size": 96, "intermediate_size": 192, "num_hidden_layers": 2, "num_attention_heads": 4}
    LlamaForCausalLM(LlamaConfig(vocab_size=700, **sizes)).save_pretrained("tiny")


def test_the_loss_is_on_the_call_alone(tiny):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from facthop.train.common.causal_trainer import losses
    from facthop.train.kg_agent.causal import encode

    model, tokenizer = AutoModelForCausalLM.from_pretrained("tiny"), AutoTokenizer.from_pretrained("tiny")
    examples = [
        encode(tokenizer, pair) for pair in [("A long memory of words\n", "end(v0)"), ("Short\n", "count(v10)")]
    ]
    plain = sum(
        model(torch.tensor([ids]), labels=torch.tensor([[-100] * (len(ids) - n) + ids[-n:]])).loss * n
        for ids, n in ((example.ids, len(example.is_trained)) for example in examples)
    )
    assert losses(model, examples).sum().item() == pytest.approx(plain.item(), rel=1e-4)


@pytest.mark.parametrize("is_sentencepiece", [False, True])
def test_an_untrained_model_writes_only_what_the_pattern_allows_at_its_own_probability(
    tiny, is_sentencepiece, monkeypatch, caplog
):
    from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaTokenizer

    from facthop.models.llm.call_writer import CausalWriter
    from facthop.train.common.causal_trainer import losses
    from facthop.train.kg_agent.causal import encode

    if is_sentencepiece:
        tokens = ["<unk>", "<s>", "</s>", *(f"<0x{n:02X}>" for n in range(256)), "▁", *string.ascii_letters, *'()"01']
        LlamaTokenizer({token: n for n, token in enumerate(tokens)}, []).save_pretrained("tiny")
    writer, calls = CausalWriter(Path("tiny")), ['end("Łódź 北京")', "end(v0)"]
    pattern = r'end\((?:v0|"Łódź 北京")\)'
    written = dict(writer.write_call("Next call:\n", lambda: pattern))
    assert sorted(written) == calls
    example = encode(AutoTokenizer.from_pretrained("tiny"), ("Next call:\n", "end(v0)"))
    as_trained = -losses(AutoModelForCausalLM.from_pretrained("tiny"), [example]).item()
    assert writer.write_call("Next call:\n", lambda: r"end\(v0\)") == [("end(v0)", pytest.approx(as_trained, abs=1e-3))]
    monkeypatch.setattr("facthop.models.llm.call_writer._LONGEST_CALL", 4)
    assert writer.write_call("Next call:\n", lambda: pattern) == []
    assert not {text for text, _ in writer.write_call("Next call:\n", lambda: "(")} & {*calls}
    assert "checked after" in caplog.text


def test_an_untrained_planner_has_no_call_refused_for_its_form_or_relation(tiny, kb, write, monkeypatch):
    from facthop.methods.kg_agent.planning import llm_planner

    tried, real = [], llm_planner._tried
    monkeypatch.setattr("facthop.methods.kg_agent.planning.memory.TOOLBOX", "")
    monkeypatch.setattr(
        "facthop.methods.kg_agent.planning.grammar.TOOLS", {name: TOOLS[name] for name in ("get_tail_entity", "end")}
    )
    monkeypatch.setattr(llm_planner, "_tried", lambda *given: tried.append(real(*given)) or tried[-1])
    monkeypatch.setattr(llm_planner, "_MAX_PROMPTS", 3)
    monkeypatch.setattr("facthop.methods.kg_agent.planning.grammar.UNKNOWN", "")  # the shortest text would always win
    kb.import_graph(write("graph.tsv", "Ness\tkeeper (since 1960)\tJo Bell\n"))
    Path("planner").mkdir()
    Path("tiny").rename("planner/agent-model")
    with KnowledgeBase(planner="planner") as untrained:
        answer = untrained.ask("Who is the keeper of Ness?", reasoner="agent")
    assert answer.program == ('v0 = get_tail_entity("Ness", "keeper (since 1960)")', "end(v0)")
    assert tried and not any(branch.refusals for branch, _ in tried)


def test_a_language_model_learns_annotated_programs_and_then_plans(tiny, kb, write, monkeypatch):
    monkeypatch.setattr(
        "facthop.methods.kg_agent.planning.memory.TOOLBOX", ""
    )  # most of each prompt, and the same in all
    kb.import_graph(write("kb.json", json.dumps(KQA_PRO)))
    program, question = kopl(("Find", [], "Ness"), ("QueryAttr", [0], "height")), "How tall is Ness?"
    rows = [{"question": question, "choices": [], "program": program, "answer": a} for a in ("35 metre", "1")]
    files = {"kqa_pro": str(write("train.jsonl", rows))}
    recipe = AgentRecipe("tiny", mix={"kqa_pro": 1}, files=files, questions=2, rank=0, epochs=120)
    recipe = replace(recipe, batch_size=3, learning_rate=4e-3)
    figures = trained(recipe, "full")
    assert (figures["kqa_pro_kept"], figures["kqa_pro_rejected"], figures["pairs"]) == (1, 1, 3)
    assert figures["loss"] < 0.1
    with KnowledgeBase(planner="full") as tuned:
        answer = tuned.ask(question, reasoner="agent")
    assert answer.answer == "35 metre" and answer.program[0] == 'v0 = get_candidate_entity("Ness")'
    trained(replace(recipe, rank=2, epochs=2), "lora")
    before, after = (load_file(Path(folder, "model.safetensors")) for folder in ("tiny", "lora/agent-model"))
    changed = {name.split(".")[-2] for name in before if not np.array_equal(before[name], after[name])}
    assert "q_proj" in changed and "embed_tokens" not in changed
