"""A chat model answers from the retrieved passages in its own words. For `ircot`, each thought retrieves more."""

from dataclasses import replace

from facthop.models.protocols import Thinker
from facthop.reason.evidence import bears_out
from facthop.reason.findings import BLIND_GUESS
from facthop.reason.pool import POOL, Pool
from facthop.reason.subjects import named_words
from facthop.records import Answer
from facthop.text import words

_READ_AT_ONCE = 5
_MOST_THOUGHTS = 4
_SURE = 0.9  # a chat model gives no probability


def answer_by_thinking(question: str, reasoner: str, pool: Pool, thinker: Thinker, *, guess: bool) -> Answer:
    thoughts: list[str] = []
    for _ in range(_MOST_THOUGHTS if reasoner == "ircot" else 0):
        thought, is_final = thinker.think(question, pool.evidence(pool.passages(POOL)).shown, thoughts)
        if not thought or thought in thoughts:
            break
        thoughts.append(thought)
        if is_final:
            break
        pool.after(thought)
    evidence = pool.evidence(pool.passages(POOL if thoughts else _READ_AT_ONCE))
    value, quotes = thinker.conclude(question, evidence.shown, thoughts)
    cited = [evidence.quoted_by(quote) for quote in quotes]
    lines = list(dict.fromkeys(line for found in cited for line in found))
    steps = tuple(dict.fromkeys(step for line in lines for step in line.steps_for(value or "")))
    answer = Answer(question, (), 0.0, reasoner, 0.0, steps, " ".join(thoughts) or None)
    if not value:
        return replace(answer, note="The retrieved passages do not give it.")
    fault = None
    if not bears_out(lines, value, question):
        fault = "The model's answer does not stand in any words that it quoted."
    elif _is_about_others(question, evidence.shown):
        fault = "No retrieved passage names what the question asks about."
    if fault:
        unsupported = replace(answer, note=fault)
        return replace(unsupported, answers=(value,), confidence=BLIND_GUESS) if guess else unsupported
    return replace(answer, answers=(value,), confidence=_SURE * sum(map(bool, cited)) / len(cited))


def _is_about_others(question: str, shown: list[tuple[str, str]]) -> bool:
    """A weak model answers with any words that it can quote. One name will do, as a good one knows their variants."""
    names = {name for name in named_words(question) if name.isalpha()}
    return bool(names) and names.isdisjoint(words(" ".join(part for passage in shown for part in passage)))
