"""Writes superscripts in plain text, so that they never join the number or word before them."""

import re

from facthop.text.markup import NOTE_MARK

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻−", "0123456789+--")
_MARK = re.compile(r"[(\[]?((?:\d{1,3}|[a-z]|[*†‡§]+)(?:[,–] ?(?:\d{1,3}|[a-z]))*)[)\]]?")
_BASE = re.compile(r"(?:(?<![\w.,$€£¥])(?:\d|10|[^\W\d]{1,2})|\d[^\W\d]{1,2}|[×x*]10)$")


def note_mark(label: str) -> str:
    """The mark of a footnote, as Markdown writes it. Models do not read it, and it is no part of a cell's value."""
    return f"[^{re.sub(r'[][ ]', '', label)}]"


def without_marks(text: str) -> str:
    """The text without the marks of notes, unless it is nothing else."""
    return (re.sub(rf" ?{NOTE_MARK}", "", text).strip() or text) if "[^" in text else text


def superscript(before: str, raised: str) -> str:
    """How raised text is written after the text `before` it: 10^3, m^2, 1st, or a note's mark as in £4,500[^2]."""
    text = raised.strip().translate(_RAISED)
    after = raised[len(raised.rstrip()) :]
    if not text:
        return raised
    is_exponent = bool(_BASE.search(before[-8:])) and text[0] not in "([*†‡§"
    if not is_exponent and (mark := _MARK.fullmatch(text)):
        return note_mark(mark[1]) + after
    return f"^{text}{after}" if re.match(r"[-+]?\d|[a-z]$", text) else raised
