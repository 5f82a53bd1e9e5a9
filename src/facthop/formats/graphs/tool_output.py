"""What the readers of HippoRAG, LightRAG and GraphRAG share: finding a tool's files, and gathering their content."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath

from facthop.errors import InputError
from facthop.formats.documents.detection import ENDINGS
from facthop.formats.documents.readers import titled_digest
from facthop.formats.files import File
from facthop.formats.graphs.descriptions import relations
from facthop.formats.graphs.model import Claim, Excerpt, Graph, StoredDocument
from facthop.records import Document
from facthop.text.words import storable

log = logging.getLogger(__name__)

# The folder itself, a workspace or data set in it, and the dated runs of early GraphRAG.
_PLACES = ("", "*/", "*/artifacts/", "output/*/artifacts/")
_WORDS_IN_A_NAME = 8
_MAX_LISTED = 5
_METADATA = re.compile(r"[^:\n]+: .*\n")


def find_files(folder: Path, *patterns: str) -> list[Path]:
    """The matching files that lie nearest to the top of the folder."""
    for place in _PLACES:
        if found := sorted({path for pattern in patterns for path in folder.glob(place + pattern) if path.is_file()}):
            return found
    return []


def only(found: Sequence[Path], folder: Path, wanted: str) -> Path:
    """The one run that was found. Two are never mixed, and neither is picked silently."""
    if not found:
        raise InputError(f"holds no {wanted}; give the folder that the tool wrote")
    if len(found) > 1:
        names = ", ".join(path.relative_to(folder).as_posix() for path in found[:_MAX_LISTED])
        raise InputError(f"holds {len(found)} graphs ({names}); give the path of one")
    return found[0]


def plain(value: object) -> str:
    """A field as storable text. One that is null, or not text, is empty."""
    return storable(value).replace("\r\n", "\n") if isinstance(value, str) else ""


def unquoted(value: object) -> str:
    """The field without the quotation marks that early LightRAG's and GraphRAG's prompts put around it."""
    text = plain(value).strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text


def _span_of(chunk: str, text: str) -> tuple[int, int] | None:
    """A chunk's span in its document. GraphRAG may have put `field: value` lines of metadata before it."""
    while chunk.strip():
        if (start := text.find(chunk)) >= 0:
            return start, start + len(chunk)
        if not (metadata := _METADATA.match(chunk)):
            break
        chunk = chunk[metadata.end() :]
    return None


class GraphBuilder:
    """Builds a graph from a tool's documents, then its chunks, then its entities, then its edges."""

    def __init__(self, tool: str) -> None:
        self.graph = Graph(tool=tool)
        self._documents: dict[str, Excerpt] = {}
        self._chunks: dict[str, list[Excerpt]] = {}
        self._spellings: dict[str, str] = {}
        self._nameless = 0

    def text(self, name: str, title: str, text: str) -> Excerpt:
        """Adds a document. A text with no name is named by its first words. They are no title, as a title is taken for
        the topic."""
        name = name or " ".join(text.lstrip("# \n").split(maxsplit=_WORDS_IN_A_NAME)[:_WORDS_IN_A_NAME])[:80]
        document = Document(name.rstrip(",;: ") or "untitled", title, text)
        self.graph.documents.append(StoredDocument(document, titled_digest(title, text), None))
        return Excerpt(len(self.graph.documents) - 1, 0, len(text))

    def document(self, identifier: str, name: str, text: str) -> None:
        """Adds one of the tool's documents. `name` is a title or a file's path."""
        if text.strip():
            self._documents[identifier] = self._file(name, text)

    def chunk(self, identifier: str, documents: Iterable[str], name: str, text: str) -> None:
        """Locates a chunk. A chunk that the tool reworded stands for its whole document, and one with no document
        becomes one."""
        excerpts = []
        for whole in (self._documents[owner] for owner in documents if owner in self._documents):
            span = _span_of(text, self._whole_text(whole))
            excerpts.append(Excerpt(whole.document, *span) if span else whole)
        self._chunks[identifier] = excerpts or ([self._file(name, text)] if text.strip() else [])

    def entity(self, name: str, kind: str, descriptions: Iterable[str], chunks: Iterable[str]) -> None:
        if not name:
            self._nameless += 1
            return
        name = self.spelt(name, chunks)
        if kind and kind.upper() != "UNKNOWN":
            self.graph.triples.append((name, "type", kind))
        self.graph.triples += [(name, "description", text) for text in descriptions if text]

    def edge(self, source: str, target: str, descriptions: Sequence[str], keywords: str, chunks: Sequence[str]) -> None:
        if not (source and target):
            self._nameless += 1
            return
        found = relations(self.spelt(source, chunks), self.spelt(target, chunks), descriptions, keywords)
        self.graph.claims += [Claim(triple, self._excerpts(chunks), is_directed) for triple, is_directed in found]

    def spelt(self, name: str, chunks: Iterable[str] = ()) -> str:
        """A name that the tool upper-cased, as its text spells it: grounded facts use that spelling too."""
        if name.isupper() and name not in self._spellings:
            pattern = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
            matches = (
                match[0]
                for excerpt in self._excerpts(chunks)
                for match in pattern.finditer(self._whole_text(excerpt), excerpt.start, excerpt.end)
            )
            spellings = list(dict.fromkeys(matches))
            # Capitals may be a heading's, but "us" is not how a text spells "US".
            mixed = (found for found in spellings if not found.isupper() and not found.islower())
            self._spellings[name] = next(mixed, name if name in spellings or not spellings else spellings[0])
        return self._spellings.get(name, name)

    def finished(self) -> Graph:
        graph = self.graph
        if not (graph.triples or graph.claims or graph.documents):
            raise InputError("holds no entities, relations or texts; let the tool finish indexing first")
        if self._nameless:
            log.warning("Skipped %d entities or relations that lack a name.", self._nameless)
        if not graph.documents:
            log.warning("No source texts lie beside the graph, so its facts have no quotes.")
        return graph

    def _file(self, name: str, text: str) -> Excerpt:
        file = File(Path(PureWindowsPath(name).name), name)  # PureWindowsPath splits at either kind of slash
        return self.text(name, file.title if file.path.suffix and file.ending in ENDINGS else name, text)

    def _excerpts(self, chunks: Iterable[str]) -> tuple[Excerpt, ...]:
        return tuple(excerpt for chunk in chunks for excerpt in self._chunks.get(chunk, ()))

    def _whole_text(self, excerpt: Excerpt) -> str:
        return self.graph.documents[excerpt.document].document.text
