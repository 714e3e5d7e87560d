"""Hears a recording through, and says for each step whether someone speaks, and who."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..decoding import sound_blocks
from ..extractor import Extractor
from ..recording import Recording
from ..speech import STEP_SECONDS, runs_of_speech
from .changes import NOBODY, scores_by_voice, speakers_of_steps
from .clustering import voices_of
from .effort import without_effort
from .encoder import Spectrogram
from .sides import scores_by_side
from .windows import PHRASE_PAUSE, windows_over

ENOUGH_SPEECH = 4.0  # seconds; in less, no second voice is sought unless the user counts one


@dataclass(frozen=True)
class Heard:
    probabilities: np.ndarray  # that someone speaks, for each step
    speakers: np.ndarray  # a number for each step; NOBODY in pauses, and everywhere if speakers cannot be told

    @cached_property
    def changes(self) -> list[int]:
        """The steps at which another speaker takes over: in the middle of the pause, if there is one."""
        spoken = np.flatnonzero(self.speakers != NOBODY)
        before = np.flatnonzero(np.diff(self.speakers[spoken]))
        return ((spoken[before] + 1 + spoken[before + 1]) // 2).tolist()


def listen(recording: Recording, extractor: Extractor, on_block: Callable[[], object], count: int | None) -> Heard:
    """`count` fixes the number of speakers. `on_block` is called often, and may raise to stop the work."""
    spectrogram, blocks = Spectrogram(), _announced(sound_blocks(recording), on_block)
    probabilities = extractor.find_speech.probabilities(blocks if count == 1 else spectrogram.passing(blocks))
    phrases, speakers = runs_of_speech(probabilities, PHRASE_PAUSE), np.full(len(probabilities), NOBODY)
    for first, past in phrases:
        speakers[first:past] = 0
    if not phrases or count == 1:
        return Heard(probabilities, speakers)
    frames, is_spoken = spectrogram.frames(), speakers != NOBODY
    scores = scores_by_side(recording, is_spoken) if count in (None, 2) else None
    if scores is None and count is None and is_spoken.sum() * STEP_SECONDS < ENOUGH_SPEECH:
        return Heard(probabilities, speakers)
    if scores is None:
        if (encoder := extractor.speaker_encoder) is None:
            return Heard(probabilities, np.full_like(speakers, NOBODY))
        windows = without_effort(windows_over(phrases, frames, encoder, on_block))
        scores = scores_by_voice(windows, voices_of(windows, count), len(speakers))
    return Heard(probabilities, speakers_of_steps(scores, phrases, frames))


def _announced(blocks: Iterable[np.ndarray], on_block: Callable[[], object]) -> Iterator[np.ndarray]:
    for block in blocks:
        on_block()
        yield block
