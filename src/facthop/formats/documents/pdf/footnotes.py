"""Takes a page's footnotes out of its flow, by the marks that refer to them."""

import re
from dataclasses import dataclass

from facthop.formats.documents.pdf.geometry import Line, Page, Phrase
from facthop.formats.documents.superscripts import note_mark

_MARK = re.compile(r"\[\^([^\]]+)\]|\^(\d{1,3}|[a-z])\b")
_LABEL = re.compile(r"\[\^([^\]]+)\] ?|\^?(\d{1,3}|[a-z]|[*†‡§]+)(?:[.)]? |(?=[A-Z][a-z ]))")


@dataclass
class Footnote:
    label: str
    lines: list[Line]
    page: int
    start: int  # of its text, in the first line


def take_footnotes(page: Page, lines: list[Line], phrases: list[Phrase]) -> list[Footnote]:
    """Remove the footnotes from `lines`, which are a column's. `phrases` are all those of the page."""
    marked = [phrase for phrase in phrases if "^" in phrase.text[2:]]
    notes: list[Footnote] = []
    last = None
    for line in list(lines) if marked else ():
        opening = _LABEL.match(line.text)
        label = (opening[1] or opening[2]) if opening else ""
        hosts = [phrase for phrase in marked if phrase not in line.phrases and label in _labels(phrase.text[2:])]
        if opening and hosts and len(line.phrases) <= 2 and _is_note(line, hosts[0], last, page):
            notes.append(Footnote(label, [line], page.number, opening.end()))
            _mark(hosts, label)
        elif last and abs(line.size - last.size) < 0.3 and last.gap_to(line) < 0.6 and len(line.phrases) == 1:
            notes[-1].lines.append(line)
        else:
            last = None
            continue
        lines.remove(last := line)
    return notes


def _labels(text: str) -> list[str]:
    return [label for mark in _MARK.finditer(text) for label in (mark[1] or mark[2]).split(",")]


def _is_note(line: Line, host: Phrase, last: Line | None, page: Page) -> bool:
    """Whether a line that starts with a mark's label is set as a note: raised, smaller, or under a short rule."""
    is_ruled = any(
        0 < line.baseline - rule.at < 2.5 * line.size and abs(rule.start - line.left) < 20 and rule.end < page.width / 2
        for rule in page.horizontals
    )
    return line.text[0] in "[^" or line.size < 0.95 * host.size or is_ruled or last is not None


def _mark(hosts: list[Phrase], label: str) -> None:
    """A raised number after a short word looks like a power. It is the note's mark if nothing else is."""
    if not any(label in mark[1].split(",") for host in hosts for mark in re.finditer(r"\[\^([^\]]+)\]", host.text)):
        hosts[0].text = re.sub(rf"\^{re.escape(label)}\b", note_mark(label), hosts[0].text, count=1)
