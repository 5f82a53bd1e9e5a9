"""Whether GRPO improves both phases of a tiny model, over three seeds, beside ablations and other values of K and M.

    python benchmarks/coevolution.py WORK [SEED...]

Needs the `train` extra and matplotlib. WORK keeps the runs, so each seed can be trained by a process of its own.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from facthop.evaluate import kbevo
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.run import Settings
from facthop.methods.kbevo.index import with_cache
from facthop.methods.kbevo.phases import TwoPhase
from facthop.models import hub
from facthop.models.llm.decoding import Sampling
from facthop.models.registry import Models
from facthop.train.kbevo.curriculum import write_tiers
from facthop.train.kbevo.grpo import train_grpo
from facthop.train.kbevo.loop import HISTORY
from facthop.train.kbevo.recipe import GrpoRecipe, Place, SftRecipe, load_recipe
from facthop.train.kbevo.rollouts import Sampler
from facthop.train.kbevo.sft import train_sft
from facthop.train.kbevo.tasks import load_tasks
from facthop.train.kbevo.world import EXAMPLE_PAIRS, write_world

RECIPES = Path(__file__).parents[1] / "recipes/kbevo/cpu"
PLOTTED = ("grpo", "vanilla", "one-phase")
RUNS: dict[str, tuple[str, dict[str, int]]] = {
    **{name: (name, {}) for name in (*PLOTTED, "curriculum")},
    "vanilla-32-bases": ("vanilla", {"batch_size": 8, "bases": 4}),
    "grpo-80-bases": ("grpo", {"batch_size": 10, "bases": 8}),
    "grpo-m2": ("grpo", {"batch_size": 13, "answers": 2}),
    "grpo-m8": ("grpo", {"batch_size": 4, "answers": 8}),
    "grpo-k2": ("grpo", {"batch_size": 16, "bases": 2}),
    "grpo-k8": ("grpo", {"batch_size": 4, "bases": 8}),
}
"""Each run's recipe, and its changes to that."""
MAIN_PAIRS = [(name, name) for name in ("sft", "grpo", "vanilla")]
PAIRS = [("sft", "sft"), ("grpo", "sft"), ("sft", "grpo"), ("sft", "one-phase"), *((name, name) for name in RUNS)]
TIER_ROLLOUTS = 4
PROTOCOLS = {
    "own gold passages, sampled": kbevo.Protocol(gold_passages=True, own_bases=True),
    "own gold passages, greedy": kbevo.Protocol(gold_passages=True, own_bases=True, greedy=True),
    "pooled, sampled": kbevo.Protocol(gold_passages=True),
}


def quiet(*_: object) -> None:
    pass


def train(work: Path, seed: int) -> None:
    world, start = work / "world", work / f"sft-{seed}"
    embed = with_cache(Models().encoder(hub.ENCODER.name).encode)
    if not (world / "trajectories.json").exists():
        write_world(world, EXAMPLE_PAIRS, embed, 0)
    if not (start / HISTORY).exists():
        train_sft(replace(load_recipe(SftRecipe, RECIPES / "sft.toml"), seed=seed), Place(start, world))
    tasks = load_tasks(str(world / "train.jsonl"), None, quiet)
    for name, (base, changes) in RUNS.items():
        if (work / f"{name}-{seed}" / HISTORY).exists():
            continue
        recipe = replace(load_recipe(GrpoRecipe, RECIPES / f"{base}.toml"), seed=seed, model=str(start), **changes)
        if recipe.tiers:
            recipe = replace(recipe, tiers=f"tiers-{seed}.json")
            phases = TwoPhase(Models(str(start)).two_phase, Sampling(), recipe.max_tokens)
            write_tiers(tasks, Sampler(phases, embed), TIER_ROLLOUTS, world / recipe.tiers, quiet)
        train_grpo(recipe, Place(work / f"{name}-{seed}", world), tasks)


def measure(work: Path, seed: int, builder: str, reasoner: str, protocol: kbevo.Protocol) -> dict[str, float]:
    models = {"model": str(work / f"{reasoner}-{seed}"), "base_url": None}
    settings = Settings((), work / "eval", Path(), (), models, True, False, 5, seed, (1, 1), ())
    protocol = replace(protocol, builder=str(work / f"{builder}-{seed}"))
    report = kbevo.evaluate(load_dataset(str(work / "world/test.jsonl"), None, 0), settings, protocol, quiet)
    return {"f1": report["f1"], **{name: report["base"][name] for name in ("triple_recall", "triple_precision")}}


def history(folder: Path, stage: str, name: str) -> list[float]:
    rows = map(json.loads, (folder / HISTORY).read_text(encoding="utf-8").splitlines())
    return [row[name] for row in rows if row["stage"] == stage]


def plot(work: Path, seeds: list[int]) -> None:
    import numpy as np
    from matplotlib import pyplot

    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    for seed in seeds:
        losses = history(work / f"sft-{seed}", "validation", "loss")
        left.semilogy(np.linspace(0, len(history(work / f"sft-{seed}", "train", "loss")), len(losses)), losses, "C7")
    for colour, name in enumerate(PLOTTED):
        rewards = np.array([history(work / f"{name}-{seed}", "train", "reward") for seed in seeds])
        steps = np.arange(1, rewards.shape[1] + 1)
        right.fill_between(steps, rewards.min(0), rewards.max(0), color=f"C{colour}", alpha=0.15, linewidth=0)
        right.plot(steps, rewards.mean(0), f"C{colour}", label=name + " (true triples)" * (name == "one-phase"))
    left.set(title="SFT: validation loss of each seed", xlabel="step")
    right.set(title="GRPO: reward, mean and range of the seeds", xlabel="step", ylim=(0, 1.02))
    right.legend(frameon=False, loc="lower right")
    figure.savefig(work / "reward.png", dpi=110)


def main(work: Path, seeds: list[int]) -> None:
    for seed in seeds:
        train(work, seed)
    for title, protocol in PROTOCOLS.items():
        print(f"{title}: builder, reasoner, F1 of each seed, their mean, triple recall and precision")
        for builder, reasoner in PAIRS if protocol.own_bases and not protocol.greedy else MAIN_PAIRS:
            scores = [measure(work, seed, builder, reasoner, protocol) for seed in seeds]
            means = " ".join(f"{fmean(each[name] for each in scores):.1f}" for name in scores[0])
            print(f"  {builder:18}{reasoner:18}{[round(each['f1'], 1) for each in scores]}  {means}")
    for name in RUNS:
        print(f"{name}: {fmean(sum(history(work / f'{name}-{seed}', 'train', 'tokens')) for seed in seeds):.0f} tokens")
    plot(work, seeds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(int, sys.argv[2:])) or [1, 2, 3])
