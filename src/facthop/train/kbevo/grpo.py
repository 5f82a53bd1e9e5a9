"""Two-phase GRPO: a base is rewarded for the answers that it allows, and an answer for being right."""

import copy
import math
from collections.abc import Sequence
from dataclasses import asdict, astuple, replace
from statistics import fmean
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object

from facthop.evaluate.metrics import exact_match, f1
from facthop.formats.graphs import read_graph
from facthop.methods.kbevo.index import TripleIndex, with_cache
from facthop.methods.kbevo.phases import TwoPhase, seed_of
from facthop.models import hub
from facthop.models.llm import causal
from facthop.models.llm.decoding import Sampling, TrainingDecoder, Transcript
from facthop.models.llm.local_chat import template_around
from facthop.models.llm.torch_decoder import TorchDecoder, for_decoding
from facthop.models.llm.vllm_decoder import VllmDecoder
from facthop.models.registry import Models
from facthop.train.common.causal_examples import Example, without_repeats
from facthop.train.common.causal_trainer import join
from facthop.train.kbevo.loop import Figures, fit, learner_for
from facthop.train.kbevo.policy import Policy
from facthop.train.kbevo.recipe import GrpoRecipe, Place
from facthop.train.kbevo.rewards import advantages, rewards_of
from facthop.train.kbevo.rollouts import Rollout, Sampler
from facthop.train.kbevo.tasks import Schedule, Task, split


def examples_of(
    tasks: Sequence[Task], rollouts: Sequence[Sequence[Rollout]], recipe: GrpoRecipe
) -> tuple[list[Example], Figures]:
    """Every sequence of a step with its weight in the loss, and figures of the step."""
    rewards = [
        [rewards_of(each.built, each.context, each.episodes, task.answers, recipe) for each in some]
        for task, some in zip(tasks, rollouts, strict=True)
    ]
    base_advantages, answer_advantages = advantages(rewards, recipe)
    flat = [each for some in rollouts for each in some]
    episodes = [episode for each in flat for episode in each.episodes]
    pairs = [(each.built.transcript, a) for each, a in zip(flat, base_advantages.flat, strict=True) if each.built]
    pairs += zip((episode.transcript for episode in episodes), answer_advantages.flat, strict=True)
    figures = {
        "reward": fmean(reward for some in rewards for each in some for reward in each.answers),
        "triples": fmean(len(each.built.triples) if each.built else 0 for each in flat),
        "cut_off": fmean(bool(each.built and each.built.is_cut_off) for each in flat),
        "lookups": fmean(len(episode.lookups) for episode in episodes),
        "tokens": sum(len(transcript.prompt) + len(transcript.ids) for transcript, _ in pairs),
    }
    sizes = [sum(transcript.is_own) if recipe.token_mean else 1 for transcript, _ in pairs]
    total = sum(sizes) or 1
    return [_example(t, float(a) * size / total, recipe) for (t, a), size in zip(pairs, sizes, strict=True)], figures


def _example(transcript: Transcript, weight: float, recipe: GrpoRecipe) -> Example:
    log_prob = None if recipe.correction == "none" else transcript.log_prob
    return Example(transcript.prompt + transcript.ids, transcript.is_own, weight, True, log_prob)


def train_grpo(recipe: GrpoRecipe, place: Place, tasks: Sequence[Task]) -> dict[str, Any] | None:
    accelerator = join()
    torch.manual_seed(recipe.seed)
    training, held_out = split(tasks, recipe)
    steps = recipe.steps or math.ceil(recipe.epochs * len(training) / recipe.batch_size)
    recipe = replace(recipe, steps=steps, model=place.model(recipe.model))
    schedule = Schedule(training, recipe, place.data / recipe.tiers if recipe.tiers else None)
    policy = Policy.load(recipe.model)
    policy.settings["lookup"] = asdict(recipe.lookup)
    if recipe.instructed:
        policy.settings["chat_template"] = template_around(policy.tokenizer, ["user"])
    decoder = _decoder(policy, recipe, accelerator)
    sampler = _sampler(policy, decoder, recipe, place)
    learner = learner_for(policy, recipe, accelerator, place)

    def sample(some: Sequence[Task], seed: int, bases: int, answers: int) -> list[list[Rollout]]:
        decoder.load_weights(learner.merged_weights())
        places = range(accelerator.process_index, len(some), accelerator.num_processes)
        own = sampler.sample([some[n] for n in places], [seed_of(seed, n) for n in places], bases, answers)
        gathered = dict(gather_object(list(zip(places, own, strict=True))))
        return [gathered[number] for number in range(len(some))]

    def take_step(step: int, rate: float) -> Figures:
        batch = schedule.batch(step)
        rollouts = sample(batch, seed_of(recipe.seed, step), recipe.bases, recipe.answers)
        examples, figures = examples_of(batch, rollouts, recipe)
        learner.update(without_repeats(examples), rate, recipe.clip, recipe.temperature)
        return figures

    def validate() -> Figures:
        episodes = [some[0].episodes[0] for some in sample(held_out, recipe.seed, 1, 1)]
        scores = [
            (f1(episode.answer, task.answers), exact_match(episode.answer, task.answers), episode.is_grounded)
            for task, episode in zip(held_out, episodes, strict=True)
        ]
        return {
            name: 100 * fmean(column) for name, *column in zip(("f1", "em", "grounded"), *scores, strict=True) if column
        }

    figures = fit(policy, learner, recipe, place, list(map(astuple, training)), take_step, validate)
    return None if figures is None else {"questions": len(training), "held_out": len(held_out), **figures}


def _decoder(policy: Policy, recipe: GrpoRecipe, accelerator: Accelerator) -> TrainingDecoder:
    """The decoder that samples. It has its own whole copy of the weights, so it works the same under LoRA and FSDP."""
    if recipe.backend == "vllm":
        folder, context = causal.all_files(recipe.model), policy.context(recipe.max_length)
        return VllmDecoder(folder, context, recipe.vllm_memory, truncated=recipe.correction == "truncated")
    return TorchDecoder(for_decoding(copy.deepcopy(policy.model), accelerator.device), recipe.rollout_batch_size)


def _sampler(policy: Policy, decoder: TrainingDecoder, recipe: GrpoRecipe, place: Place) -> Sampler:
    context = policy.context(recipe.max_length)
    model = causal.LanguageModel(recipe.model, policy.vocabulary(), context, lambda: decoder, policy.settings)
    sampling = Sampling(recipe.temperature, recipe.top_p, recipe.top_k, recipe.correction == "truncated")
    embed = with_cache(Models().encoder(hub.ENCODER.name).encode)
    triples = read_graph(place.data / recipe.fixed_base, None).triples if recipe.fixed_base else None
    fixed = None if triples is None else TripleIndex(triples, embed, recipe.lookup)
    return Sampler(TwoPhase(model, sampling, recipe.max_tokens), embed, fixed, recipe.distractors)
