"""Opens the file, brings it to the current format, and turns SQLite's errors into ours."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from facthop.errors import StoreError
from facthop.store.file_modes import create_private
from facthop.store.free_space import MAX_PAGES, zero_free_space
from facthop.store.migrations import APPLICATION_ID, MIGRATIONS

Scope = Callable[[str | None], bool]
"""Says whether to use a document, by its name. None stands for imported facts."""

_OLDEST_SQLITE = (3, 27)  # for the keyword index's "remove_diacritics 2"
_CACHE_KIB = 65536
_WAIT_FOR_WRITER = 30
_NOT_OURS = "is not a facthop knowledge base. It was left as it is; choose another file with --kb"
_EXPLANATIONS = {
    "SQLITE_NOTADB": _NOT_OURS,
    "SQLITE_CORRUPT": "is damaged. Restore a copy, or add the documents to a new file",
    "SQLITE_READONLY": "is read-only. Make it and its folder writable, or work on a copy",
    "SQLITE_CANTOPEN": "cannot be opened. Check that its folder exists and that you may write there",
    "SQLITE_BUSY": "is in use by another program. Try again when that has finished",
    "SQLITE_IOERR": "cannot be read or written. Check that its disk is attached and has room, and try again",
    "SQLITE_FULL": "cannot grow because the disk is full. Free some space and run the command again",
}


class Database:
    def __init__(self, path: Path) -> None:
        self.path, self._file = path, path.absolute()
        self._scopes: list[Scope] = []
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and facthop needs "
                f"{'.'.join(map(str, _OLDEST_SQLITE))} or newer. Use a Python from python.org or conda."
            )
        if str(path) != ":memory:":
            create_private(path)
        with self._explained():
            self._connection = sqlite3.connect(path, _WAIT_FOR_WRITER, isolation_level=None, check_same_thread=False)
        try:
            self.execute("PRAGMA secure_delete = ON")
            self._migrate()
            self._connection.create_function("in_scope", 1, self.in_scope)
            self.execute("PRAGMA foreign_keys = ON")
            self.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def share(self, seconds_to_wait: int, *, read_only: bool) -> None:
        self.execute(f"PRAGMA busy_timeout = {seconds_to_wait * 1000}")
        self.execute(f"PRAGMA query_only = {read_only}")

    def execute(self, sql: str, *parameters: Any) -> list[Any]:
        with self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> int:
        """Returns the number of rows changed."""
        with self._explained():
            return self._connection.executemany(sql, rows).rowcount

    def value(self, sql: str, *parameters: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(sql, *parameters)
        return rows[0][0] if rows else None

    @property
    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    @property
    def revision(self) -> tuple[int, int]:
        """Changes whenever this or another program writes."""
        return self.value("PRAGMA data_version"), self._connection.total_changes

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        """All or nothing. A reading transaction sees one state of the file throughout, and may be nested."""
        if not writing and self._connection.in_transaction:
            yield
            return
        try:
            self.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            self.execute("SELECT 1 FROM sqlite_master LIMIT 1")  # the state is fixed only by the first read
            yield
            self.execute("COMMIT")
        except BaseException:
            with self._explained():
                self._connection.rollback()
            raise

    def zero_free_space(self) -> None:
        """Leave no copy of a deleted row in the file. Other connections drop theirs from memory at the next write."""
        size, count, journal, has_pointer_maps = (
            self.value(f"PRAGMA {name}") for name in ("page_size", "page_count", "journal_mode", "auto_vacuum")
        )
        if journal != "delete" or has_pointer_maps or count >= MAX_PAGES:  # in memory, or set up by another program
            self.execute("VACUUM")
            self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return
        self.execute("BEGIN EXCLUSIVE")
        try:
            zero_free_space(self._file, size)
        except OSError as error:
            raise StoreError(f"{self.path} {_EXPLANATIONS['SQLITE_IOERR']}.") from error
        finally:
            self.execute("ROLLBACK")
            self.execute("PRAGMA shrink_memory")  # a cached page would bring its copies back

    @property
    def is_restricted(self) -> bool:
        return bool(self._scopes)

    def in_scope(self, document: str | None) -> bool:
        return not self._scopes or all(scope(document) for scope in self._scopes)

    def scoped(self, scope: Scope | None) -> AbstractContextManager[None]:
        """Within the block, searches and lookups see only the documents that the scope admits."""
        return self._with_scopes([*self._scopes, scope] if scope else self._scopes)

    def present_scope(self) -> Callable[[], AbstractContextManager[None]]:
        """A way back to the scope that holds now, from within a narrower one."""
        return partial(self._with_scopes, self._scopes)

    def unscoped(self) -> AbstractContextManager[None]:
        return self._with_scopes([])

    @contextmanager
    def _with_scopes(self, scopes: list[Scope]) -> Iterator[None]:
        before, self._scopes = self._scopes, scopes
        try:
            yield
        finally:
            self._scopes = before

    def _migrate(self) -> None:
        if self._checked_version() == len(MIGRATIONS):
            return
        with self.transaction():
            for script in MIGRATIONS[self._checked_version() :]:  # another program may have got here first
                for statement in _statements(script):
                    self.execute(statement)
            self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _checked_version(self) -> int:
        [(owner, version, tables)] = self.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        # SQLite takes a file of a single byte for an empty database.
        is_new = not (owner or version or tables) and not (self.path.is_file() and self.path.stat().st_size == 1)
        if owner != APPLICATION_ID and not is_new:
            raise StoreError(f"{self.path} {_NOT_OURS}.")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} has format {version}, and this facthop reads up to {len(MIGRATIONS)}. "
                "It was left as it is; upgrade facthop to open it."
            )
        return int(version)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if "no such module: fts5" in str(error):
                raise StoreError("This Python's SQLite lacks FTS5. Use a Python from python.org or conda.") from error
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            explanation = _EXPLANATIONS.get(code, f"cannot be used ({error})")
            raise StoreError(f"{self.path} {explanation}.") from error


def _statements(script: str) -> Iterator[str]:
    """The script's statements. `executescript` would commit first, and a migration must be all or nothing."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
