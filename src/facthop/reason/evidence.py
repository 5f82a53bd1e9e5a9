"""The lines that a check or an explanation is read from."""

from collections.abc import Iterable

from facthop.edits.log import EditLog
from facthop.edits.overlay import Line, Overlay
from facthop.edits.passages import MASK
from facthop.records import Fact, Passage


class Evidence:
    """`groups` holds the facts' lines and then each passage's, without those that an edit masks."""

    def __init__(self, log: EditLog, passages: Iterable[Passage], facts: Iterable[Fact]) -> None:
        self._log = log
        groups = [list(map(Line.of, facts)), *map(Overlay(log).lines, passages)]
        self.groups = [kept for group in groups if (kept := [line for line in group if MASK not in line.text])]

    def superseded(self, text: str) -> list[tuple[Fact, str]]:
        """The edits of what the text names, each with a value that it overrides."""
        return [(found.claim, old) for found in self._log.near((), text) for old in found.old_values]
