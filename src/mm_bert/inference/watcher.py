"""What a caller may see of a recording while it is scored."""

from collections.abc import Sequence
from typing import Protocol

from ..processing.processor import Clip
from .prediction import Prediction


class Watcher(Protocol):
    """Follows the scoring of a recording, and may raise to stop it."""

    def on_listening(self) -> None: ...

    def on_extracted(self, done: int, total: int) -> None: ...

    def on_scored(self, clips: Sequence[Clip], utterances: Sequence[Prediction]) -> None: ...
