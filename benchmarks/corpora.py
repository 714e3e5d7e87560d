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
            clip |= _spoken_in(voice, clip, word_times) | {"label": 0.6 * clip["label"] + 0.4 * voice["label"]}
    return splits


def irony_set(data, word_times=True):
    """Half of MOSI's sentences get an angry or disgusted voice, which negates the label. The rest get any other."""
    generator, splits = np.random.default_rng(0), mosi_text(data)
    for split, clips in splits.items():
        voices = {True: [], False: []}
        for voice in iter_clips(ravdess(data, "emotion", word_times)[split]):
            voices[voice["label"] in ("angry", "disgust")].append(voice)
        for clip in clips:
            is_ironic = generator.random() < 0.5
            voice = voices[is_ironic][generator.integers(len(voices[is_ironic]))]
            clip |= _spoken_in(voice, clip, word_times) | {"label": -clip["label"] if is_ironic else clip["label"]}
    return splits


def _spoken_in(voice, clip, word_times):
    if not word_times:
        return {"audio": voice["audio"]}
    # The sentence's words share the time in which the voice speaks.
    spoken = even_intervals(voice["word_times"].min(), voice["word_times"].max(), len(clip["text"].split()))
    return {"audio": voice["audio"], "audio_times": voice["audio_times"], "word_times": spoken}


def mosi_with_noise(data, draw):
    """Each video gets a random offset, 512 wide, and each clip eight rows of that offset plus noise."""
    generator, splits, offsets = np.random.default_rng(draw), mosi_text(data), {}
    for clip in (clip for clips in splits.values() for clip in clips):
        offset = offsets.setdefault(clip["group"], generator.normal(size=512))
        clip["audio"] = (offset + generator.normal(size=(8, 512))).astype(np.float32)
    return splits


@cache
def iemocap(data):
    """Each turn has its words and eight measures of its prosody."""
    return mm_bert.load_dataset(data / "iemocap" / "clips.csv", features={"audio": data / "iemocap" / "prosody.csv"})
