"""The values found for one lookup: which is best, which form a set with it, and which dispute it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from facthop.edits.conflicts import agree
from facthop.reason.links import Link
from facthop.records import Step
from facthop.text import key

LIKELY = 0.6
HOP_THRESHOLD = 0.25
BLIND_GUESS = 0.001


@dataclass(frozen=True)
class Finding:
    """One that is not `sound` is ruled out, and serves only a guess. `link` is None if it was read.

    `context` is the passage that it was read in.
    """

    value: str
    probability: float
    steps: tuple[Step, ...]
    sound: bool = True
    link: Link | None = None
    is_member: bool = False
    disputed_by: tuple[Step, ...] = ()
    context: str = ""

    @property
    def is_edit(self) -> bool:
        return self.link is not None and self.link.fact.origin == "edit"

    @property
    def document(self) -> str | None:
        return self.steps[0].source.document if self.steps and self.steps[0].source else None


def arrange(findings: list[Finding], is_many_valued: Callable[[str], bool]) -> list[Finding]:
    """Distinct values, likeliest first. Where an edit answers, no rival that was read is left to fall back on."""
    ranked = sorted(findings, key=lambda finding: (-finding.probability, not finding.is_edit))
    edits = [f for f in ranked if f.is_edit and (f.probability >= LIKELY or f is ranked[0])]
    ranked = _distinct([*edits, *ranked])
    links = [finding for finding in ranked if finding.link and not finding.is_edit]
    members = [f for f in links if f.link and links[0].link and _relation(f.link) == _relation(links[0].link)]
    members = [finding for finding in members if finding.probability >= 0.95 * members[0].probability]
    if edits:
        listed = (f for f in (*members, *(f for f in ranked if f.is_member)) if f.probability >= LIKELY)
        together = _distinct([*edits, *listed])
        return [replace(finding, is_member=True) for finding in together]
    if not ranked:
        return []
    best, *others = ranked
    likely = [f for f in others if f.probability >= LIKELY and f.sound and not agree(f.value, best.value)]
    if rivals := _rivals(best, likely, is_many_valued):
        return [replace(best, is_member=False, disputed_by=tuple(rival.steps[0] for rival in rivals)), *others]
    if best in members:
        return [replace(finding, is_member=True) for finding in members]
    return [replace(f, is_member=f.is_member and f.probability == best.probability) for f in ranked]  # one list only


def _rivals(best: Finding, likely: list[Finding], is_many_valued: Callable[[str], bool]) -> list[Finding]:
    """Other documents' values, if no document gives more than one."""
    fact = best.steps[0].fact
    if not likely or not fact or not best.document or key(fact.value) not in key(best.value):
        return []
    values = Counter(finding.document for finding in (best, *likely))
    return [] if max(values.values()) > 1 or is_many_valued(fact.relation) else [f for f in likely if f.document]


def _relation(link: Link) -> tuple[str, bool]:
    return link.fact.relation, link.backwards


def _distinct(findings: list[Finding]) -> list[Finding]:
    best: dict[str, Finding] = {}
    for finding in findings:
        best.setdefault(key(finding.value) or finding.value, finding)
    return list(best.values())
