"""The second phase's rollouts beside a plain loop that calls `generate` afresh after every lookup.

    python benchmarks/rollouts.py MODEL QUESTIONS TRIPLES [COUNT]

Both answer COUNT questions (4) eight times each, as GRPO does, and greedily, so that they write the same tokens.
"""

import sys
import time
from pathlib import Path
from typing import Any

import torch

from facthop.evaluate.datasets import load_dataset
from facthop.formats.graphs import read_graph
from facthop.methods.kbevo import prompts
from facthop.methods.kbevo.index import LookupResult, TripleIndex, batch_lookup, with_cache
from facthop.methods.kbevo.phases import LookUp, TwoPhase
from facthop.models import hub
from facthop.models.llm.causal import END, RETURN, LanguageModel
from facthop.models.registry import Models

ANSWERS, MOST = 8, 96


def plain(model: LanguageModel, question: str, look_up: LookUp) -> list[int]:
    vocabulary, network = model.vocabulary, getattr(model.decoder, "model")  # noqa: B009
    prompt, ids, stops = (
        vocabulary.prompt(prompts.answering_prompt(question)),
        [],
        [vocabulary.id_of(RETURN), vocabulary.end_id],
    )
    while len(ids) < MOST:
        given = torch.tensor([prompt + ids])
        options: dict[str, Any] = {"do_sample": False, "eos_token_id": stops, "pad_token_id": stops[1]}
        written = network.generate(
            given, attention_mask=torch.ones_like(given), max_new_tokens=MOST - len(ids), **options
        )
        ids += (turn := written[0, given.shape[1] :].tolist())
        if turn[-1] != stops[0]:
            break
        query = prompts.read_query(vocabulary.decode(turn))
        ids += vocabulary.text((look_up([(0, query)])[0] if query else LookupResult()).text) + vocabulary.markup(END)
    return ids[:MOST]


def main(name: str, questions: str, triples: str, count: str = "4") -> None:
    model, embed = LanguageModel.load(name), with_cache(Models().encoder(hub.ENCODER.name).encode)
    asked = [question.text for question in load_dataset(questions, int(count), 0).questions for _ in range(ANSWERS)]
    phases = TwoPhase(model, max_tokens=MOST)
    look_up = batch_lookup(
        [TripleIndex(read_graph(Path(triples), None).triples, embed, phases.lookup_settings)] * len(asked), embed
    )
    phases.answer(asked[::ANSWERS], look_up)  # loads the model, and embeds the queries for both
    started = time.perf_counter()
    ours = [episode.transcript.ids for episode in phases.answer(asked, look_up)]
    between = time.perf_counter()
    theirs = [plain(model, question, look_up) for question in asked]
    ratio = (time.perf_counter() - between) / (between - started)
    same = sum(ids == other[: len(ids)] for ids, other in zip(ours, theirs, strict=True))
    print(f"{same} of {len(asked)} rollouts agree; ours are {ratio:.1f} times as fast")


if __name__ == "__main__":
    main(*sys.argv[1:5])
