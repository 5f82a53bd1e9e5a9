"""Other forms of a name: those that the documents show to be the same, and those that only look it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from facthop.store.entities import Entities
from facthop.text.words import STOP_WORDS, has_digit, key

_LONGEST_NAME = 8  # words
_SHORTEST_MISSPELT = 9  # characters
_LARGEST_GROUP = 4


def shown_variants(entities: Entities, name: str) -> set[str]:
    """The keys of known names that differ only by an abbreviation which a document spells out, at either end: "SIG
    Docs" and "Docs Special Interest Group", given "Special Interest Group (SIG)"."""
    parts = key(name).split()
    if not 1 < len(parts) <= _LONGEST_NAME:
        return set()
    cuts = [(" ".join(parts[:at]), " ".join(parts[at:])) for at in range(1, len(parts))]
    cuts += [(rest, end) for end, rest in cuts]
    shorts = {_initials(end) if " " in end else end for end, _ in cuts}
    pairs = entities.expansions([*shorts, *(f"{short}s" for short in shorts)])
    pairs += [(short[:-1], full[:-1]) for short, full in pairs if short.endswith("s") and full.endswith("s")]
    forms = [(form, rest) for end, rest in cuts for pair in pairs if end in pair for form in pair]
    options = {f"{one} {other}" for form, rest in forms for one, other in ((form, rest), (rest, form))} - {key(name)}
    return entities.known_among(options) if options else set()


def likely_pairs(names: Iterable[str]) -> list[tuple[str, str]]:
    """Names that have the same words in another order, or differ by initials, a middle name or one letter."""
    groups: defaultdict[tuple[str, ...], dict[str, bool]] = defaultdict(dict)
    for name in names:
        for signature, is_whole in _signatures(key(name)):
            groups[signature][name] = groups[signature].get(name, False) or is_whole
    pairs = {
        (one, other)
        for group in groups.values()
        if len(group) <= _LARGEST_GROUP
        for one, other in combinations(sorted(group), 2)
        if (group[one] or group[other]) and key(one) != key(other)
    }
    return sorted(pairs)


def _signatures(name: str) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Keys that similar names share, each with whether it makes a pair. Two that only shorten alike do not."""
    parts = [word for word in name.split() if word not in STOP_WORDS or len(word) == 1]
    if not 0 < len(parts) <= _LONGEST_NAME:
        return
    yield tuple(sorted(parts)), True
    for first, last in combinations(range(len(parts) + 1), 2):
        if last - first >= 3 and (first == 0 or last == len(parts)):
            yield tuple(sorted([*parts[:first], _initials(" ".join(parts[first:last])), *parts[last:]])), False
    if len(parts) == 2:
        yield tuple(sorted([parts[0][0], parts[1]])), False
    if len(parts) == 3 and len(parts[1]) == 1:
        yield tuple(sorted(parts[::2])), False
    if len(name) >= _SHORTEST_MISSPELT and not has_digit(name) and min(map(len, parts)) > 2:
        yield from ((("", name[:at] + name[at + 1 :]), True) for at in range(1, len(name) + 1))


def _initials(name: str) -> str:
    return "".join(word[0] for word in name.split() if word not in STOP_WORDS)
