"""Reads a DataFrame, without importing pandas."""

from typing import Any, Protocol

from ..errors import InputError


class Frame(Protocol):
    """A pandas DataFrame, which is known by these two attributes."""

    @property
    def iloc(self) -> Any: ...

    @property
    def columns(self) -> Any: ...


def is_frame(data: object) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def records_of_frame(frame: Any) -> list[dict[str, Any]]:
    """With None for each of pandas' missing values. An index that has a name counts as a column."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if frame.columns.has_duplicates:
        raise InputError(f"The DataFrame has two columns called {frame.columns[frame.columns.duplicated()][0]!r}.")
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
