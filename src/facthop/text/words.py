"""Words, sentences and comparison keys: the text handling that every layer shares."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from facthop.text.markup import markup_spans, struck_spans

Span = tuple[int, int]

# A trailing + or # belongs to the word, so that C, C++ and C# stay three names.
# Chinese and Japanese have no spaces, so each character is a word. Indic and Thai vowel signs belong to their letter.
_UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
COMBINING_MARKS = "\u0300-\u036f" + "".join(
    c for c in map(chr, range(0x900, 0xF00)) if unicodedata.category(c)[0] == "M"
)
UNSPACED = re.compile(f"[{_UNSPACED}]")
WORD = re.compile(rf"(?:[^\W_{_UNSPACED}][{COMBINING_MARKS}]*)+(?:[+#]+(?![^\W{_UNSPACED}]))?|[{_UNSPACED}]")
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an the of in on at to for from by with and or as is are was were be been being has have had
        do does did s that this these those it its he she his her him they them their we our us i my me
        you your who whom whose which what when where why how there into about""",
    )
)

_PLAIN_LETTERS = str.maketrans("łŁøØđĐıħðÐ’‘“”–—", "lLoOdDihdD''\"\"--")
_VOICING = "\u3099\u309a"  # marks that make another kana, not an accent
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_ABBREVIATIONS = frozenset(
    re.findall(
        r"\w+",
        """mr mrs ms dr prof st mt ft jr sr gen col lt capt sgt maj rev hon gov sen cllr vs no nos vol fig
        approx ca fl ext tel ref dept bros co pp jan feb apr aug sep sept oct nov dec""",
    )
)
_BREAK = re.compile(r"""[.!?]+["'”’)\]*~]*(?:\[\^\w+\])*\s+|[。！？]\s*|\s*\n\s*""")
_LINE_OPENER = re.compile(r"[-*+•>|#]|\d+[.)]\s|\[?\d\d?:\d\d|[A-Z][\w '/*-]{0,30}:[\s*]")
_LEADING_WORDS = frozenset(re.findall(r"\w+", "a an the of in on at to for from by with and or"))
_MAIL_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_SHORTEST_WRAPPED_LINE = 50
_NUMBERING = re.compile(r"(?:^|(?<=[/#:.] ))\d\d?(?:[.)]|(?:\.\d\d?)+\.?)(?= [A-Z][a-z])")


def unaccent(text: str) -> str:
    """The text with accents dropped and typographic marks made plain."""
    if text.isascii():
        return text
    return _NOT_ASCII.sub(lambda run: _unaccented(run[0]), text)


def _unaccented(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS))
    kept = (char for char in decomposed if not unicodedata.combining(char) or char in _VOICING)
    return unicodedata.normalize("NFC", "".join(kept))


def storable(text: str) -> str:
    """The text with the characters that SQLite and UTF-8 cannot hold replaced, one for one."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def composed(text: str) -> str:
    """As `storable`, with each accented letter as one character, and without the unseen marks that split a word."""
    return unicodedata.normalize("NFC", re.sub("[\xad\u200b\u2060]", "", storable(text)))


def words(text: str) -> list[str]:
    """Lower-case words without accents."""
    return WORD.findall(unaccent(text).casefold())


@lru_cache(maxsize=65536)
def key(name: str) -> str:
    """The form in which two spellings of one name are equal."""
    parts = words(name)
    return " ".join(parts[1:] if len(parts) > 1 and parts[0] == "the" else parts)


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """A rough stem, enough to see that two short phrases share a word."""
    for suffix in ("ing", "ies", "ed", "es", "er", "or", "s", "e", "y"):
        if word.endswith(suffix) and len(word) - len(suffix) >= 3:
            return word[: -len(suffix)]
    return word


def terms(text: str) -> set[str]:
    """The stems of the words that carry meaning."""
    return {stem(word) for word in words(text) if word not in STOP_WORDS}


def share(wanted: set[str], text: str) -> float:
    """The share of these terms that the text has."""
    return len(wanted & terms(text)) / max(len(wanted), 1)


def closed(sentence: str) -> str:
    """The sentence with a full stop, unless it ends in a mark of its own."""
    return sentence if sentence[-1:] in '.!?:;,"”' else f"{sentence}."


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def contains(text: str, phrase: str) -> bool:
    """Whether the phrase's words appear together in the text."""
    wanted = key(phrase)
    return bool(wanted) and f" {wanted} " in f" {' '.join(words(text))} "


def find_all(text: str, phrase: str) -> list[Span]:
    """The spans where the phrase's words appear in the text, whatever their case, accents and punctuation."""
    wanted = key(phrase).split()
    found = [(word, match.span()) for match in WORD.finditer(text) for word in words(match[0])]
    return [
        (found[first][1][0], found[first + len(wanted) - 1][1][1])
        for first in range(len(found) - len(wanted) + 1 if wanted else 0)
        if found[first][0] == wanted[0] and [word for word, _ in found[first : first + len(wanted)]] == wanted
    ]


def locate(text: str, phrase: str) -> list[Span]:
    """As `find_all`, but with the signs around the words (£, %, brackets) where the text has them too."""
    spans = []
    for start, end in find_all(text, phrase):
        exact = text.find(phrase, max(start - 5, 0), end + 3)
        spans.append((exact, exact + len(phrase)) if exact >= 0 else (start, end))
    return spans


def whole_address(text: str, start: int, end: int) -> Span:
    """The span, widened to the whole of a mail address whose "@" it holds."""
    if "@" in text[start:end]:
        for address in _MAIL_ADDRESS.finditer(text):
            if address.start() < end and start < address.end():
                start, end = min(start, address.start()), max(end, address.end())
    return start, end


def trim(text: str, start: int, end: int) -> Span:
    """The span without white space at either end."""
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())


def sentences(text: str) -> list[Span]:
    """Sentence spans. A list item or a `Key: value` line is a sentence; a wrapped line is not."""
    spans = []
    start, struck = 0, struck_spans(text)  # a piece of struck-out text would no longer show that it is
    for match in _BREAK.finditer(text):
        if _ends_sentence(text, start, match) and not any(first < match.end() < end for first, end in struck):
            spans.append(trim(text, start, match.end()))
            start = match.end()
    spans.append(trim(text, start, len(text)))
    return [(start, end) for start, end in spans if end > start]


def _ends_sentence(text: str, start: int, match: re.Match[str]) -> bool:
    mark, following = match[0], text[match.end() : match.end() + 40]
    if mark.isspace() and mark.count("\n") == 1 and _runs_on(text, match):
        return False
    if mark.count("\n") > 1 or mark[0] in "。！？" or ("\n" in mark and _LINE_OPENER.match(following)):
        return True
    if mark[0].isspace():
        line = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        return len(line) < _SHORTEST_WRAPPED_LINE and not following[:1].islower()
    if following[:1].islower():
        return False
    before = text[max(start, match.start() - 12) : match.start()]
    last = re.split(r"[\W_]", before)[-1]
    is_initial = len(last) == 1 and last.isalpha() and not before.endswith(("°C", "°F", "'s", "’s"))
    is_item_number = before.replace(".", "").isdigit() and match.start() - start <= 3
    return mark[0] != "." or not (is_initial or is_item_number or last.lower() in _ABBREVIATIONS)


def _runs_on(text: str, newline: re.Match[str]) -> bool:
    """Whether a short line goes on after this newline. It shows by a long link that follows, or by ending on a word
    such as "the"."""
    last, following = (
        text[max(newline.start() - 12, 0) : newline.start()].rpartition(" ")[2],
        text[newline.end() : newline.end() + 9],
    )
    is_link = following[:1] == "[" and not following[1:2].isdigit() and last.isalpha() and last.islower()
    return (last in _LEADING_WORDS or is_link) and not re.match(r"[-*+•>#]+\s|\||\d+[.)]\s", following)


def flatten(text: str) -> tuple[str, list[int]]:
    """The text as one line of sentences without markup, and where each of its characters came from."""
    chars: list[str] = []
    origins: list[int] = []
    for (_, end), plain, places in plain_sentences(text):
        closing = f"{closed(plain)[len(plain) :]} "
        chars += [plain, closing]
        origins += places + [end - 1] * len(closing)
    return "".join(chars)[:-1], origins[:-1]


def plain_sentences(text: str) -> Iterator[tuple[Span, str, list[int]]]:
    """Each sentence that a reader sees: its span, its words without markup, and where their characters came from."""
    visible = _visible_characters(text)
    for start, end in sentences(text):
        places: list[int] = []
        for index in range(start, end):
            if visible[index] and not (visible[index] == " " and (not places or visible[places[-1]] == " ")):
                places.append(index)
        if plain := "".join(visible[index] for index in places).rstrip():
            yield (start, end), plain, places[: len(plain)]


def without_markup(text: str) -> str:
    """The words that a reader sees, on one line."""
    pieces, place = [], 0
    for start, end, is_separator in markup_spans(text):
        pieces += [text[place:start], " " * is_separator]
        place = end
    return " ".join("".join([*pieces, text[place:]]).split())


def _visible_characters(text: str) -> list[str]:
    """What a reader sees of each character: itself, a space or nothing."""
    visible = list(re.sub(r"\s", " ", text))
    for start, end, is_separator in markup_spans(text):
        visible[start:end] = [" " * is_separator] * (end - start)
    return visible


def pack(text: str, spans: list[Span], limit: int) -> list[Span]:
    """Neighbouring spans joined up to `limit` characters. A longer span is cut between words."""
    packed: list[Span] = []
    for start, end in spans:
        while end - start > limit:
            cut = text.rfind(" ", start + limit // 2, start + limit)
            cut = start + limit if cut < 0 else cut
            packed.append(trim(text, start, cut))
            start, end = trim(text, cut, end)
        if packed and end - packed[-1][0] <= limit:
            packed[-1] = packed[-1][0], end
        else:
            packed.append((start, end))
    return packed


def is_numbering(value: str, text: str) -> bool:
    """Whether the value is a small number that the text has only to number a section or an item, as in "2. Fees"."""
    if not re.fullmatch(r"\d\d?", value) or not contains(text, value):
        return False
    return not contains(_NUMBERING.sub(" ", text), value)
