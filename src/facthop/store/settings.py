"""Named values that the base keeps about itself."""

from facthop.store.database import Database


class Settings:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, name: str) -> str | None:
        value: str | None = self._db.value("SELECT value FROM settings WHERE name = ?", name)
        return value

    def set(self, name: str, value: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)

    def delete(self, name: str) -> None:
        self._db.execute("DELETE FROM settings WHERE name = ?", name)
