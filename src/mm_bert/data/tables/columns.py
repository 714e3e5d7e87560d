"""Decides what each of a table's columns is for."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ...errors import InputError, name_some
from ..corpus import TURN_COLUMNS
from .headers import HEADERS, TIMES, name_by_position, plain, without_unit
from .table_files import HeaderTest

NAMING_ROLES = {"id", "group", "video_id", "clip_id", "path", *TURN_COLUMNS}  # one column may serve several of these
SECOND_ROLES = ("video_id", "conversation", "speaker")  # of a column that may be named for the group
RECORDING_ROLES = (*TIMES, "channel")


def header_test(named: Mapping[str, str]) -> HeaderTest:
    """Counts the known columns in a row that may be the header."""
    essential = {plain(each) for role in ("text", "path") for each in (named.get(role), *HEADERS[role]) if each}
    essential.add(plain("annotation_id"))  # Label Studio's recordings may be in a column of any name
    known = {plain(each) for each in (*named.values(), *(each for some in HEADERS.values() for each in some)) if each}
    known |= essential

    def known_columns(cells: Sequence[Any]) -> int:
        found = known.intersection(plain(cell) for cell in cells if len(str(cell)) < 200)
        return 0 if found.isdisjoint(essential) else len(found)

    return known_columns


def check_named(named: Mapping[str, str]) -> None:
    roles_of: dict[str, list[str]] = {}
    for role, header in named.items():
        if role not in HEADERS:
            raise InputError(f"There is no column {role!r} to name. Choose from {', '.join(HEADERS)}.")
        roles = roles_of.setdefault(header.casefold(), [])
        roles.append(role)
        if header and len(roles) > 1 and not NAMING_ROLES.issuperset(roles):
            raise InputError(f"The column {header!r} is named twice, for {' and '.join(roles)}. Choose one.")


def find_columns(
    table: str, header: Sequence[str], named: Mapping[str, str], keeps_times: bool, reserved: Collection[str] = ()
) -> dict[str, int]:
    """The index of each role's column. Times and channels count only beside a path, or with `keeps_times`."""
    columns = {role: index_of_named(table, header, role, name) for role, name in named.items() if name}
    taken = set(columns.values()) - {columns.get(role) for role in ("video_id", *TURN_COLUMNS)}  # these serve twice
    taken |= {index for index, name in enumerate(header) if name in reserved}
    for role, spellings in HEADERS.items():
        if role not in named:
            free = {index: name for index, name in enumerate(header) if index not in taken or role in SECOND_ROLES}
            columns |= _usual_column(table, free, role, spellings)
    if "video_id" in columns and "group" not in named:
        columns.setdefault("group", columns["video_id"])
    if named.get("speaker") and "group" not in named:
        columns["group"] = columns["speaker"]
    if "conversation" in columns and "start" in columns and "turn" not in named and "path" not in columns:
        columns.setdefault("turn", columns["start"])
    _settle_times(table, header, columns, named)

    if "path" not in columns and not keeps_times:
        if idle := [role for role in RECORDING_ROLES if named.get(role)]:
            raise InputError(f"Naming the column for {idle[0]} has no effect: {table} has no column of recordings.")
        columns = {role: index for role, index in columns.items() if role not in RECORDING_ROLES}
    return columns


def no_such_column(table: str, header: Sequence[str], role: str, name: str) -> InputError:
    if header and all(each.startswith("column ") for each in header):
        return InputError(
            f"{table} has no header: its first row is a clip. Add a first row that names the columns, or name them by "
            f"their places, as in --columns 'text={name_by_position(0)},"
            f"label={name_by_position(1)}'. A column of recordings is called path."
        )
    mend = f" Name the right one: --columns {role}=NAME, or columns={{{role!r}: NAME}} in Python."
    mend += " If those are a clip's values, add a header." if role == "text" else ""
    return InputError(
        f"{table} has no column {name!r}; its columns are {name_some(header, 12)}.{mend if role in HEADERS else ''}"
    )


def index_of_named(table: str, header: Sequence[str], role: str, name: str) -> int:
    if header.count(name) == 1:
        return header.index(name)
    if found := _usual_column(table, dict(enumerate(header)), role, [name]):
        return found[role]
    raise no_such_column(table, header, role, name)


def _usual_column(table: str, header: Mapping[int, str], role: str, spellings: Sequence[str]) -> dict[str, int]:
    """The role with its column, or nothing."""
    names = {index: {plain(name), without_unit(name) if role in TIMES else ""} for index, name in header.items()}
    for spelling in spellings:
        found = [index for index, forms in names.items() if plain(spelling) in forms]
        if len(found) > 1:
            raise InputError(f"{table} has two columns called {spelling!r}. Rename or remove one.")
        if found:
            return {role: found[0]}
    return {}


def _settle_times(table: str, header: Sequence[str], columns: dict[str, int], named: Mapping[str, str]) -> None:
    # Beside a duration, an offset is where a clip starts. Beside an onset, it is where the clip ends.
    role = "end" if "start" in columns else "start"
    has_partner = ("start" in columns) != ("duration" in columns)
    if has_partner and role not in columns and role not in named:
        free = {index: name for index, name in enumerate(header) if index not in columns.values()}
        columns |= _usual_column(table, free, role, ["offset", "offset_time"])
    if named.get("duration") and named.get("end"):
        raise InputError("Name a column for the end or for the duration, and not for both.")
    if named.get("duration"):
        columns.pop("end", None)
    elif "end" in columns or "start" not in columns:  # alone, a duration describes the whole file
        columns.pop("duration", None)
