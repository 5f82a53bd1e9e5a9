"""Makes a file of supervised examples, with a teacher model or from gold labels."""

import random
from collections.abc import Sequence
from pathlib import Path

from facthop.errors import InputError, ReplyError
from facthop.evaluate import predictions
from facthop.evaluate.datasets import read_table
from facthop.evaluate.metrics import f1
from facthop.evaluate.run import digest
from facthop.methods.kbevo import prompts
from facthop.methods.kbevo.index import Embed, LookupSettings, TripleIndex, batch_lookup
from facthop.methods.kbevo.phases import LookUp, TwoPhase
from facthop.methods.kbevo.prompts import Query
from facthop.models.llm.chat import ChatModel
from facthop.models.protocols import Triple
from facthop.records import Progress
from facthop.train.kbevo.examples import Trajectory
from facthop.train.kbevo.gold import building_example, from_gold
from facthop.train.kbevo.tasks import Task

_ROUNDS = 6
_MIN_F1 = 0.6  # answer F1


def gold_examples(files: Sequence[Path], limit: int | None, embed: Embed, progress: Progress) -> list[Trajectory]:
    """Examples from gold labels: those of `limit` usable rows of each file."""
    found: list[Trajectory] = []
    for path in files:
        rows, used = list(enumerate(read_table(path), 1)), 0
        for done, (number, row) in enumerate(random.Random(0).sample(rows, len(rows)), 1):
            try:
                found += (made := from_gold(row, embed))
            except (InputError, LookupError, TypeError, ValueError) as error:
                raise InputError(f"{path}: row {number} cannot be used ({error}). Correct or remove it.") from error
            progress(f"Reading {path.name}", done, len(rows))
            if (used := used + bool(made)) == limit:
                break
        if not used:
            raise InputError(f"{path} has no usable gold triples or decompositions. Name a teacher with --model.")
    return found


def taught_examples(
    tasks: Sequence[Task], teacher: ChatModel | TwoPhase, embed: Embed, log: Path, progress: Progress
) -> list[Trajectory]:
    """Examples that a teacher model writes. Each task's examples are added to `log` as they are made, so a teacher is
    never paid twice."""
    name = teacher.model.name if isinstance(teacher, TwoPhase) else teacher.name
    log.parent.mkdir(parents=True, exist_ok=True)
    rows = predictions.resumed(log, "task")
    found: list[Trajectory] = []
    for done, task in enumerate(tasks, 1):
        if (known := digest([name, repr(task)])) not in rows:
            rows[known] = {
                "task": known,
                "made": [(each.prompt, each.target) for each in _teacher_examples(task, teacher, embed)],
            }
            predictions.append(log, rows[known])
        found += [Trajectory(*pair) for pair in rows[known]["made"]]
        progress("Asking the teacher", done, len(tasks))
    if not found:
        raise InputError(f"{name} wrote no usable example. Choose a stronger teacher.")
    return found


def _teacher_examples(task: Task, teacher: ChatModel | TwoPhase, embed: Embed) -> list[Trajectory]:
    """One task's examples. A trace is kept only if it looks something up and ends in a good answer."""
    if isinstance(teacher, TwoPhase):
        triples = teacher.build([prompts.context_of(task.gold)])[0].triples
    else:
        triples = [t for found in teacher.extract([task.gold]) if not isinstance(found, ReplyError) for t in found]
    if not triples:
        return []
    look_up = batch_lookup([TripleIndex(triples, embed, LookupSettings())], embed)
    if isinstance(teacher, TwoPhase):
        [episode] = teacher.answer([task.question], look_up)
        trace, answer = episode.trace, episode.answer if episode.is_grounded else None
    else:
        trace, answer = _chat_trace(task.question, triples, teacher, look_up)
    second = [Trajectory(prompts.answering_prompt(task.question), trace)] * (f1(answer, task.answers) >= _MIN_F1)
    return [building_example(task.gold, list(dict.fromkeys(triples))), *second]


def _chat_trace(question: str, triples: list[Triple], teacher: ChatModel, look_up: LookUp) -> tuple[str, str | None]:
    """A chat teacher's trace and answer. The teacher sees the keys but no values, except those that its lookups
    return."""
    keys = list(dict.fromkeys(triple[:2] for triple in triples))
    hops: list[tuple[str, Query, str, str]] = []
    for _ in range(_ROUNDS + 1):
        try:
            step = teacher.look_up(question, keys, [(q.entity, q.relation or "", result) for _, q, result, _ in hops])
        except ReplyError:
            break
        if hops:
            hops[-1] = (*hops[-1][:3], step["learnt"] or hops[-1][3])
        if step["answer"] or not (step["entity"] and step["relation"]):
            return prompts.written_trace(hops, step["answer"]), (step["answer"] or None) if hops else None
        [result] = look_up([(0, query := Query(step["entity"], step["relation"]))])
        hops.append((step["thought"], query, result.text, result.hits[0][0] if result.hits else prompts.MISS))
    return "", None
