"""Sentiment from words, voice and face. Importing the package registers its Auto classes and its pipeline.

The public names are in `api`. It takes seconds to load torch, so it waits until the program uses one of those names or
imports transformers. The command can thus answer `--help` at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .libraries.import_hook import import_after
from .libraries.telemetry import turn_off_telemetry

__version__ = "0.3.0"

if TYPE_CHECKING:
    from .api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("_") and name != "__all__":  # tools probe every module for names such as __wrapped__
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".api", __name__), name)

    def __dir__() -> list[str]:
        return sorted(__getattr__("__all__"))


turn_off_telemetry()
import_after("transformers", "mm_bert.api")
