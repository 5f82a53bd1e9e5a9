"""Turns a text file's bytes into text."""

import re

import chardet

from facthop.errors import InputError
from facthop.text.words import composed

MISDECLARED = "is not in the encoding that it declares, so some letters are lost; save it as UTF-8"

_WESTERN = "Windows-1252"
_WESTERN_PRIOR = 2  # with a few signs to go by, the others are about as likely, and £12 would become Ł12
_STRAY_NULS = 3  # fixed-width exports leave a few
_BINARY = "holds binary data, not text"


def decode(data: bytes) -> str:
    """The text, with its accents composed and every line ending in a plain newline."""
    return decode_with_warnings(data, [])


def decode_with_warnings(data: bytes, warnings: list[str]) -> str:
    """As `decode`. An encoding other than Unicode can only be guessed, so that gets a warning."""
    text, encoding = _decoded(data)
    if text.count("\0") > _STRAY_NULS:
        raise InputError(_BINARY)
    if not encoding.lower().startswith("utf") and (sign := re.search(r"[^\0-\x7f]\w{0,12}", text)):
        word = re.split(r"\W", text[max(sign.start() - 12, 0) : sign.start()])[-1] + sign[0]
        warnings.append(f"is read as {encoding}, which gives “{word}”; if that is wrong, save it as UTF-8")
    return composed(text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n"))


def decode_exactly(data: bytes) -> str:
    return _decoded(data)[0]


def _decoded(data: bytes) -> tuple[str, str]:
    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        prefer_superset=True,
    )
    best = max(
        guesses, key=lambda guess: guess["confidence"] * (_WESTERN_PRIOR if guess["encoding"] == _WESTERN else 1)
    )
    encoding = best["encoding"] or "utf-8"  # it names none for text with control characters, such as a coloured log
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        damage = f"is damaged at byte {error.start}; save it again as UTF-8"
        raise InputError(damage if best["encoding"] else _BINARY) from error
