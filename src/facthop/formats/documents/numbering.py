"""The automatic numbers of lists, clauses and notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}
_LARGEST = 4000  # that is written in letters


def numeral(number: int, form: str) -> str:
    """The number in the form of which `form` is the first: 1, 01, 1st, a, A, i or I."""
    if form == "1st":
        return f"{number}{'th' if number % 100 // 10 == 1 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
    if form.lower() not in ("a", "i") or not 0 < number < _LARGEST:
        return str(number).zfill(2 if form == "01" else 0)
    letters = ""
    if form.lower() == "a":
        letters = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    else:
        for value, sign in _ROMAN.items():
            count, number = divmod(number, value)
            letters += sign * count
    return letters.upper() if form.isupper() else letters


@dataclass
class Counters:
    """The current number at each level of one list, counted from level 0."""

    _numbers: dict[int, int] = field(default_factory=dict)

    def advance(self, level: int, starts: Sequence[int], restart: int | None = None) -> list[int]:
        """Counts an item, and returns the numbers down to its level. The levels below it start again."""
        numbers = {upper: self._numbers.get(upper, starts[upper]) for upper in range(level)}
        numbers[level] = self._numbers.get(level, starts[level] - 1) + 1 if restart is None else restart
        self._numbers = numbers
        return list(numbers.values())
