"""Keeps one converted copy of each source, and converts again when any file that it was read from changes.

The cache of `datasets` alone goes by a builder's arguments, and would silently serve the copy of an edited file.
"""

import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import datasets
import xxhash
from filelock import FileLock

from ..errors import InputError
from ..files.outputs import naming_full_disk, replacing
from ..media.recording import contents_of, is_media_file
from .builder import ClipBuilder
from .cache_folder import cache_folder
from .corpus import Corpus, FileOptions, ReadOptions
from .facts import DataFacts
from .recognise import PICKLE_SUFFIXES
from .tables.folders import ANY_RECORDING
from .tables.recording_files import ANY_MEDIA_NAME, files_under
from .tables.table_files import TABLE_READERS

MANIFEST = "manifest.json"  # what the copy was made from, and its facts
DATA_SUFFIXES = {*TABLE_READERS, *PICKLE_SUFFIXES, ".csd", ".py", ".annotprocessed"}
SMALL_FILE = 2**24  # bytes

Reader = Callable[[], tuple[Corpus, DataFacts]]


def cached_dataset(source: Any, options: ReadOptions, read: Reader) -> tuple[datasets.DatasetDict, DataFacts]:
    """`source` is a name, a path, or a dict of paths."""
    # Commands differ in what they do with recordings and unlabelled clips. A source with neither needs one copy.
    plain, particular = (_folder(source, options, kind) for kind in (FileOptions, ReadOptions))
    with naming_full_disk(plain.parent, "HF_DATASETS_CACHE"), FileLock(plain.with_suffix(".lock")):
        for folder in (plain, particular):
            if (folder / MANIFEST).exists():
                manifest = json.loads((folder / MANIFEST).read_text())
                builder = _builder(folder, _stamp(map(Path, manifest["files"])))
                if builder.info.splits:
                    return builder.as_dataset(), DataFacts.from_json(manifest["facts"])

        given = source.values() if isinstance(source, dict) else [source]
        sources = [each for each in given if isinstance(each, Path)]
        before_reading = _stamp(sources)
        corpus, facts = read()
        if _stamp(sources) != before_reading:
            raise InputError(f"{source} changed while it was being read. Try again once it is fully written.")
        files = list(dict.fromkeys([*sources, *corpus.files]))
        folder = particular if corpus.lists_recordings or corpus.unlabelled else plain
        shutil.rmtree(folder, ignore_errors=True)  # an outdated copy, or the remains of a killed conversion
        builder = _builder(folder, _stamp(files))
        builder.convert(corpus, facts)
        with replacing(folder / MANIFEST) as draft:  # last, so that the copy counts whole or not at all
            draft.write_text(json.dumps({"files": list(map(str, files)), "facts": builder.facts.to_json()}))
        return builder.as_dataset(), builder.facts


def dataset_in_memory(read: Reader) -> tuple[datasets.DatasetDict, DataFacts]:
    """What a program holds may change unseen, so no copy of it is kept."""
    with naming_full_disk(gettempdir(), "TMPDIR"), TemporaryDirectory() as folder:
        builder = _builder(Path(folder), "default")
        builder.convert(*read())
        return builder.as_dataset(in_memory=True), builder.facts


def _folder(source: Any, options: ReadOptions, kind: type[FileOptions]) -> Path:
    values = [getattr(options, entry.name) for entry in fields(kind) if entry.name != "cpu"]
    identity = json.dumps([source, values], default=str)
    return cache_folder() / xxhash.xxh3_64_hexdigest(identity.encode())


def _builder(folder: Path, stamp: str) -> ClipBuilder:
    return ClipBuilder(cache_dir=str(folder), dataset_name="clips", config_name=stamp)


def _stamp(files: Iterable[Path]) -> str:
    """Changes with the files, and with the code that reads them."""
    digest = xxhash.xxh3_64(_code_stamp())
    for file in files:
        if file.name == ANY_RECORDING:  # with the files that are left out, since a note names them
            digest.update(str(contents_of(file.parent)).encode(errors="replace"))
            continue
        if file.name == ANY_MEDIA_NAME:
            digest.update(str(list(files_under([file.parent]))).encode(errors="replace"))
            continue
        if not file.exists():
            digest.update(b"absent")
            continue
        if file.is_dir():  # by its data files alone, since a run or a note may be saved beside them
            digest.update(str(sorted(each.name for each in file.iterdir() if each.suffix in DATA_SUFFIXES)).encode())
            continue
        status = file.stat()
        digest.update(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}".encode())
        # A small file can be rewritten within one tick of a coarse clock. Each clip's own are too many to read.
        if file.suffix != ".npy" and not is_media_file(file) and status.st_size < SMALL_FILE:
            digest.update(file.read_bytes())
    return digest.hexdigest()


@cache
def _code_stamp() -> bytes:
    package = Path(__file__).parents[1]
    patterns = ("data/**/*.py", "media/**/*.py", "processing/*.py", "targets/class_names.py", "files/*.py")
    modules = [module for pattern in patterns for module in sorted(package.glob(pattern))]
    return xxhash.xxh3_64_digest(b"".join(module.read_bytes() for module in modules))
