"""RAVDESS's recordings after a pause, over a telephone, and with kinds of noise that training does not make."""

import csv
from functools import cache

import numpy as np

from mm_bert.media.decoding import read_sound
from mm_bert.media.degrading import over_a_telephone, with_noise
from mm_bert.media.extractor import Extractor
from mm_bert.media.recording import SAMPLE_RATE, Recording, as_waveform
from mm_bert.media.settings import ExtractorSettings

NOISE_DECIBELS = 15  # below the recording
MEETINGS_AT_ONCE = 6


@cache
def meetings(data):
    return [read_sound(Recording(file)) for file in sorted((data / "meetings").glob("*.opus"))]


def babble(length, data, generator):
    """Real people talking at once."""
    chosen = generator.choice(len(meetings(data)), MEETINGS_AT_ONCE, replace=False)
    sounds = [meetings(data)[index] for index in chosen]
    return sum(np.roll(sound, generator.integers(len(sound)))[:length] / sound.std() for sound in sounds)


def buzz(length, data, generator):
    """A machine: the harmonics of a tone between 50 and 120 Hz."""
    phases = 2 * np.pi * generator.uniform(50, 120) * np.arange(length) / SAMPLE_RATE
    return sum(np.sin(number * phases + generator.uniform(0, 7)) / number**0.5 for number in range(1, 60))


def _noisy(kind):
    return lambda sound, *more: with_noise(sound, kind(len(sound), *more), NOISE_DECIBELS)


CONDITIONS = {
    "after 3 s of near silence": lambda sound, _, generator: np.r_[generator.normal(0, 3e-4, 3 * SAMPLE_RATE), sound],
    "over a telephone": lambda sound, *_: over_a_telephone(sound),
    "with babble at 15 dB": _noisy(babble),
    "with a buzz at 15 dB": _noisy(buzz),
}


def heard_in(condition, data, split, processor):
    """The split's clips, with the features that the processor's own extractors give in that condition."""
    parts = ["audio", "words"] if processor.word_aligned else ["audio"]
    extractor, generator = (
        Extractor(ExtractorSettings.from_dict(processor.extractors), parts),
        np.random.default_rng(0),
    )
    with (data / "ravdess" / "clips.csv").open() as lines:
        rows = [row for row in csv.DictReader(lines) if row["split"] == split]
    clips = []
    for row in rows:
        sound = CONDITIONS[condition](read_sound(Recording(data / "ravdess" / row["path"])), data, generator)
        found = extractor(Recording(as_waveform(sound.astype(np.float32), SAMPLE_RATE)), row["text"], parts)
        clips.append({"text": row["text"], "label": float(row["label"])} | found["audio"] | found.get("words", {}))
    return clips
