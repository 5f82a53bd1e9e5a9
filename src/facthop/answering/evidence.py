"""The numbered lines that a policy has been shown. It cites by number, so a citation cannot be false."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from facthop.edits.overlay import Line
from facthop.records import Answer, Passage, Step


@dataclass(frozen=True)
class Result:
    """A line that a tool worked out: a value that was read, a program's output or a computation.

    `steps` are what it rests on, and `conflicts` what other documents say instead. A program has its whole `run`.
    `replaced` are the statements of another time that lost to it.
    """

    header: str
    text: str
    values: tuple[str, ...]
    steps: tuple[Step, ...]
    conflicts: tuple[Step, ...] = ()
    run: Answer | None = None
    replaced: tuple[Step, ...] = ()

    def steps_for(self, *answers: str) -> list[Step]:
        return list(self.steps)


@dataclass(frozen=True)
class Group:
    """The numbers of lines that are read together: a passage's, or else some facts or results.

    `is_near_edit` says that an edit bears on the question, and is about something which it or the passage names.
    """

    header: str
    numbers: tuple[int, ...]
    passage: Passage | None = None
    is_near_edit: bool = False


class Evidence:
    """The lines shown for one question. Lines count from 1, and one that is found again keeps its number."""

    def __init__(self) -> None:
        self._lines: list[Line | Result] = []
        self._numbers: dict[Line | Result, int] = {}
        self._groups: dict[int, Group] = {}

    def __contains__(self, number: int) -> bool:
        return 1 <= number <= len(self._lines)

    def __getitem__(self, number: int) -> Line | Result:
        return self._lines[number - 1]

    def group_of(self, number: int) -> Group:
        return self._groups[number]

    def add(
        self, lines: Sequence[Line | Result], passage: Passage | None = None, *, is_near_edit: bool = False
    ) -> list[Group]:
        """Their group, or none if there are no lines."""
        for line in lines:
            if line not in self._numbers:
                self._lines.append(line)
                self._numbers[line] = len(self._lines)
        numbers = tuple(dict.fromkeys(self._numbers[line] for line in lines))
        groups = [Group(lines[0].header, numbers, passage, is_near_edit)] if lines else []
        self._groups |= {number: group for group in groups for number in numbers}
        return groups

    def steps_of(self, numbers: Iterable[int], *answers: str) -> tuple[Step, ...]:
        return tuple(dict.fromkeys(step for number in numbers for step in self[number].steps_for(*answers)))
