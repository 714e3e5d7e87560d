"""Keeps the rows of a long job on disk as they are made, so that memory stays flat and a stopped job goes on."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from ...errors import InputError
from ...files.json_files import to_json
from ...files.results import write_results


class Journal:
    """A line of JSON for each input. One that was not finished, or whose key has changed, is scored again."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.order: list[int] = []  # the offsets of this run's lines
        self.finished: dict[str, int] = {}
        offset = file.seek(0)
        for line in file:
            if not line.endswith(b"\n"):  # a run was killed while it wrote this
                break
            if (key := json.loads(line)["key"]) is not None:
                self.finished[key] = offset
            offset += len(line)
        file.truncate(offset)

    def reuse(self, key: str) -> None:
        self.order.append(self.finished[key])

    def add(self, rows: list[dict[str, Any]], key: str | None = None) -> None:
        """Rows with no key are not used again."""
        self.order.append(self.file.seek(0, os.SEEK_END))
        self.file.write(f"{to_json({'key': key, 'rows': rows})}\n".encode())
        self.file.flush()

    def rows(self) -> Iterator[dict[str, Any]]:
        for offset in self.order:
            self.file.seek(offset)
            yield from json.loads(self.file.readline())["rows"]


@contextmanager
def journal_for(output: Path) -> Iterator[Journal]:
    """Writes `output` at the end. If the job stops before that, the journal stays beside it."""
    path, lock = (output.with_name(f".{output.name}.{ending}") for ending in ("unfinished", "lock"))
    try:
        with FileLock(lock, blocking=False), path.open("ab+") as file:
            journal = Journal(file)
            yield journal
            write_results(output, journal.rows)
    except Timeout:
        raise InputError(f"Another run is writing {output}. Wait for it, or name another file.") from None
    path.unlink()
    lock.unlink(missing_ok=True)
