"""The characters of a stored text that a reader of the page would not see.

It also runs on text that is not Markdown, so each pattern leaves alone what could as well be ordinary writing.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

NOTE_MARK = r"\[\^[\w*†‡§,–]{1,20}\]"

_INLINE = "a|abbr|b|big|code|del|em|font|i|img|kbd|mark|small|span|strong|u"
_BREAKING = (
    "blockquote|br|center|dd|details|div|dl|dt|figcaption|figure|h[1-6]|hr|iframe|li|ol|p|pre|section|sub|summary|sup"
    "|table|tbody|td|th|thead|tr|ul"
)
_TEMPLATE = r"\{%[^\n]{0,400}?%\}|(?<!\$)\{\{[^\n]{0,400}?\}\}"
_LABEL = r"(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,600}"
_ADDRESS = r"(?:[^()\n]|\([^()\n]{0,200}\)){0,2000}"
_STRUCK = (
    r"(?<![~\\])~~(?=[^\s~])(?:[^\n`~]|`[^`\n]{0,200}`|~(?!~)|\n(?![ \t]*\n)){1,5000}?(?<=[^\s~\\])~~(?!~)"
    r"|<(?P<striking>del|s|strike)(?:\s[^<>]{0,200})?>.{0,20000}?</(?P=striking)>"
    r"|<(?P<hiding>span|div|p)\s[^<>]{0,200}?(?:display:\s*none|line-through|(?<![\w\"'-])hidden(?=[\s=>]))[^<>]{0,200}>"
    r"(?:(?!<(?P=hiding)\b).){0,20000}?</(?P=hiding)>"
)
_WIKI_LINK = (
    r"(?<![\w\]])!?\[\[(?![\d, ]+\]\])(?:[^\[\]|\n\s][^\[\]|\n]{0,200}/)?(?P<page>\#?\w[^\[\]|\\\#/\n]{0,200})"
    r"(?:\#[^\[\]|\\\n]{0,200})?(?:\\?\|(?P<alias>[^\[\]\n]{1,200}))?\]\](?!\()"
)
_MARKUP = re.compile(
    rf"""(?P<ticks>(?<!`)`{{1,3}}(?!`))(?P<code>.{{1,2400}}?)(?<!`)(?P=ticks)(?!`)
    | (?P<struck>{_STRUCK})
    | ^{NOTE_MARK}:[ ] | {NOTE_MARK} | (?<=[\w.,]{{3}})<sup>(?:\d{{1,2}}|[*†‡])</sup>
    | {_WIKI_LINK}
    | <!--.{{0,20000}}?-->
    | (?P<template>{_TEMPLATE}) | \{{:[^\n}}]{{0,100}}\}} | \{{\#[\w-]+\}}
    | !?\[(?P<label>{_LABEL})\]\((?P<address>{_ADDRESS})\)
    | (?<![\w\]])\[(?P<cited>[^\W\d][^\[\]]{{0,200}})\]\[(?:[^\W\d][^\[\]\n]{{0,100}})?\]
    | ^[ ]{{0,3}}\[[^\]\n^]{{1,200}}\]:[ ]*<?(?:https?://|\.{{0,2}}/|\#[a-z])\S*(?:[ ]+["'(][^\n]*["')])?[ ]*$
    | (?<=\])\([^)\s]{{0,2000}}\)
    | <a\s[^<>]{{0,200}}?(?P<mail>["']mailto:[^\s"'?<>]+["'])[^<>]{{0,200}}>(?![^<>]{{0,200}}@)
    | </?(?:{_INLINE}|(?P<breaking>{_BREAKING}))(?:\s[^<>=]{{0,100}}=[^<>]{{0,2000}}|\s*/?)>
    | ^[ \t]*(?:[-+*•]|\#+|>(?!\s\d))\s | (?P<times>(?<=\d)\*(?=\d)|(?<=[ ])\*(?![^\s]))
    | \*+ | `+ | \\(?=[^\w\s]|_) | ^[ \t]*[=~^-]{{4,}}[ \t]*$""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_MAY_BE_STRUCK = re.compile(r"~~|</(?:del|s|strike|span|div|p)>")
_MAILTO = re.compile(r"mailto:([^\s?]+)")
_SHOWN_ARGUMENT = re.compile(r"""["']([^"'/.\\]+)\\?["']\s*-?%\}""")


class Hidden(NamedTuple):
    """A span of markup. One that separates the words around it, such as a line break's tag, reads as a space."""

    start: int
    end: int
    is_separator: bool = False


def markup_spans(text: str, start: int = 0, end: int | None = None) -> Iterator[Hidden]:
    """Link addresses, comments, tags, struck-out text and marks of emphasis, in order. Code and mail addresses stay."""
    for match in _MARKUP.finditer(text, start, len(text) if end is None else end):
        if kept := next((name for name in ("code", "cited", "times") if match[name]), None):
            yield from _around(match, *match.span(kept))
        elif match["mail"]:
            first, last = match.span("mail")
            yield from (Hidden(match.start(), first + len("'mailto:"), True), Hidden(last - 1, match.end(), True))
        elif match["template"] and (shown := _SHOWN_ARGUMENT.search(text, *match.span())):
            yield from _around(match, *shown.span(1))
        elif match["page"]:
            yield from _around(match, *_wiki_name(match))
        elif match["label"] is not None:
            yield from _link(text, match)
        else:
            yield Hidden(*match.span(), bool(match["breaking"]))


def struck_spans(text: str) -> list[tuple[int, int]]:
    """Where text is struck out or hidden, with its marks."""
    if not _MAY_BE_STRUCK.search(text):
        return []
    return [match.span() for match in _MARKUP.finditer(text) if match["struck"]]


def without_wiki_links(text: str) -> str:
    return re.sub(_WIKI_LINK, lambda link: text[slice(*_wiki_name(link))], text) if "[[" in text else text


def _wiki_name(link: re.Match[str]) -> tuple[int, int]:
    """A link reads as its alias, unless that only shortens the page's name, as in [[Dag Moen|Dag]]."""
    alias, page = ((link[name] or "").lower().split() for name in ("alias", "page"))
    return link.span("page" if set(alias) < set(page) or link[0][0] == "!" else "alias")


def _around(match: re.Match[str], start: int, end: int) -> list[Hidden]:
    return [Hidden(match.start(), start), Hidden(end, match.end())]


def _link(text: str, match: re.Match[str]) -> Iterator[Hidden]:
    """A link shows its label, and in brackets a mail address that the label leaves out."""
    start, end = match.span("label")
    yield Hidden(match.start(), start)
    yield from markup_spans(text, start, end)
    if "@" not in match["label"] and (mail := _MAILTO.match(text, *match.span("address"))):
        yield from (
            Hidden(end, end + 1, True),
            Hidden(mail.start(), mail.start(1)),
            Hidden(mail.end(1), match.end() - 1),
        )
    else:
        yield Hidden(end, match.end())


def without_tags(text: str) -> str:
    """Parsed text, such as a heading's or a cell's, without its template tags."""

    def shown(tag: re.Match[str]) -> str:
        return argument[1] if (argument := _SHOWN_ARGUMENT.search(tag[0])) else ""

    return re.sub(rf"{_TEMPLATE}|\{{#[\w-]+\}}", shown, text)
