"""The language in which a planner writes its lookups; docs/architecture.md describes it."""

import re
from dataclasses import dataclass

MAX_STEPS = 8
CHECK = "check"
UNNAMED = "answer"
"""The relation of a lookup that no planner wrote."""
REFERENCE = re.compile(r"(?<![\w#])#(\d)(?!\d)")

_COMPUTATION = re.compile(r"(min|max|same|differ|less|more|gap|days|both|which)\s*\((.*?)\)(?:\s*of\s*\((.*)\))?")
_LOOKUP = re.compile(r"([^:\[\]#]+):\s*([^\[\]]*)\[(.+)\]([^\[\]]*)")
_TAKES_TWO = ("less", "more", "gap", "days")


@dataclass(frozen=True)
class Lookup:
    """Find one value. The subject and the question may hold references such as `#1`."""

    relation: str
    subject: str
    question: str

    def about(self, subject: str) -> "Lookup":
        return Lookup(self.relation, subject, self.question.replace(self.subject, subject, 1))

    @property
    def is_check(self) -> bool:
        """Then `question` is a statement, and the value is yes or no."""
        return self.relation == CHECK and not self.question.endswith("?")


@dataclass(frozen=True)
class Computation:
    """Compare earlier values. `labels` says what `min` and `max` return in place of each argument."""

    operation: str
    arguments: tuple[str, ...]
    labels: tuple[str, ...] = ()


Plan = tuple[Lookup | Computation, ...]


def references(text: str) -> list[int]:
    """The steps that the text refers to, counted from 0."""
    return [int(number) - 1 for number in REFERENCE.findall(text)]


def inputs(step: Lookup | Computation) -> list[int]:
    """The steps whose values this step needs."""
    return references(step.question if isinstance(step, Lookup) else " ".join(step.arguments + step.labels))


def parse_plan(text: str) -> Plan | None:
    """The plan, or None unless every step is well formed and leads to the last."""
    steps = []
    for number, part in enumerate(re.split(r"(?<=[?)\].])\s*;\s*", " ".join(text.split()))):
        step = _parse_step(part)
        if step is None or not all(0 <= earlier < number for earlier in inputs(step)):
            return None
        steps.append(step)
    used = {earlier for step in steps for earlier in inputs(step)}
    return tuple(steps) if len(steps) <= MAX_STEPS and len(used) == len(steps) - 1 else None


def _parse_step(text: str) -> Lookup | Computation | None:
    if match := _COMPUTATION.fullmatch(text):
        arguments, labels = (
            tuple(part.strip() for part in re.split(r",(?!\d{3})", group or "") if part.strip())
            for group in (match[2], match[3])
        )
        fits = len(arguments) == 2 if match[1] in _TAKES_TWO else len(arguments) >= 2
        if fits and references(match[2]) and len(labels) in (0, len(arguments)):
            return Computation(match[1], arguments, labels)
    elif (match := _LOOKUP.fullmatch(text)) and match[3].strip():
        return Lookup(match[1].strip(), match[3].strip(), match[2] + match[3] + match[4])
    return None
