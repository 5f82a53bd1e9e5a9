"""The values found for one lookup: which is best, which form a set with it, and which dispute it."""

from dataclasses import replace

from facthop.edits.arbiter import Arbiter, agree
from facthop.edits.links import Link
from facthop.methods.kbevo.finding import Finding
from facthop.text.words import key

LIKELY = 0.6
HOP_THRESHOLD = 0.25


def arrange(findings: list[Finding], relation: str, arbiter: Arbiter) -> list[Finding]:
    """Distinct values, likeliest first. Where an edit answers, no rival that was read is left to fall back on."""
    ranked = sorted(findings, key=lambda finding: (-finding.probability, not finding.is_edit))
    edits = [f for f in ranked if f.is_edit and (f.probability >= LIKELY or f is ranked[0])]
    stated, ranked = ranked, _distinct([*edits, *ranked])
    links = [finding for finding in ranked if finding.link and not finding.is_edit]
    members = [f for f in links if f.link and links[0].link and _relation(f.link) == _relation(links[0].link)]
    members = [finding for finding in members if finding.probability >= 0.95 * members[0].probability]
    if edits:
        listed = (f for f in (*members, *(f for f in ranked if f.is_member)) if f.probability >= LIKELY)
        together = _distinct([*edits, *listed])
        return [replace(finding, is_member=True) for finding in together]
    if not ranked:
        return []
    if disputed := _disputed(best := ranked[0], stated, relation, arbiter):
        return disputed
    if best in members:
        return [replace(finding, is_member=True) for finding in members]
    return [replace(f, is_member=f.is_member and f.probability == best.probability) for f in ranked]  # one list only


def _disputed(best: Finding, findings: list[Finding], relation: str, arbiter: Arbiter) -> list[Finding]:
    """If the documents disagree: the value that holds, with those that it replaced or that dispute it, and then the
    disputing ones. A chain must not fall back on a value that was replaced."""
    likely = [f for f in findings if f is best or (f.probability >= LIKELY and f.is_valid and f.document)]
    if not best.document or (best.link and best.link.backwards):
        return []
    if not (verdict := arbiter.weigh(relation, likely, lambda finding: (finding.value, finding.steps[0]))):
        return []
    first, *others = _distinct(verdict.current)
    rivals = [replace(finding, is_member=False) for finding in others if not agree(finding.value, first.value)]
    steps = [tuple(finding.steps[0] for finding in _distinct(group)) for group in (rivals, verdict.outranked)]
    return [replace(first, is_member=False, disputed_by=steps[0], replaces=steps[1]), *rivals]


def _relation(link: Link) -> tuple[str, bool]:
    return link.fact.relation, link.backwards


def _distinct(findings: list[Finding]) -> list[Finding]:
    best: dict[str, Finding] = {}
    for finding in findings:
        best.setdefault(key(finding.value) or finding.value, finding)
    return list(best.values())
