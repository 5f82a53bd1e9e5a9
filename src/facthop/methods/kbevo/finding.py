"""What a lookup returns: a value with its probability and its evidence."""

from dataclasses import dataclass

from facthop.edits.links import Link
from facthop.records import Step

BLIND_GUESS = 0.001


@dataclass(frozen=True)
class Finding:
    """A value that a lookup found. An invalid one is ruled out, and serves only a guess. `link` is None if it was
    read, and `context` is the passage that it was read in. It `replaces` the statements of another time that lost
    to it."""

    value: str
    probability: float
    steps: tuple[Step, ...]
    is_valid: bool = True
    link: Link | None = None
    is_member: bool = False
    disputed_by: tuple[Step, ...] = ()
    context: str = ""
    replaces: tuple[Step, ...] = ()

    @property
    def is_edit(self) -> bool:
        return self.link is not None and self.link.fact.origin == "edit"

    @property
    def document(self) -> str | None:
        return self.steps[0].source.document if self.steps and self.steps[0].source else None
