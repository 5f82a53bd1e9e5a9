"""Tells a file's format. Content that is sure of itself wins over the ending."""

import io
import re

from facthop.errors import InputError
from facthop.formats.decoding import decode
from facthop.formats.documents.delimited import is_table
from facthop.formats.limits import checked_archive

ENDINGS = {
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".log", ""), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "table"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".docx", ".docm", ".doc"), "Word"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "Excel"),
    **dict.fromkeys((".pptx", ".ppt"), "PowerPoint"),
    **dict.fromkeys((".odt", ".ods", ".odp", ".fodt", ".fods", ".fodp"), "OpenDocument"),
    **{".rst": "reStructuredText", ".rtf": "RTF", ".msg": "Outlook", ".mbox": "mailbox", ".mbx": "mailbox"},
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".webp"), "picture"),
    **{".pdf": "PDF", ".epub": "EPUB", ".eml": "mail"},
}
OPENING = 4096  # bytes
MAILBOX = re.compile(rb"^From (?:[^\n]*\d:\d\d[^\n]*|\r)?\n(?=[\w-]+:)", re.MULTILINE)
"""The line before each mail of an mbox file."""

_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MEMBERS = {"word/": "Word", "xl/": "Excel", "ppt/": "PowerPoint", "META-INF/container.xml": "EPUB"}
_MEMBERS |= {"content.xml": "OpenDocument"}
_STREAMS = {"__properties_version1.0": "Outlook", "Workbook": "old Excel", "Book": "old Excel"}
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d.{0,4000}?\d\s+\d+\s+obj\b", re.DOTALL)
_RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")
_FLAT = re.compile(rb"(?:\xef\xbb\xbf)?(?:<\?xml[^>]*>)?\s*<office:document\s")
_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?:<!--[^>]*>\s*)?<(?:!doctype html|html|body)[\s>]", re.IGNORECASE
)
_HEADERS = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")
_MIME = re.compile(
    rb"^(?:MIME-Version|Content-Transfer-Encoding):|^Received: (?:from|by) \S+\.", re.IGNORECASE | re.MULTILINE
)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_IMAGES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*")
_UNKNOWN = (
    "is not text, Markdown, HTML, PDF, Office, OpenDocument, RTF, CSV, EPUB, mail or JSON; "
    "convert it, or pass it over with --exclude"
)


def check_opening(ending: str, opening: bytes) -> None:
    """Refuses from its first bytes a file that cannot be a document, so that a film is never read whole."""
    if ending not in ENDINGS and not (opening.startswith(_ZIP) or _marked_kind(opening)):
        raise InputError(_UNKNOWN)


def kind_of(ending: str, data: bytes) -> str:
    named = ENDINGS.get(ending)
    if data.startswith(_ZIP):
        members = checked_archive(data).namelist()
        if kind := next((k for start, k in _MEMBERS.items() if any(m.startswith(start) for m in members)), None):
            return kind
        raise InputError("is an archive, or a document of another format; unpack or convert it")
    if data.startswith(_COMPOUND):
        return _compound_kind(data)
    if named == "PDF" and b"%PDF-" in data[:OPENING]:
        return "PDF"
    if data.startswith(_IMAGES) or (named == "picture" and not _marked_kind(data[:OPENING])):
        return "picture"
    return _marked_kind(data[:OPENING]) or _kind_of_text(named, decode(data))


def has_headers(data: bytes) -> bool:
    return bool(_HEADERS.match(data[:OPENING]))


def _marked_kind(opening: bytes) -> str | None:
    """The formats that show themselves in their first bytes, and say their own encoding."""
    if (headers := _HEADERS.match(opening)) and _MIME.search(headers[0]):
        return "mail"
    marks = {"PDF": _PDF, "RTF": _RTF, "OpenDocument": _FLAT, "html": _HTML, "mailbox": MAILBOX}
    return next((kind for kind, mark in marks.items() if mark.match(opening)), None)


def _compound_kind(data: bytes) -> str:
    import olefile

    refusal = InputError("is an old or password-protected Office file; save it as .docx, .xlsx or .pptx, unprotected")
    try:
        with olefile.OleFileIO(io.BytesIO(data)) as file:
            kind = next((kind for stream, kind in _STREAMS.items() if file.exists(stream)), None)
    except Exception as error:  # on a damaged file, olefile raises errors of every kind
        raise refusal from error
    if not kind:
        raise refusal
    return kind


def _kind_of_text(named: str | None, text: str) -> str:
    opening = text[:OPENING]
    if (marked := _marked_kind(opening.encode())) in ("mail", "mailbox", "html"):
        return str(marked)
    if named == "Excel" and opening.lstrip().lower().startswith("<table"):
        return "html"
    if _JSON.match(opening) and named != "markdown":
        return "json"
    if named == "html":
        return "html" if "<" in text else "text"
    if named in ("markdown", "table", "mail", "json", "reStructuredText"):
        return named
    return "table" if is_table(text) else "text"
