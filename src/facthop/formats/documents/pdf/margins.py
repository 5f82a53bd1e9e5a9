"""Takes out of the flow what stands around it: running headers and footers, and the numbers of pages and lines."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from facthop.formats.documents.pdf.geometry import Line, Page, lines_of
from facthop.formats.documents.pdf.table import TableMark

_MARGIN = 0.14  # of the page's height
_MAX_LINES = 4
_APART = 0.7  # font sizes
_FIRST_NUMBER = 60  # of a page that has words beside its number
_MIN_NUMBERED = 5  # lines
_PAGE_NUMBER = re.compile(r"\W*(?:page )?#(?: ?(?:/|of) ?#)?\W*", re.IGNORECASE)

_Form = tuple[str, int, bool]


def take_margins(pages: list[Page], lines: list[list[Line]], base_size: float) -> list[tuple[int, str]]:
    """Remove the running lines from each page's `lines`. Returns each once, with its first page, unless it is only the
    page's number. `base_size` is the size of the body's text."""
    edges = [_edges(page, some) for page, some in zip(pages, lines, strict=True)]
    seen: dict[_Form, dict[int, float]] = defaultdict(dict)
    for page, both in zip(pages, edges, strict=True):
        for is_foot, edge in enumerate(both):
            for line in edge[:-1]:
                for text, offset in _forms(line, page, base_size):
                    seen[text, offset, bool(is_foot)][page.number] = line.baseline - is_foot * page.height
    kept: dict[str, int] = {}
    for page, both, some in zip(pages, edges, lines, strict=True):
        for is_foot, edge in enumerate(both):
            running = []
            for line in edge[:-1]:
                forms = ((text, seen[text, offset, bool(is_foot)]) for text, offset in _forms(line, page, base_size))
                found = next(((t, places) for t, places in forms if _is_running(places, page.number, len(pages))), None)
                if (
                    found
                    and (line.size > 1.15 * base_size or line.is_bold)
                    and min(found[1]) == page.number
                    and not is_foot
                ):
                    break  # a title stays where it first stands
                if not found and not _is_number(line.text):
                    break
                running.append((line, found[0] if found else ""))
            while running and not _is_apart(running[-1][0], edge[len(running)]):
                running.pop()
            for line, form in running[:: -1 if is_foot else 1]:
                if line in some:
                    some.remove(line)
                is_title = (line.size > 1.15 * base_size or line.is_bold) and not is_foot
                if form and not is_title and (text := _without_number(form)):
                    kept.setdefault(text, page.number)
    return [(number, text) for text, number in kept.items()]


def _edges(page: Page, lines: list[Line]) -> tuple[list[Line], list[Line]]:
    """The lines in the top margin and in the bottom one, from the outside in. Each list ends with one more line."""

    def outer(ordered: list[Line], is_foot: bool) -> list[Line]:
        count = 0
        for line in ordered[:_MAX_LINES]:
            distance = page.height - line.baseline if is_foot else line.baseline - line.size
            if distance > _MARGIN * page.height or any(isinstance(phrase, TableMark) for phrase in line.phrases):
                break
            count += 1
        return [*ordered, *ordered[-1:]][: count + 1]

    return outer(lines, False), outer(lines[::-1], True)


def _forms(line: Line, page: Page, base_size: float) -> Iterator[tuple[str, int]]:
    """The line as it stands, and with each of its numbers taken for the page's."""
    text = "\t".join(phrase.text for phrase in line.phrases)
    yield text, 0
    for number in re.finditer(r"\b\d{1,5}\b", text[:200]) if line.size <= 1.15 * base_size else ():
        form, offset = f"{text[: number.start()]}#{text[number.end() :]}", int(number[0]) - page.number
        if abs(offset) < _FIRST_NUMBER or "#" in form.split("\t"):
            yield form, offset


def _is_running(places: dict[int, float], number: int, count: int) -> bool:
    """Whether a line stands at one height on many pages, or on a few in a row, as a chapter's name does."""
    near = [page for page in range(number - 4, number + 5) if abs(places.get(page, 1e9) - places[number]) < 4]
    return len(near) >= 3 or (len(near) == 2 and len(places) >= count / 4)


def _is_number(text: str) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(re.sub(r"\b\d{1,3}\b", "#", text)))


def _without_number(form: str) -> str:
    parts = (
        re.sub(r"[\s|·,–—-]*(?:[Pp]age )?#(?: ?(?:/|of) ?\d+)?", "", part).strip(" |·–—-") for part in form.split("\t")
    )
    return " | ".join(filter(None, parts))


def _is_apart(line: Line, inner: Line) -> bool:
    """Whether white space parts the line from the body. A table's repeated header has its first row close below."""
    if inner is line:
        return True
    upper, lower = sorted((line, inner), key=lambda line: line.baseline)
    is_row = len(line.phrases) > 1 and 2 * len(inner.phrases) > len(line.phrases) and len(inner.phrases) > 1
    if is_row and upper is line:
        starts = sum(any(p.left < q.right and q.left < p.right for q in inner.phrases) for p in line.phrases)
        is_wordy = all(phrase.text.count(" ") > 3 for phrase in inner.phrases)
        if starts == len(line.phrases) and not is_wordy and upper.gap_to(lower) < 2.5:
            return False
    return upper.gap_to(lower) > (2 * _APART if is_row else _APART) or _is_number(line.text)


def without_line_numbers(lines: list[Line]) -> list[Line]:
    """The lines without the count that runs down the margin of a transcript or a pleading."""
    numbered = [line for line in lines if line.phrases[0].text.isdecimal() and len(line.phrases) <= 2]
    if len(numbered) < _MIN_NUMBERED:
        return lines
    steps = {int(b.phrases[0].text[:9]) - int(a.phrases[0].text[:9]) for a, b in pairwise(numbered)}
    texts = [line.phrases[1].text for line in numbered if len(line.phrases) > 1]
    running_on = sum(text[0].islower() and before.count(" ") > 3 for before, text in pairwise(texts))
    if steps not in ({1}, {5}) or running_on < max(0.2 * len(texts), 1):
        return lines
    numbers = {line.phrases[0] for line in numbered}
    return lines_of(phrase for line in lines for phrase in line.phrases if phrase not in numbers)
