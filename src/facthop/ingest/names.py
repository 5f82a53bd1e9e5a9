"""Finds the names in a passage, and their aliases."""

import calendar
import re
from collections.abc import Callable, Iterator
from pathlib import PurePath

from facthop.records import Passage
from facthop.store.entities import NAME, OPENING, ROW_KEY, WORDS, Mention
from facthop.text.words import STOP_WORDS, Span, flatten, key, sentences

IsName = Callable[[str, Span], bool]
"""Says whether a run of capitalised words in a text is the whole name of one thing."""

HONORIFIC = re.compile(r"^(?:Mrs?|Ms|Mx|Miss|Dr|Prof|Professor)\.? (?=\S+$)")

_TOKEN = re.compile(r"[^\W_]+(?:[-/&'’](?!s\b)[^\W_]+)*[+#]*|\S")
_JOINERS = {
    "of",
    "the",
    "de",
    "del",
    "der",
    "den",
    "di",
    "da",
    "du",
    "la",
    "le",
    "van",
    "von",
    "bin",
    "al",
    "&",
}
_QUALIFIED = re.compile(r"(.+?)\s*\([^()]*\)")
_ABBREVIATION = re.compile(r"""\s*\((?:the )?["“]?([A-Z][\w&-]{1,15})["”]?\)""")
_WITH_KIND = re.compile(r"""(?:[a-z]+(?<!\bof) ){0,3}["“']?([A-Z0-9].*?)["”']?(?:(?<!'s)(?: [a-z]+){1,2})?""")
_AFTER_A_WORD = re.compile(r"(?<![\w'’])[a-z][\w'’-]*,? $")
_BEFORE_A_WORD = re.compile(r"(?:['’]s)? [a-z]")
_LOWER_ENDING = re.compile(r"[-'’][a-z]+$| I$")  # as in "I'm" and "UK-based"
_CALENDAR = {name.lower() for name in (*calendar.month_name, *calendar.month_abbr, *calendar.day_name)}
_LONGEST_NAME = 100
_SHEETS = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".fods", ".json", ".jsonl", ".ndjson"}


def find_mentions(passage: Passage, is_name: IsName = lambda _text, _span: True) -> list[Mention]:
    """Topics first: the title, the headings and a row's key. Then the names in the text. All of them serve search;
    `is_name` only decides which are entities."""
    mentions = [_mention(topic, is_topic=True) for topic in (passage.title, *passage.heading.split(" / "))]
    is_sheet = PurePath(passage.document).suffix.lower() in _SHEETS
    for place, (_, value) in enumerate(passage.cells):
        if not place or value[0].isupper():
            naming = NAME * (_is_one_run(value) and (is_sheet or is_name(value, (0, len(value)))))
            mentions.append(_mention(value, is_topic=not place, naming=ROW_KEY if is_sheet and not place else naming))
    text = flatten(passage.text)[0]
    spans = [] if passage.cells else sentences(text)
    for start, end in names_in(text):
        short = _ABBREVIATION.match(text, end)
        is_alias = short and (short[1].removesuffix("s").isupper() or short[0].endswith(('")', "”)")))
        aliases = (short[1],) if short and is_alias else ()
        naming = NAME if aliases else _naming(text, start, end, spans)
        is_entity = naming and (is_sheet or (end - start <= _LONGEST_NAME and is_name(text, (start, end))))
        mentions.append(_mention(text[start:end], aliases=aliases, naming=naming if is_entity else WORDS))
    return [mention for mention in mentions if key(mention.name) and len(mention.name) <= _LONGEST_NAME]


def _naming(text: str, start: int, end: int, spans: list[Span]) -> int:
    """What the run's capitals show. They mean something after a lower-case word, and may if the run opens a sentence
    of ordinary words with more than one of its own."""
    first, last = next(((a, b) for a, b in spans if a <= start < b), (start, end))
    before, name = text[first:start], text[start:end]
    if len(key(name)) < 2 or key(name).removesuffix("s") in _CALENDAR or _LOWER_ENDING.search(name):
        return WORDS
    if _AFTER_A_WORD.search(before):
        return NAME
    return OPENING if " " in name and key(before) in ("", "the") and _BEFORE_A_WORD.match(text, end, last) else WORDS


def _is_one_run(cell: str) -> bool:
    return next(names_in(cell), None) == (0, len(cell)) and key(cell) not in _CALENDAR


def unqualified(name: str) -> str:
    """`Mercury` for `Mercury (planet)`."""
    match = _QUALIFIED.fullmatch(name)
    return match[1] if match else name


def without_kind(name: str) -> str:
    """`Heat` for `the film "Heat"`, and `Saltby` for `Saltby plant`."""
    match = _WITH_KIND.fullmatch(name)
    return match[1] if match else name


def _mention(name: str, *, is_topic: bool = False, aliases: tuple[str, ...] = (), naming: int = WORDS) -> Mention:
    plain = unqualified(name)
    parts = plain.split()
    could_be_person = 2 <= len(parts) <= 4 and all(
        part[0].isupper() or part in _JOINERS - {"of", "the", "&"} for part in parts
    )
    return Mention(
        name,
        is_topic,
        aliases + ((plain,) if plain != name else ()),
        (parts[0], parts[-1]) if could_be_person and parts[0] != "The" else (),
        naming,
    )


def names_in(text: str) -> Iterator[tuple[int, int]]:
    """Runs of capitalised words, with the particles and initials between them."""
    run: list[re.Match[str]] = []
    for token in [*_TOKEN.finditer(text), None]:
        word = token[0] if token else ""
        is_initial = word == "." and bool(run) and len(run[-1][0]) == 1 and run[-1][0].isupper()
        opens = word[:1].isupper() and (word.lower() not in STOP_WORDS or (word.isupper() and len(word) > 1))
        if token and (opens or (run and (word in _JOINERS or is_initial or word[:1].isupper()))):
            run.append(token)
            continue
        while run and not run[-1][0][0].isupper():
            run.pop()
        if run:
            yield run[0].start(), run[-1].end()
        run = []
