"""What a caller may see of a recording while it is scored."""

from collections.abc import Sequence

from ..libraries.threads import stop_if_abandoned
from ..processing.processor import Clip


class Watcher:
    """Subclass this to follow the scoring of a recording. A method may raise to stop it."""

    def on_listening(self) -> None:
        """A block of sound is about to be searched for speech."""
        stop_if_abandoned()

    def on_extracted(self, done: int, total: int) -> None:
        """One more utterance has its words and features."""

    def on_scored(self, clips: Sequence[Clip]) -> None:
        """These clips, one for each of some more utterances, have been scored."""


UNWATCHED = Watcher()
