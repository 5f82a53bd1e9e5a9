"""Finds the files below a path and reads each by its format."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch, fnmatchcase
from pathlib import Path

from facthop.errors import InputError
from facthop.formats.decoding import decode
from facthop.formats.delimited import read_delimited
from facthop.formats.json_lines import numbered_rows
from facthop.formats.layout import Layout
from facthop.formats.markdown import paragraphs, read_markdown, read_text
from facthop.records import Problem
from facthop.text import storable

_KINDS = {
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".rst", ".log", ""), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "table"),
    **dict.fromkeys((".jsonl", ".ndjson"), "lines"),
    ".pdf": "pdf",
    ".docx": "docx",
}
_DATABASES = (".db", ".db-journal", ".sqlite")


@dataclass(frozen=True)
class File:
    """`name` is the path from the added folder's own name down, or the file's name if it was added alone."""

    path: Path
    name: str

    @property
    def kind(self) -> str | None:
        return _KINDS.get(self._unpacked.suffix.lower())

    @property
    def title(self) -> str:
        return self._unpacked.stem.replace("_", " ")

    @property
    def _unpacked(self) -> Path:
        return Path(self.name.removesuffix(".gz"))


def find_files(root: Path, exclude: Sequence[str]) -> Iterator[File | Problem]:
    """The files at or below the path, in a fixed order. Hidden files and folders are passed over."""

    def wanted(path: Path) -> bool:
        forms = (
            path.name,
            path.relative_to(root).as_posix(),
            f"{root.name}/{path.relative_to(root).as_posix()}",
        )
        return not any(fnmatch(form, pattern.rstrip("/")) for form in forms for pattern in exclude)

    given, root = root, Path(os.path.abspath(root))  # noqa: PTH100 - resolving a link would change the name
    if not os.path.isdir(root):  # noqa: PTH112 - unlike Path.is_dir, never raises
        if not os.path.exists(root):  # noqa: PTH110
            yield Problem(storable(str(given)), "does not exist; check the path")
        elif wanted(root):
            yield File(root.resolve(), storable(root.name))
        return
    errors: list[OSError] = []
    for folder, folders, names in os.walk(root, onerror=errors.append):
        folders[:] = sorted(name for name in folders if name[0] != "." and wanted(Path(folder, name)))
        for path in (Path(folder, name) for name in sorted(names)):
            if not is_passed_over(path.relative_to(root)) and wanted(path):
                yield File(Path(os.path.realpath(path)), storable(path.relative_to(root.parent).as_posix()))
    for error in errors:
        yield Problem(storable(str(error.filename)), f"cannot be listed ({error.strerror})")


def is_passed_over(path: Path) -> bool:
    return any(part[0] == "." for part in path.parts) or path.name.startswith("~$") or path.name.endswith(_DATABASES)


def matches(document: str, glob: str) -> bool:
    """Whether the pattern fits the document's name, an end of its path, or a folder above it."""
    forms = (form for start in ("", "*/") for form in (start + glob, f"{start}{glob.rstrip('/')}/*"))
    return document == glob or any(fnmatchcase(document, form) for form in forms)


def check_readable(file: File) -> None:
    if file.kind is None:
        raise InputError(
            "is not Markdown, text, HTML, CSV, TSV, PDF, DOCX or JSON Lines; convert it, or pass it over with --exclude"
        )
    if not os.path.isfile(file.path):  # noqa: PTH113
        raise InputError("is a broken link or not a regular file")


def read_layout(file: File, data: bytes) -> Layout:
    """The one document in a file of any kind but JSON Lines."""
    if file.kind == "pdf":
        from facthop.formats.pdf import read_pdf

        return read_pdf(data, file.title)
    if file.kind == "docx":
        from facthop.formats.docx import read_docx

        return read_docx(data, file.title)
    if file.kind == "html":
        from facthop.formats.html import read_html

        return read_html(decode(data), file.title)
    readers = {"markdown": read_markdown, "table": read_delimited}
    return readers.get(file.kind or "", read_text)(decode(data), file.title)


def read_lines(file: File, data: bytes) -> Iterator[Layout | Problem]:
    """The documents of a JSON Lines file, one a line."""
    for number, row in numbered_rows(decode(data)):
        fields = {name.strip().lower(): value for name, value in (row or {}).items()}
        text, title = fields.get("text"), fields.get("title")
        if isinstance(text, str) and text.strip():
            title = storable("" if title is None else str(title)).strip()
            yield titled_text(title or f"{file.title} line {number}", storable(text))
        else:
            yield Problem(f"{file.name} line {number}", 'is not a JSON object with a "text" that has words')


def titled_digest(title: str, text: str) -> str:
    """By this, `add` recognises a document that is given as a string."""
    return hashlib.sha256(json.dumps([title, text]).encode()).hexdigest()


def titled_text(title: str, text: str) -> Layout:
    """A document that is given as a string. It may hold Markdown headings and tables."""
    blocks = read_markdown(text, title).blocks if "|" in text or "# " in text else paragraphs(text)
    return Layout(title, text, blocks)
