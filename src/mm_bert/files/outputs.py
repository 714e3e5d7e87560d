"""Writes files whole, and never over an input or anything else that an earlier run did not write."""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError, name_some
from .json_files import read_json_object

LOCK_FILE = ".mm_bert.lock"
DRAFTS_FOLDER = ".mm_bert_drafts"
MANIFEST_FILE = ".mm_bert_files.json"  # for each file that was written here, the hashes that it may have
FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the file's place in one step once it is really on disk."""
    draft = file.with_name(f".draft-{uuid.uuid4().hex}{file.suffix}")
    try:
        yield draft
        move_into_place(draft, file)
    finally:
        draft.unlink(missing_ok=True)


def move_into_place(draft: Path, file: Path) -> None:
    with draft.open("rb+") as handle:
        os.fsync(handle.fileno())
    draft.replace(file)


@contextmanager
def naming_full_disk(folder: str | Path, variable: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_full = error.errno in FULL_DISK or "Not enough disk space" in str(error)  # as `datasets` says it
        if not is_full or "Make room" in str(error):
            raise
        message = f"There is no room in {folder}. Make room, or set {variable} to a folder on another disk"
        raise OSError(error.errno or errno.ENOSPC, message) from error


def check_output_file(
    file: Path,
    suffixes: Collection[str],
    is_ours: Callable[[Path], bool],
    overwrite: bool,
    inputs: Iterable[object] = (),
) -> None:
    """`is_ours` tells a file that an earlier run wrote."""
    if file.suffix.lower() not in suffixes:
        raise InputError(f"{file} must end in {' or '.join(suffixes)}.")
    if file.exists():
        require_no_input(file, inputs)
        if file.stat().st_size and not is_ours(file):
            raise InputError(f"{file} exists, and mm_bert did not write it. Name another file.")
        if not overwrite:
            raise InputError(f"{file} exists. Name another file, or add --overwrite.")
    file.parent.mkdir(parents=True, exist_ok=True)


def require_no_input(output: Path, inputs: Iterable[object]) -> None:
    for each in (Path(str(each)).expanduser() for each in inputs if each):
        if output.exists() and each.exists() and output.samefile(each):
            raise InputError(f"{output} is an input of this run, so it cannot be the output. Name another.")


class OutputFolder:
    """A folder that one run holds at a time, and that may also hold files of the user's."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def held(self) -> Iterator[None]:
        """A run that fails before it writes leaves no folder behind."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"The output {self.path} is a file. Name a folder.")
        new_folders = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / LOCK_FILE, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another run is using {self.path}. Wait for it, or name another folder.") from None
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release
                (self.path / LOCK_FILE).unlink()
            lock.release()
            with suppress(OSError):
                for folder in new_folders:
                    folder.rmdir()

    def names(self) -> set[str]:
        """What is in the folder, apart from this class's own files."""
        found = {each.name for each in self.path.iterdir()} if self.path.is_dir() else set()
        return found - {LOCK_FILE, DRAFTS_FOLDER, MANIFEST_FILE}

    def require_replaceable(self, names: Iterable[str]) -> None:
        written = self._written()
        if foreign := [name for name in sorted(names) if self._is_foreign(name, written)]:
            raise InputError(
                f"{self.path} holds {name_some(foreign, 8)}, which no earlier run left as they are, and which this "
                "one would replace. Name another folder, or move them."
            )

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Gives a folder for drafts. They replace the earlier run's files once all are written."""
        drafts = self.path / DRAFTS_FOLDER
        shutil.rmtree(drafts, ignore_errors=True)  # what a killed run left
        drafts.mkdir()
        try:
            yield drafts
            new = {draft.name: [_hash(draft)] for draft in sorted(drafts.iterdir())}
            self.require_replaceable(new)
            old = self._written()
            # A run that is killed half way leaves files of both runs, so both are listed until then.
            self._list(drafts, old | {name: old.get(name, []) + hashes for name, hashes in new.items()})
            for name in old.keys() - new.keys():
                if not self._is_foreign(name, old):
                    (self.path / name).unlink(missing_ok=True)
            for name in new:
                move_into_place(drafts / name, self.path / name)
            self._list(drafts, new)
        finally:
            shutil.rmtree(drafts, ignore_errors=True)

    def _written(self) -> dict[str, list[str]]:
        listed = read_json_object(manifest) if (manifest := self.path / MANIFEST_FILE).exists() else {}
        return {name: hashes for name, hashes in listed.items() if name in self.names()}

    def _is_foreign(self, name: str, written: dict[str, list[str]]) -> bool:
        file = self.path / name
        return file.exists() and not (name in written and file.is_file() and _hash(file) in written[name])

    def _list(self, drafts: Path, files: dict[str, list[str]]) -> None:
        (drafts / MANIFEST_FILE).write_text(json.dumps(files, indent=2) + "\n")
        move_into_place(drafts / MANIFEST_FILE, self.path / MANIFEST_FILE)


def _hash(file: Path) -> str:
    with file.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()
