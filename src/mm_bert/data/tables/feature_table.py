"""Gives clips the features that a second table holds, in a column each."""

import glob
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...errors import InputError, name_some
from ...files.typed_values import as_float, as_text
from ...media.recording import is_media_file
from ...processing.named_features import feature_rows
from ..corpus import TURN_COLUMNS, Corpus, ReadOptions, SourceClip
from .columns import index_of_named
from .feature_columns import describe_columns, find_feature_columns
from .headers import HEADERS, plain
from .numbers import settle_numbers
from .split_files import files_by_split
from .table_files import Table, read_rows

KEY_ROLES = ("id", "path", "video_id", "clip_id")
NEVER_FEATURES = (*KEY_ROLES, "text", "label", "split", "group", "start", "end", *TURN_COLUMNS)


def add_feature_tables(corpus: Corpus, options: ReadOptions) -> None:
    for name, pattern in options.features.items():
        files = [Path(pattern)] if Path(pattern).is_file() else sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207
        if not files:
            raise InputError(f"There is no table {pattern} for the {name}.")
        if name in corpus.array_columns:
            raise InputError(f"The data has {name} features of its own, so --features {name}= would replace them.")
        by_split: dict[Any, Path] = files_by_split(files) if len(files) > 1 else {None: files[0]}
        for split, file in by_split.items():
            _join(corpus, [clip for clip in corpus.clips if split in (None, clip.split)], file, name, options)
        if missing := [clip.id for clip in corpus.clips if name not in clip.arrays]:
            corpus.notes.append(f"{len(missing)} clips have no row of {name} features: {name_some(missing)}.")
        corpus.array_columns += (name,)
        corpus.files += [*files, files[0].parent]
        corpus.options_taken |= {"key", "columns", "decimal_mark"}
        if corpus.columns:
            corpus.columns.used[name] = f"{describe_columns(corpus.feature_columns[name])} of {Path(pattern).name}"


def _join(corpus: Corpus, clips: list[SourceClip], file: Path, name: str, options: ReadOptions) -> None:
    key_headers = {plain(each) for role in KEY_ROLES for each in HEADERS[role]} | {plain(options.key or "id")}
    table = read_rows(file, lambda cells: len(key_headers.intersection(map(plain, cells))))
    keys = _key_columns(file.name, table.header, options.key)
    headers = _feature_headers(corpus, file.name, table, keys, name, options)
    settle_numbers(table, file.name, list(map(table.header.index, headers)), options.decimal_mark)
    earlier = corpus.feature_columns.setdefault(name, headers)
    if set(earlier) != set(headers):
        raise InputError(f"{file.name} has other columns than the other tables of {name} features.")

    indices, rows = {header: table.header.index(header) for header in earlier}, defaultdict(list)
    for _, cells in table.rows:
        key = _plain_key("_".join(as_text(cells[index]) for index in keys))
        rows[key].append({header: cells[index] for header, index in indices.items()})
    repeated = [key for key, own in rows.items() if len(own) > 1]
    if 0 < len(repeated) < len(rows) / 2:  # where most keys repeat, the rows are frames
        raise InputError(f"{file.name} has one row for most clips, and several for {name_some(repeated)}. Keep one.")

    owners = _owners(clips, rows.keys(), file.name, by_id=options.key is None)
    if not owners:
        raise InputError(
            f"No row of {file.name} belongs to a clip: its keys are like {name_some(list(rows))}, and the clips' "
            f"like {name_some([(clip.keys or [clip.id])[0] for clip in clips[:3]])}. Name a column that both tables "
            "have with --key."
        )
    for key, clip in owners.items():
        clip.arrays[name] = partial(feature_rows, rows[key], f"The {name} of {key!r} in {file.name}")


def _owners(clips: list[SourceClip], keys: Collection[str], table: str, by_id: bool) -> dict[str, SourceClip]:
    owners: dict[str, SourceClip] = {}
    for clip in clips:
        names = [_plain_key(each) for each in [*([clip.id] if by_id else []), *clip.keys]]
        names += [each.rpartition("/")[2] for each in names]  # the second table may leave out the folders
        if (key := next((each for each in names if each in keys), None)) is not None:
            if key in owners:
                raise InputError(
                    f"The row {key!r} of {table} fits two clips, {owners[key].id!r} and {clip.id!r}. Join by a column "
                    "that tells them apart with --key, or give a table for each split."
                )
            owners[key] = clip
    return owners


def _key_columns(table: str, header: Sequence[str], named: str | None) -> list[int]:
    if named:
        return [index_of_named(table, header, "key", named)]
    found = {
        role: index for role in KEY_ROLES for index, name in enumerate(header) if plain(name) in _spellings([role])
    }
    for roles in (["id"], ["video_id", "clip_id"], ["clip_id"], ["path"]):
        if found.keys() >= set(roles):
            return [found[role] for role in roles]
    raise InputError(f"{table} has no column id or path. Name a column that both tables have with --key.")


def _feature_headers(
    corpus: Corpus, file: str, table: Table, keys: list[int], name: str, options: ReadOptions
) -> list[str]:
    labels = [*corpus.label_columns, *(corpus.clips[0].extra_labels if corpus.clips else ())]
    pattern = options.columns.get(name)
    headers = find_feature_columns(file, table.header, name, options)
    if pattern and not headers:
        headers = [table.header[index_of_named(file, table.header, name, pattern)]]
    if leaked := [header for header in headers if header in labels]:
        raise InputError(f"The column {leaked[0]!r} is both a label and a feature. Narrow the pattern.")
    # By default, the numbers that the first table does not have too, since those may give the label away.
    others = _spellings(NEVER_FEATURES) | set(
        map(plain, [*labels, *(corpus.columns.unused if corpus.columns else ())])
    )
    headers = headers or [
        header
        for index, header in enumerate(table.header)
        if index not in keys
        and plain(header) not in others | {"", "unnamed0", "index"}
        and any(as_float(as_text(cells[index]).replace(",", ".")) is not None for _, cells in table.rows)
    ]
    if not headers:
        raise InputError(f"{file} has no column of numbers for the {name}. Name them: --columns '{name}=PATTERN'.")
    return headers


def _spellings(roles: Sequence[str]) -> set[str]:
    return {plain(spelling) for role in roles for spelling in HEADERS[role]}


def _plain_key(key: str) -> str:
    """A recording is the same clip as a .wav or an .mp4, and with either kind of slash."""
    key = key.replace("\\", "/").removeprefix("./")
    return key.rpartition(".")[0] if is_media_file(key) else key
