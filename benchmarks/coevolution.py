"""Whether GRPO improves both phases of a tiny model, over three seeds, beside two ablations of equal compute.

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
from facthop.models import hub
from facthop.models.registry import Models
from facthop.train.kbevo.grpo import train_grpo
from facthop.train.kbevo.loop import HISTORY
from facthop.train.kbevo.recipe import GrpoRecipe, Place, SftRecipe, load_recipe
from facthop.train.kbevo.sft import train_sft
from facthop.train.kbevo.tasks import load_tasks
from facthop.train.kbevo.world import EXAMPLE_PAIRS, write_world

RECIPES = Path(__file__).parents[1] / "recipes/kbevo/cpu"
RUNS = ("grpo", "vanilla", "one-phase")
PAIRS = [("sft", "sft"), ("grpo", "sft"), ("sft", "grpo"), ("grpo", "grpo"), ("vanilla", "vanilla")]
PAIRS += [("sft", "one-phase"), ("one-phase", "one-phase")]
PROTOCOLS = {
    "own gold passages, sampled": kbevo.Protocol(gold_passages=True, own_bases=True),
    "own gold passages, greedy": kbevo.Protocol(gold_passages=True, own_bases=True, greedy=True),
    "pooled, sampled": kbevo.Protocol(gold_passages=True),
}


def quiet(*_: object) -> None:
    pass


def train(work: Path, seed: int) -> None:
    world, start = work / "world", work / f"sft-{seed}"
    if not (world / "trajectories.json").exists():
        write_world(world, EXAMPLE_PAIRS, with_cache(Models().encoder(hub.ENCODER.name).encode), 0)
    if not (start / HISTORY).exists():
        train_sft(replace(load_recipe(SftRecipe, RECIPES / "sft.toml"), seed=seed), Place(start, world))
    for name in (name for name in RUNS if not (work / f"{name}-{seed}" / HISTORY).exists()):
        recipe = replace(load_recipe(GrpoRecipe, RECIPES / f"{name}.toml"), seed=seed, model=str(start))
        train_grpo(recipe, Place(work / f"{name}-{seed}", world), load_tasks(str(world / "train.jsonl"), None, quiet))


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
    for colour, name in enumerate(RUNS):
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
        for builder, reasoner in PAIRS if protocol.own_bases and not protocol.greedy else [PAIRS[0], PAIRS[3]]:
            scores = [measure(work, seed, builder, reasoner, protocol) for seed in seeds]
            means = " ".join(f"{fmean(each[name] for each in scores):.1f}" for name in scores[0])
            print(f"  {builder:10}{reasoner:10}{[round(each['f1'], 1) for each in scores]}  {means}")
    for name in RUNS:
        print(f"{name}: {fmean(sum(history(work / f'{name}-{seed}', 'train', 'tokens')) for seed in seeds):.0f} tokens")
    plot(work, seeds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(int, sys.argv[2:])) or [1, 2, 3])
