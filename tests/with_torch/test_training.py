from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from facthop import InputError
from facthop.models import hub
from facthop.models.ct2.answerer import prompt_for
from facthop.models.ct2.runtime import has_exact_int8
from facthop.models.ct2.t5_prompts import planner_prompt, unspaced
from facthop.models.registry import SHIPPED, Models
from facthop.plans import parse_plan

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

QUESTION = "Where was the founder of Orla Press born?"
TEXTS = ["Ida Moss, who founded Orla Press, was born in Leeds in 1951.", "Wrens nest low, in hedges."]


def reference(architecture, checkpoint, adapter=None):
    """The plain float32 model, with the adapter added to its weights."""
    folder = hub.fetch(checkpoint)
    model = architecture.from_pretrained(folder).eval().requires_grad_(False)
    parts = load_file(SHIPPED / adapter) if adapter else {}
    for module in {name.rpartition(".")[0] for name in parts}:
        down, up = (torch.tensor(parts[f"{module}.lora_{part}"]).float() for part in "AB")
        model.get_submodule(module).weight += 2 * up @ down
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return model, tokenizer, lambda *texts: model(**tokenizer(*texts, return_tensors="pt"))


def test_the_int8_encoder_and_ranker_agree_with_the_reference():
    *_, encode = reference(transformers.AutoModel, hub.ENCODER)
    *_, rank = reference(transformers.AutoModelForSequenceClassification, hub.RANKER)
    for text, vector in zip(TEXTS, Models().encoder(hub.ENCODER.name).encode(TEXTS), strict=True):
        plain = encode(text).last_hidden_state[0].mean(0).numpy()
        assert plain @ vector / np.linalg.norm(plain) > 0.99
    assert Models().ranker.score(QUESTION, TEXTS) == pytest.approx(
        [rank(QUESTION, t).logits.item() for t in TEXTS], abs=0.5
    )


def test_the_int8_answerer_and_planner_agree_with_the_reference():
    model, tokenizer, _ = reference(transformers.AutoModelForSeq2SeqLM, hub.ANSWERER, "answerer.safetensors")
    excerpts = [("Notes", TEXTS)]
    [(text, probability), *_] = Models().answerer.read(QUESTION, excerpts).answers
    plain = model(**tokenizer(prompt_for(QUESTION, excerpts), text_target=text, return_tensors="pt"))
    assert text == "Leeds" and probability == pytest.approx((-plain.loss * plain.logits.shape[1]).exp().item(), abs=0.1)
    model, tokenizer, _ = reference(transformers.AutoModelForSeq2SeqLM, hub.T5, "planner.safetensors")
    output = model.generate(**tokenizer(planner_prompt(QUESTION), return_tensors="pt"), max_new_tokens=80, num_beams=3)
    assert Models().planner.plan(QUESTION)[0] == parse_plan(
        unspaced(tokenizer.decode(output[0], skip_special_tokens=True))
    )


def test_the_int8_verifier_agrees_with_the_reference():
    *_, weigh = reference(transformers.AutoModelForSequenceClassification, hub.CHECKER, "verifier.safetensors")
    pairs = [(TEXTS[0], f"Ida Moss - born in - {town}") for town in ("Leeds", "York")]
    found = np.array(Models().verifier.weigh(pairs))
    plain = np.array([weigh(*pair).logits[0].softmax(0)[1].item() for pair in pairs])
    assert 1 / (1 + np.exp(-found)) == pytest.approx(plain, abs=0.1) and found[0] > 0 > found[1]


@pytest.mark.skipif(not has_exact_int8(), reason="without VNNI, training does not use int8")
def test_an_int8_adapter_has_the_gradients_of_a_plain_one():
    from facthop.train.common.adapters import adapt

    def gradients(int8):
        torch.manual_seed(0)
        model = torch.nn.Sequential()
        model.add_module("query", torch.nn.Linear(64, 96))
        model.add_module("dense", torch.nn.Linear(96, 32))
        weights = adapt(model, 4, int8=int8).values()
        for weight in weights:
            torch.nn.init.normal_(weight, std=0.1)
        model(torch.randn(2, 20, 64)).square().sum().backward()
        return [weight.grad for weight in weights]

    pairs = list(zip(gradients(True), gradients(False), strict=True))
    assert len(pairs) == 4 and all(0 < (fast - plain).norm() < 0.02 * plain.norm() for fast, plain in pairs)


def test_a_debug_run_writes_weights_that_answering_loads(orla, facthop, tmp_path):
    [run] = facthop("train", "sft", "--debug", "--output", "out", "--json").rows
    assert any(np.abs(weight).max() > 0 for name, weight in load_file(run["weights"]).items() if name.endswith("_B"))
    done = facthop("ask", "Who founded Orla Press?", "--planner", "out", FACTHOP_CACHE=str(tmp_path / "cache"))
    assert "Preparing planner" in done.stderr and done.stdout


def test_an_interrupted_run_resumes_to_the_same_weights(monkeypatch, tmp_path):
    from facthop.train.builtin import sft
    from facthop.train.builtin.recipe import debug_recipe

    monkeypatch.setattr(sft, "_REPORT_EVERY", 2)
    whole = load_file(sft.train(debug_recipe(), None, tmp_path / "whole", 3))

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(sft.log, "info", interrupt)
        sft.train(debug_recipe(), None, tmp_path / "resumed", 3)
    monkeypatch.setattr(sft.log, "info", interrupt)  # a run from the start would pass step 2 again
    resumed = load_file(sft.train(debug_recipe(), None, tmp_path / "resumed", 3))
    assert all(np.allclose(whole[name], resumed[name], atol=1e-3) for name in whole)


def test_a_second_stage_goes_on_from_the_first(tmp_path):
    from facthop.train.builtin import sft
    from facthop.train.builtin.recipe import debug_recipe

    first = sft.train(debug_recipe(), None, tmp_path / "first", 2)
    still = replace(debug_recipe(), start_from=str(first), learning_rate=0, seed=1)
    before, after = load_file(first), load_file(sft.train(still, None, tmp_path / "second", 1))
    assert all(np.array_equal(before[name], after[name]) for name in before)
    for wrong, remedy in (({"rank": 2}, "another task or rank"), ({"start_from": "none"}, "Run the recipe")):
        with pytest.raises(InputError, match=remedy):
            sft.train(replace(still, **wrong), None, tmp_path / "third", 1)


def test_answer_reward_prefers_giving_up_to_a_wrong_answer_and_teaches_the_right_one():
    from tokenizers import Tokenizer

    from facthop.train.builtin.reward import reward_loss, reward_of

    assert [reward_of(text, "Leeds", 2) for text in ("in Leeds", "unanswerable", "? Ida", "York")] == [1, 0, 0, -2]
    torch.manual_seed(0)
    tokenizer = Tokenizer.from_file(str(hub.fetch(hub.T5) / "tokenizer.json"))
    config = transformers.T5Config(d_model=16, d_ff=16, num_layers=1, num_heads=1, decoder_start_token_id=0)
    model, gold = transformers.T5ForConditionalGeneration(config).eval(), tokenizer.encode("Leeds").ids
    prompt = {"input_ids": torch.tensor([[5, 6, 1]]), "attention_mask": torch.ones(1, 3, dtype=torch.long)}
    optimizer = torch.optim.Adam(model.parameters(), 0.1)
    for _ in range(30):
        optimizer.zero_grad()
        reward_loss(model, prompt | {"labels": torch.tensor([gold])}, tokenizer, 2).backward()
        optimizer.step()
    assert model.generate(**prompt, max_new_tokens=5)[0, 1:].tolist() == gold
