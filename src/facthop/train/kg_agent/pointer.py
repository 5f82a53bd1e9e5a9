"""Trains the built-in kind of planner: an adapter on the encoder, and the pointer's own layers."""

import logging
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import save_file
from tokenizers import Tokenizer
from transformers import AutoModel

from facthop.errors import InputError
from facthop.methods.kg_agent.planning.mentions import NAME_FEATURES
from facthop.methods.kg_agent.planning.moves import Act
from facthop.methods.kg_agent.planning.pointer_planner import Lexicon, spans_of
from facthop.models import hub
from facthop.models.pointer import DecoderState, MoveBatch, PointerNetwork, load_weights, shapes
from facthop.models.word_tokens import Words, token_ids
from facthop.train.common import checkpoints
from facthop.train.kg_agent.examples import Trajectory
from facthop.train.kg_agent.recipe import AgentRecipe

log = logging.getLogger(__name__)

_SCALE = 2
_WARM_UP = 0.04
_REPORT_EVERY = 50
_LINKED_SHARE = 4  # one example in this many also teaches which words are names, which takes a pass of its own


class TorchPointer(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, rank: int, lexicon: Lexicon, swapped_meanings: float = 0.0) -> None:
        super().__init__()
        self._swapped = swapped_meanings
        folder, self._lexicon = hub.fetch(hub.ENCODER), lexicon
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        config = LoraConfig(r=rank, lora_alpha=_SCALE * rank, target_modules=["query", "key", "value", "dense"])
        self.encoder = inject_adapter_in_model(config, AutoModel.from_pretrained(folder))
        self.encoder.pooler = None
        self.weights = {
            n.replace(".default.weight", ""): w for n, w in self.encoder.named_parameters() if w.requires_grad
        }
        for name, (inputs, outputs) in shapes(len(Act), NAME_FEATURES).items():
            self.weights[f"{name}.weight"] = torch.nn.Parameter(torch.randn(inputs, outputs) / inputs**0.5)
            self.weights[f"{name}.bias"] = torch.nn.Parameter(torch.zeros(outputs))
        self.own = torch.nn.ParameterList([weight for name, weight in self.weights.items() if "lora" not in name])
        self.network = PointerNetwork(self.weights, torch)
        self.eval()  # no dropout: on a CPU it is slow, and few questions are seen twice

    def load(self, path: Path) -> None:
        saved = load_weights(path)[0]
        if any(name not in saved or saved[name].shape != weight.shape for name, weight in self.weights.items()):
            raise InputError(f"{path} has another rank than the recipe. Give the recipe its rank, or no start_from.")
        for name, weight in self.weights.items():
            weight.data.copy_(torch.from_numpy(saved[name]))

    def save(self, path: Path, threshold: float) -> None:
        about = {"base_sha256": str(hub.ENCODER.sha256), "scale": str(_SCALE), "threshold": str(threshold)}
        save_file({name: weight.detach().half().cpu() for name, weight in self.weights.items()}, path, metadata=about)

    def _tensor(self, values: Any) -> Any:
        return torch.as_tensor(np.asarray(values), device=self.encoder.device)

    def states(self, questions: Sequence[Words]) -> Any:
        """By question and word. Questions of like length run together, so that little is spent on padding."""
        encoded = [token_ids(self._tokenizer, words) for words in questions]
        order, width, parts = np.argsort([len(ids) for ids, _ in encoded]), max(len(e[1]) for e in encoded), []
        for group in np.array_split(order, min(len(order), 3)):
            ids = self._tensor(_padded([np.array(encoded[n][0]) for n in group], len(encoded[group[-1]][0]), 0))
            firsts = self._tensor(_padded([np.array(encoded[n][1]) for n in group], width, 0))
            hidden = self.encoder(input_ids=ids, attention_mask=ids != 0).last_hidden_state.float()
            parts.append(hidden[self._tensor(np.arange(len(group)))[:, None], firsts])
        return torch.cat(parts)[self._tensor(np.argsort(order))]

    def forward(self, trajectories: Sequence[Trajectory]) -> Any:
        """The loss on the moves and on the names, for each trajectory on average."""
        linked = [trajectory for trajectory in trajectories[::_LINKED_SHARE] if trajectory.wording.candidates]
        states = self.states(
            [*(each.end.linking.words for each in trajectories), *(each.wording.words for each in linked)]
        )
        width = max(len(trajectory.end.linking.words) for trajectory in trajectories) + 2
        loss = self.move_loss(trajectories, states[: len(trajectories), :width]) / len(trajectories)
        unused = sum(weight.sum() for weight in self.own) * 0  # every process must have a gradient for every weight
        return loss + unused + (self._name_loss(linked, states[len(trajectories) :]) / len(linked) if linked else 0)

    def _name_loss(self, trajectories: Sequence[Trajectory], states: Any) -> Any:
        owner = [number for number, trajectory in enumerate(trajectories) for _ in trajectory.wording.candidates]
        spans = (
            np.concatenate(part)
            for part in zip(*(spans_of(trajectory.wording) for trajectory in trajectories), strict=True)
        )
        odds = self.network.name_odds(states, self._tensor(owner), *map(self._tensor, spans))
        is_name = self._tensor(
            [name in trajectory.names for trajectory in trajectories for name in trajectory.wording.candidates]
        )
        return torch.nn.functional.binary_cross_entropy_with_logits(odds.float(), is_name.float(), reduction="sum")

    def move_loss(self, trajectories: Sequence[Trajectory], states: Any) -> Any:
        offers = [
            [trajectory.featurizer.offer(state, moves) for state, moves, _ in trajectory.steps]
            for trajectory in trajectories
        ]
        rows = {name: row for row, name in enumerate({n: 0 for steps in offers for names, _ in steps for n in names})}
        width, lengths = (
            states.shape[1],
            np.array([len(trajectory.end.linking.words) + 2 for trajectory in trajectories]),
        )
        padding = self._tensor(np.where(np.arange(width) < lengths[:, None], 0, -1e4).astype(np.float32))
        question, focus = self.network.read(states, padding, self._tensor(self._lexicon.vectors(list(rows))))
        # A name's learnt meaning misleads on a new graph, so it is made unreliable in training too.
        places = torch.arange(len(rows))
        places = torch.where(torch.rand(len(rows)) < self._swapped, torch.randperm(len(rows)), places)
        places[rows[""]] = rows[""]
        question, loss = question._replace(meanings=question.meanings[places.to(states.device)]), 0
        for step in range(max(map(len, offers))):
            going = [number for number, steps in enumerate(offers) if step < len(steps)]
            parts = [_placed(*offers[number][step], number, rows, width) for number in going]
            offer = MoveBatch(*(self._tensor(np.concatenate(column)) for column in zip(*parts, strict=True)))
            scores, after = self.network.score_moves(question, focus, offer)
            sizes = [len(part.owner) for part in parts]
            rights = np.cumsum([0, *sizes[:-1]]) + [trajectories[number].steps[step][2] for number in going]
            table = torch.nn.utils.rnn.pad_sequence(scores.float().split(sizes), batch_first=True, padding_value=-1e4)
            loss += (table.logsumexp(1) - scores[self._tensor(rights)]).sum()
            chosen = self.network.chosen(after, self._tensor(rights))
            focus = DecoderState(
                *(
                    old.index_copy(0, self._tensor(going), new.to(old.dtype))
                    for old, new in zip(focus, chosen, strict=True)
                )
            )
        return loss


def _padded(arrays: Sequence[Any], width: int, axis: int) -> Any:
    padding = [(0, 0)] * arrays[0].ndim
    return [np.pad(array, [*padding[:axis], (0, width - array.shape[axis]), *padding[axis + 1 :]]) for array in arrays]


def _placed(names: list[str], offer: MoveBatch, owner: int, rows: dict[str, int], width: int) -> MoveBatch:
    """One question's offer as part of a batch's."""
    mention, word_features = (_padded([part], width, 1)[0] for part in (offer.mention, offer.word_features))
    name = np.array([rows[name] for name in names])[offer.name]
    return offer._replace(owner=offer.owner + owner, name=name, mention=mention, word_features=word_features)


def fit(
    model: TorchPointer,
    draw: Callable[[random.Random, int], list[Trajectory]],
    recipe: AgentRecipe,
    steps: int,
    accelerator: Accelerator,
    checkpoint: Path,
    run: str,
) -> None:
    """Each process draws its share of a batch from the step's own seed, so a resumed run sees what it would have."""
    optimizer = torch.optim.AdamW(model.to(accelerator.device).weights.values(), weight_decay=recipe.weight_decay)
    first = checkpoints.resume(checkpoint, run, model.weights, optimizer).get("step", 0)
    wrapped, started, losses = accelerator.prepare(model), time.monotonic(), []
    for step in range(first, steps):
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * min(
            (step + 1) / (_WARM_UP * steps), 1 - step / steps, 1
        )
        rng = random.Random(f"{recipe.seed} {step} {accelerator.process_index}")
        torch.manual_seed(rng.getrandbits(32))
        loss = wrapped(draw(rng, max(recipe.batch_size // accelerator.num_processes, 1)))
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(model.weights.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if (step + 1) % _REPORT_EVERY == 0 and accelerator.is_main_process:
            checkpoints.save(checkpoint, run, model.weights, optimizer, {"step": step + 1})
            left = (time.monotonic() - started) / len(losses) * (steps - step - 1) / 60
            log.info(
                "step %d of %d, loss %.3f, %.0f minutes left", step + 1, steps, np.mean(losses[-_REPORT_EVERY:]), left
            )
