"""Run by torchrun. The update of two processes, data parallel or sharded, is compared with a saved one of one."""

import sys
from pathlib import Path

import torch
from safetensors.torch import load_file
from transformers import Qwen3Config, Qwen3ForCausalLM

from facthop.train.common import causal_trainer
from facthop.train.common.causal_examples import Example
from facthop.train.common.causal_trainer import Layout, Learner, join

SIZES = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 8}


def tiny_model():
    torch.manual_seed(0)
    return Qwen3ForCausalLM(Qwen3Config(vocab_size=20, num_hidden_layers=2, tie_word_embeddings=True, **SIZES))


def train(folder, rank, sharded):
    """Seven sequences do not divide evenly. The second update is made by a new learner, from a checkpoint."""
    examples = [
        Example([*range(1, n + 5)], [True, False, True], (n - 2.5) / 7, is_rollout=n % 2 == 0) for n in range(7)
    ]
    for step in range(2):
        learner = Learner(tiny_model(), join(), Layout(2, sharded), rank, 0.1, [3] if rank else [])
        assert learner.resume(Path(f"{folder}.checkpoint"), "run").get("step", 0) == step
        learner.update(examples[step:], 1e-2, 0.05)
        learner.save(Path(f"{folder}.checkpoint"), "run", {"step": step + 1})
        learner.accelerator.wait_for_everyone()
    learner.write_model(Path(folder))
    learner.accelerator.wait_for_everyone()
    return load_file(f"{folder}/model.safetensors")


if __name__ == "__main__":
    causal_trainer.has_fast_bfloat16 = lambda device: False
    assert join().num_processes == 2
    for rank in (0, 2):
        for sharded in (False, True):
            alone = load_file(f"alone-{rank}/model.safetensors")
            torch.testing.assert_close(train(f"two-{rank}-{sharded}", rank, sharded), alone, atol=2e-4, rtol=0)
    sys.stdout.write("agrees\n")
    causal_trainer.leave()
