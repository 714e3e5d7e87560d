"""Keeps each finished part of each clip on disk, so that a stopped extraction goes on where it was."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from ..files.caching import cached_until_changed
from ..files.outputs import replacing
from ..processing.features import DEGRADED_AUDIO
from .extractor import Extractor
from .recording import Recording


class CachedClip:
    def __init__(
        self, folder: Path, extractor: Extractor, recording: Recording, text: str | None, is_held_out: bool = False
    ) -> None:
        self.extractor, self.recording, self.text = extractor, recording, text
        stretch = [content_hash(recording), recording.start, recording.end]
        self.files = {}
        for part in extractor.parts_for(text):
            if part == DEGRADED_AUDIO and is_held_out:
                continue
            heard = {
                "audio": [recording.channel],
                DEGRADED_AUDIO: [recording.channel],
                "vision": [],
                "words": [recording.channel, text, extractor.times_words],
            }[part]
            key = xxhash.xxh3_128_hexdigest(json.dumps([part, stretch, heard, extractor.settings_of(part)]).encode())
            self.files[part] = folder / key[:2] / f"{key}.npz"

    @property
    def parts_to_make(self) -> list[str]:
        return [part for part, file in self.files.items() if not file.exists()]

    def extract(self) -> None:
        for part, columns in self.extractor(self.recording, self.text, self.parts_to_make).items():
            file = self.files[part]
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as draft:
                np.savez(draft, **columns)

    def read(self, part: str, column: str) -> Any:
        if part not in self.files:
            return None
        with np.load(self.files[part]) as columns:
            return columns.get(column)


def content_hash(recording: Recording) -> str:
    """By content, so that a file may be moved or copied. One that holds many clips is read once."""
    if recording.file is None:
        return _hash(recording)
    return _hash_of_file(recording.file)


@cached_until_changed
def _hash_of_file(file: Path) -> str:
    return _hash(Recording(file))


def _hash(recording: Recording) -> str:
    digest = xxhash.xxh3_128()
    with recording.open() as content:
        while block := content.read(2**20):
            digest.update(block)
    return digest.hexdigest()
