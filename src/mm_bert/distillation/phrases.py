"""Cuts transcripts into phrases. A teacher's score for each shows the student which words carry the sentiment."""

import math
from collections.abc import Sequence

import numpy as np

from ..processing.processor import Clip

FEWEST_WORDS, MOST_WORDS = 3, 14
ENOUGH_CLIPS, MOST_CUTTINGS = 5000, 4  # fewer clips are cut several times, in other places


def phrases_of(clips: Sequence[Clip]) -> list[Clip]:
    """The cuts do not depend on a run's seed, so that all seeds share the teacher's scores."""
    generator, phrases = np.random.default_rng(0), []
    transcripts = [words for clip in clips if len(words := clip["text"].split()) > 2 * FEWEST_WORDS]
    for words in transcripts * min(MOST_CUTTINGS, math.ceil(ENOUGH_CLIPS / len(clips))):
        start = 0
        while len(words) - start >= FEWEST_WORDS:
            end = start + int(generator.integers(FEWEST_WORDS, MOST_WORDS, endpoint=True))
            phrases.append(" ".join(words[start:end]))
            start = end
    whole = {clip["text"] for clip in clips}
    return [{"text": phrase} for phrase in dict.fromkeys(phrases) if phrase not in whole]
