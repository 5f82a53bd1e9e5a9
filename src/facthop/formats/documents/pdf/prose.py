"""Makes headings, paragraphs and list items of lines in reading order."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from facthop.formats.documents.pdf.geometry import Line, Phrase, phrases_of
from facthop.formats.documents.pdf.hyphens import Hyphens
from facthop.formats.documents.pdf.table import ITEM_NUMBER
from facthop.text.words import UNSPACED, sentences

# In font sizes.
_TIGHT = 1.5  # between baselines
_LOOSEST = 3.3
_INDENT = 4.0
_WIDE_GAP = 2.5
_HEADING_SIZE = 1.14
_LONGEST_HEADING = 140
_LONGEST_BOLD_HEADING = 70
_MIN_WORDS = 4  # in a line that is wrapped before a capital
_NEAR_LINES = 8
_SENTENCE_END = re.compile(r"[.!?:。][\"”’)]*(?:\[\^[^\]]+\])?$")
_ITEM = re.compile(r"[•◦▪●○■‣] ?|[-–*] |\(?(?:\d{1,2}|[a-z]|[ivx]{2,4})\) |\d{1,2}\. ")
_ADDRESS = re.compile(r"@|\w\.\w")
_FIELD = re.compile(r"[A-Z][a-z]+(?: [A-Za-z]+){0,2}: |[QA]\. ")


@dataclass
class Paragraph:
    """A paragraph, list item or heading. Its `parts` are runs of wrapped lines, with a line break between them. A
    `heading` has its size there."""

    page: int
    parts: list[list[Line]]
    text: str = ""
    level: int = 0
    heading: float = 0
    lines: list[Line] = field(default_factory=list)

    @property
    def phrases(self) -> list[Phrase]:
        return phrases_of(self.lines)


def paragraphs(lines: list[tuple[int, Line]], base_size: float, hyphens: Hyphens) -> list[Paragraph]:
    """The paragraphs of lines that no table interrupts. Each comes with its page; `base_size` is the body's size."""
    if not lines:
        return []
    flow = [line for _, line in lines]
    texts = {line: _text(line) for line in flow}
    leadings = _leadings(lines, texts)
    found = [Paragraph(lines[0][0], [flow[:1]])]
    wrapped_over: set[int] = set()  # the paragraphs that go on from the page before
    for number, ((page, line), (next_page, following)) in enumerate(pairwise(lines)):
        pitch = (following.baseline - line.baseline) / line.size
        is_turn = next_page != page or (pitch < 0 and following.left > line.left)
        is_tight = 0 < pitch <= min(_TIGHT, 1.18 * min(leadings[page], default=_TIGHT))
        is_close = is_turn or is_tight or any(abs(pitch - leading) < 0.06 for leading in leadings[page])
        is_alike = _is_alike(line, following, texts, is_turn=is_turn)
        is_title = line.size > _HEADING_SIZE * base_size
        if is_alike and is_title and not is_turn and 0 < pitch <= _TIGHT:
            is_wrapped = not _ITEM.match(texts[following]) and not _ends_sentence(texts[line])
        else:
            is_loose = not is_close and 0 < pitch < _LOOSEST and not leadings[page]
            is_open = not (is_turn or is_loose) or not _ends_sentence(texts[line])
            is_wrapped = is_alike and (is_close or is_loose) and is_open
            is_wrapped = is_wrapped and _is_wrapped(flow, number, texts, is_running=len(found[-1].parts[-1]) > 1)
        if next_page != page:
            wrapped_over |= {len(found)} if is_wrapped else set()
            found.append(Paragraph(next_page, [[following]]))
        elif is_wrapped:
            found[-1].parts[-1].append(following)
        elif is_alike and is_tight and not _is_new(found[-1], following, texts):
            found[-1].parts.append([following])
        else:
            found.append(Paragraph(page, [[following]]))
    for paragraph in found:
        paragraph.lines = [line for part in paragraph.parts for line in part]
        paragraph.text = "\n".join(hyphens.join([texts[line] for line in part]) for part in paragraph.parts)
    _set_kinds(found, base_size)
    return _with_sentences_whole(found, wrapped_over, hyphens)


def _ends_sentence(text: str) -> bool:
    return not text[-1].isalnum() and bool(_SENTENCE_END.search(text[-30:]))


def _text(line: Line) -> str:
    """The line's phrases, with a bar between those that are far apart and are not a label and its value."""
    text = line.phrases[0].text
    for phrase, following in pairwise(line.phrases) if len(line.phrases) > 1 else ():
        is_lead = phrase.text.endswith((":", "?")) or ITEM_NUMBER.fullmatch(phrase.text) or len(phrase.text) == 1
        is_far = following.left - phrase.right > _WIDE_GAP * line.size and not following.text[0].islower()
        if following.is_value and not (is_lead or phrase.is_value):
            text += ": "
        else:
            text += " | " if (is_far or phrase.is_value) and not is_lead else " "
        text += following.text
    return text


def _leadings(lines: list[tuple[int, Line]], texts: dict[Line, str]) -> dict[int, set[float]]:
    """The distances at which each page's lines plainly run on, so that double spacing ends no paragraph."""
    found: dict[int, set[float]] = defaultdict(set)
    for (page, line), (next_page, following) in pairwise(lines):
        pitch, text = (following.baseline - line.baseline) / line.size, texts[line]
        runs_on = texts[following][0].islower() and text.count(" ") >= 2 and not _ends_sentence(text)
        if page == next_page and runs_on and 0.8 < pitch < _LOOSEST and not _ITEM.match(texts[following]):
            found[page].add(round(pitch, 2))
    return found


def _is_alike(line: Line, following: Line, texts: dict[Line, str], *, is_turn: bool) -> bool:
    """Whether the two are in one style, and one under the other."""
    if abs(line.size - following.size) > (0.25 if line.phrases[0].is_recognised else 0.06) * line.size:
        return False
    if line.is_bold != following.is_bold and not texts[following][0].islower():
        return False
    return is_turn or (following.left < line.right and line.left < following.right)


def _is_wrapped(flow: list[Line], number: int, texts: dict[Line, str], *, is_running: bool) -> bool:
    """Whether the next line goes on with a small letter, or with a word that would not have fitted in the column.
    The text `is_running` if the line before was wrapped."""
    line, following = flow[number : number + 2]
    text, after = texts[line], texts[following]
    is_row = any(b.left - a.right > _WIDE_GAP * line.size for a, b in pairwise(following.phrases))
    if " | " in text or is_row or line.phrases[-1].is_value:
        return False
    item = _ITEM.match(after) or (len(following.phrases) > 1 and ITEM_NUMBER.fullmatch(following.phrases[0].text))
    is_number = after[0].isdigit() and text[-1].isalpha() and len(following.phrases) == 1
    if (item and not is_number) or _FIELD.match(after):
        return False
    word = after.partition(" ")[0]
    is_ended = _ends_sentence(text)
    if word[0].islower() and not is_ended and (word.isalpha() or not _ADDRESS.search(word)):
        return " " in text or text.endswith("-")
    near = flow[max(number - _NEAR_LINES, 0) : number + _NEAR_LINES]
    if text.count(" ") + 1 < _MIN_WORDS - is_running and not UNSPACED.search(text):
        justified = {texts[o][:9] for o in near if abs(o.left - line.left) + abs(o.right - line.right) < 0.5}
        return len(justified) > 3 and any(start[0].islower() for start in justified)
    if is_ended and 0.8 < (following.left - line.left) / line.size < _INDENT and not _ITEM.match(text):
        return len(line.phrases) > 1  # an indent opens a paragraph, unless it hangs from a number
    column = [
        o for o in near if abs(o.left - line.left) < _INDENT * line.size and abs(o.size - line.size) < 0.2 * o.size
    ]
    is_sentence = not is_ended and (is_running or sum(word.islower() for word in text.split()) >= _MIN_WORDS - 1)
    is_proven = is_sentence or any(texts[other][0].islower() for other in column) or bool(UNSPACED.search(text))
    edge, width = max(other.right for other in column), line.right - line.left
    if not is_proven and (width < 25 * line.size or is_ended or _ITEM.match(after)):
        return False
    free_letters = (edge - line.right) * len(text) / max(width, 1)  # in letters
    return free_letters < 1.2 * min(len(word) + 1, 20) + (0 if is_ended else 0.25 if is_running else 0.1) * len(text)


def _is_new(paragraph: Paragraph, line: Line, texts: dict[Line, str]) -> bool:
    """Whether a line that follows closely starts a paragraph: as an item, after one, or after wrapped prose."""
    is_item = _ITEM.match(texts[line]) or _ITEM.match(texts[paragraph.parts[0][0]]) or _is_numbered(line)
    return bool(is_item) or (len(paragraph.parts[-1]) > 1 and not _FIELD.match(texts[line]))


def _is_numbered(line: Line) -> bool:
    return len(line.phrases) > 1 and bool(ITEM_NUMBER.fullmatch(line.phrases[0].text))


def _set_kinds(found: list[Paragraph], base_size: float) -> None:
    """Mark the headings, and give each list item its depth by how far it is indented."""
    indents: list[float] = []
    for paragraph, following in zip(found, [*found[1:], None], strict=True):
        first, text = paragraph.lines[0], paragraph.text
        is_short = len(text) <= _LONGEST_HEADING and len(paragraph.parts) == 1 and any(map(str.isalpha, text))
        is_named = is_short and not text.endswith((".", ",", ";")) and not text.startswith("•")
        is_bold = first.is_bold and len(text) <= _LONGEST_BOLD_HEADING and ":" not in text and " | " not in text
        if is_named and first.size > _HEADING_SIZE * base_size:
            paragraph.heading = round(first.size)
        elif is_named and is_bold and first.size > 0.95 * base_size and not (following and following.lines[0].is_bold):
            paragraph.heading = round(first.size) - 0.5
        if paragraph.heading or not (_ITEM.match(text) or _is_numbered(first)):
            indents = []
            continue
        indents = [*(left for left in indents if left < first.left - first.size), first.left]
        paragraph.level = len(indents)


def _with_sentences_whole(found: list[Paragraph], wrapped_over: set[int], hyphens: Hyphens) -> list[Paragraph]:
    """The paragraphs, with a sentence that runs over a page's end kept whole on the page where it starts."""
    kept: list[Paragraph] = []
    for number, paragraph in enumerate(found):
        if number in wrapped_over and not (paragraph.heading or kept[-1].heading):
            end = sentences(paragraph.text)[0][1]
            kept[-1].text = hyphens.join([kept[-1].text, paragraph.text[:end]])
            paragraph.text = paragraph.text[end:].strip()
        if paragraph.text:
            kept.append(paragraph)
    return kept


def body_size(phrases: list[Phrase]) -> float:
    """The size of the body's text: that of most prose, or failing that of most letters."""
    sizes: Counter[float] = Counter()
    for phrase in phrases:
        sizes[round(phrase.size * 2) / 2] += len(phrase.text) * (5 if len(phrase.text) > 50 else 1)
    return max(sizes, key=lambda size: sizes[size], default=10) or 1
