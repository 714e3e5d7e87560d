"""What the package raises, or warns with, when the fault lies in its input."""

from collections.abc import Sequence


class InputError(ValueError):
    """A mistake that the user can mend. The message names the cause."""


class InputWarning(UserWarning):
    """Input that was used, but not quite as given."""


def name_some(names: Sequence[object], most: int = 3) -> str:
    """List the first few names and count the rest."""
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
