"""The characters of a stored text that a reader of the page would not see."""

import re
from collections.abc import Iterator

_ELEMENTS = (
    "a|abbr|b|big|blockquote|br|center|code|dd|del|details|div|dl|dt|em|figcaption|figure|font|h[1-6]|hr|i|iframe|img"
    "|kbd|li|mark|ol|p|pre|section|small|span|strong|sub|summary|sup|table|tbody|td|th|thead|tr|u|ul"
)
_TEMPLATE = r"\{%[^\n]{0,400}?%\}|\{\{[^\n]{0,400}?\}\}"
_LABEL = r"(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,600}"
_ADDRESS = r"(?:[^()\n]|\([^()\n]{0,200}\)){0,2000}"
_MARKUP = re.compile(
    rf"""(?P<ticks>(?<!`)`{{1,3}}(?!`))(?P<code>.{{1,2000}}?)(?<!`)(?P=ticks)(?!`)
    | <!--.{{0,5000}}?-->
    | (?P<template>{_TEMPLATE}) | \{{:[^\n}}]{{0,100}}\}} | \{{\#[\w-]+\}}
    | !?\[(?P<label>{_LABEL})\](?:\((?P<address>{_ADDRESS})\)|\[[^\[\]\n\d][^\[\]\n]{{0,100}}\])
    | ^[ ]{{0,3}}\[[^\]\n^]{{1,200}}\]:[ ]*<?(?:\w+:|[./\#])\S+[^\n]*
    | (?<=\])\([^)\s]{{0,2000}}\)
    | <a\s[^<>]{{0,200}}?mailto(?P<mail>:[^\s"'?<>]+)[^<>]{{0,200}}>(?![^<>]{{0,200}}@)
    | </?(?:{_ELEMENTS})(?:\s[^<>]{{0,2000}})?/?>
    | \*+ | `+ | \\(?=[^\w\s]|_) | ^[ \t]*(?:[-+•>]|\#+)\s | ^[ \t]*[=~^-]{{4,}}[ \t]*$""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_MAILTO = re.compile(r"mailto:([^\s?]+)")
_SHOWN_ARGUMENT = re.compile(r"""["']([^"'/.\\]+)\\?["']\s*-?%\}""")


def markup_spans(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """The spans of link addresses, comments, tags and marks of emphasis, in order. Code and mail addresses stay."""
    for match in _MARKUP.finditer(text, start, len(text) if end is None else end):
        if match["code"]:
            yield from _around(match, *match.span("code"))
        elif match["mail"]:
            yield from _around(match, *match.span("mail"))
        elif match["template"] and (shown := _SHOWN_ARGUMENT.search(text, *match.span())):
            yield from _around(match, *shown.span(1))
        elif match["label"] is not None:
            yield from _link(text, match)
        else:
            yield match.span()


def _around(match: re.Match[str], start: int, end: int) -> list[tuple[int, int]]:
    return [(match.start(), start), (end, match.end())]


def _link(text: str, match: re.Match[str]) -> Iterator[tuple[int, int]]:
    """A link shows its label, and in brackets a mail address that the label leaves out."""
    start, end = match.span("label")
    yield match.start(), start
    yield from markup_spans(text, start, end)
    mail = _MAILTO.match(text, *match.span("address")) if match["address"] else None
    if mail and "@" not in match["label"]:
        yield from ((end, end + 1), (mail.start(), mail.start(1)), (mail.end(1), match.end() - 1))
    else:
        yield end, match.end()


def without_tags(text: str) -> str:
    """Parsed text, such as a heading or a cell, on one line and without its template tags."""

    def shown(tag: re.Match[str]) -> str:
        return argument[1] if (argument := _SHOWN_ARGUMENT.search(tag[0])) else ""

    return " ".join(re.sub(rf"{_TEMPLATE}|\{{#[\w-]+\}}", shown, text).split())
