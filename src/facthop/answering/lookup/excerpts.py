"""The lines that a check or an explanation is read from."""

from collections.abc import Iterable

from facthop.edits.log import EditLog
from facthop.edits.overlay import Line, Overlay
from facthop.edits.passages import MASK
from facthop.edits.timeline import Timeline
from facthop.models.ct2.answerer import fitting
from facthop.models.protocols import Excerpt
from facthop.records import Fact, Passage
from facthop.text.words import contains

_FACTS = 15


class LinesInForce:
    """The facts' lines and then each passage's, without those that an edit masks or that come after the time asked."""

    def __init__(self, log: EditLog, timeline: Timeline, passages: Iterable[Passage], facts: Iterable[Fact]) -> None:
        self._log, self.timeline = log, timeline
        groups = [list(map(Line.of, facts))[:_FACTS], *map(Overlay(log).lines, passages)]
        self._groups = [[n for n in group if MASK not in n.text and timeline.admits(n.step.source)] for group in groups]

    def superseded(self, text: str) -> list[tuple[Fact, str]]:
        """The edits of what the text names, each with a value that it overrides."""
        return [(found.claim, old) for found in self._log.near((), text) for old in found.old_values]

    def in_force(self, question: str) -> list[list[Line]]:
        """The groups of lines. An edit rewrites the sentences that it matched, but others may give its old value in
        other words, so those are left out unless they were found to say something else."""
        old = [(c, v) for c in self._log.near((), question) for v in c.old_values if not contains(question, v)]

        def is_stale(line: Line) -> bool:
            source = line.step.source
            return any(contains(line.text, value) and not (source and c.spares(source)) for c, value in old)

        groups = ([line for line in group if line.is_edited or not is_stale(line)] for group in self._groups)
        return [group for group in groups if group]


def excerpts_of(groups: list[list[Line]]) -> list[Excerpt]:
    return [(group[0].header, [line.text for line in group]) for group in groups]


def fitted(groups: list[list[Line]]) -> list[list[Line]]:
    """The groups that fit in one prompt."""
    return [groups[place] for place in fitting(excerpts_of(groups))]
