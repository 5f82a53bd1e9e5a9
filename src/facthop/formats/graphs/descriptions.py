"""Finds the relation and its direction for an edge that has only prose, as in LightRAG and GraphRAG."""

import re
from collections.abc import Sequence

from facthop.formats.graphs.model import Triple
from facthop.text.words import key, locate, sentences

# A few words with no punctuation. "Ida and Tom", or "Ida's son met Tom", says nothing from Ida to Tom.
_BETWEEN = re.compile(r"\s+(?!(?:and|or|with)\b)((?:[\w-]+\s+){1,8}?)(?:(?:the|an?)\s+)?", re.IGNORECASE)
# The second name must end its phrase, unlike in "met the Leeds mayor" or "married Tom's sister".
_AFTER = re.compile(r"\s*(?:[.,;:!(]|$)|\s+(?:in|on|at|as|to|for|from|since|with|and|during|which|who|where)\b")


def relations(source: str, target: str, descriptions: Sequence[str], keywords: str) -> list[tuple[Triple, bool]]:
    """The edge's triples, each with whether its direction is known.

    "Ida Moss founded Orla Press in 1987" gives a directed "founded". Failing any such sentence, the relation is the
    keywords, or else the first sentence, and runs from the end that is named first.
    """
    said = [" ".join(text[start:end].split()) for text in descriptions for start, end in sentences(text)]
    ways = ((source, target), (target, source))
    stated = [(one, words, other) for text in said for one, other in ways if (words := _linking(text, one, other))]
    if stated:
        return [(triple, True) for triple in dict.fromkeys(stated)]
    opening = said[0] if said else ""
    sources, targets = locate(opening, source), locate(opening, target)
    one, other = ways[bool(sources and targets and targets[0] < sources[0])]
    return [((one, keywords or opening.rstrip(".") or "related to", other), False)]


def _linking(sentence: str, subject: str, value: str) -> str | None:
    """The words between the names, in a sentence that opens with the subject."""
    first = next(iter(locate(sentence, subject)), None)
    if first is None or key(sentence[: first[0]]) not in ("", "the"):
        return None
    for start, end in locate(sentence, value):
        between = _BETWEEN.fullmatch(sentence[first[1] : start])
        # A capital there is more of a name: "Leeds United plays in York" is not about Leeds.
        if between and between[1][0].islower() and _AFTER.match(sentence, end):
            return between[1].strip()
    return None
