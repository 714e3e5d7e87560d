"""The standard sizes of the two corpora, by which they are recognised."""

from collections import Counter

from .corpus import Corpus

STANDARD_SIZES = {
    "CMU-MOSI": {"train": 1284, "validation": 229, "test": 686},
    "CMU-MOSEI": {"train": 16326, "validation": 1871, "test": 4659},
}


def recognise_corpus(corpus: Corpus) -> str | None:
    """The research formats each lose a few clips. A table could be anything, so it must match exactly."""
    sizes = Counter(clip.split or "" for clip in corpus.clips)
    for name, standard in STANDARD_SIZES.items():
        is_near = all(split and abs(size / standard[split] - 1) < 0.07 for split, size in sizes.items())
        if sizes == standard or (is_near and not corpus.format.endswith("table")):
            return name
    return None
