"""Keeps one converted copy of each source, and converts again when any file that it was read from changes."""

import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path

import datasets
import xxhash
from filelock import FileLock

from ..media.recording import is_media_file
from ..models.errors import InputError
from .builder import ClipBuilder
from .corpus import Corpus, ReadOptions
from .splits import complete_splits

SMALL_FILE = 2**24  # bytes


def cached_dataset(source: Path | str, options: ReadOptions, read: Callable[[], Corpus]) -> datasets.DatasetDict:
    identity = json.dumps([str(source), asdict(options)], sort_keys=True, default=str)
    folder = Path(datasets.config.HF_DATASETS_CACHE, "mm_bert", xxhash.xxh3_64_hexdigest(identity.encode()))
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / "files.json"
    with FileLock(folder.with_suffix(".lock")):
        if manifest.exists():
            builder = _builder(folder, _stamp(map(Path, json.loads(manifest.read_text()))))
            if builder.info.splits:
                return builder.as_dataset()

        sources = [source] if isinstance(source, Path) else []
        before_reading = _stamp(sources)
        corpus = read()
        files = list(dict.fromkeys([*sources, *corpus.files]))
        stamp = _stamp(files)
        if not corpus.clips:
            raise InputError(f"{source} holds no clips.")
        if _stamp(sources) != before_reading:
            raise InputError(f"{source} changed while it was being read. Try again once it is fully written.")
        splits_drawn = complete_splits(corpus, options.split_seed)

        shutil.rmtree(folder)  # an outdated copy, or the remains of a killed conversion
        builder = _builder(folder, stamp)
        builder.convert(corpus, splits_drawn)
        draft = manifest.with_suffix(".draft")
        draft.write_text(json.dumps([str(file) for file in files]))
        draft.replace(manifest)
        return builder.as_dataset()


def _builder(folder: Path, stamp: str) -> ClipBuilder:
    return ClipBuilder(cache_dir=str(folder), dataset_name="clips", config_name=stamp)


def _stamp(files: Iterable[Path]) -> str:
    """Changes with the files, and with the code that reads them."""
    digest = xxhash.xxh3_64(_code_stamp())
    for file in files:
        if not file.exists():
            digest.update(b"absent")
            continue
        status = file.stat()
        digest.update(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}".encode())
        # A small file can be rewritten within one tick of a coarse clock. Each clip's own are too many to read.
        if file.is_file() and file.suffix != ".npy" and not is_media_file(file) and status.st_size < SMALL_FILE:
            digest.update(file.read_bytes())
    return digest.hexdigest()


@cache
def _code_stamp() -> bytes:
    package = Path(__file__).parents[1]
    patterns = ("data/**/*.py", "media/*.py", "models/features.py", "models/alignment.py")
    modules = [module for pattern in patterns for module in sorted(package.glob(pattern))]
    return xxhash.xxh3_64_digest(b"".join(module.read_bytes() for module in modules))
