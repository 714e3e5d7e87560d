"""Turns a recording into a clip, a part at a time: its words, its voice and its face."""

import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np
import torch

from ..errors import InputError, InputWarning
from ..processing.alignment import even_intervals
from ..processing.features import DEGRADED_AUDIO
from .recording import LONGEST_CLIP, Recording
from .settings import PARTS, ExtractorSettings

try:
    from .decoding import channel_count, cut_short, duration_of, read_sound, sound_blocks
    from .face import FaceEncoder
    from .pictures import has_pictures, pictures
    from .spoken_words import split_words
except ImportError as error:
    raise InputError(f'Recordings need the media extra ({error}). In a clone: pip install ".[media]"') from error

from .pretrained import pinned_revision
from .speakers.encoder import SpeakerEncoder
from .speech import SpeechDetector
from .voice import VoiceEncoder
from .words import Whisper

__all__ = [
    "Extractor",
    "channel_count",
    "checked_duration",
    "cut_short",
    "duration_of",
    "has_pictures",
    "sound_blocks",
]

LANGUAGE_SAMPLES = 8  # clips
MOST_WORDS_A_SECOND, FEWEST_WORDS_A_SECOND = 10, 0.2  # of a transcript that may be its recording's
ENOUGH_SPEECH = 15  # seconds, to call a transcript too short


class Extractor:
    """Makes `parts` of each clip, for any number of threads. A part's model is loaded when it is first needed."""

    def __init__(
        self, settings: ExtractorSettings, parts: Collection[str], device: Any = None, times_words: bool = True
    ) -> None:
        self.parts, self.times_words = [part for part in PARTS if part in parts], times_words
        self.device = device or torch.accelerator.current_accelerator(check_available=True) or "cpu"
        for model, revision, *_ in map(PARTS.__getitem__, self.parts):
            pinned = pinned_revision(getattr(settings, model), getattr(settings, revision))
            settings = replace(settings, **{revision: pinned})  # type: ignore[arg-type]
        self.settings = settings
        self.lock = RLock()

    def settings_of(self, *parts: str) -> dict[str, Any]:
        values = asdict(self.settings)
        return {name: values[name] for part in parts for name in PARTS[part]}

    @cached_property
    def voice(self) -> VoiceEncoder:
        return VoiceEncoder(self.settings, self.device)

    @cached_property
    def face(self) -> FaceEncoder:
        return FaceEncoder(self.settings, self.device)

    @cached_property
    def whisper(self) -> Whisper:
        return Whisper(self.settings, self.device)

    @cached_property
    def find_speech(self) -> SpeechDetector:
        return SpeechDetector()

    @property
    def speaker_encoder(self) -> SpeakerEncoder | None:
        """None, with a warning, where its weights cannot be had. Recordings are then still scored."""
        with self.lock:
            return self._speaker_encoder

    @cached_property
    def _speaker_encoder(self) -> SpeakerEncoder | None:
        try:
            return SpeakerEncoder()
        except InputError as error:
            warnings.warn(f"Speakers are not told apart by voice. {error}", InputWarning, stacklevel=2)
            return None

    def load(self, parts: Collection[str] | None = None) -> None:
        """Load now, so that a fault in a model is not taken for a fault in a recording."""
        with self.lock:
            for part in self.parts if parts is None else parts:
                getattr(self, {"audio": "voice", DEGRADED_AUDIO: "voice", "vision": "face", "words": "whisper"}[part])

    def parts_for(self, text: str | None) -> list[str]:
        """A transcript that need not be timed needs no Whisper."""
        return [part for part in self.parts if part != "words" or text is None or self.times_words]

    @torch.no_grad()
    def settle_language(self, recordings: Sequence[Recording]) -> None:
        """If none was named, take the language that a sample of the recordings is in."""
        if self.settings.language is not None:
            return
        shares: Counter[str] = Counter({"en": 1e-9})
        for recording in recordings[:: max(1, len(recordings) // LANGUAGE_SAMPLES)][:LANGUAGE_SAMPLES]:
            with suppress(InputError):  # reported when its turn comes
                sound = read_sound(replace(recording, end=recording.start + min(duration_of(recording), 30)))
                shares.update(self.whisper.language_shares(sound) if self.find_speech([sound]) else {})
        self.settings = replace(self.settings, language=shares.most_common(1)[0][0])

    @torch.no_grad()
    def __call__(self, recording: Recording, text: str | None, parts: Collection[str]) -> dict[str, dict[str, Any]]:
        """Each part's columns. With no `text`, the words are transcribed."""
        duration = checked_duration(recording)
        self.load(parts)
        sound = read_sound(recording) if set(parts) - {"vision"} else np.zeros(0)
        make = {
            "audio": lambda: self.voice(sound),
            DEGRADED_AUDIO: lambda: self.voice.degraded_copy(sound),
            "vision": lambda: self.face(pictures(recording, self.settings.face_rate)),
            "words": lambda: self._words(sound, text, duration),
        }
        return {part: make[part]() for part in parts}

    def misfit(self, recording: Recording, text: str) -> str | None:
        """Says so if a transcript cannot be this recording's."""
        words = len(split_words(text))
        duration = duration_of(recording)
        if words > 3 + MOST_WORDS_A_SECOND * duration:
            return f"The transcript has {words} words for {duration:.1f} s of sound."
        if duration > ENOUGH_SPEECH and words < FEWEST_WORDS_A_SECOND * duration:
            spoken = sum(end - start for start, end in self.find_speech(sound_blocks(recording)))
            if spoken > ENOUGH_SPEECH and words < FEWEST_WORDS_A_SECOND * spoken:
                return f"The transcript has {words} words for {spoken:.0f} s of speech."
        return None

    def words_to_time(self, text: str) -> list[str]:
        """The words that a clip's `word_times` are those of."""
        return split_words(text) if self.settings.method >= 3 else text.split()  # a saved model keeps its features

    def times_between_spaces(self, text: str, word_times: np.ndarray) -> np.ndarray:
        """From a clip's `word_times`, those of `text.split()`, for a user who has split the words already."""
        counts = np.array([len(self.words_to_time(phrase)) for phrase in text.split()], int)
        return np.column_stack([word_times[counts.cumsum() - counts, 0], word_times[counts.cumsum() - 1, 1]])

    def _words(self, sound: np.ndarray, text: str | None, duration: float) -> dict[str, Any]:
        language = self.settings.language or "en"
        if text is None:
            text, language = self.whisper.transcribe(sound, self.find_speech([sound]), language)
        words = self.words_to_time(text)
        columns: dict[str, Any] = {"text": " ".join(text.split()), "language": language}
        if self.times_words and words and sound.any():
            columns["word_times"] = self.whisper.time_words(sound, words, language)
        elif self.times_words:  # with no sound to go by, the words share the time
            columns["word_times"] = even_intervals(0, duration, len(words))
        return columns


def checked_duration(recording: Recording) -> float:
    if (duration := duration_of(recording)) > LONGEST_CLIP:
        raise InputError(
            f"{recording} lasts {duration:.0f} s, and one transcript may cover {LONGEST_CLIP:.0f}. Give start and end "
            "times, or subtitles, or leave the transcript out."
        )
    return duration
