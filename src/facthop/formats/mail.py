"""E-mail: who wrote to whom, and the body. Attachments are named but not read."""

import codecs
import email
import email.policy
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
        body, attached = message.get_body(("plain", "html")), list(message.iter_attachments())
    except RecursionError as error:
        raise too_deep() from error
    except (ValueError, LookupError, AttributeError, TypeError) as error:  # its header parser has such slips
        raise InputError("is not a readable mail; save it as text") from error
    writer = LayoutWriter(headers.get("Subject", title), is_titled=True)
    writer.paragraph("\n".join(f"{name}: {value}" for name, value in headers.items()))
    if body is None:
        writer.notes.append("it has no text body; it may be encrypted")
    elif body.get_content_subtype() == "html":
        write_html(_text(body), writer)
    else:
        text = _text(body)
        for block in paragraphs(text):
            writer.paragraph(text[block.start : block.end])
    if names := ", ".join(name for part in attached if (name := part.get_filename())):
        writer.paragraph(f"Attachments: {names}")
        writer.notes.append(f"its attachments are not read ({names}); save and add them")
    return writer.finish()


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
