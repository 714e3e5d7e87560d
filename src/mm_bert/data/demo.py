"""Synthetic clips, generated from a seed. In half of them only the voice or the face settles the sentiment."""

import numpy as np

from .corpus import ARRAY_COLUMNS, Corpus, SourceClip

SEED = 0
SPEAKERS = {"train": 24, "validation": 5, "test": 8}
CLIPS_PER_SPEAKER = 25
WIDTHS = {"audio": 8, "vision": 6}
FRAME_RATES = {"audio": 12.5, "vision": 7.5}
CUE_STRENGTH = 1.5  # per unit of sentiment, against noise of 1

OPENINGS = ("", "well", "honestly", "i think", "to me", "in the end")
SUBJECTS = ("the film", "the ending", "the music", "her acting", "the story", "the whole show", "that scene")
CLOSINGS = ("", "", "overall", "you know", "this time")
PLAIN_VERDICTS = {
    -3: ("terrible", "awful", "horrible"),
    -2: ("bad", "boring", "poor"),
    -1: ("slow", "weak"),
    0: ("average", "ordinary"),
    1: ("decent", "pleasant"),
    2: ("good", "enjoyable", "lovely"),
    3: ("wonderful", "brilliant", "amazing"),
}
AMBIGUOUS_VERDICTS = ("something", "unbelievable", "unexpected", "different", "unreal")


def demo_corpus() -> Corpus:
    generator = np.random.default_rng(SEED)
    clips = []
    for split, speakers in SPEAKERS.items():
        for number in range(speakers):
            speaker = f"synthetic-{split}-{number}"
            clips += [_clip(generator, speaker, index, split) for index in range(CLIPS_PER_SPEAKER)]
    return Corpus("synthetic demo", clips, ARRAY_COLUMNS, synthetic=True)


def _clip(generator: np.random.Generator, speaker: str, index: int, split: str) -> SourceClip:
    is_ambiguous = index % 2 == 0
    label = int(generator.choice([-3, -2, 2, 3] if is_ambiguous else list(PLAIN_VERDICTS)))
    verdict = generator.choice(AMBIGUOUS_VERDICTS if is_ambiguous else PLAIN_VERDICTS[label])
    words = (
        f"{generator.choice(OPENINGS)} {generator.choice(SUBJECTS)} was {verdict} {generator.choice(CLOSINGS)}".split()
    )

    edges = np.append(0, generator.uniform(0.25, 0.5, len(words)).cumsum())
    arrays = {"word_times": np.column_stack([edges[:-1], edges[1:]])}
    start, end = arrays["word_times"][words.index(verdict)]
    carrier = generator.choice(list(WIDTHS)) if is_ambiguous else None
    for name, width in WIDTHS.items():
        starts = np.arange(0, edges[-1], 1 / FRAME_RATES[name])
        frames = generator.normal(size=(len(starts), width))
        if name == carrier:
            # While the verdict is spoken, feature 0 shows the sentiment and feature 1 the emphasis.
            frames[(start <= starts) & (starts < end), :2] += CUE_STRENGTH * np.array([label, 2])
        arrays |= {name: frames, f"{name}_times": np.column_stack([starts, starts + 1 / FRAME_RATES[name]])}
    readers = {name: array.copy for name, array in arrays.items()}
    return SourceClip(f"{speaker}_{index}", " ".join(words), label, speaker, split, words, arrays=dict(readers))
