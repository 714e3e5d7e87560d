"""Remembers what was found in a file for as long as the file is unchanged."""

from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path

REMEMBERED_FILES = 2**16


def cached_until_changed[Result](read: Callable[[Path], Result]) -> Callable[[Path], Result]:
    @lru_cache(maxsize=REMEMBERED_FILES)
    def read_once(file: Path, *status: int) -> Result:
        return read(file)

    @wraps(read)
    def cached(file: Path) -> Result:
        status = file.stat()
        return read_once(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    return cached
