"""Finds the recordings that a table names without their folder or ending, or by their address on another machine."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from ...errors import InputError, name_some
from ...media.recording import is_media_file
from .cells import local_file

ANY_MEDIA_NAME = "*"  # among a corpus's files, it stands for all that a search of the folder would find
ADDRESS = re.compile(r"[a-z][a-z\d]+://|/data/(upload|local-files)/", re.IGNORECASE)
ABSOLUTE_PATH = re.compile(r"([a-z]:)?/", re.IGNORECASE)
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio puts one before the name of each upload
# Corpora often keep their tables in one folder, and their recordings in another beside it.
MEDIA_FOLDER = re.compile(r"audio|video|wav|recordings|clips|media", re.IGNORECASE)


def name_in_address(name: str) -> str:
    """The path within an address such as /data/local-files/?d=calls/a.wav. Nothing is ever fetched from it."""
    if not ADDRESS.match(name):
        return name.replace("\\", "/")
    path = unquote(name.partition("?d=")[2] or name.partition("?")[0]).replace("\\", "/")
    return "/" + path.rpartition("://")[2].lstrip("/")


def find_recordings(names: Sequence[str], folder: Path, table: str, looks_beside: bool) -> dict[str, Path]:
    """The file of each name that is no file in `folder`, where one can be found."""
    lost = [name for name in dict.fromkeys(names) if name and not local_file(name, folder).is_file()]
    if len(lost) < len(set(filter(None, names))):
        # The table's paths are right, so a file of the same name in another folder is another recording.
        lost = [name for name in lost if not is_media_file(name) or ADDRESS.match(name)]
    found = _search(lost, [folder], table) if lost else {}
    if lost and not found and looks_beside:
        beside = [each for each in folder.parent.glob("*/") if MEDIA_FOLDER.match(each.name) and each != folder]
        found = _search(lost, sorted(beside), table)
    return found


def _search(names: list[str], folders: list[Path], table: str) -> dict[str, Path]:
    files: dict[str, list[Path]] = defaultdict(list)
    for file in files_under(folders):
        for key in {_plain(file.name), _plain(file.stem)}:
            files[key].append(file)
    found: dict[str, Path] = {}
    owners: dict[Path, str] = {}
    for name in names:
        if len(matches := _best_matches(name_in_address(name), files)) > 1:
            raise InputError(
                f"{name!r} in {table} fits several recordings: {name_some(list(map(str, matches)))}. Say which "
                "folder is meant with --recordings FOLDER, or give the whole names."
            )
        if matches and name_in_address(owners.setdefault(matches[0], name)) != name_in_address(name):
            raise InputError(
                f"{owners[matches[0]]!r} and {name!r} in {table} both fit the recording {matches[0]}. Give each its "
                "own file's path."
            )
        found |= dict.fromkeys([name], matches[0]) if matches else {}
    return found


def _best_matches(name: str, files: dict[str, list[Path]]) -> list[Path]:
    """The files whose paths end with the name. Of a path on another machine, the most that can be found counts."""
    *folders, last = map(_plain, PurePosixPath(name).parts or [""])
    is_foreign = ABSOLUTE_PATH.match(name) is not None
    candidates = files.get(last) or (files.get(UPLOAD_PREFIX.sub("", last), []) if is_foreign else [])
    for depth in range(len(folders), -1, -1) if is_foreign else [len(folders)]:
        wanted = folders[len(folders) - depth :]
        if matches := [file for file in candidates if list(map(_plain, file.parts[-1 - depth : -1])) == wanted]:
            return matches
    return []


def _plain(name: str) -> str:
    """Windows ignores letter case, and Label Studio writes spaces as underscores."""
    return name.casefold().replace(" ", "_")


def files_under(folders: list[Path]) -> Iterator[Path]:
    """By their endings alone, since the table and not the folder says which files are wanted."""
    visited = set()
    for top in folders:
        for folder, inner, names in top.walk(follow_symlinks=True):
            is_new = folder.resolve() not in visited  # links may lead in a circle
            visited.add(folder.resolve())
            inner[:] = sorted(name for name in inner if is_new and not name.startswith("."))
            yield from (folder / name for name in sorted(names) if is_new and is_media_file(name))
