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


def cache_sizes() -> dict[str, int]:
    """In bytes."""
    sizes = {"converted data": 0, "extracted features": 0}
    for file in filter(Path.is_file, cache_folder().rglob("*")):
        sizes["extracted features" if features_folder() in file.parents else "converted data"] += file.stat().st_size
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
