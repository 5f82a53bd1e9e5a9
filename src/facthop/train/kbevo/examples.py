"""Supervised examples: KBevo's `trajectories.json`, and their tokens with the inserted values masked."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from facthop.errors import InputError
from facthop.formats.json_lines import Row
from facthop.formats.limits import read_bytes
from facthop.formats.outputs import replacing
from facthop.methods.kbevo import prompts
from facthop.models.llm.causal import END, ENTITY, RETURN
from facthop.text.words import storable
from facthop.train.common.causal_examples import Example

if TYPE_CHECKING:
    from facthop.models.llm.tokenizer import Vocabulary

_INSERTED = re.compile(
    f"(?:(?<={re.escape(RETURN)})|(?<={re.escape(prompts.ALL_RELATIONS)}))(.*?(?:{re.escape(END)}|$))", re.DOTALL
)


@dataclass(frozen=True)
class Trajectory:
    """A supervised example of either phase, as text."""

    prompt: str
    target: str

    @property
    def phase(self) -> int:
        return 2 if self.prompt.endswith(prompts.QUESTION_END) else 1


def read_trajectories(path: Path) -> list[Trajectory]:
    try:
        rows = list(json.loads(read_bytes(path))["examples"])
    except (InputError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(
            f'{path} needs a JSON object with "examples" ({error}). `train examples` writes one.'
        ) from error
    found = []
    for number, row in enumerate(rows, 1):
        try:
            found.append(_trajectory(row))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: example {number} cannot be used ({error}). Correct or remove it.") from error
    return found


def _trajectory(row: Row) -> Trajectory:
    if row.get("format_version") is None:
        prompt, separator, target = row["annotated_text"].partition(prompts.QUESTION_END)
        if not separator:
            raise ValueError("its annotated_text has no line that says Answer:")
        return Trajectory(storable(prompt + separator), storable(target))
    if row["format_version"] != 1:
        raise ValueError("its format_version is not 1")
    found = Trajectory(storable(row["prompt"]), storable(row["answer"]))
    if found.phase == 2 and ENTITY not in found.target and prompts.CLOSING not in found.target:
        if ENTITY in (row.get("annotated_text") or ""):
            return _trajectory({"annotated_text": row["annotated_text"]})
        raise ValueError('its "answer" is a bare answer, not the whole trace')
    return found


def write_trajectories(path: Path, trajectories: Iterable[Trajectory]) -> None:
    rows = [{"format_version": 1, "prompt": each.prompt, "answer": each.target} for each in trajectories]
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(json.dumps({"examples": rows}, indent=0, ensure_ascii=False), encoding="utf-8")


def encode(trajectory: Trajectory, vocabulary: "Vocabulary") -> Example:
    """The trajectory as tokens, with no loss on the prompt or on inserted values."""
    target: list[int] = []
    is_trained: list[bool] = []
    parts = _INSERTED.split(trajectory.target)
    for place, part in enumerate(parts):
        target += vocabulary.markup(part)
        is_trained += [place % 2 == 0] * (len(target) - len(is_trained))
    is_closed = len(parts) == 1 or parts[-2].endswith(END)
    return Example([*vocabulary.prompt(trajectory.prompt), *target, vocabulary.end_id], [*is_trained, is_closed])
