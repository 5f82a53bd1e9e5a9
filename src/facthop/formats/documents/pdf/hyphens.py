"""Joins wrapped lines, and the words that a hyphen breaks between them."""

import re
from functools import cached_property

from facthop.text.words import UNSPACED

_WORD = re.compile(r"[^\W\d]+(?:-[^\W\d]+)*")
_START = re.compile(r"[^\W\d]+-$")
_REST = re.compile(r"[^\W\d]+")
_FEW = 0.04  # of the lines end in a hyphen, in a document that was typed without hyphenation


class Hyphens:
    """Tells a word's own hyphen from one that only breaks it, by how the document spells the word elsewhere."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    @cached_property
    def _words(self) -> set[str]:
        return set(_WORD.findall(" ".join(set(" ".join(self._lines).lower().split()))))

    @cached_property
    def _is_hyphenated(self) -> bool:
        """Whether the document breaks words at all."""
        broken = [(line, after) for line, after in zip(self._lines, self._lines[1:], strict=False) if line[-1:] == "-"]
        whole = (line.rpartition(" ")[2][:-1] + after.partition(" ")[0].rstrip(".,;:") for line, after in broken)
        return len(broken) > _FEW * len(self._lines) or any(word.lower() in self._words for word in whole)

    def join(self, lines: list[str], *, is_cell: bool = False) -> str:
        pieces = lines[:1]
        for line in lines[1:]:
            last = pieces[-1]
            start = _START.search(last[-40:]) if last.endswith("-") else None
            if start and (rest := _REST.match(line)) and rest[0] not in ("and", "or"):
                pieces[-1] = last if self._is_compound(start[0], rest[0], is_cell) else last[:-1]
            elif not _is_unbroken(last, line):
                pieces.append(" ")
            pieces.append(line)
        return "".join(pieces)

    def _is_compound(self, start: str, rest: str, is_cell: bool) -> bool:
        if (start + rest).lower() in self._words or (rest.istitle() and len(rest) > 1):
            return True
        return (start[:-1] + rest).lower() not in self._words and (is_cell or not self._is_hyphenated)


def _is_unbroken(line: str, following: str) -> bool:
    """Whether the line was wrapped where there is no space: in a number or range, or in Chinese or Japanese."""
    if line[-1:] in "-–/" and line[-2:-1].isalnum():
        return line[-1] != "-" or following[:1].isdigit() or line[-2].isdigit()
    return bool(UNSPACED.match(following) and (UNSPACED.match(line[-1:]) or line[-1:] in "、。，"))
