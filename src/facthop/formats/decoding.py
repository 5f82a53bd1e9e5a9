"""Turns a text file's bytes into text."""

import codecs
import re
from contextlib import suppress

from facthop.errors import InputError
from facthop.text import composed

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WESTERN_SHARE = 0.15  # of the runs of bytes past ASCII; in other scripts most are long
_SAMPLE = 1_000_000
_KANA = re.compile("[\u3041-\u30fc]{2}")
_KANJI = re.compile("[\u4e00-\u9fff]{2}")
_STRAY = re.compile(r"[\udc80-\udcff]")
_PAST_ASCII = re.compile(r"[^\0-\x7f\udc80-\udcff]")
# Polish and Czech letters, which in Windows-1252 would be signs such as ³ and £ inside words.
_CENTRAL_EUROPEAN = re.compile(rb"[a-z][\xb3\xb9\xbf\x9d\x9f][a-z]|\xa3[a-z\xf3]{3}")
_STRAY_NULS = 3  # fixed-width exports leave a few


def decode(data: bytes) -> str:
    """The text, with its accents composed and every line ending in a plain newline."""
    text = decode_exactly(data)
    if text.count("\0") > _STRAY_NULS:
        raise InputError("holds binary data, not text")
    return composed(text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n"))


def decode_exactly(data: bytes) -> str:
    marked = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)
    try:
        return data.decode(marked or _bare_utf16(data) or "utf-8")
    except UnicodeDecodeError as error:
        if marked:
            raise InputError(f"is damaged at byte {error.start}; save it again as UTF-8") from error
        return _guess(data)


def _bare_utf16(data: bytes) -> str | None:
    even, odd = data[::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) / 4 and min(even, odd) < len(data) / 40:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_jis(data: bytes) -> bool:
    """Whether nearly all its pairs of bytes are of Shift-JIS's first level, and stand together."""
    common = re.findall(rb"(?:[\x81-\x98][\x40-\xfc]){2,}", data)
    return sum(byte > 127 for run in common for byte in run) > 0.8 * sum(byte > 127 for byte in data)


def _guess(data: bytes) -> str:
    from charset_normalizer import from_bytes

    mixed = data.decode("utf-8", "surrogateescape")
    if 2 * len(_STRAY.findall(mixed)) <= len(_PAST_ASCII.findall(mixed)):  # UTF-8, with a little pasted in
        return _STRAY.sub(lambda byte: bytes([ord(byte[0]) & 255]).decode("cp1252", "replace"), mixed)
    # Other text hardly ever reads as Japanese with runs of kana, or as nothing but runs of the common kanji.
    with suppress(UnicodeError):
        text = data.decode("cp932")
        if _KANA.search(text) or (_KANJI.search(text) and not re.search("[\uff61-\uff9f]", text) and _is_jis(data)):
            return text
    # Detection is unreliable with only a few accents to go by, and then Windows-1252 is by far the likeliest.
    high = re.findall(rb"[\x80-\xff]+", data[:_SAMPLE])
    if sum(len(run) > 2 for run in high) < _WESTERN_SHARE * len(high) + (not high):
        try:
            return data.decode("cp1250" if _CENTRAL_EUROPEAN.search(data) else "cp1252")
        except UnicodeDecodeError:
            pass
    best = from_bytes(data).best()
    if best is None:
        raise InputError("is not text in any known encoding; save it as UTF-8")
    return str(best)
