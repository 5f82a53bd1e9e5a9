"""The shapes on a page. Lengths are in points from the top left corner, with the text upright."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, TypeVar

STRETCHED = 1.1  # font sizes; a wider space may be several, of which PDFium keeps one
_SAME_LINE = 0.35  # of the font size, between baselines
_LEFT, _BASELINE = attrgetter("left"), attrgetter("baseline")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


class Rule(NamedTuple):
    """A straight line. A horizontal one lies `at` a height and runs from left to right, and a vertical one downward."""

    at: float
    start: float
    end: float


@dataclass(slots=True)
class Span:
    """Letters that were drawn together, in one font and with no wide gap."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    order: int
    is_bold: bool = False
    is_spaced: bool = False  # a space character stands before it
    is_recognised: bool = False  # by OCR
    is_raised: bool = False
    length: float = 0  # up or down the page, of text that is turned; its `baseline` is then its middle


@dataclass(slots=True, eq=False)
class Phrase:
    """The spans between two wide gaps: a line of prose, or of a table's cell. `order` is its place in drawing."""

    spans: list[Span]
    text: str
    left: float
    right: float
    baseline: float
    size: float
    order: int
    is_bold: bool = False
    is_value: bool = False  # typed into a form

    @property
    def top(self) -> float:
        return self.baseline - 0.8 * self.size

    @property
    def bottom(self) -> float:
        return self.baseline + 0.2 * self.size

    @property
    def is_recognised(self) -> bool:
        return bool(self.spans) and self.spans[0].is_recognised

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, self.baseline - 0.3 * self.size


class Line:
    """The phrases on one baseline, from the left."""

    __slots__ = ("baseline", "left", "phrases", "right", "size", "text")

    def __init__(self, phrases: list[Phrase]) -> None:
        self.phrases, longest = phrases, phrases[0]
        self.left, self.right, self.text = longest.left, longest.right, longest.text
        if len(phrases) > 1:
            self.phrases = sorted(phrases, key=_LEFT)
            longest = max(phrases, key=lambda phrase: len(phrase.text))
            self.left, self.right = self.phrases[0].left, max(phrase.right for phrase in phrases)
            self.text = " ".join(phrase.text for phrase in self.phrases)
        self.baseline, self.size = longest.baseline, longest.size

    @property
    def is_bold(self) -> bool:
        return self.phrases[0].is_bold and all(phrase.is_bold for phrase in self.phrases)

    def gap_to(self, below: "Line") -> float:
        """The white space down to another line, in font sizes."""
        return (below.baseline - 0.8 * below.size - self.baseline - 0.2 * self.size) / min(self.size, below.size)


@dataclass(frozen=True)
class Field:
    """A form's field. A check box or radio button has `is_checked` and no `value`."""

    box: Box
    name: str
    value: str = ""
    is_checked: bool | None = None


@dataclass
class Page:
    """What is drawn on a page. `left_out` holds text that is not current, by the reason."""

    number: int
    width: float
    height: float
    spans: list[Span] = field(default_factory=list)
    horizontals: list[Rule] = field(default_factory=list)
    verticals: list[Rule] = field(default_factory=list)
    shades: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)  # text outside the flow, such as a watermark
    left_out: dict[str, list[str]] = field(default_factory=dict)
    turns: int = 0  # anticlockwise quarters that set the text upright
    has_spaces: bool = True  # as characters; some programs only leave gaps

    def leave_out(self, reason: str, text: str, *, goes_on: bool = False) -> None:
        texts = self.left_out.setdefault(reason, [])
        texts.append(texts.pop() + text if goes_on else text)


Placed = TypeVar("Placed", Span, Phrase)


def on_baselines(items: Iterable[Placed]) -> list[list[Placed]]:
    """Spans or phrases, grouped by line from the top."""
    groups: list[list[Placed]] = []
    for item in sorted(items, key=_BASELINE):
        if groups and item.baseline - groups[-1][0].baseline <= _SAME_LINE * min(item.size, groups[-1][0].size):
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


def lines_of(phrases: Iterable[Phrase]) -> list[Line]:
    return [Line(group) for group in on_baselines(phrases)]


def phrases_of(lines: Iterable[Line]) -> list[Phrase]:
    return [phrase for line in lines for phrase in line.phrases]


def joined_rules(rules: Iterable[Rule], tolerance: float = 2.6) -> list[Rule]:
    """The rules, with pieces, dashes and double lines made one."""
    levels: list[list[Rule]] = []
    for rule in sorted(rules):
        if levels and rule.at - levels[-1][0].at <= tolerance:
            levels[-1].append(rule)
        else:
            levels.append([rule])
    joined: list[Rule] = []
    for level in levels:
        first = len(joined)
        for rule in sorted(level, key=lambda rule: rule.start):
            if len(joined) > first and rule.start <= joined[-1].end + tolerance:
                joined[-1] = joined[-1]._replace(end=max(rule.end, joined[-1].end))
            else:
                joined.append(rule)
    return joined
