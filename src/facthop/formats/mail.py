"""E-mail: who wrote to whom, and the body. Attachments are named but not read."""

import codecs
import email
import email.policy
from collections.abc import Iterator
from itertools import chain
from typing import Any

from facthop.errors import InputError
from facthop.formats.decoding import decode
from facthop.formats.html import write_html
from facthop.formats.layout import Layout, LayoutWriter
from facthop.formats.limits import too_deep
from facthop.formats.markdown import paragraphs

_HEADERS = ("From", "To", "Cc", "Date", "Subject")


def read(data: bytes, title: str) -> Layout:
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = decode(data).encode()
    try:
        message: Any = email.message_from_bytes(data, policy=email.policy.default)
        headers = {name: " ".join(str(message[name]).split()) for name in _HEADERS if message[name]}
        parts = list(_parts(message))
    except RecursionError as error:
        raise too_deep() from error
    except (ValueError, LookupError, AttributeError, TypeError) as error:  # its header parser has such slips
        raise InputError("is not a readable mail; save it as text") from error
    writer = LayoutWriter(headers.get("Subject", title), is_titled=True)
    writer.paragraph("\n".join(f"{name}: {value}" for name, value in headers.items()))
    for part in filter(_is_text, parts):
        if part.get_content_subtype() == "html":
            write_html(_text(part), writer)
            continue
        for block in paragraphs(text := _text(part)):
            writer.paragraph(text[block.start : block.end])
    if names := ", ".join(part.get_filename() or part.get_content_type() for part in parts if not _is_text(part)):
        writer.paragraph(f"Attachments: {names}")
        writer.warnings.append(f"its attachments are not read ({names}); save and add them")
    return writer.finish()


def _parts(part: Any) -> Iterator[Any]:
    """Of alternatives, the plainest that says anything."""
    if part.get_content_maintype() != "multipart":
        yield part
        return
    inner = [list(_parts(each)) for each in part.iter_parts()]
    if part.get_content_subtype() == "alternative":
        inner = [some for some in inner if any(_is_text(each) and _text(each).strip() for each in some)][:1]
    yield from chain(*inner)


def _is_text(part: Any) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not part.get_filename()


def _text(part: Any) -> str:
    data = part.get_payload(decode=True) or b""
    charset = part.get_content_charset("utf-8")
    try:
        # Mail that says Latin-1 is Windows-1252 in practice.
        text: str = data.decode("cp1252" if charset == "iso-8859-1" else charset)
    except (LookupError, ValueError):
        text = decode(data)
    text = "\n".join(text.replace("\0", "").splitlines())
    return text.replace(" \n", " ") if part.get_param("format") == "flowed" else text
