"""Runs every path that uses a GPU, briefly, on tiny models that it makes itself. It needs no network and no data.

    python benchmarks/gpu_check.py [CHECK...] [--processes N]

With no GPU the same code runs on the CPU. The vLLM checks run if vLLM is installed, and those of several processes if
there are several GPUs or `--processes` says how many. The exit status is 1 if any check fails.
"""

import argparse
import os
import subprocess
import sys
import time
import traceback
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import tiny_models as tiny
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer

from facthop.methods.g_reasoner.network.backends import TorchPass, fastest_pass
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.fast_pass import IncrementalPass
from facthop.methods.g_reasoner.network.inputs import Adjacency, Inputs
from facthop.methods.g_reasoner.network.process_group import joined
from facthop.methods.g_reasoner.network.torch_model import TorchNetwork
from facthop.models.devices import best_device, has_fast_bfloat16
from facthop.models.large_encoders import TransformersEncoder
from facthop.models.llm.call_writer import CausalWriter
from facthop.models.llm.decoding import Sampling, Stops, Transcript
from facthop.models.llm.torch_decoder import TorchDecoder, load_causal
from facthop.models.llm.vllm_decoder import VllmDecoder
from facthop.train.builtin import sft
from facthop.train.builtin.recipe import Recipe
from facthop.train.builtin.reward import reward_loss
from facthop.train.common.causal_trainer import join, leave
from facthop.train.g_reasoner.recipe import Data, GraphRecipe
from facthop.train.g_reasoner.run import Options, train_graph
from facthop.train.kbevo.grpo import train_grpo
from facthop.train.kbevo.recipe import GrpoRecipe, Place, SftRecipe
from facthop.train.kbevo.sft import train_sft
from facthop.train.kbevo.tasks import load_tasks
from facthop.train.kg_agent import causal
from facthop.train.kg_agent import recipe as agent_recipes
from facthop.train.kg_agent.run import train_agent
from facthop.train.kg_agent.sources import Given

TOLERANCE = 0.05  # bfloat16 keeps two or three digits


def quiet(stage: str, done: int, total: int) -> None:
    """Shows no progress."""


def expect_close(found: Any, on_cpu: Any) -> None:
    gap, size = np.abs(np.subtract(found, on_cpu)).max(), np.abs(on_cpu).max()
    assert gap <= TOLERANCE * size, f"it differs from float32 on the CPU by {gap:.3g}, in values of up to {size:.3g}"


def expect_trained(start: Path, result: Path) -> None:
    before, after = (load_file(folder / "model.safetensors") for folder in (start, result))
    assert all(weight.isfinite().all() for weight in after.values()), "a weight is not finite"
    assert any(not weight.equal(before[name]) for name, weight in after.items()), "no weight changed"


def decoding(work: Path, output: Path, *, vllm: bool = False) -> None:
    """Sampling with pauses, after a change of weights, must have the probabilities of the new weights."""
    start = work / "language"
    decoder = VllmDecoder(start, 256, 0.3) if vllm else TorchDecoder.load(start)
    model = load_causal(start, torch.float32)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    decoder.load_weights((name, weight.to(best_device())) for name, weight in model.state_dict().items())
    transcripts = [Transcript([5 + seed] * (1 + seed), 12, 4, seed) for seed in range(4)]
    stops = Stops(frozenset(), (), lambda turn: False)
    decoder.run(transcripts, Sampling(), stops, lambda paused: [each.insert([7, 8]) for each in paused])
    for each in transcripts:
        ids = torch.tensor(each.ids)
        logits = model(torch.tensor([each.prompt + each.ids])).logits[0, -len(ids) - 1 : -1]
        expect_close(each.log_prob, logits.log_softmax(-1).gather(1, ids[:, None])[each.is_own].sum().item())


def two_phase_sft(work: Path, output: Path, **settings: Any) -> None:
    start = work / "language"
    recipe = SftRecipe(str(start), examples=["trajectories.json"], steps=3, batch_size=4, validation=2, save_every=2)
    if figures := train_sft(replace(recipe, learning_rate=3e-3, **settings), Place(output, work / "world")):
        assert figures["after"]["loss"] < figures["before"]["loss"], f"the loss did not fall: {figures}"
        expect_trained(start, output)


def grpo(work: Path, output: Path, **settings: Any) -> None:
    start, tasks = work / "language", load_tasks(str(work / "world/train.jsonl"), None, quiet)
    recipe = GrpoRecipe(str(start), steps=2, batch_size=2, bases=2, answers=2, validation=2, max_tokens=6, save_every=1)
    # An untrained model earns nothing, and equal rewards make no update.
    with patch("facthop.train.kbevo.rewards.task_reward", lambda episode, *_: sum(episode.transcript.ids) % 7):
        if train_grpo(replace(recipe, learning_rate=1e-3, **settings), Place(output), tasks):
            expect_trained(start, output)


def encoder(work: Path, output: Path) -> None:
    texts = ["Ada", "Ada Quill was born in Derby."]
    model = TransformersEncoder("tiny", work / "language", "")
    with patch("torch.cuda.is_available", lambda: False):
        plain = TransformersEncoder("tiny", work / "language", "")
    expect_close(model.encode(texts), plain.encode(texts))


def graph_pass(work: Path, output: Path, split: str | None = None) -> None:
    rng = np.random.default_rng(0)
    vectors, starts = rng.normal(size=(37, 8)).astype(np.float32), (np.arange(30) < 3).astype(np.float32)
    inputs = Inputs(Adjacency.of_rows(30, rng.integers(0, [30, 3, 30], (60, 3)), 3), vectors[:30], vectors[30:36])
    with joined() as group:
        for message, aggregate in (("distmult", "mean"), ("transe", "max"), ("rotate", "pna")):
            network = TorchNetwork(
                NetworkConfig(8, 16, 2, encoder="none", message=message, aggregate=aggregate)
            ).to_numpy()
            passes = (
                IncrementalPass(network, inputs),
                fastest_pass(network, inputs),
                TorchPass(network, inputs, group, split),
            )
            on_cpu, *others = (each.logits(vectors[36], starts, np.arange(30)) for each in passes)
            expect_close(others, on_cpu)


def graph_training(work: Path, output: Path, split: str | None = None) -> None:
    """Graph completion and then questions, in mixed precision."""
    network = NetworkConfig(tiny.WIDTH, 16, 2, encoder=str(work / "language"))
    recipe = GraphRecipe(work, network, data=(Data("firms"),), precision="mixed", held_out=0.3, batch_size=2)
    if trained := train_graph(
        replace(recipe, pretrain_steps=2, negatives=4), Options(output, steps=2, split=split), quiet
    ):
        assert all(weight.isfinite().all() for weight in load_file(trained[0]).values()), "a weight is not finite"
        assert 0 < trained[1]["mrr"] <= 1, f"the held-out scores are {trained[1]}"


def adapter(work: Path, output: Path) -> None:
    """The step that trains the built-in models' adapters, on labels and on reward."""
    output.mkdir()
    batch = {"input_ids": [[3, 4, 5]], "attention_mask": [[1, 1, 1]], "labels": [[6, 1]], "emphasis": [[2, 1]]}
    tokenizer = Tokenizer.from_file(str(work / "bert/tokenizer.json"))
    for loss in (sft._loss, partial(reward_loss, tokenizer=tokenizer, cost_of_wrong=1.0)):
        model, recipe = tiny.t5(tokenizer.get_vocab_size()), Recipe("answerer", work, {})
        weights = sft._fit(model, [batch] * 2, loss, recipe, output / "checkpoint").values()
        assert all(weight.isfinite().all() and weight.any() for weight in weights), "an adapter learnt nothing"


def pointer(work: Path, output: Path) -> None:
    recipe = replace(agent_recipes.load_recipe(agent_recipes.DEBUG), start_from=None, rank=2, batch_size=2)
    with patch("facthop.models.hub.fetch", lambda checkpoint: work / "bert"):
        trained = train_agent(recipe, Given(output, None, Path(), None, (), 0, 2), quiet)
    if trained:
        assert all(weight.isfinite().all() for weight in load_file(trained[0]).values()), "a weight is not finite"


def language_planner(work: Path, output: Path) -> None:
    output.mkdir(exist_ok=True)
    recipe, accelerator = agent_recipes.AgentRecipe(str(work / "language"), rank=0, batch_size=2), join()
    causal.train(recipe, [("Next call:\n", "end(v0)")] * 4, None, accelerator, output / "model", "check")
    if accelerator.is_main_process:
        expect_trained(work / "language", output / "model")
        written = CausalWriter(output / "model").write_call("Next call:\n", lambda: r"end\(v[01]\)")
        assert sorted(call for call, _ in written) == ["end(v0)", "end(v1)"], f"it wrote {written}"


ALONE = {
    "decoding": decoding,
    "sft": partial(two_phase_sft, gradient_checkpointing=True),
    "grpo": grpo,
    "grpo-lora": partial(grpo, rank=2),
    "encoder": encoder,
    "graph-pass": graph_pass,
    "graph-training": graph_training,
    "adapter": adapter,
    "pointer": pointer,
    "language-planner": language_planner,
}
WITH_VLLM = {"vllm-decoding": partial(decoding, vllm=True), "vllm-grpo": partial(grpo, backend="vllm")}
TOGETHER = {
    "parallel-sft": two_phase_sft,
    "sharded-grpo": partial(grpo, sharded=True, gradient_checkpointing=True),
    "split-graph-pass": partial(graph_pass, split="contiguous"),
    "split-graph-training": partial(graph_training, split="metis"),
}
VLLM_TOGETHER = {"sharded-vllm-grpo": partial(grpo, backend="vllm", sharded=True)}
CHECKS = ALONE | WITH_VLLM | TOGETHER | VLLM_TOGETHER


def run_here(name: str, work: Path) -> None:
    torch.manual_seed(0)
    with tiny.hashed_encoder():
        CHECKS[name](work, work / f"{name}-output")


def passes(name: str, work: Path, processes: int) -> bool:
    """vLLM and a process group each start once in a process, so their checks get processes of their own."""
    if name not in ALONE:
        launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node"]
        launch = [] if name in WITH_VLLM else [*launcher, str(processes)]
        return not subprocess.run([sys.executable, *launch, __file__, name, "--inside", work]).returncode
    try:
        run_here(name, work)
    except Exception:
        traceback.print_exc()
        return False
    return True


def lacking(name: str, processes: int) -> str | None:
    if name in WITH_VLLM | VLLM_TOGETHER and not (find_spec("vllm") and torch.cuda.is_available()):
        return "vLLM and a GPU"
    return "several processes" if name in TOGETHER | VLLM_TOGETHER and processes < 2 else None


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"Default: all of {', '.join(CHECKS)}.")
    parser.add_argument("--processes", type=int, default=min(torch.cuda.device_count(), 2))
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args(arguments)
    if unknown := [name for name in given.checks if name not in CHECKS]:
        parser.error(f"There is no check {unknown[0]}. Choose from: {', '.join(CHECKS)}.")
    if given.inside:
        run_here(given.checks[0], given.inside)
        if torch.distributed.is_initialized():
            leave()
        return 0
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else f"{best_device()}, and no CUDA"
    print(f"On {device}; bfloat16 is {'fast' if has_fast_bfloat16(best_device()) else 'not fast'} here.")
    failed = False
    with TemporaryDirectory() as folder:
        tiny.write_all(work := Path(folder))
        for name in given.checks or CHECKS:
            if need := lacking(name, given.processes):
                print(f"{name:<22}not run: it needs {need}")
                continue
            started, has_passed = time.perf_counter(), passes(name, work, given.processes)
            print(
                f"{name:<22}{'passed' if has_passed else 'FAILED'} in {time.perf_counter() - started:.1f} s", flush=True
            )
            failed |= not has_passed
    return int(failed)


if __name__ == "__main__":
    os.environ["VLLM_NO_USAGE_STATS"] = "1"
    sys.exit(main(sys.argv[1:]))
