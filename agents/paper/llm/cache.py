"""Answers kept on disk, so that a stopped run resumes and a repeated one is free."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs

from carla_ast.errors import InputError


class AnswerCache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("PRAGMA synchronous = OFF")
        database.execute("PRAGMA journal_mode = PERSIST")
        database.execute("CREATE TABLE IF NOT EXISTS answers (request TEXT PRIMARY KEY, answer TEXT)")

    def get(self, request: str) -> str | None:
        row = self._database.execute("SELECT answer FROM answers WHERE request = ?", (request,)).fetchone()
        return row[0] if row else None

    def put(self, request: str, answer: str) -> None:
        self._database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (request, answer))


@contextmanager
def open_cache(folder: Path | None) -> Iterator[AnswerCache]:
    path = (folder or platformdirs.user_cache_path("carla-ast")).expanduser() / "llm-answers.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            yield AnswerCache(database)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"Cannot keep answers in {path}: {error}. Give another --method-arg cache=FOLDER.") from None
