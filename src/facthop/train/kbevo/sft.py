"""Supervised tuning on both phases."""

import logging
import math
import random
import re
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import torch

from facthop.errors import InputError
from facthop.methods.kbevo.prompts import ALL_RELATIONS
from facthop.models.llm.causal import MARKERS
from facthop.train.common.causal_examples import Example
from facthop.train.common.causal_trainer import join
from facthop.train.kbevo.examples import encode, read_trajectories
from facthop.train.kbevo.loop import Figures, fit, learner_for
from facthop.train.kbevo.policy import Policy
from facthop.train.kbevo.recipe import Place, SftRecipe

log = logging.getLogger(__name__)


def weighted(batch: list[Example]) -> list[Example]:
    """The examples, weighted for a mean over tokens. As in the paper, the count includes the masked ones."""
    weight = 1 / sum(len(example.is_trained) for example in batch)
    return [replace(example, weight=weight) for example in batch]


def train_sft(recipe: SftRecipe, place: Place) -> dict[str, Any] | None:
    accelerator = join()
    torch.manual_seed(recipe.seed)
    trajectories = [each for name in recipe.examples for each in read_trajectories(place.data / name)]
    trajectories = [each for each in trajectories if each.phase in recipe.phases]
    random.Random(recipe.seed).shuffle(trajectories)
    texts = (part for each in trajectories for part in (each.prompt, *re.split(r"<\|db_\w+\|>", each.target)))
    policy = Policy.new(recipe.new_model, texts) if recipe.new_model else Policy.load(place.model(recipe.model))
    policy.add_markers([*MARKERS, *[ALL_RELATIONS] * recipe.lookup.all_relations])
    policy.settings = {"lookup": asdict(recipe.lookup), "with_question": recipe.with_question}
    policy.settings["turn_tokens"] = recipe.turn_tokens
    vocabulary, longest = policy.vocabulary(), policy.context(recipe.max_length)
    # A target that is cut short would teach the model never to end.
    examples = [example for each in trajectories if len((example := encode(each, vocabulary)).ids) <= longest]
    if too_long := len(trajectories) - len(examples):
        log.warning("%d examples are longer than max_length, %d tokens, and are left out.", too_long, longest)
    if len(examples) <= recipe.validation:
        raise InputError(f"There are {len(examples)} usable examples, and {recipe.validation} validate. Give more.")
    held_out, examples = examples[: recipe.validation], examples[recipe.validation :]
    an_epoch = math.ceil(len(examples) / recipe.batch_size)
    recipe = replace(recipe, steps=recipe.steps or recipe.epochs * an_epoch)
    learner = learner_for(policy, recipe, accelerator, place)
    order = lru_cache(1)(lambda epoch: random.Random(f"{recipe.seed} {epoch}").sample(examples, len(examples)))

    def take_step(step: int, rate: float) -> Figures:
        first = step % an_epoch * recipe.batch_size
        batch = order(step // an_epoch)[first : first + recipe.batch_size]
        return {"loss": learner.update(weighted(batch), rate, recipe.clip)}

    def validate() -> Figures:
        return {"loss": learner.measure(weighted(held_out))} if held_out else {}

    figures = fit(policy, learner, recipe, place, [example.ids for example in examples], take_step, validate)
    return None if figures is None else {"examples": len(examples), "too_long": too_long, **figures}
