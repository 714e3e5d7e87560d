"""Turns a recording into a clip, a part at a time: its words, its voice and its face."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, replace
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np
import torch

from ..errors import InputError
from ..processing.alignment import even_intervals
from .recording import LONGEST_CLIP, Recording
from .settings import PARTS, ExtractorSettings

try:
    from .decoding import duration_of, has_pictures, pictures, read_sound, sound_blocks
    from .face import FaceEncoder
except ImportError as error:
    raise InputError(f'Recordings need the media extra ({error}). In a clone: pip install ".[media]"') from error

from .pretrained import pinned_revision
from .speech import Span, SpeechDetector
from .voice import VoiceEncoder
from .words import Whisper

__all__ = ["Extractor", "checked_duration", "duration_of", "has_pictures", "sound_blocks"]


class Extractor:
    """Makes `parts` of each clip. A part's model is loaded when it is first needed.

    Threads take turns: the speech detector, OpenCV's cascade and Whisper all keep state during a call.
    """

    def __init__(self, settings: ExtractorSettings, parts: Collection[str], device: Any = None) -> None:
        self.parts = [part for part in PARTS if part in parts]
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
    def speech_detector(self) -> SpeechDetector:
        return SpeechDetector()

    def find_speech(self, blocks: Iterable[np.ndarray]) -> list[Span]:
        with self.lock:
            return self.speech_detector(blocks)

    def load(self, parts: Collection[str] | None = None) -> None:
        """Load now, so that a fault in a model is not taken for a fault in a recording."""
        with self.lock:
            for part in self.parts if parts is None else parts:
                getattr(self, {"audio": "voice", "vision": "face", "words": "whisper"}[part])

    @torch.no_grad()
    def __call__(self, recording: Recording, text: str | None, parts: Collection[str]) -> dict[str, dict[str, Any]]:
        """Each part's columns. With no `text`, the words are transcribed."""
        duration = checked_duration(recording)
        sound = read_sound(recording) if set(parts) - {"vision"} else np.zeros(0)
        make = {
            "audio": lambda: self.voice(sound),
            "vision": lambda: self.face(pictures(recording, self.settings.face_rate)),
            "words": lambda: self._words(sound, text, duration),
        }
        with self.lock:
            return {part: make[part]() for part in parts}

    def _words(self, sound: np.ndarray, text: str | None, duration: float) -> dict[str, Any]:
        words = (self.whisper.transcribe(sound, self.find_speech([sound])) if text is None else text).split()
        if words and sound.any():
            return {"text": " ".join(words), "word_times": self.whisper.time_words(sound, words)}
        # With no sound to go by, the words share the time.
        return {"text": " ".join(words), "word_times": even_intervals(0, duration, len(words))}


def checked_duration(recording: Recording) -> float:
    if (duration := duration_of(recording)) > LONGEST_CLIP:
        raise InputError(
            f"{recording} lasts {duration:.0f} s, and a clip may last {LONGEST_CLIP:.0f}. Give start and end times."
        )
    return duration
