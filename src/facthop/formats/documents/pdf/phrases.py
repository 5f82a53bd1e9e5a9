"""Joins a page's spans into phrases by their position, with superscripts, bullets and currency signs in place."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from facthop.formats.documents.pdf.geometry import STRETCHED, Page, Phrase, Rule, Span, on_baselines
from facthop.formats.documents.superscripts import superscript

# In font sizes.
_WIDE = 0.75
_SPACE = 0.12
_SCRIPT_SIZE = 0.88
_LONGEST_SCRIPT = 12  # letters
_WIDEST_SPACE = 8
_NEAR_LINES = 3
_NEAR_PROSE = 12  # lines
_PROSE_WORDS = 4
_ALIGNED = 0.4  # points
_BULLET = re.compile("[•◦▪▫‣⁃∙·●○■➢➤►▶\uf020-\uf0ff]")
_BOX = {"\uf0fe": "☒", "\uf0fd": "☒", "\uf078": "☒", "\uf0a8": "☐", "\uf06f": "☐", "\uf0fc": "✓", "\uf0fb": "✗"}
_CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥]")
_AMOUNT = re.compile(r"[-−–—(]?[\d.,]*\)?")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufefc]")


def phrases_on(page: Page) -> list[Phrase]:
    """The page's phrases, in the order of drawing."""
    level = [span for span in page.spans if not span.length]
    _level_scripts(level)
    lines = [_without_copies(line) if len(line) > 1 else line for line in on_baselines(level)]
    breaks = [[_is_wide(*pair, page.verticals) for pair in pairwise(line)] if len(line) > 1 else [] for line in lines]
    if len(lines) < len(level):
        if page.has_spaces:
            _break_where_aligned(lines, breaks)
        _join_justified(lines, breaks, page.verticals)
    phrases = _turned([span for span in page.spans if span.length])
    for line, after in zip(lines, breaks, strict=True):
        groups = [line[:1]]
        for span, is_break in zip(line[1:], after, strict=True) if after else ():
            if is_break and not _is_prefix(groups[-1], span, page.verticals):
                groups.append([])
            groups[-1].append(span)
        for group in groups:
            if kept := [span for span in group if span.text]:
                phrases.append(phrase_of(kept))
    phrases.sort(key=lambda phrase: phrase.order)
    for order, phrase in enumerate(phrases):
        phrase.order = order
    return phrases


def phrase_of(spans: list[Span]) -> Phrase:
    if len(spans) == 1 and not (one := spans[0]).is_raised:
        text = _BOX.get(one.text, one.text)
        return Phrase(spans, text, one.left, one.right, one.baseline, one.size, one.order, one.is_bold)
    main = max(spans, key=lambda span: (not span.is_raised, len(span.text)))
    left, right = min(span.left for span in spans), max(span.right for span in spans)
    is_bold = all(span.is_bold for span in spans if not span.is_raised and any(map(str.isalnum, span.text)))
    order = min(span.order for span in spans)
    return Phrase(spans, _text(spans), left, right, main.baseline, main.size, order, is_bold and main.is_bold)


def _text(spans: list[Span]) -> str:
    if _RIGHT_TO_LEFT.search("".join([span.text for span in spans])):
        spans = sorted(spans, key=lambda span: span.order)
    text, raised = "•" if _BULLET.fullmatch(spans[0].text) else "", ""
    for before, span in zip([None, *spans], spans, strict=False):
        if before is None and text:
            continue
        gap = max(span.left - before.right, before.left - span.right) if before else 0
        space = " " * (gap > _SPACE * span.size or (span.is_spaced and before is not None))
        if span.is_raised:
            raised += span.text
        else:
            text, raised = f"{text}{raised and superscript(text, raised)}{space}{span.text}", ""
    return text + superscript(text, raised)


def _level_scripts(spans: list[Span]) -> None:
    """Put superscripts and subscripts on the baseline of the text that they touch, and an initial on its first line."""
    host, edge = None, 0.0
    for span, following in zip(spans, [*spans[1:], None], strict=False):
        if following and len(span.text) == 1 and _is_initial(span, following):
            span.baseline, span.size, span.right = following.baseline, following.size, following.left
        if host and -0.3 < (span.left - edge) / host.size < 0.4 and _set_beside(span, host):
            edge = span.right
        elif not (following and -0.3 < (following.left - span.right) / span.size < 2.5 and _leads(span, following)):
            host, edge = span, span.right


def _is_initial(span: Span, following: Span) -> bool:
    is_large = span.text.isupper() and span.size > 1.8 * following.size
    is_beside = -0.3 < (following.left - span.right) / following.size < 1
    return is_large and is_beside and 0.5 * following.size < span.baseline - following.baseline < span.size


def _leads(span: Span, following: Span) -> bool:
    """Whether the span is a raised mark before its text, as a footnote's is."""
    is_mark = len(span.text) <= 3 and span.size < _SCRIPT_SIZE * following.size
    return is_mark and span.baseline < following.baseline and _set_beside(span, following)


def _set_beside(span: Span, host: Span) -> bool:
    rise, is_small = (host.baseline - span.baseline) / host.size, span.size < _SCRIPT_SIZE * host.size
    if span.is_recognised or len(span.text) > _LONGEST_SCRIPT or span.size > 1.01 * host.size:
        return False
    span.is_raised = (0.12 if is_small else 0.25) < rise < (0.75 if is_small else 0.55)
    if is_script := span.is_raised or (is_small and -0.65 < rise < -0.05):
        span.baseline, span.size = host.baseline, host.size
    return is_script


def _without_copies(line: list[Span]) -> list[Span]:
    """The line without repeated spans. Some programs make bold type or a shadow by drawing the text twice."""
    line = sorted(line, key=lambda span: span.left)
    kept = line[:1]
    for span in line[1:]:
        if span.text != kept[-1].text or span.left - kept[-1].left > min(1.5, 0.3 * (span.right - span.left)):
            kept.append(span)
    return kept


def _is_wide(span: Span, following: Span, verticals: list[Rule]) -> bool:
    gap = (following.left - span.right) / min(span.size, following.size)
    is_stretched = following.is_spaced and gap < STRETCHED and following.order == span.order + 1
    return gap < -1 or (gap > _WIDE and not is_stretched) or _is_ruled(span, following, verticals)


def _is_ruled(span: Span, following: Span, verticals: list[Rule]) -> bool:
    y, low, high = span.baseline - 0.3 * span.size, span.right - 0.25 * span.size, following.left + 0.25 * span.size
    return any(low < rule.at < high and rule.start < y < rule.end for rule in verticals)


def _break_where_aligned(lines: list[list[Span]], breaks: list[list[bool]]) -> None:
    """Marks a narrow gap as parting two cells where the text after it was placed by itself, in line with a cell
    nearby."""
    loose = []
    for line, after in zip(lines, breaks, strict=True):
        places = [n for n, is_break in enumerate(after) if not is_break and _is_loose(line[n], line[n + 1])]
        # Where every word is placed by itself, some line up by chance.
        loose.append(places if places and 3 * len(places) < sum(span.text.count(" ") for span in line) + 10 else [])
    if not any(loose):
        return
    for number, places in enumerate(loose):
        for place in places:
            near = [
                n for n in range(len(lines))[max(number - _NEAR_LINES, 0) : number + _NEAR_LINES + 1] if n != number
            ]
            pair = lines[number][place : place + 2]
            sure = any(
                _is_level(pair, lines[n][p : p + 2]) for n in near for p, is_break in enumerate(breaks[n]) if is_break
            )
            level = [lines[n][p] for n in near for p in loose[n] if abs(pair[1].left - lines[n][p + 1].left) < _ALIGNED]
            is_varied = any(abs(span.left - pair[0].left) > _ALIGNED for span in level)  # equal words line up anyway
            breaks[number][place] = sure or (len(level) > 1 and is_varied)


def _is_level(pair: list[Span], other: list[Span]) -> bool:
    """Whether the gaps in two pairs of spans have an edge in common, and not just because they start alike."""
    is_flush_right = abs(pair[0].right - other[0].right) < _ALIGNED <= abs(pair[0].left - other[0].left)
    return is_flush_right or abs(pair[1].left - other[1].left) < _ALIGNED


def _join_justified(lines: list[list[Span]], breaks: list[list[bool]], verticals: list[Rule]) -> None:
    """Clears the breaks at stretched spaces. They are all alike, and their line has the edges of the prose near it."""
    stretched = [(number, run) for number, line in enumerate(lines) if any(breaks[number]) for run in _even_runs(line)]
    edges: dict[int, list[tuple[float, float]]] = {}
    for number, (line, after) in enumerate(zip(lines, breaks, strict=True)) if stretched else ():
        cuts = pairwise([0, *(place for place, is_break in enumerate(after, 1) if is_break), len(line)])
        wordy = [(a, b) for a, b in cuts if sum(span.text.count(" ") + 1 for span in line[a:b]) >= _PROSE_WORDS]
        edges[number] = [(line[a].left, line[b - 1].right) for a, b in wordy]
    for number, run in [*stretched, *reversed(stretched)]:
        words = lines[number][run.start : run.stop + 1]
        left, right, size = words[0].left, words[-1].right, words[0].size
        near = (edge for n in range(number - _NEAR_PROSE, number + _NEAR_PROSE) for edge in edges.get(n, ()))
        is_flush = any(-1 < (left - a) / size < (4 if len(run) > 1 else 0.1) and abs(right - b) < 1 for a, b in near)
        if is_flush and not any(_is_ruled(*pair, verticals) for pair in pairwise(words)):
            breaks[number][run.start : run.stop] = [False] * len(run)
            edges[number].append((left, right))


def _even_runs(line: list[Span]) -> Iterator[range]:
    """The runs of equal gaps between single words that were drawn one after another."""
    gaps = [
        b.left - a.right if b.order == a.order + 1 and " " not in a.text + b.text and a.size == b.size else None
        for a, b in pairwise(line)
    ]
    start, width = 0, None
    for place, gap in enumerate([*gaps, None]):
        is_joint = gap is not None and gap < _SPACE * line[place].size  # within a word
        if not is_joint and (gap is None or width is None or abs(gap - width) > 0.3):
            words = "".join(span.text for span in line[start : place + 1])
            if width and width < _WIDEST_SPACE * line[start].size and 2 * sum(map(str.isalpha, words)) > len(words):
                yield range(start, place)
            start, width = start if width is None and gap is not None else place + (gap is None), gap


def _is_loose(span: Span, following: Span) -> bool:
    return not following.is_spaced and not following.is_raised and following.left - span.right > _SPACE * span.size


def _is_prefix(group: list[Span], span: Span, verticals: list[Rule]) -> bool:
    """Whether the group is only a bullet, a note's mark or a currency sign, which belongs to the span across a gap."""
    if len(group) > 1 or _is_ruled(group[0], span, verticals):
        return False
    text, gap = group[0].text, (span.left - group[0].right) / span.size
    if _CURRENCY.fullmatch(text):
        return gap < 10 and bool(_AMOUNT.fullmatch(span.text))
    return gap < 3.5 and (group[0].is_raised or (bool(_BULLET.fullmatch(text)) and len(span.text) > 1))


def _turned(spans: list[Span]) -> list[Phrase]:
    """Text that runs up or down the page, as in a narrow column's header."""
    phrases: list[Phrase] = []
    for span in spans:
        last = phrases[-1] if phrases else None
        gap = abs(span.baseline - last.spans[-1].baseline) - (span.length + last.spans[-1].length) / 2 if last else 0
        if last and gap < _WIDE * span.size and abs(span.left - last.left) < 0.3 * span.size:
            last.text += " " * (span.is_spaced or gap > _SPACE * span.size) + span.text
            last.spans.append(span)
        else:
            phrases.append(phrase_of([span]))
    return phrases


def split(phrase: Phrase, low: float, high: float) -> tuple[Phrase, Phrase] | None:
    """The phrase's two parts, if it has a gap between two spans, or failing that a space, from `low` to `high`."""
    spans = phrase.spans
    for number, (span, following) in enumerate(pairwise(spans), 1):
        is_in_gutter = _is_loose(span, following) and span.right <= high and following.left >= low
        if is_in_gutter or (abs(following.left - high) < _ALIGNED and len(span.text) > 1 < len(following.text)):
            return _parts(phrase, spans[:number], spans[number:])
    for number, span in enumerate(spans):
        pitch = (span.right - span.left) / len(span.text)  # exact in a typewriter's font
        for space in re.finditer(" ", span.text):
            if abs((start := span.left + pitch * space.end()) - high) < (pitch if span.is_recognised else _ALIGNED):
                before = replace(span, text=span.text[: space.start()], right=start - pitch)
                after = replace(span, text=span.text[space.end() :], left=max(start, high))
                return _parts(phrase, [*spans[:number], before], [after, *spans[number + 1 :]])
    return None


def _parts(phrase: Phrase, first: list[Span], second: list[Span]) -> tuple[Phrase, Phrase]:
    return replace(phrase_of(first), order=phrase.order), replace(phrase_of(second), order=phrase.order)
