"""Labels on real documents. They are stored as positions in a document's text as `add` stores it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from facthop.errors import InputError
from facthop.formats.documents.readers import Content
from facthop.formats.files import File
from facthop.formats.json_lines import Row, read_rows
from facthop.ingest.passages import split_passages
from facthop.models.protocols import Triple
from facthop.records import Passage
from facthop.text.words import Span, flatten
from facthop.train.builtin.sources import ExampleSources


@dataclass(frozen=True)
class LabelledWindow:
    """Part of a passage, and the row that labels it. The row's spans count in the header, a space and `text`."""

    passage: Passage
    span: Span
    row: Row

    @property
    def text(self) -> str:
        return flatten(self.passage.text[slice(*self.span)])[0]

    def spans(self, part: str) -> list[Span]:
        """The spans in this field of the row, as positions in `text`."""
        shift = len(self.passage.header) + 1
        return [(start - shift, end - shift) for start, end in self.row.get(part, ())]

    def triples(self, part: str) -> list[Triple]:
        """The triples in this field of the row, which gives their ends as spans."""
        shown = f"{self.passage.header} {self.text}"
        return [(shown[slice(*one)], relation, shown[slice(*other)]) for one, relation, other in self.row.get(part, ())]


def labelled_windows(material: ExampleSources, folder: str) -> Iterator[LabelledWindow]:
    """The rows of each collection in this folder of examples that is not held out."""
    for path in sorted((material.recipe.examples / folder).glob("*.jsonl")):
        if path.stem in material.recipe.held_out:
            continue
        documents = material.folder(f"corpus/{path.stem}.jsonl.gz")
        for row in read_rows(path):
            start, end = row["start"], row["end"]
            passage = next((p for p in _passages(documents, row["file"]) if p.start <= start and end <= p.end), None)
            if passage is None:
                raise InputError(
                    f"{path} labels no passage of {row['file']} at {start}. Check the copy in {documents}."
                )
            yield LabelledWindow(passage, (start - passage.start, end - passage.start), row)


@cache
def _texts(documents: Path) -> dict[str, str]:
    return {row["path"]: row["text"] for row in read_rows(documents)}


@cache
def _passages(documents: Path, name: str) -> list[Passage]:
    return split_passages(name, Content(File(Path(name), name), _texts(documents).get(name, "").encode()).layout())
