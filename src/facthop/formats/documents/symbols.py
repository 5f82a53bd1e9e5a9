"""Characters that are typed in a symbol font, where they stand at the codes of ordinary letters."""

_GREEK = "αβχδεφγηιϕκλμνοπθρστυϖωξψζ"
_SYMBOL = dict(enumerate(_GREEK, ord("a"))) | dict(enumerate(_GREEK.upper(), ord("A")))
_SYMBOL |= dict(
    zip(b"\xa3\xa5\xac\xae\xb0\xb1\xb3\xb4\xb7\xb8\xb9\xbb\xd2\xd3\xd4\xd6", "≤∞←→°±≥×•÷≠≈®©™√", strict=True)
)
_SYMBOL |= {code: chr(code) for code in b" !%&()*+,-./0123456789:;<=>?[]"}
_FONTS = {
    "symbol": _SYMBOL,
    "wingdings": dict(zip(b" \x6f\x71\x72\xa8\x78\xfb\xfc\xfd\xfe\xe0\xa7\x9f", " ☐☐☐☐☒✗✓☒☑→▪•", strict=True)),
    "wingdings 2": dict(zip(b" \xa3\x2a\x4f\x50\x51\x52\x53\x54", " ☐☐✗✓☒☑☒☒", strict=True)),
}


def tick_box(is_ticked: bool) -> str:
    return "☒" if is_ticked else "☐"


def in_font(text: str, font: str) -> str:
    """The text as the font shows it. A symbol that is not known here becomes �."""
    if (signs := _FONTS.get(font.lower())) is None:
        return text
    return "".join(signs.get(ord(c) & 255, "\ufffd") if ord(c) >> 8 in (0, 0xF0) else c for c in text)
