"""Features that stand in a column each, such as OpenFace's action units."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from ...errors import InputError
from ..corpus import ReadOptions
from .columns import no_such_column


def matching(header: Sequence[str], pattern: str) -> list[str]:
    """The headers that fit a pattern such as "AU*", or any of "AU*|gaze_*", in the table's order."""
    parts = [part.strip() for part in pattern.split("|")]
    # Letter case counts, or AU* would take in a column called audio.
    return [name for name in header if any(fnmatchcase(name.strip(), part) for part in parts)]


def is_pattern(name: str) -> bool:
    return not set(name).isdisjoint("*?|")


def find_feature_columns(table: str, header: Sequence[str], name: str, options: ReadOptions) -> list[str]:
    """The headers of a modality that is a column each. Those of a trained model keep its order."""
    pattern, trained = options.columns.get(name), list(options.trained_columns.get(name, ()))
    if pattern is None:
        return trained if set(trained) <= set(header) else []
    if pattern in header or not is_pattern(pattern):
        return []
    if not (found := matching(header, pattern)):
        raise no_such_column(table, header, name, pattern)
    if twice := [each for each, count in Counter(found).items() if count > 1]:
        raise InputError(f"{table} has two columns called {twice[0]!r}. Rename or remove one.")
    return trained if set(trained) == set(found) else found


def describe_columns(names: Sequence[str]) -> str:
    return f"{names[0]} to {names[-1]} ({len(names)} columns)" if len(names) > 3 else ",".join(names)
