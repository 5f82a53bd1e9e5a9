"""Cross-references: the links in a passage, and the documents of the base that they lead to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from urllib.parse import unquote

_LINK = re.compile(r"""\]\((?:\{%[^"'\n]{0,40}["'])?([^\s()"'#?]+)|href=["']([^\s"'#?]+)|\[\[([^\[\]|#\n]+)""")
_FOLDER_PAGES = ("index", "readme", "_index")


def addresses_in(text: str) -> list[str]:
    """The addresses of Markdown, HTML and wiki links, without their anchors."""
    return [unquote("".join(groups)) for groups in _LINK.findall(text)]


class Addresses:
    """Finds a document by the end of its path, since a site's addresses seldom match its folders from the root."""

    def __init__(self, names: Sequence[str]) -> None:
        self._by_last: defaultdict[str, list[tuple[int, list[str]]]] = defaultdict(list)
        for number, parts in enumerate(map(_parts, names)):
            if parts:
                self._by_last[parts[-1]].append((number, parts))

    def target(self, address: str, source: str) -> int | None:
        """The place among the names of the one document that fits best, for a link in the document `source`."""
        is_relative = not re.match(r"/|\w+:", address)
        wanted = _parts(posixpath.join(posixpath.dirname(source), address) if is_relative else address)
        fits = sorted((_shared_ending(parts, wanted), n) for n, parts in self._by_last.get("".join(wanted[-1:]), ()))
        return fits[-1][1] if fits and (len(fits) == 1 or fits[-2][0] < fits[-1][0]) else None


def _parts(path: str) -> list[str]:
    parts = posixpath.splitext(posixpath.normpath(path.lower()))[0].strip("/").split("/")
    return parts[:-1] if parts[-1] in _FOLDER_PAGES else parts


def _shared_ending(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(reversed(one), reversed(other), strict=False))))
