"""What the T5 planner and extractor read and write, and how every T5 model spells. Training and answering share it."""

import re
from typing import Any

from facthop.models.protocols import Triple
from facthop.text.words import COMBINING_MARKS, unaccent

EXTRACTOR_WINDOW = 360
END_ID = "1"
NO_FACTS = "none"

_UNKNOWN_ID = 2
_INVENTED = "Xen"
_RISKY = re.compile(rf"\w*[^\W\x00-\x7f][\w{COMBINING_MARKS}]*|[^\w\s]")


def planner_prompt(question: str) -> str:
    return f"Plan the lookups: {question}"


def spaced(plan: str) -> str:
    """After a space a name has the same tokens as in the question, so the model can copy them."""
    return plan.replace("[", "[ ")


def unspaced(plan: str) -> str:
    return plan.replace("[ ", "[")


def extractor_prompt(header: str, text: str) -> str:
    return f"List the facts. Title: {header} Text: {text}"


def write_triples(triples: list[Triple]) -> str:
    """`a | r | b ; r | c`: a repeated subject is left out, since every token costs time."""
    parts = [
        " | ".join(triple[1:] if number and triple[0] == triples[number - 1][0] else triple)
        for number, triple in enumerate(triples)
    ]
    return " ; ".join(parts) or NO_FACTS


def parse_triples(text: str) -> list[Triple]:
    triples: list[Triple] = []
    for part in text.split(";"):
        fields = [field.strip() for field in part.split("|")]
        if len(fields) == 2 and triples:
            fields.insert(0, triples[-1][0])
        if len(fields) == 3 and all(fields):
            triples.append((fields[0], fields[1], fields[2]))
    return triples


class Spelling:
    """A reversible respelling of a prompt.

    T5 has no tokens for many letters. This swaps such words for ones it can copy, and back.
    """

    def __init__(self, tokenizer: Any, text: str) -> None:
        self._stand_ins: dict[str, str] = {}
        for word in dict.fromkeys(_RISKY.findall(text)):
            if _UNKNOWN_ID in tokenizer.encode(word).ids:
                plain = unaccent(word)
                if not plain or _UNKNOWN_ID in tokenizer.encode(plain).ids:
                    plain = f"{_INVENTED}{len(self._stand_ins)}"
                self._stand_ins[word] = plain

    def hide(self, text: str) -> str:
        return _RISKY.sub(lambda match: self._stand_ins.get(match[0], match[0]), text)

    def restore(self, text: str) -> str:
        originals = {plain: word for word, plain in self._stand_ins.items()}
        # A sign's stand-in may touch a word, as that of "<" does in "<name>".
        placeholders = sorted((plain for plain in originals if plain.startswith(_INVENTED)), key=len, reverse=True)
        text = re.sub("|".join(placeholders), lambda match: originals[match[0]], text) if placeholders else text
        return re.sub(r"\w+", lambda match: originals.get(match[0], match[0]), text)
