"""Tells a statement that holds from one that is denied, only proposed, or no longer true."""

import re

from facthop.records import State
from facthop.text.words import Span, terms

_CLAUSE_BREAK = re.compile(
    r"[,;()—–]|\b(?:but|and|which|who|whose|because|so|since|after|although|though|while|when|whereas|if)\b"
)
_CUES: dict[State, re.Pattern[str]] = {
    "former": re.compile(
        r"\b(?:no longer|formerly|previously|(?<!is )(?<!are )(?<!be )used to"
        r"|(?:(?:stood|stepped) down|resigned|retired) as)\b"
    ),
    "denied": re.compile(
        r"\b(?:not(?! only| just| until| later than| before| exceed)|never|cannot|neither|nor|denie[sd]"
        r"|(?:refused|declined|failed) to|(?:was|were) (?:rejected|turned down))\b|n['’]t\b"
    ),
    "proposed": re.compile(
        r"\b(?:propos(?:es|ed|ing) (?!by)|suggest(?:s|ed) (?!by)|considering|might|(?:plans?|hopes?|wants?|intends?) to"
        r"|may (?:be|become|move|take)|rumou?red|(?:has|have) applied (?:for|to))"
    ),
}
# These adjectives cover only the next few words: "a former nurse runs the clinic" is true of the clinic.
_ADJECTIVE = re.compile(r"\b(former|previous|ex|proposed|prospective)[ -]((?:\w+ ?){1,3})")
_ENDED = re.compile(r"\b(?:was|were|had|led|ran|(?<!is )(?<!are )(?<!be )\w+ed)\b.*(?<!not )\buntil\b")


def state_of(sentence: str, value: Span, relation: str) -> State:
    """The state of what the sentence says about the value at this span, under this relation."""
    breaks = [match.span() for match in _CLAUSE_BREAK.finditer(sentence)]
    opening = max((end for _, end in breaks if end <= value[0]), default=0)
    closing = min((start for start, _ in breaks if start >= value[1]), default=len(sentence))
    # The value is left out and case is kept, so that a name such as "Never Let Go" is no cue.
    before, after = sentence[opening : value[0]], sentence[value[1] : closing]
    if not opening:
        before = before[:1].lower() + before[1:] if not re.match(r"\w+ [A-Z]", before) else before
    scope = before if len(terms(before)) > 1 else f"{before} {after}"
    for state, cue in _CUES.items():
        if cue.search(scope):
            return state
    if _ENDED.search(f"{before} {after}") and "until" not in before:
        return "former"
    wanted = terms(relation)
    around = sentence[:1].lower() + sentence[1:]
    adjectives = [match for match in _ADJECTIVE.finditer(around) if terms(match[2]) & wanted]
    for match in adjectives:
        between = around[min(match.end(2), value[1]) : max(match.start(), value[0])]
        if not terms(between) & wanted and not re.search(r";|\b(?:and|but|now|replac\w+|succe\w+|from)\b", between):
            return "proposed" if match[1].startswith("pro") else "former"
    return "asserted"
