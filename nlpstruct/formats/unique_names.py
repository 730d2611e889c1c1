"""Keep sentence and document ids unique in an output of any length."""

import errno
import sqlite3


class UniqueNames:
    """A set of names, which SQLite spills to a temporary file so that memory stays bounded."""

    def __init__(self) -> None:
        self._count = 0
        self._store = sqlite3.connect("")
        self._store.execute("PRAGMA journal_mode = OFF")
        self._store.execute("CREATE TABLE names (name PRIMARY KEY, uses) WITHOUT ROWID")

    def claim(self, wanted: str) -> str:
        """Return `wanted` if it is unused, or else `wanted` with a number appended."""
        name = wanted
        while (uses := self._count_use(name)) > 1:
            name = f"{wanted}.{uses if name == wanted else self._count_use(wanted)}"
        self._count += 1
        return name

    def _count_use(self, name: str) -> int:
        key = (name.encode("utf-8", "surrogatepass"),)
        try:
            if self._store.execute("INSERT OR IGNORE INTO names VALUES (?, 1)", key).rowcount:
                return 1
            self._store.execute("UPDATE names SET uses = uses + 1 WHERE name = ?", key)
            return int(self._store.execute("SELECT uses FROM names WHERE name = ?", key).fetchone()[0])
        except sqlite3.OperationalError as error:
            raise OSError(errno.EIO, f"the temporary file of sentence ids failed: {error}") from None

    def __len__(self) -> int:
        return self._count

    def close(self) -> None:
        self._store.close()
