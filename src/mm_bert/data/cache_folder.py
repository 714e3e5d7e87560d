"""Where converted data and extracted features are kept, and how to be rid of them."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import datasets
from filelock import FileLock, Timeout

from ..errors import InputError


def cache_folder() -> Path:
    return Path(datasets.config.HF_DATASETS_CACHE, "mm_bert")


def features_folder() -> Path:
    return cache_folder() / "recordings"


def teachers_folder() -> Path:
    return cache_folder() / "teachers"


def cache_sizes() -> dict[str, int]:
    """In bytes."""
    sizes = {"converted data": 0, "extracted features": 0, "teachers' scores": 0}
    kinds = {features_folder(): "extracted features", teachers_folder(): "teachers' scores"}
    for file in filter(Path.is_file, cache_folder().rglob("*")):
        kind = next((kinds[folder] for folder in file.parents if folder in kinds), "converted data")
        sizes[kind] += file.stat().st_size
    return sizes


def clear_cache() -> None:
    with ExitStack() as locks:
        try:
            for file in cache_folder().glob("*.lock"):
                locks.enter_context(FileLock(file, blocking=False))
        except Timeout:
            raise InputError("Another run is writing to the cache. Wait for it to finish loading.") from None
        for folder in filter(Path.is_dir, cache_folder().glob("*")):
            shutil.rmtree(folder)
