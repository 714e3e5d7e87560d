"""The standard corpora: their sizes, by which they are recognised, and their scales."""

from collections import Counter
from collections.abc import Mapping

from ...files.typed_values import as_float
from ...targets.number import CH_SIMS, CH_SIMS_RANGE
from ..corpus import Corpus

MELD = "MELD"
STANDARD_SIZES = {
    "CMU-MOSI": {"train": 1284, "validation": 229, "test": 686},
    "CMU-MOSEI": {"train": 16326, "validation": 1871, "test": 4659},
    CH_SIMS: {"train": 1368, "validation": 456, "test": 457},
    MELD: {"train": 9989, "validation": 1109, "test": 2610},
}
LABEL_RANGES = {CH_SIMS: list(CH_SIMS_RANGE)}


def recognise_corpus(corpus: Corpus) -> str | None:
    """The research formats each lose a few clips. A user's table could be anything, so it must match exactly."""
    sizes = Counter(clip.split or "" for clip in corpus.clips)
    has_mmsas_ids = corpus.columns is not None and corpus.columns.used.keys() >= {"video_id", "clip_id"}
    may_lack_clips = not corpus.format.endswith("table") or (has_mmsas_ids and len(sizes) == 3)
    for name, standard in STANDARD_SIZES.items():
        is_near = all(split and abs(size / standard[split] - 1) < 0.07 for split, size in sizes.items())
        low, high = LABEL_RANGES.get(name, (-3, 3))
        fits = name not in LABEL_RANGES or all(low <= (as_float(clip.label) or 0) <= high for clip in corpus.clips)
        if fits and (sizes == standard or (is_near and may_lack_clips)):
            return name
    return corpus.name


def describe_other_sizes(corpus: str | None, sizes: Mapping[str, int]) -> str | None:
    standard = STANDARD_SIZES.get(corpus or "", {})
    other = [
        f"{split} has {size} of {standard[split]}"
        for split, size in sizes.items()
        if size != standard.get(split, size)
    ]
    if not other:
        return None
    return f"These are not {corpus}'s standard clips ({', '.join(other)}), so published figures do not compare."
