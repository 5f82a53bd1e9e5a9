import json
import math
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from launch_helpers import torchrun

torch = pytest.importorskip("torch")

import two_learners  # noqa: E402
from safetensors.torch import load_file  # noqa: E402

from facthop import KnowledgeBase  # noqa: E402
from facthop.methods.kbevo.phases import BuiltBase, Episode  # noqa: E402
from facthop.models.llm import torch_decoder  # noqa: E402
from facthop.models.llm.decoding import GREEDY, Sampling, Stops, Transcript  # noqa: E402
from facthop.models.llm.torch_decoder import TorchDecoder, load_causal, sample  # noqa: E402
from facthop.train.common import causal_trainer  # noqa: E402
from facthop.train.common.causal_examples import Example, without_repeats  # noqa: E402
from facthop.train.kbevo import grpo  # noqa: E402
from facthop.train.kbevo.recipe import DEBUG, GrpoRecipe, Place, load_recipe  # noqa: E402
from facthop.train.kbevo.rollouts import Rollout  # noqa: E402
from facthop.train.kbevo.tasks import Task, load_tasks  # noqa: E402


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setattr(causal_trainer, "has_fast_bfloat16", lambda device: False)


class Table(torch.nn.Module):
    """A model whose logits are free parameters, so that a gradient can be worked out by hand."""

    def __init__(self, rows, width):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.zeros(rows, width - 1, 2))

    def forward(self, input_ids, logits_to_keep, use_cache):
        return SimpleNamespace(logits=self.logits[:, -logits_to_keep:])


def test_the_loss_and_its_gradient_equal_values_worked_by_hand():
    def written(own, drift=0.0):
        return Transcript([0], 9, 9, ids=[1] * len(own), is_own=own, log_prob=sum(own) * math.log(0.5) - drift)

    def rollout(*answers):
        episodes = [Episode("?", transcript, answer=answer) for answer, transcript in answers]
        return Rollout("", BuiltBase(written([True, True]), [], 0, False), episodes)

    good = rollout(("Leeds", written([True, False, True], math.log(2))), ("Hull", written([True])))
    bad = rollout(("Hull", written([True])), ("Hull", written([True])))
    examples, figures = grpo.examples_of([Task("q", "?", ("Leeds",), (), ())], [[good, bad]], GrpoRecipe())
    total = causal_trainer.losses(model := Table(6, 4), examples).sum()
    total.backward()
    # Bases score 0.5 and 0, which gives ±0.70691, times 2 answers. The good base's answers get ±0.70701.
    # The right answer is twice as likely under the trainer as it was under the sampler. There are 6 sequences.
    assert figures["reward"] == 0.25
    assert total.item() == pytest.approx(-(2 * 0.70701 - 0.70701) / 6, abs=1e-5)
    # A chosen token's logit has the gradient -advantage / sequences / own tokens * (1 - 0.5).
    expected = [[-0.058909, -0.058909, 0], [0.058909, 0.058909, 0], [-0.058917, 0, -0.058917], [0.058917, 0, 0]]
    torch.testing.assert_close(model.logits.grad[:, :, 1], torch.tensor([*expected, [0] * 3, [0] * 3]))
    assert not model.logits.grad[2, 1].any()  # the inserted token


@pytest.mark.parametrize(("token_mean", "weights"), [(False, [1 / 2, -1 / 2]), (True, [1 / 4, -3 / 4])])
def test_with_a_token_mean_a_long_wrong_answer_weighs_as_much_as_its_own_tokens(token_mean, weights):
    episodes = [
        Episode("?", Transcript([0], 9, 9, ids=[1] * len(own), is_own=own), answer=answer)
        for answer, own in (("Leeds", [True, False]), ("Hull", [True] * 3))
    ]
    task, recipe = Task("q", "?", ("Leeds",), (), ()), GrpoRecipe(token_mean=token_mean)
    examples, _ = grpo.examples_of([task], [[Rollout("", None, episodes)]], recipe)
    assert [example.weight / 0.70701 for example in examples] == pytest.approx(weights, abs=1e-4)


def test_a_step_reports_the_share_of_bases_that_ran_out_of_tokens():
    transcript = Transcript([0], 1, 1, ids=[1], is_own=[True])
    bases = [Rollout("", BuiltBase(transcript, [], 0, n == 0), [Episode("?", transcript)]) for n in range(4)]
    assert grpo.examples_of([Task("q", "?", ("Leeds",), (), ())], [bases], GrpoRecipe())[1]["cut_off"] == 0.25


def test_sampling_keeps_to_top_k_and_top_p():
    logits = torch.tensor([[0.05, 0.5, 0.3, 0.15]]).log().expand(3, -1)
    tokens, log_probs = sample(logits, [0.1, 0.7, 0.9999], Sampling(1, 0.8, 3))
    assert tokens == [1, 2, 2] and log_probs == pytest.approx([math.log(share) for share in (0.5, 0.3, 0.3)])
    assert sample(logits[:1], [0.1], Sampling(1, 0.8, 3, True))[1] == pytest.approx([math.log(0.5 / 0.8)])


@pytest.mark.parametrize("sampling", [GREEDY, Sampling()])
def test_batched_cached_rollouts_equal_reading_each_afresh(sampling):
    model = two_learners.tiny_model()
    for weight in model.parameters():
        torch.nn.init.normal_(weight)

    def run(seeds):
        transcripts = [Transcript([1 + seed % 3] * (1 + seed % 4), 24, 24, seed) for seed in seeds]
        stops = Stops(frozenset(), (), lambda turn: turn[-1] % 3 == 0 or len(turn) == 4)

        def respond(paused):
            for transcript in paused:
                if len(transcript.ids) < 4 * (1 + transcript.seed):
                    transcript.insert([5] * (1 + transcript.seed % 3))

        TorchDecoder(model).run(transcripts, sampling, stops, respond)
        return transcripts

    for seed, transcript in enumerate(run(range(8))):
        assert transcript.ids == run([seed])[0].ids
        own, ids = torch.tensor(transcript.is_own), torch.tensor(transcript.ids)
        logits = model(torch.tensor([transcript.prompt + transcript.ids])).logits[0, -len(ids) - 1 : -1]
        if sampling is GREEDY:
            assert logits.argmax(-1)[own].equal(ids[own])
        else:
            plain = logits.log_softmax(-1).gather(1, ids[:, None])[own].sum()
            assert transcript.log_prob == pytest.approx(plain.item(), abs=1e-3)
    assert not own.all()


def test_a_merged_adapter_gives_the_logits_of_the_adapted_model():
    adapted = causal_trainer.Learner(
        two_learners.tiny_model(), causal_trainer.join(), causal_trainer.Layout(), 2, 0, [3]
    )
    for _ in range(3):
        adapted.update([Example([1, 3, 4, 3], [True] * 3)], 0.05, 1)
    adapted.write_model(Path("merged"))
    ids = torch.tensor([[1, 3, 4]])
    torch.testing.assert_close(load_causal("merged", torch.float32)(ids).logits, adapted.model(ids).logits)
    assert (two_learners.tiny_model()(ids).logits - adapted.model(ids).logits).abs().max() > 0.1


def test_mixed_precision_rounds_frozen_weights_for_its_passes_but_not_in_the_result(monkeypatch):
    monkeypatch.setattr(causal_trainer, "has_fast_bfloat16", lambda device: True)
    start, examples = two_learners.tiny_model(), [Example([1, 3, 4, 3], [True] * 3)]
    with torch.autocast("cpu", torch.bfloat16):
        plain = causal_trainer.losses(start, examples).item()
    learner = causal_trainer.Learner(two_learners.tiny_model(), causal_trainer.join(), causal_trainer.Layout(), 2, 0)
    assert torch.bfloat16 in {weight.dtype for weight in learner.model.parameters()}
    assert learner.measure(examples) == pytest.approx(plain, rel=0.01)
    torch.testing.assert_close(dict(learner.merged_weights()), dict(start.state_dict()), rtol=0, atol=0)


def test_repeated_rollouts_are_read_once_for_the_same_gradient():
    one, other = Example([1, 3, 4, 3], [True, False, True], 0.5, True), Example([1, 3, 4, 3], [True] * 3, -2, True)
    examples, gradients = [one, other, replace(one, weight=1), replace(one, ids=[1, 4, 4, 3])], []
    for batch in (examples, distinct := without_repeats(examples)):
        causal_trainer.losses(model := two_learners.tiny_model(), batch).sum().backward()
        gradients.append([weight.grad for weight in model.parameters()])
    assert len(distinct) == 3
    torch.testing.assert_close(*gradients)


def test_only_a_large_model_decodes_in_bfloat16_on_a_cpu_and_its_buffers_never(monkeypatch):
    monkeypatch.setattr(torch_decoder, "has_fast_bfloat16", lambda device: True)
    assert torch_decoder.for_decoding(two_learners.tiny_model().bfloat16(), "cpu").dtype == torch.float32
    monkeypatch.setattr(torch_decoder, "_BFLOAT16_PARAMETERS", 1)
    model = torch_decoder.for_decoding(two_learners.tiny_model(), "cpu")
    assert (model.dtype, {buffer.dtype for buffer in model.buffers()}) == (torch.bfloat16, {torch.float32})


def test_two_processes_make_the_update_of_one_under_ddp_and_fsdp():
    start = two_learners.tiny_model().state_dict()
    for rank in (0, 2):
        alone = two_learners.train(f"alone-{rank}", rank, False)
        assert max((weight - start[name]).abs().max() for name, weight in alone.items()) > 5e-3
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]
    done = subprocess.run([sys.executable, *launcher, two_learners.__file__], capture_output=True, text=True)
    assert done.stdout.count("agrees") == 2, done.stderr


def test_the_trial_runs_both_stages_in_two_processes():
    said = torchrun("-m", "facthop", "train", "grpo", "--debug", "--output", "trial", "--json")
    assert json.loads(said)["after"].keys() == {"f1", "em", "grounded"}
    assert Path("trial/model.safetensors").exists()


def test_both_stages_run_resume_exactly_and_give_a_usable_model(facthop, write, monkeypatch):
    [trial] = facthop("train", "grpo", "--debug", "--output", "trial", "--json").rows
    assert trial["before"].keys() == trial["after"].keys() == {"f1", "em", "grounded"}
    losses = [json.loads(line)["loss"] for line in Path("trial/sft/history.jsonl").read_text().splitlines()]
    assert losses[-1] < 0.7 * losses[0]

    # The trial model is too weak to earn rewards that differ, so these depend on its tokens.
    monkeypatch.setattr("facthop.train.kbevo.rewards.task_reward", lambda episode, *_: sum(episode.transcript.ids) % 3)
    recipe = replace(load_recipe(GrpoRecipe, DEBUG / "grpo.toml"), model="trial/sft", save_every=1, max_tokens=16)
    tasks, real, calls = load_tasks("trial/world/train.jsonl", None, print), grpo.examples_of, []
    grpo.train_grpo(recipe, Place(Path("whole")), tasks)

    def failing_once(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(grpo, "examples_of", failing_once)
    with pytest.raises(KeyboardInterrupt):
        grpo.train_grpo(recipe, Place(Path("broken")), tasks)
    grpo.train_grpo(recipe, Place(Path("broken")), tasks)
    start, whole, resumed = (load_file(f"{folder}/model.safetensors") for folder in ("trial/sft", "whole", "broken"))
    assert len(calls) == 4
    assert all(whole[name].equal(resumed[name]) for name in whole)
    assert not all(whole[name].equal(start[name]) for name in whole)

    with KnowledgeBase(model="whole") as kb:
        kb.add(write("Ada Ash.txt", "The pet is owl."), extract=False)
        assert kb.ask("What is the pet of Ada Ash?", reasoner="lookup").trace
    write("own.jsonl", [{"question": f"What is Ada Ash's {word}?", "answer": "owl"} for word in ("pet", "bird")])
    write("short.toml", 'task = "grpo"\nrank = 2\nsteps = 1\nbatch_size = 1\nmax_tokens = 8\nanswers = 2')
    said = facthop("train", "grpo", "short.toml", "--questions", "own.jsonl", "--model", "whole").stdout
    assert "held-out f1:" in said and "before" in said
