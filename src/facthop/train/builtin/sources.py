"""What the sources of training examples share: the written collections, wordings, and the mix."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from facthop.errors import InputError
from facthop.formats.json_lines import Row, read_rows
from facthop.records import Passage
from facthop.train.builtin.recipe import Recipe
from facthop.train.common.corpus import split_document

Example = TypeVar("Example")


def passages_of(document: Row) -> list[Passage]:
    """A collection's document, read and cut as `add` would."""
    return split_document(document["document"], document["text"])


def passage_of(excerpt: Row) -> Passage:
    return Passage(excerpt["title"], 0, len(excerpt["text"]), excerpt["text"], excerpt["title"])


@dataclass
class ExampleSources:
    """The project's own examples, and the folder of public data sets."""

    recipe: Recipe
    data: Path | None
    random: random.Random

    def public(self, name: str) -> list[Row]:
        return read_rows(self.folder(name))

    def folder(self, name: str) -> Path:
        """A path below the folder of data sets."""
        if self.data is None:
            raise InputError(f"This recipe reads {name}. Give the folder of data sets with --data.")
        return self.data / name

    def collections(self) -> Iterator[tuple[list[Row], list[Row]]]:
        """The documents and questions of each collection that is not held out."""
        for path in sorted((self.recipe.examples / "collections").glob("*.jsonl")):
            if path.stem not in self.recipe.held_out:
                rows = read_rows(path)
                yield [row for row in rows if "document" in row], [row for row in rows if "question" in row]

    def excerpts(self, folder: str) -> list[Row]:
        """Short texts with their right and wrong facts. A file named after a held-out collection is left out."""
        paths = sorted((self.recipe.examples / folder).glob("*.jsonl"))
        return [row for path in paths if path.stem not in self.recipe.held_out for row in read_rows(path)]

    def wordings(self) -> dict[str, Row]:
        return dict(json.loads((self.recipe.examples / "wordings.json").read_text(encoding="utf-8")))

    def mix(self, sources: dict[str, Callable[["ExampleSources"], Iterable[Example]]]) -> list[Example]:
        """The recipe's share of each source, shuffled. Each pass draws its random choices afresh."""
        mixed: list[Example] = []
        for name, passes in self.recipe.mix.items():
            if name not in sources:
                raise InputError(f"The recipe mixes in {name!r}. Choose from: {', '.join(sources)}.")
            while passes > 0:
                examples = list(sources[name](self))
                mixed += self.random.sample(examples, round(len(examples) * min(passes, 1)))
                passes -= 1
        self.random.shuffle(mixed)
        return mixed
