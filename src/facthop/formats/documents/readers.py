"""Reads a file's documents, by its format."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from facthop.errors import InputError
from facthop.formats.decoding import decode, decode_with_warnings
from facthop.formats.documents.delimited import read_delimited
from facthop.formats.documents.detection import OPENING, check_opening, kind_of
from facthop.formats.documents.layout import Layout, LayoutWriter
from facthop.formats.documents.mail.messages import MessageReader
from facthop.formats.documents.markdown import paragraphs, read_markdown, read_text
from facthop.formats.documents.tables.grid import Cell, Table
from facthop.formats.files import File
from facthop.formats.json_lines import EXPORT_OPENING, Row, numbered_rows
from facthop.formats.limits import DEEPEST, LARGEST_TEXT, check_cells, check_size, read_bytes, too_deep
from facthop.records import Problem
from facthop.text.words import composed

EMPTY = "is empty, or holds no text"

# Imported on use, since their libraries are slow to load.
_BINARY = {
    "PDF": "pdf",
    "Word": "office.docx",
    "Excel": "office.xlsx",
    "PowerPoint": "office.pptx",
    "EPUB": "epub",
    "picture": "picture",
    "old Excel": "office.xls",
    "OpenDocument": "office.odf",
    "RTF": "office.rtf",
    "html": "html",
    "reStructuredText": "rst",
}
_MAILS = {"mail": "mail.eml", "Outlook": "mail.outlook"}
_TEXT = ("markdown", "table", "json", "text")


@dataclass(frozen=True)
class Content:
    """A file that has been loaded but not yet parsed. That can happen on another machine.

    An attachment has the reader of the mail that is `enclosing` it.
    """

    file: File
    data: bytes
    enclosing: MessageReader | None = None

    @classmethod
    def of(cls, file: File) -> "Content":
        if not os.path.isfile(file.path):  # noqa: PTH113 - unlike Path.is_file, never raises
            raise InputError("is a broken link or not a regular file")
        try:
            with file.path.open("rb") as opened:
                check_opening(file.ending, opened.read(OPENING))
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})") from error
        return cls(file, read_bytes(file.path))

    @property
    def digest(self) -> str:
        """The hash by which `add` recognises a file that is one document."""
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def kind(self) -> str:
        return kind_of(self.file.ending, self.data)

    def collection(self) -> list[Layout | Problem] | None:
        """The mails of a mailbox, or the objects of a JSON file that have a "text"; None for one document."""
        if self.kind == "mailbox":
            return list(self._mails())
        if self.data.startswith(EXPORT_OPENING):
            raise InputError("is an export of a base, whose facts and edits would be lost; use `facthop import`")
        if self.kind != "json":
            return None
        unit, rows = _records(decode(self.data))
        if any(row for _, row in rows) and not any(_is_document(row) for _, row in rows):
            return None
        return [self._document(f"{unit} {number}", _lowered(row)) for number, row in rows]

    def _document(self, place: str, fields: Row) -> Layout | Problem:
        text, title = fields.get("text"), fields.get("title")
        if not (isinstance(text, str) and text.strip()):
            return Problem(f"{self.file.name} {place}", 'is not a JSON object with a "text" that has words')
        title = composed("" if title is None else str(title)).strip()
        try:
            return titled_text(title or f"{self.file.title} {place}", composed(text))
        except InputError as error:
            return Problem(f"{self.file.name} {place}", str(error))

    def _mails(self) -> Iterator[Layout | Problem]:
        from facthop.formats.documents.mail.eml import mails_in, parse

        for number, data in mails_in(self.data):
            try:
                yield (self.enclosing or MessageReader(_attached)).layout(
                    parse(data), f"{self.file.title} mail {number}"
                )
            except InputError as error:
                yield Problem(f"{self.file.name} mail {number}", str(error))

    def layout(self) -> Layout:
        """The file as one document. One that gives no text has a warning."""
        layout = self._layout()
        if not (layout.blocks or layout.warnings):
            layout.warnings.append(EMPTY)
        return layout

    def _layout(self) -> Layout:
        kind, title = self.kind, self.file.title
        if kind in ("html", "reStructuredText", *_TEXT):
            check_size(len(self.data), LARGEST_TEXT)
        if kind in _MAILS:
            message = import_module(f"facthop.formats.documents.{_MAILS[kind]}").parse(self.data)
            return (self.enclosing or MessageReader(_attached)).layout(message, title)
        if kind in _BINARY:
            layout: Layout = import_module(f"facthop.formats.documents.{_BINARY[kind]}").read(self.data, title)
            return layout
        warnings: list[str] = []
        read = {"markdown": read_markdown, "table": read_delimited, "json": _read_records}.get(kind, read_text)
        layout = read(decode_with_warnings(self.data, warnings), title)
        layout.warnings += warnings
        return layout


def _attached(name: str, data: bytes, reader: MessageReader) -> Layout:
    """An attachment as one document, even if it would be many on its own."""
    content = Content(File(Path(name), name), data, reader)
    check_opening(content.file.ending, data[:OPENING])
    if (collection := content.collection()) is None:
        return content.layout()
    writer = LayoutWriter(content.file.title, is_titled=True)
    for member in collection:
        if isinstance(member, Layout):
            writer.include(member.title, member)
        else:
            writer.warnings.append(f"{member.name} {member.reason}")
    return writer.finish()


def _lowered(row: Row | None) -> Row:
    return {name.strip().lower(): value for name, value in (row or {}).items()}


def _is_document(row: Row | None) -> bool:
    return "text" in _lowered(row)


def _records(text: str) -> tuple[str, list[tuple[int, Row | None]]]:
    """The objects of an array, of the one array in an object, or of JSON Lines; and what to call their places."""
    try:
        whole = json.loads(text)
    except RecursionError as error:
        raise too_deep() from error
    except ValueError as error:
        if text.lstrip()[:1] == "[" or text.lstrip().partition("\n")[0].strip() == "{":
            raise InputError(f"is not valid JSON ({error}); correct it") from error
        return "line", list(numbered_rows(text))
    if isinstance(whole, dict) and not _is_document(whole):
        lists = [part for part in whole.values() if isinstance(part, list) and part and isinstance(part[0], dict)]
        whole = lists[0] if len(lists) == 1 else whole
        if len(lists) > 1:
            raise InputError("holds several lists of objects; save each as a file of its own")
    items = whole if isinstance(whole, list) else [whole]
    unit = "item" if isinstance(whole, list) else "line"
    return unit, [(number, item if isinstance(item, dict) else None) for number, item in enumerate(items, 1)]


def _read_records(text: str, title: str) -> Layout:
    """The layout of objects with no "text", which are the rows of a table."""
    unit, numbered = _records(text)
    if bad := next((number for number, row in numbered if row is None), None):
        raise InputError(f"{unit} {bad} is not a JSON object; correct it")
    rows = [dict(_cells(row, "", 0)) for _, row in numbered]
    check_cells(sum(map(len, rows)))
    columns = {name: column for column, name in enumerate(dict.fromkeys(name for row in rows for name in row))}
    named = [{name: name or "value" for name in columns}, *rows]
    cells = [Cell(number, columns[name], text) for number, row in enumerate(named) for name, text in row.items()]
    writer = LayoutWriter(title)
    writer.table(Table(cells, is_records=True))
    return writer.finish()


def _cells(value: Any, name: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > DEEPEST:
        raise too_deep()
    if isinstance(value, dict):
        for inner, part in value.items():
            yield from _cells(part, f"{name} {inner}".strip(), depth + 1)
    elif isinstance(value, list):
        yield name, ", ".join(text for part in value for _, text in _cells(part, name, depth + 1))
    elif value is not None:
        yield name, ("no", "yes")[value] if isinstance(value, bool) else str(value)


def titled_digest(title: str, text: str) -> str:
    """The hash by which `add` recognises a document that is given as a string."""
    return hashlib.sha256(json.dumps([title, text]).encode()).hexdigest()


def titled_text(title: str, text: str) -> Layout:
    """A document that is given as a string. It may hold Markdown headings and tables."""
    blocks = read_markdown(text, title).blocks if "|" in text or "# " in text else paragraphs(text)
    return Layout(title, text, blocks)
