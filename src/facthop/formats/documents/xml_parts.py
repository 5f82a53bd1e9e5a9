"""The XML parts of Office and OpenDocument files, without their namespaces, so that Strict files read like others."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from facthop.errors import InputError
from facthop.formats.limits import DEEPEST, LARGEST_TEXT, check_size, checked_archive, too_deep

_DEEPEST_XML = 3 * DEEPEST + 20  # a table, a row and a cell make one level


@contextmanager
def reporting_damage(what: str) -> Iterator[None]:
    """Turns whatever a damaged file makes its parsers raise into one message."""
    damage = (LookupError, ValueError, SyntaxError, EOFError, ArithmeticError, OSError, zipfile.BadZipFile, zlib.error)
    try:
        yield
    except InputError:
        raise
    except RecursionError as error:
        raise too_deep() from error
    except (*damage, RuntimeError) as error:
        raise InputError(f"is not a readable {what}; open it and save it again") from error


@lru_cache(maxsize=4096)
def _local(name: str) -> str:
    space, _, local = name.rpartition("}")
    return f"r:{local}" if space.endswith("/relationships") and local.islower() else local


def without_namespaces(element: Element) -> Element:
    """Drops the namespaces of one element. An attribute that refers to another part keeps the prefix `r:`."""
    element.tag = _local(element.tag)
    if any(name[0] == "{" for name in element.attrib):
        element.attrib = {_local(name): value for name, value in reversed(element.attrib.items())}
    return element


def parse(data: bytes) -> Element:
    """The XML's root, without namespaces. Of content that is offered in several forms, only the first is kept."""
    root = ElementTree.fromstring(data)
    layer = [root]
    for _ in range(_DEEPEST_XML):
        for element in layer:
            if without_namespaces(element).tag == "AlternateContent":
                del element[1:]
        if not (layer := [child for element in layer for child in element]):
            return root
    raise too_deep()


def attribute(element: Element | None, path: str, name: str = "val") -> str:
    """An attribute of the first element at the path, or "" if there is none."""
    found = None if element is None else element.find(path)
    return "" if found is None else found.get(name, "")


def integer(text: str | None, default: int = 0) -> int:
    return int(text) if text and re.fullmatch(r"-?\d{1,15}", text, re.ASCII) else default


def is_on(text: str | None) -> bool:
    return text in ("1", "true", "on")


def is_set(properties: list[Element], name: str) -> bool:
    """Whether a switch is on in the first of the properties that has it."""
    found = next((switch for each in properties if (switch := each.find(name)) is not None), None)
    return found is not None and found.get("val") not in ("0", "false", "off")


def day_of(timestamp: str | None) -> str:
    return found[0] if (found := re.match(r"\d{4}-\d\d-\d\d", timestamp or "")) else ""


class Relationship(NamedTuple):
    kind: str
    target: str


class Package:
    """A zip archive of XML parts."""

    def __init__(self, data: bytes) -> None:
        self.archive = checked_archive(data)
        self._names = {name.lower(): name for name in self.archive.namelist()}
        self._relations: dict[str, dict[str, Relationship]] = {}
        self._unpacked = 0

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._names

    def read(self, name: str) -> bytes:
        """The part's bytes. They count against the limit each time, since many other parts may refer to one."""
        member = self.archive.getinfo(self._names[name.lower()])
        self._unpacked += member.file_size
        check_size(self._unpacked, LARGEST_TEXT, "unpacks to")
        return self.archive.read(member)

    def part(self, name: str) -> Element:
        """The part's XML; an empty element if there is no such part."""
        return parse(self.read(name)) if name in self else Element("")

    def relations(self, name: str) -> dict[str, Relationship]:
        """The parts that a part of an Office file refers to, by id. The package's own name is ""."""
        if name not in self._relations:
            folder, file = posixpath.split(name)
            self._relations[name] = {
                link.get("Id", ""): Relationship(
                    link.get("Type", "").rpartition("/")[2],
                    posixpath.normpath(posixpath.join(folder, unquote(link.get("Target", "")))).lstrip("/"),
                )
                for link in self.part(posixpath.join(folder, "_rels", f"{file}.rels"))
            }
        return self._relations[name]

    def related(self, name: str, kind: str) -> list[str]:
        return [relation.target for relation in self.relations(name).values() if relation.kind == kind]

    def first_related(self, name: str, kind: str) -> Element:
        return self.part(next(iter(self.related(name, kind)), ""))

    def target(self, name: str, link: str | None) -> str:
        return self.relations(name).get(link or "", Relationship("", "")).target

    @property
    def main(self) -> str:
        """The name of an Office file's main part."""
        if (name := self.related("", "officeDocument")[0]) not in self:
            raise KeyError(name)
        return name

    @property
    def date(self) -> str:
        """The day on which an Office file was last saved."""
        properties = self.first_related("", "core-properties")
        return day_of(properties.findtext("modified") or properties.findtext("created"))
