"""The loading script: writes any reader's corpus as memory-mapped Arrow, in the one clip schema."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import datasets
import numpy as np

from ..errors import InputError
from ..processing.alignment import as_intervals, words_of
from ..processing.features import DEGRADED_AUDIO, MODALITIES, as_rows, repair, with_width
from .corpus import ARRAY_COLUMNS, TIME_COLUMNS, TURN_COLUMNS, UNLABELLED_TURNS, UTTERANCE_COLUMNS, Corpus, SourceClip
from .facts import DataFacts, FeatureCensus
from .splits import SPLITS

OF_A_TURN = ("id", "text", "turn", "speaker", "words", *ARRAY_COLUMNS)  # what an unlabelled one keeps


class ClipBuilder(datasets.GeneratorBasedBuilder):
    """CMU-MOSI, CMU-MOSEI or a user's own clips. README.md, beside this file, is the dataset card."""

    VERSION = datasets.Version("1.0.0")
    DEFAULT_WRITER_BATCH_SIZE = 128

    def convert(self, corpus: Corpus, facts: DataFacts) -> None:
        self.corpus = corpus
        self.facts = replace(
            facts, feature_dims=_feature_dims(corpus), extractors=corpus.extractors, notes=corpus.notes
        )
        self.facts.extra_labels = list(corpus.clips[0].extra_labels)
        self.census = FeatureCensus()
        self.info.features = self._schema()
        try:
            self.download_and_prepare()
        except datasets.exceptions.DatasetGenerationError as error:
            raise error.__cause__ or error from None
        for name, counted in self.census.row_kinds.items():
            stated = corpus.row_kinds.get(name, counted)
            # A format's "frames" are whole clips if no clip has two.
            self.facts.row_kinds.setdefault(name, counted if (stated, counted) == ("frame", "clip") else stated)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo()

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        filled = {clip.split for clip in self.corpus.clips}
        return [datasets.SplitGenerator(split, {"split": split}) for split in SPLITS if split in filled]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        for position, clip in enumerate(self.corpus.clips):
            if clip.split == split:
                example = self._example(clip, position)
                self._record(clip, example)
                yield position, example

    def _schema(self) -> datasets.Features:
        text = datasets.Value("string")
        schema = {"id": text, "text": text, "label": _label_type(self.corpus.clips), "group": text}
        schema["position"] = datasets.Value("int64")
        schema |= dict.fromkeys(self.facts.extra_labels, datasets.Value("float64"))
        if any(clip.recording_hash for clip in self.corpus.clips):
            schema["recording_hash"] = text
        if any(clip.whole for clip in self.corpus.clips):
            schema |= zip(UTTERANCE_COLUMNS, (text, datasets.Value("float64"), datasets.Value("float64")), strict=True)
        if any(clip.conversation for clip in self.corpus.clips):
            schema |= zip(TURN_COLUMNS, (text, datasets.Value("int64"), text), strict=True)
        if any(clip.words is not None for clip in self.corpus.clips):
            schema["words"] = datasets.List(text)
        for name, width in self.facts.feature_dims.items():
            schema[name] = datasets.Array2D((None, width), "float32")
        if DEGRADED_AUDIO in self.corpus.array_columns and "audio" in schema:
            schema[DEGRADED_AUDIO] = schema["audio"]
        for name in TIME_COLUMNS:
            if name in self.corpus.array_columns:
                schema[name] = datasets.Array2D((None, 2), "float32")
        if any(clip.unlabelled_turns for clip in self.corpus.clips):
            rows = datasets.List(datasets.List(datasets.Value("float32")))
            turn = {name: rows if name in ARRAY_COLUMNS else schema[name] for name in OF_A_TURN if name in schema}
            schema[UNLABELLED_TURNS] = datasets.List(turn)
        return datasets.Features(schema)

    def _example(self, clip: SourceClip, position: int) -> dict[str, Any]:
        example: dict[str, Any] = {"id": clip.id, "text": clip.text, "label": clip.label, "group": clip.group}
        example |= {"position": position} | {name: clip.extra_labels.get(name) for name in self.facts.extra_labels}
        if "recording_hash" in self.info.features:
            example["recording_hash"] = clip.recording_hash
        if "whole" in self.info.features:
            example |= zip(UTTERANCE_COLUMNS, clip.whole or (None, None, None), strict=True)
        if "conversation" in self.info.features:
            example |= {name: getattr(clip, name) for name in TURN_COLUMNS}
        if UNLABELLED_TURNS in self.info.features:
            turns = (self._example(turn, position) for turn in clip.unlabelled_turns)
            example[UNLABELLED_TURNS] = [{name: turn[name] for name in OF_A_TURN if name in turn} for turn in turns]
        words = words_of({"text": clip.text, "words": clip.words})
        if "words" in self.info.features:
            example["words"] = words
        for name, width in self.facts.feature_dims.items():
            what = f"The {name} of clip {clip.id!r}"
            rows = with_width(as_rows(clip.read(name), what), width, what, "other clips have")
            # The processor fills the empty cells of named columns, with their training means.
            example[name], count = (rows, 0) if name in self.facts.feature_columns else repair(rows)
            if count:
                self.facts.repaired[clip.id] = self.facts.repaired.get(clip.id, 0) + count
        if DEGRADED_AUDIO in self.info.features:
            rows = as_rows(clip.read(DEGRADED_AUDIO), f"The degraded audio of clip {clip.id!r}")
            example[DEGRADED_AUDIO] = rows.reshape(len(rows), self.facts.feature_dims["audio"])
        for name, timed in zip(TIME_COLUMNS, (words, *(example.get(m, ()) for m in MODALITIES)), strict=True):
            if name in self.info.features:
                times = as_intervals(clip.read(name), len(timed), f"{name} of clip {clip.id!r}")
                example[name] = np.zeros((0, 2), np.float32) if times is None else times.astype(np.float32)
        return example

    def _record(self, clip: SourceClip, example: dict[str, Any]) -> None:
        self.census.add(example)
        filled = {"text": bool(clip.text)} | {name: example[name].any() for name in self.facts.feature_dims}
        for name, is_filled in filled.items():
            if not is_filled:
                self.facts.missing.setdefault(name, []).append(clip.id)


def _label_type(clips: list[SourceClip]) -> Any:
    labels = [clip.label for clip in clips if clip.label is not None]
    if len({_form_of(label) for label in labels}) > 1:
        other = next(label for label in labels if _form_of(label) != _form_of(labels[0]))
        raise InputError(f"The labels are of several kinds, such as {labels[0]!r} and {other!r}. Give one kind.")
    number, text, first = datasets.Value("float64"), datasets.Value("string"), next(iter(labels), None)
    if isinstance(first, dict):
        return dict.fromkeys(first, number)
    if isinstance(first, list):
        return datasets.List(text)
    return text if isinstance(first, str) else number


def _form_of(label: Any) -> object:
    return frozenset(label) if isinstance(label, dict) else (isinstance(label, str), isinstance(label, list))


def _feature_dims(corpus: Corpus) -> dict[str, int]:
    """Each modality's width, from the first clip that has it."""
    widths = {}
    for name in MODALITIES:
        if name not in corpus.array_columns:
            continue
        for clip in corpus.clips:
            if len(rows := as_rows(clip.read(name), f"The {name} of clip {clip.id!r}")):
                widths[name] = rows.shape[1]
                break
        else:
            corpus.notes.append(f"No clip has {name} features, so that modality is left out.")
    return widths
