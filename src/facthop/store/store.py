"""The parts of one knowledge base file, and checks of the whole."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facthop.records import Problem
from facthop.store.database import Database
from facthop.store.documents import Documents
from facthop.store.edits import Edits
from facthop.store.entities import Entities
from facthop.store.facts import Facts
from facthop.store.links import Links
from facthop.store.settings import Settings
from facthop.store.vectors import PassageVectors
from facthop.text.words import contains

UNFINISHED = "unfinished "
"""Opens the digest of a large document until all its passages are stored."""

_HAS_UNFINISHED, _HAS_TRACES = "has_unfinished", "has_traces"
# Before SQLite 3.41, each merge adds two bytes to the index's list of levels, and 2,000 levels read as damage.
_LONGEST_LEVEL_LIST = 1000
_COUNTS = {
    "documents": "SELECT count(*) FROM documents",
    "passages": "SELECT count(*) FROM passages",
    "passages_to_extract": "SELECT count(*) FROM passages WHERE extractor IS NULL",
    "facts": "SELECT count(*) FROM facts",
    "edits": "SELECT count(*) FROM edits",
}
_FAULTS = {
    "facts have no source": """SELECT count(*) FROM facts
        WHERE origin IN ('text', 'table') AND NOT EXISTS (SELECT 1 FROM sources WHERE fact = id)""",
    "rows refer to something that is gone": "SELECT count(*) FROM pragma_foreign_key_check",
    "passages are missing from the keyword index": """SELECT count(*) FROM passages
        WHERE id NOT IN (SELECT id FROM keywords_docsize)""",
}


class Store:
    def __init__(self, path: Path) -> None:
        self.database = Database(path)
        self.documents = Documents(self.database)
        self.entities = Entities(self.database)
        self.facts = Facts(self.database)
        self.links = Links(self.database)
        self.edits = Edits(self.database)
        self.settings = Settings(self.database)
        self.vectors = PassageVectors(self.database)

    def summary(self) -> dict[str, Any]:
        extractors = self.database.execute("SELECT DISTINCT extractor FROM sources ORDER BY extractor")
        return {
            "path": str(self.database.path),
            "format": self.database.version,
            "bytes": self.database.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
            **{name: self.database.value(sql) for name, sql in _COUNTS.items()},
            "entities": self.entities.count(),
            "unfinished": self.unfinished(),
            "encoder": self.vectors.encoder,
            "extractors": [row[0] for row in extractors],
        }

    def unfinished(self) -> list[str]:
        """The documents that have only their first passages, because `add` was stopped or is still at work."""
        sql = "SELECT name FROM documents WHERE digest GLOB ? ORDER BY name"
        is_possible = self.settings.get(_HAS_UNFINISHED)
        return [row[0] for row in self.database.execute(sql, f"{UNFINISHED}*")] if is_possible else []

    def mark_unfinished(self) -> None:
        """Note that a document is stored in part. Until then, `unfinished` need not look through them."""
        self.settings.set(_HAS_UNFINISHED, "yes")

    def recount_unfinished(self) -> None:
        if self.settings.get(_HAS_UNFINISHED):
            with self.database.transaction():
                if not self.unfinished():
                    self.settings.delete(_HAS_UNFINISHED)

    @property
    def has_traces(self) -> bool:
        """Whether deleted text may still be in the file's bytes."""
        return self.settings.get(_HAS_TRACES) is not None

    def mark_traces(self) -> None:
        """Note that deleted text awaits erasing. Call it in the transaction that deletes, in case the program stops."""
        self.settings.set(_HAS_TRACES, "yes")

    def purge_keywords(self) -> None:
        """Merge the keyword index into one segment, which drops the words of deleted passages."""
        levels = self.database.value("SELECT length(block) FROM keywords_data WHERE id = 10")
        command = "rebuild" if levels > _LONGEST_LEVEL_LIST else "optimize"
        self.database.execute("INSERT INTO keywords (keywords) VALUES (?)", command)
        self.settings.set(_HAS_TRACES, "purged")

    def erase_traces(self) -> None:
        """Finish what `purge_keywords` began. Text that another program deletes meanwhile is left for it to erase."""
        while self.settings.get(_HAS_TRACES) == "purged":
            revision = self.database.revision
            self.database.zero_free_space()
            with self.database.transaction():
                if self.database.revision == revision and self.settings.get(_HAS_TRACES) == "purged":
                    self.settings.delete(_HAS_TRACES)

    def compact(self) -> None:
        """Give the file's free pages back to the disk. It needs room for a copy."""
        self.database.execute("VACUUM")

    def check(self) -> Iterator[Problem]:
        """Faults in the file's structure, and every passage or citation that its document does not match."""
        file = str(self.database.path)
        yield from (Problem(file, row[0]) for row in self.database.execute("PRAGMA integrity_check") if row[0] != "ok")
        for fault, sql in _FAULTS.items():
            if count := self.database.value(sql):
                yield Problem(file, f"{count} {fault}")
        if missing := self.vectors.missing(self.vectors.fingerprint or ""):
            yield Problem(file, f"{len(missing)} passages have no vector")
        for document in self.documents:
            for number, passage in self.documents.passages(self.documents.passage_ids(document.name)).items():
                if document.text[passage.start : passage.end] != passage.text:
                    yield Problem(document.name, f"the passage at {passage.start} differs from the document")
                cited = self.database.execute(
                    "SELECT id, value, start, end FROM sources JOIN facts ON id = fact WHERE passage = ?",
                    number,
                )
                for fact, value, start, end in cited:
                    is_stated = any(value == v for _, v in passage.cells)
                    is_stated = is_stated or contains(document.text[start:end], value)
                    if not (passage.start <= start < end <= passage.end and is_stated):
                        yield Problem(document.name, f"the quote at {start} does not state fact {fact}")
