"""Tells a file's format. Content that is sure of itself wins over the ending."""

import re

from facthop.errors import InputError
from facthop.formats.decoding import decode
from facthop.formats.delimited import is_table
from facthop.formats.limits import checked_archive

ENDINGS = {
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".rst", ".log", ""), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "table"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".docx", ".doc"), "Word"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "Excel"),
    **dict.fromkeys((".pptx", ".ppt"), "PowerPoint"),
    **{".pdf": "PDF", ".epub": "EPUB", ".eml": "mail"},
}
OPENING = 4096  # bytes

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MEMBERS = {"word/": "Word", "xl/": "Excel", "ppt/": "PowerPoint", "META-INF/container.xml": "EPUB"}
_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--[^>]*>\s*)?<(?:!doctype html|html|body)[\s>]", re.IGNORECASE)
_HEADERS = re.compile(r"(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")
_MIME = re.compile(
    r"^(?:MIME-Version|Content-Transfer-Encoding):|^Received: (?:from|by) \S+\.", re.IGNORECASE | re.MULTILINE
)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_IMAGES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*")
_UNKNOWN = (
    "is not text, Markdown, HTML, PDF, Word, PowerPoint, Excel, CSV, EPUB, mail or JSON; "
    "convert it, or pass it over with --exclude"
)


def check_opening(ending: str, opening: bytes) -> None:
    """Refuses from its first bytes a file that cannot be a document, so that a film is never read whole."""
    text = opening.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    is_known = opening.startswith(_ZIP) or _PDF.match(opening) or _HTML.match(text) or _is_mail(text)
    if ending not in ENDINGS and not is_known:
        raise InputError(_UNKNOWN)


def kind_of(ending: str, data: bytes) -> str:
    named = ENDINGS.get(ending)
    if data.startswith(_ZIP):
        members = checked_archive(data).namelist()
        if kind := next((k for start, k in _MEMBERS.items() if any(m.startswith(start) for m in members)), None):
            return kind
        raise InputError("is an archive, or a document of another format; unpack or convert it")
    if _PDF.match(data) or (named == "PDF" and b"%PDF-" in data[:OPENING]):
        return "PDF"
    if data.startswith(_OLD_OFFICE):
        raise InputError("is an old or password-protected Office file; save it as .docx, .xlsx or .pptx, unprotected")
    if data.startswith(b"{\\rtf"):
        raise InputError("is RTF; save it as .docx or text")
    if data.startswith(_IMAGES):
        raise InputError("is an image; run OCR on it first")
    if _is_mail(data[:OPENING].decode("latin-1").replace("\r\n", "\n")):  # its parts name their own encodings
        return "mail"
    return _kind_of_text(named, decode(data))


def _kind_of_text(named: str | None, text: str) -> str:
    opening = text[:OPENING]
    if _HTML.match(opening) or (named == "Excel" and opening.lstrip().lower().startswith("<table")):
        return "html"
    if _JSON.match(opening) and named != "markdown":
        return "json"
    if named == "html":
        return "html" if "<" in text else "text"
    if named in ("markdown", "table", "mail", "json"):
        return named
    return "table" if is_table(text) else "text"


def _is_mail(text: str) -> bool:
    headers = _HEADERS.match(text)
    return bool(headers and _MIME.search(headers[0]))
