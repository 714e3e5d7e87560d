"""Groups recordings by voice where the data names no speakers, so that a speaker stays in one split."""

from collections import defaultdict
from contextlib import closing, suppress
from functools import partial

import numpy as np
import torch
from tqdm.auto import tqdm

from ..errors import InputError
from ..libraries.threads import map_on_threads
from ..media.decoding import read_sound
from ..media.extractor import Extractor
from ..media.speakers.encoder import SpeakerEncoder
from ..media.speakers.voiceprints import group_voiceprints, voiceprint
from .corpus import Corpus, ReadOptions, SourceClip, recording_of
from .seen.marks import digest
from .splits import GROUPED_BY_VOICE, SPLITS, splits_to_draw

CLIPS_HEARD = 6  # of each recording


def group_by_voice(corpus: Corpus, options: ReadOptions, extractor: Extractor) -> None:
    """The clips of one file stay together. A file in which nobody speaks stays a group of its own."""
    assert corpus.columns is not None
    if "group" in {*corpus.columns.used, *options.columns} or not splits_to_draw(corpus):
        return
    by_file = defaultdict(list)
    for clip in corpus.clips:
        if clip.split in (None, "train"):
            by_file[clip.group].append(clip)
    # Sorted by content, so that neither the order of the rows nor the names of the files matter.
    files = sorted(by_file.values(), key=_content)
    if len(files) <= len(SPLITS) or all(clip.label is None for clip in corpus.clips):
        return
    if (encoder := extractor.speaker_encoder) is None:
        return
    with closing(map_on_threads(partial(_voice_of, extractor, encoder), files, torch.device("cpu"))) as found:
        voices = list(tqdm(found, "Grouping by voice", len(files), leave=False, unit="recording", disable=None))
    if not (heard := [(clips, voice) for clips, voice in zip(files, voices, strict=True) if voice is not None]):
        return
    groups = group_voiceprints(np.stack([voice for _, voice in heard]), [str(clips[0].label) for clips, _ in heard])
    if len(set(groups)) < len(SPLITS):
        return
    names: dict[int, str] = {}
    for (clips, _), group in zip(heard, groups, strict=True):
        # Another folder's "voice 1" would pass for a speaker that a model has met.
        name = names.setdefault(group, f"voice {digest(_content(clips))[:8]}")
        for clip in clips:
            clip.group = name
    corpus.columns.used["group"] = "the voices"
    corpus.notes.append(GROUPED_BY_VOICE)


def _content(clips: list[SourceClip]) -> str:
    return min(clip.recording_hash or "" for clip in clips)


def _voice_of(extractor: Extractor, encoder: SpeakerEncoder, clips: list[SourceClip]) -> np.ndarray | None:
    voices = []
    for clip in clips[:: max(1, len(clips) // CLIPS_HEARD)][:CLIPS_HEARD]:
        with suppress(InputError):  # only its pictures were needed, and they could be read
            voices.append(voiceprint(read_sound(recording_of(clip)), extractor.find_speech, encoder))
    heard = [voice for voice in voices if voice is not None]
    return np.mean(heard, axis=0) if heard else None
