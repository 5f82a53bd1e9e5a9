"""KBevo's own protocol: triples are built first, kept unchecked and frozen, and the answers see nothing else."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from time import perf_counter

from filelock import FileLock

from facthop.errors import InputError
from facthop.evaluate import predictions
from facthop.evaluate.datasets import DataSet
from facthop.evaluate.questions import Question
from facthop.evaluate.report import means, summarise
from facthop.evaluate.run import Settings, digest, folder_for, predict, shard_of
from facthop.evaluate.triple_statistics import TripleGraph, analyse
from facthop.formats.graphs import Graph, read_graph, write_graph
from facthop.formats.json_lines import Row
from facthop.methods.g_reasoner.node_texts import CachedEncoder
from facthop.methods.kbevo.index import TripleIndex, batch_lookup, with_cache
from facthop.methods.kbevo.phases import TwoPhase, seed_of
from facthop.methods.kbevo.prompts import context_of
from facthop.models import hub
from facthop.models.llm.decoding import GREEDY, Sampling
from facthop.models.protocols import Triple
from facthop.models.registry import Models
from facthop.records import Progress
from facthop.text.words import sentences

log = logging.getLogger(__name__)

_GROUPS = 5
_CHUNK = 800  # characters
_BATCH_SIZE = 128


@dataclass(frozen=True)
class Protocol:
    """Variants of the protocol, whose defaults are the paper's. `builder` is a file of triples or another model."""

    builder: str | None = None
    gold_passages: bool = False
    own_bases: bool = False
    greedy: bool = False


def contexts_of(question: Question, gold_only: bool) -> list[str]:
    """The passages of each prompt of the first phase. None is empty."""
    chosen = [p for p in question.paragraphs if p.text and (p in question.supporting or not gold_only)]
    passages = [(paragraph.title, paragraph.text or "") for paragraph in chosen]
    if "s_wiki_title" in question.record:
        return [context_of([(title, chunk)]) for title, text in passages for chunk in _chunks(text)]
    size, larger = divmod(len(passages), groups := 1 if gold_only else _GROUPS)
    starts = [number * size + min(number, larger) for number in range(groups + 1)]
    return [context_of(passages[a:b]) for a, b in pairwise(starts) if a < b]


def _chunks(text: str) -> Iterator[str]:
    chunk = ""
    for start, end in sentences(text):
        if len(chunk := f"{chunk} {text[start:end]}".strip()) >= _CHUNK:
            yield chunk
            chunk = ""
    yield from [chunk] if chunk else []


def evaluate(data: DataSet, settings: Settings, protocol: Protocol, progress: Progress) -> Row:
    folder, sampling = folder_for(data, settings, "two-phase"), GREEDY if protocol.greedy else Sampling()
    with closing(Models(settings.models["model"], settings.models["base_url"])) as models:
        phases, encoder = _phases(models, sampling), models.encoder(hub.ENCODER.name)
        contexts = {question.id: contexts_of(question, protocol.gold_passages) for question in data.questions}
        given = _given_triples(data, protocol)
        built = (
            _build_triples(data, contexts, models, sampling, protocol, settings.seed, folder, progress)
            if given is None
            else {}
        )
        own = {name: [t for context in some for t in built.get(context, ())] for name, some in contexts.items()}
        pooled = list(dict.fromkeys(t for some in own.values() for t in some) if given is None else given)
        stem = (
            folder
            / f"answers-{digest([models.fingerprint(), phases.model.name, pooled, asdict(protocol), settings.seed])}"
        )
        write_graph(base := folder / f"triples-{digest(pooled)}.json", "kbevo", Graph(pooled))
        embed = with_cache(CachedEncoder(encoder, settings.output / "keys.vectors", progress).encode)
        shared = None if protocol.own_bases else TripleIndex(pooled, embed, phases.lookup_settings)

        def answer(pending: Sequence[Question]) -> Iterator[Row]:
            for first in range(0, len(pending), _BATCH_SIZE):
                some, started = pending[first : first + _BATCH_SIZE], perf_counter()
                indexes = [shared or TripleIndex(own[q.id], embed, phases.lookup_settings) for q in some]
                seeds = [seed_of(settings.seed, question.id) for question in some]
                episodes = phases.answer([question.text for question in some], batch_lookup(indexes, embed), seeds)
                seconds = round((perf_counter() - started) / len(some), 3)
                for question, episode in zip(some, episodes, strict=True):
                    row = {"id": question.id, "question": question.text, "answer": episode.answer or None}
                    yield row | {"grounded": episode.is_grounded, "trace": episode.trace, "seconds": seconds}

        questions = shard_of(data, settings.shard)
        path, rows = predict(answer, "the second phase", questions, stem, settings.shard, progress)
    whole, scores = TripleGraph(pooled), []
    for question in questions:
        graph = TripleGraph(list(dict.fromkeys(own[question.id]))) if given is None else whole
        context = "\n\n".join(contexts[question.id]) if given is None else None
        scores.append(analyse(question, graph, graph if protocol.own_bases else whole, context))
    report: Row = {"dataset": data.name, "system": "kbevo", "predictions": str(path), "triples_file": str(base)}
    report |= summarise(questions, rows, settings.k, settings.seed) | {"base": means(scores, settings.seed)}
    path.with_suffix(".report.json").write_text(json.dumps(report, indent=1), encoding="utf-8")
    return report


def _phases(models: Models, sampling: Sampling) -> TwoPhase:
    if not models.two_phase:
        raise InputError("KBevo's protocol needs a two-phase model: a kbevo preset, or a folder from `train sft`.")
    return TwoPhase(models.two_phase, sampling)


def _given_triples(data: DataSet, protocol: Protocol) -> list[Triple] | None:
    """Another builder's file or, for cases of editing, the gold paths after the edits."""
    cases = [question.case for question in data.questions if question.case]
    is_file = Path(protocol.builder or "").is_file()
    if (is_file or cases) and protocol.own_bases:
        raise InputError("These triples come as one pooled base. Leave out --own-bases.")
    if is_file or not cases:
        return read_graph(Path(protocol.builder or ""), None).triples if is_file else None
    edits = [triple for case in cases for triple, _ in case.edits]
    edited = {triple[:2] for triple in edits}
    return [triple for case in cases for triple in case.triples if triple[:2] not in edited] + edits


def _build_triples(
    data: DataSet,
    contexts: dict[str, list[str]],
    models: Models,
    sampling: Sampling,
    protocol: Protocol,
    seed: int,
    folder: Path,
    progress: Progress,
) -> dict[str, list[Triple]]:
    """The triples of each context. Each distinct prompt is sampled once and saved under its own text, so a resumed run
    keeps its base."""
    asked = {context: question.text for question in data.questions for context in contexts[question.id]}
    if not asked:
        raise InputError(f"{data.name} has no passages of its own. Give its triples with --builder FILE.")
    with closing(Models(protocol.builder)) as other:
        builder = _phases(chosen := other if protocol.builder else models, sampling)
        path = folder / f"built-{digest([chosen.fingerprint(), builder.model.name, asdict(sampling), seed])}.jsonl"
        with FileLock(path.with_suffix(".lock")):
            rows = predictions.resumed(path, "context")
            pending = sorted((context for context in asked if context not in rows), key=len)
            for first in range(0, len(pending), _BATCH_SIZE):
                progress("Building triples", first, len(pending))
                some = pending[first : first + _BATCH_SIZE]
                written = builder.build(some, [seed_of(seed, text) for text in some], [asked[text] for text in some])
                for context, built in zip(some, written, strict=True):
                    rows[context] = {"context": context, "triples": built.triples, "cut_off": built.is_cut_off}
                    predictions.append(path, rows[context])
            progress("Building triples", len(pending), len(pending))
    if cut_off := sum(rows[context]["cut_off"] for context in asked):
        log.warning("%d of %d prompts ran out of room, so their last triples may be missing.", cut_off, len(asked))
    return {context: [(s, r, v) for s, r, v in rows[context]["triples"]] for context in asked}
