"""The real data that the accuracy benchmarks share."""

from functools import cache

import numpy as np

import mm_bert
from mm_bert.data.access import iter_clips
from mm_bert.processing.alignment import even_intervals


@cache
def ravdess(data, label="label", word_times=True):
    features = {"vision": data / "ravdess" / "face.csv"}
    table = data / "ravdess" / "clips.csv"
    return mm_bert.load_dataset(table, columns={"label": label}, features=features, word_times=word_times)


def mosi_text(data):
    splits = mm_bert.load_dataset(data / "mosi" / "label.csv", modalities="text")
    return {split: list(iter_clips(clips)) for split, clips in splits.items()}


def paired_set(data, word_times=True):
    """Each MOSI sentence gets a RAVDESS voice from the same split, and the label 0.6 x its own + 0.4 x the voice's."""
    generator, splits = np.random.default_rng(0), mosi_text(data)
    for split, clips in splits.items():
        voices = list(iter_clips(ravdess(data, word_times=word_times)[split]))
        for clip, index in zip(clips, generator.integers(len(voices), size=len(clips)), strict=True):
            voice = voices[index]
            clip |= {"audio": voice["audio"], "label": 0.6 * clip["label"] + 0.4 * voice["label"]}
            if word_times:  # the sentence's words share the time in which the voice speaks
                spoken = even_intervals(
                    voice["word_times"].min(), voice["word_times"].max(), len(clip["text"].split())
                )
                clip |= {"audio_times": voice["audio_times"], "word_times": spoken}
    return splits
