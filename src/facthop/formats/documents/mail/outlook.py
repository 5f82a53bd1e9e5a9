"""Outlook's .msg files, which hold a mail as numbered properties in the folders of a compound file."""

import io
import struct
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import compressed_rtf
import olefile

from facthop.errors import InputError
from facthop.formats.decoding import decode
from facthop.formats.documents.html import items_of, parsed
from facthop.formats.documents.layout import OBJECTS, PICTURES
from facthop.formats.documents.mail.messages import Message, text_body
from facthop.formats.documents.office import rtf
from facthop.formats.documents.rich_text import Item, LeftOut
from facthop.formats.limits import DEEPEST, LARGEST_TEXT, check_size, too_deep

_SUBJECT, _SENT, _DELIVERED, _TEXT, _RTF, _HTML = 0x0037, 0x0039, 0x0E06, 0x1000, 0x1009, 0x1013
_SENDER, _SENDER_ADDRESSES = 0x0C1A, (0x5D01, 0x0C1F)
_NAME, _ADDRESSES, _ROLE, _SHOWN_TO, _SHOWN_CC = 0x3001, (0x39FE, 0x3003), 0x0C15, 0x0E04, 0x0E03
_CONTENT, _FILE_NAMES, _IS_INLINE = 0x3701, (0x3707, 0x3704, _NAME), 0x7FFE
_CODE_PAGE, _HTML_CODE_PAGE = 0x3FFD, 0x3FDE
_CODECS = {20127: "cp1252", 28591: "cp1252", 28592: "iso-8859-2", 28605: "iso-8859-15", 65001: "utf-8"}
_CODECS |= {20866: "koi8-r", 50220: "iso-2022-jp", 51932: "euc-jp", 51949: "euc-kr", 54936: "gb18030"}


def parse(data: bytes) -> Message:
    try:
        with olefile.OleFileIO(io.BytesIO(data)) as file:
            return _message(_Folder(file, file.root, [], 32), 0)
    except InputError:
        raise
    except Exception as error:  # compressed_rtf raises a bare Exception
        raise InputError("is not a readable Outlook message; save it again, or as .eml") from error


class _Folder:
    """The properties of a mail, a recipient or an attachment. Those of a fixed size follow a header of `skip` bytes."""

    def __init__(
        self, file: "olefile.OleFileIO[str]", entry: object, path: list[str], skip: int, page: int = 0
    ) -> None:
        self._file, self._path = file, path
        self._entries = {kid.name: kid for kid in getattr(entry, "kids", ())}
        table = self._stream("__properties_version1.0")[skip:]
        self.numbers = {tag: value for _, tag, _, value in struct.iter_unpack("<HHIQ", table[: len(table) // 16 * 16])}
        self.page = self.integer(_CODE_PAGE) or self.integer(_HTML_CODE_PAGE) or page

    def _stream(self, name: str) -> bytes:
        return self._file.openstream([*self._path, name]).read() if name in self._entries else b""

    def integer(self, tag: int) -> int:
        return int(self.numbers.get(tag, 0)) & 0xFFFFFFFF

    def binary(self, tag: int) -> bytes:
        return self._stream(f"__substg1.0_{tag:04X}0102")

    def text(self, *tags: int) -> str:
        """The first of the properties that has any."""
        for tag in tags:
            if wide := self._stream(f"__substg1.0_{tag:04X}001F"):
                return wide.decode("utf-16-le", "replace").strip("\0")
            if narrow := self._stream(f"__substg1.0_{tag:04X}001E").strip(b"\0"):
                return _decoded(narrow, self.page)
        return ""

    def folders(self, prefix: str, skip: int = 8) -> list["_Folder"]:
        names = sorted(name for name in self._entries if name.startswith(prefix))
        return [_Folder(self._file, self._entries[name], [*self._path, name], skip, self.page) for name in names]

    def person(self, name: int, addresses: tuple[int, ...]) -> str:
        shown, address = self.text(name), next((text for text in map(self.text, addresses) if "@" in text), "")
        return f"{shown} <{address}>" if shown and address and shown != address else shown or address


def _decoded(data: bytes, page: int) -> str:
    return (
        data.decode(_CODECS.get(page, f"cp{page}"), "replace") if page in _CODECS or 0 < page < 1300 else decode(data)
    )


def _message(mail: _Folder, depth: int) -> Message:
    if depth > DEEPEST:
        raise too_deep()
    recipients = mail.folders("__recip_")
    to, cc = (", ".join(r.person(_NAME, _ADDRESSES) for r in recipients if r.integer(_ROLE) == role) for role in (1, 2))
    ticks = mail.numbers.get(_SENT) or mail.numbers.get(_DELIVERED)
    sent = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7) if ticks else None
    headers = {
        "From": mail.person(_SENDER, _SENDER_ADDRESSES),
        "To": to or mail.text(_SHOWN_TO),
        "Cc": cc or mail.text(_SHOWN_CC),
        "Date": format_datetime(sent) if sent else "",
        "Subject": mail.text(_SUBJECT),
    }
    message = Message({name: " ".join(text.split()) for name, text in headers.items() if text.strip()})
    message.date, message.body = sent.date().isoformat() if sent else "", _body(mail, message.warnings)
    for attached in mail.folders("__attach_"):
        name = attached.text(*_FILE_NAMES) or "unnamed"
        inner = attached.folders(f"__substg1.0_{_CONTENT:04X}000D", 24)
        if inner and inner[0].numbers:
            message.attachments.append((name, _message(inner[0], depth + 1)))
        elif inner or attached.integer(_IS_INLINE) & 1:
            message.body.append(LeftOut(OBJECTS if inner else PICTURES, name))
        else:
            message.attachments.append((name, attached.binary(_CONTENT)))
    return message


def _body(mail: _Folder, warnings: list[str]) -> list[Item]:
    """The richest form that the mail has."""
    if page := mail.text(_HTML) or mail.binary(_HTML):
        code_page = mail.integer(_HTML_CODE_PAGE)
        return items_of(parsed(_decoded(page, code_page) if isinstance(page, bytes) and code_page else page, warnings))
    if packed := mail.binary(_RTF):
        check_size(int.from_bytes(packed[4:8], "little"), LARGEST_TEXT, "unpacks to")
        reader = rtf.Reader(compressed_rtf.decompress(packed))
        return items_of(parsed(reader.html, warnings)) if reader.html else reader.items
    return text_body(mail.text(_TEXT))
