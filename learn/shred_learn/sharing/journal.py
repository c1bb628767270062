"""The results of an unfinished run, by their fingerprints, in an SQLite file that only one run at a time holds."""

import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

KEPT_DAYS = 30
_SUFFIX = ".sqlite"
_MOST_GROWTH = 2  # so a trial on a few scenes does not take over, and then remove, the journal of them all


def run_name(count: int, first_keys: Iterable[bytes]) -> str:
    return "-".join([str(count), *(key.hex()[:8] for key in first_keys)])


class Journal:
    """It is only a convenience: where it cannot be written, the run goes on without it."""

    def __init__(self, folder: Path, run: str, note: Callable[[str], None]) -> None:
        """`run` is from `run_name`."""
        self._folder, self._note, self._lock = folder, note, threading.Lock()
        self._database: sqlite3.Connection | None = None
        self.inherited = 0  # results of an earlier run
        self._disowned = False
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            _remove_old(folder)
            if not any(map(self._take_over, _left_by(run, folder))):
                self._open(folder / f"{run}-{uuid.uuid4().hex[:8]}{_SUFFIX}")
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)

    def get(self, key: bytes) -> bytes | None:
        rows = self._execute("SELECT result FROM results WHERE key = ?", key) if self.inherited else []
        return rows[0][0] if rows else None

    def put(self, key: bytes, result: bytes) -> None:
        if self._disowned:
            self._disowned = False
            self._execute("DELETE FROM results")
        self._execute("INSERT OR REPLACE INTO results VALUES (?, ?)", key, result)

    def disown(self) -> None:
        """The earlier results are not used, and go when the first new one comes, so that the two never mix."""
        self.inherited, self._disowned = 0, True

    def has_results(self) -> bool:
        return bool(self._execute("SELECT 1 FROM results LIMIT 1"))

    def close(self, finished: bool) -> None:
        worth_keeping = not finished and self.has_results()
        with self._lock:
            self._release(worth_keeping)

    def _take_over(self, path: Path) -> bool:
        try:
            self._open(path)
        except sqlite3.DatabaseError as error:
            self._release(keep=isinstance(error, sqlite3.OperationalError))  # held by another run, or else damaged
            return False
        return True

    def _open(self, path: Path) -> None:
        self._path = path
        self._database = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        self._database.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "BEGIN EXCLUSIVE; CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result BLOB); COMMIT;"
        )
        self.inherited = self._database.execute("SELECT count(*) FROM results").fetchone()[0]

    def _execute(self, statement: str, *values: bytes) -> list[tuple[bytes]]:
        with self._lock:
            try:
                return self._database.execute(statement, values).fetchall() if self._database else []
            except sqlite3.Error as error:
                self._give_up(error)
                return []

    def _give_up(self, error: Exception) -> None:
        """A full disk gets its room back, which the outputs may need."""
        self._release(keep=False)
        self._note(f"This run cannot be resumed, since {self._folder} does not keep its results: {error}")

    def _release(self, keep: bool) -> None:
        if self._database:
            self._database.close()
            self._database = None
            for path in () if keep else self._folder.glob(f"{self._path.name}*"):
                with suppress(OSError):  # Windows, if another run has just taken it over
                    path.unlink()


def _left_by(run: str, folder: Path) -> list[Path]:
    """The journals of this run, though some of its inputs may have been edited, added or removed. The likest first."""
    count, *keys = run.split("-")
    found = []
    for path in folder.glob(f"*{_SUFFIX}"):
        its_count, *its_keys = path.stem.split("-")
        if its_count.isdecimal() and (in_common := len({*keys} & {*its_keys})):
            fewer, more = sorted(map(int, (count, its_count)))
            found += [(-in_common, more - fewer, path)] if more <= _MOST_GROWTH * fewer else []
    return [path for *_, path in sorted(found)]


def _remove_old(folder: Path) -> None:
    for path in folder.glob(f"*{_SUFFIX}*"):
        with suppress(OSError):  # another run has just removed it
            if time.time() - path.stat().st_mtime > KEPT_DAYS * 24 * 3600:
                path.unlink()
