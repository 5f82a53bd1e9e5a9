"""EPUB: the chapters, in the order of the book's spine."""

import posixpath
import re
import zipfile
import zlib
from urllib.parse import unquote
from xml.etree import ElementTree

from facthop.errors import InputError
from facthop.formats.documents.html import items_of, parsed
from facthop.formats.documents.layout import Layout, LayoutWriter
from facthop.formats.documents.rich_text import write
from facthop.formats.documents.xml_parts import day_of
from facthop.formats.limits import LARGEST_TEXT, check_size, checked_archive

_PROTECTED = "META-INF/encryption.xml"
# Chapters are XML, in which any element may close itself. To an HTML parser, the rest would be its content.
_SELF_CLOSED = re.compile(rb"<(title|script|style|nav|h[1-6]|table|iframe|svg)\b[^<>]*/>")


def read(data: bytes, title: str) -> Layout:
    try:
        with checked_archive(data) as book:
            [first, *_] = ElementTree.fromstring(book.read("META-INF/container.xml")).iterfind(".//{*}rootfile")
            package = ElementTree.fromstring(book.read(root := first.attrib["full-path"]))
            files = {item.get("id"): unquote(item.get("href", "")) for item in package.iterfind(".//{*}item")}
            spine = dict.fromkeys(files[item.get("idref")] for item in package.iterfind(".//{*}itemref"))
            chapters = [posixpath.normpath(posixpath.join(posixpath.dirname(root), name)) for name in spine]
            protected = unquote(book.read(_PROTECTED).decode()) if _PROTECTED in book.namelist() else ""
            if any(chapter in protected for chapter in chapters):  # fonts alone are often obscured
                raise InputError("is an EPUB with copy protection; add a copy without it")
            check_size(sum(book.getinfo(chapter).file_size for chapter in chapters), LARGEST_TEXT, "unpacks to")
            writer = LayoutWriter((package.findtext(".//{*}title") or "").strip() or title, is_titled=True)
            writer.date = day_of(package.findtext(".//{*}date"))
            for chapter in chapters:
                write(items_of(parsed(_SELF_CLOSED.sub(b"", book.read(chapter)), writer.warnings)), writer)
    except (LookupError, ValueError, SyntaxError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError("is not a readable EPUB; get another copy") from error
    return writer.finish()
