"""MAG-BERT's pickles and MISA's and MMIM's caches: lists of (inputs, label, id), told apart by their inputs."""

import re
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from ...errors import InputError
from ...files.typed_values import as_text
from ...processing.features import MODALITIES
from ..corpus import Corpus, SourceClip
from .sdk import MOSEI_VISION_WIDTH, PAUSE, SEGMENT_ID, mosi_clip_id, sentiment_of

# By the number of inputs: the format, where its words are, and what a row is. Vision is second and audio third.
LAYOUTS = {3: ("MAG-BERT", 0, "word"), 4: ("MISA", 3, "word"), 6: ("MMIM", 3, "frame")}
NUMBERED_ID = re.compile(r"(.+)_\d+")


def is_clip_list(value: Any) -> bool:
    entry = value[0] if isinstance(value, list) and value else None
    return isinstance(entry, tuple | list) and len(entry) == 3 and _size(entry[0]) in LAYOUTS


def read_clip_lists(splits: dict[Any, list[Any]]) -> Corpus:
    first_inputs = next(iter(splits.values()))[0][0]
    format, words_at, kind = LAYOUTS[len(first_inputs)]
    corpus = Corpus(format, [], MODALITIES, dict.fromkeys(MODALITIES, kind))
    for split, entries in splits.items():
        for inputs, label, raw_id in entries:
            clip_id = as_text(raw_id)
            if len(inputs) != len(first_inputs):
                raise InputError(
                    f"Clip {clip_id!r} has {len(inputs)} inputs, and {format}'s have {len(first_inputs)}."
                )
            words = [as_text(word) for word in inputs[words_at]]
            spoken = [index for index, word in enumerate(words) if word != PAUSE]
            clip = SourceClip(
                clip_id, " ".join(words[i] for i in spoken), sentiment_of(label, clip_id), clip_id, split
            )
            clip.words = [words[index] for index in spoken] if kind == "word" else None
            for name, rows in {"vision": np.asarray(inputs[1]), "audio": np.asarray(inputs[2])}.items():
                if kind == "word" and len(rows) not in (0, len(words)):
                    raise InputError(f"Clip {clip_id!r} has {len(words)} words but {len(rows)} rows of {name}.")
                clip.arrays[name] = partial(rows.take, spoken, axis=0) if kind == "word" and len(rows) else rows.view
            corpus.clips.append(clip)
    _name_clips(corpus.clips, is_mosei=np.shape(first_inputs[1])[-1] == MOSEI_VISION_WIDTH)
    return corpus


def _name_clips(clips: list[SourceClip], is_mosei: bool) -> None:
    """MOSEI keeps the SDK's ids: that they count clips as label.csv does is not known."""
    if all(SEGMENT_ID.fullmatch(clip.id) for clip in clips):
        for clip in clips:
            clip.group = clip.id.rpartition("[")[0]
            clip.id = clip.id if is_mosei else mosi_clip_id(clip.id)
    elif all(NUMBERED_ID.fullmatch(clip.id) for clip in clips):
        for clip in clips:
            clip.group = clip.id.rpartition("_")[0]
    else:  # MMIM names a MOSEI clip by its video alone
        seen: Counter[str] = Counter()
        for clip in clips:
            clip.id = f"{clip.group}#{seen[clip.group]}"
            seen[clip.group] += 1


def _size(value: Any) -> int:
    return len(value) if isinstance(value, tuple | list) else 0
