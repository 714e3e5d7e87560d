"""`Predictor`: from any input to typed results."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import batched
from os import PathLike
from threading import Lock
from typing import TYPE_CHECKING, Any, Self, Unpack

import datasets

from ..data.access import column_of
from ..data.conversations import in_order, place_of
from ..data.wholes import Wholes
from ..errors import InputWarning
from ..hub.loading import load_trained
from ..libraries.threads import map_on_threads
from ..models.modeling import MMBertPreTrainedModel
from ..processing.features import MODALITIES
from ..processing.processor import Clip, MMBertProcessor
from .context import Conversations
from .feature_checks import require_extractors
from .inputs import as_inputs, is_one_input
from .prediction import Prediction, whole_of
from .scoring import ModelRunner, ScoringOptions, score_clips
from .speakers import check_speaker_count
from .subtitles import score_subtitles
from .watcher import UNWATCHED, Watcher

if TYPE_CHECKING:
    from .recordings import RecordingScorer

STREAMED_AT_ONCE = 256  # inputs; enough to sort into good batches


class Predictor:
    """Scores clips and recordings. Threads may share one.

    An input is a clip (a dict in the clip schema, or just its text) or a recording (a path, or a dict with `path`,
    with `bytes`, or with `raw` and `sampling_rate`). A file of subtitles is a recording that has only words.
    """

    def __init__(
        self,
        model: MMBertPreTrainedModel,
        processor: MMBertProcessor,
        language: str | None = None,
        run_model: ModelRunner | None = None,
    ) -> None:
        """`language` is the one that the model reads, if not that of its training recordings, or else English."""
        self.model, self.processor, self.language, self.run_model = model, processor, language, run_model
        self._recording_scorer: RecordingScorer | None = None
        self._lock = Lock()

    @classmethod
    def from_pretrained(cls, name: str | PathLike[str], revision: str = "main", device: str | None = None) -> Self:
        """`name` is a folder or a Hub id: of a trained model, an adapter, an export or a text classifier."""
        return cls(*load_trained(str(name), revision, device))

    def __call__(
        self, inputs: Any, *, speakers: int | None = None, **options: Unpack[ScoringOptions]
    ) -> list[Prediction]:
        """A result for each input of a list, a DataFrame or a dataset. `speakers` is the number in each recording."""
        return self._score(inputs, speakers, Conversations(), options)

    def _score(
        self, inputs: Any, speakers: int | None, conversations: Conversations, options: ScoringOptions
    ) -> list[Prediction]:
        check_speaker_count(speakers)
        inputs = as_inputs([inputs] if is_one_input(inputs) else inputs, self.processor.feature_columns)
        if not isinstance(inputs, list):
            scored = score_clips(self.model, self.processor, inputs, self.run_model, conversations, **options)
            return _as_wholes(scored, inputs)
        without = list(options.get("without", ()))
        needed = set(self.processor.feature_dims) - set(without)
        inputs = [_without_idle_recording(each, needed) for each in inputs]
        clips = {
            index: each for index, each in enumerate(inputs) if each.keys().isdisjoint({"recording", "subtitles"})
        }
        # A clip that lacks a modality is scored among others, so it is scored alone too.
        missing = [name for name in MODALITIES if name in needed and not any(name in clip for clip in clips.values())]
        if clips and missing:
            warnings.warn(f"Scored without {' and '.join(missing)}: none was given.", InputWarning, stacklevel=4)
        for_clips: ScoringOptions = {**options, "without": without + missing}

        def of_clips(indices: list[int]) -> dict[int, Prediction]:
            some = [inputs[index] for index in indices]
            scored = score_clips(self.model, self.processor, some, self.run_model, conversations, **for_clips)
            return dict(zip(indices, scored, strict=True))

        def of_recording(index: int, conversations: Conversations | None = None) -> Prediction:
            return self.score_recording({**inputs[index], "speakers": speakers}, UNWATCHED, conversations, **options)

        results = {
            index: self._of_subtitles(each, options) for index, each in enumerate(inputs) if "subtitles" in each
        }
        for index in self._turns_beside_recordings(inputs):
            results |= of_clips([index]) if index in clips else {index: of_recording(index, conversations)}
        results |= of_clips([index for index in clips if index not in results])
        others = [index for index in range(len(inputs)) if index not in results]
        heard = list(map_on_threads(of_recording, others, self.model.device, takes_turns=False))
        results |= zip(others, heard, strict=True)
        return [results[index] for index in range(len(inputs))]

    def _of_subtitles(self, given: Clip, options: ScoringOptions) -> Prediction:
        whole = score_subtitles(given["subtitles"], partial(self, **options), self.model.config.target)
        return replace(whole, id=given.get("id"))

    def _turns_beside_recordings(self, inputs: list[Clip]) -> list[int]:
        """A recording is heard by itself, so a conversation that has one is scored a turn at a time, in this order."""
        if not self.model.config.context or not any("recording" in each for each in inputs):
            return []
        conversations = in_order(list(map(place_of, inputs)))
        return [index for turns in conversations if any("recording" in inputs[at] for at in turns) for index in turns]

    def stream(
        self, inputs: Iterable[Any], *, speakers: int | None = None, **options: Unpack[ScoringOptions]
    ) -> Iterator[Prediction]:
        """Takes the inputs a few hundred at a time, so there may be no end to them."""
        conversations = Conversations()
        for some in batched(inputs, STREAMED_AT_ONCE, strict=False):
            yield from self._score(some, speakers, conversations, options)

    @property
    def recording_scorer(self) -> RecordingScorer:
        from .recordings import RecordingScorer  # it needs the media extra

        with self._lock:
            if self._recording_scorer is None:
                self._recording_scorer = RecordingScorer(self.model, self.processor, self.language)
        return self._recording_scorer

    def score_recording(
        self,
        given: Mapping[str, Any],
        watcher: Watcher = UNWATCHED,
        conversations: Conversations | None = None,
        **options: Unpack[ScoringOptions],
    ) -> Prediction:
        """`given` has a `recording`, and may have its `text`, its features and its number of `speakers`."""
        require_extractors(self.processor, [*options.get("without", ()), *given])
        scorer = self.recording_scorer
        return scorer.score(
            scorer.stretches(given, watcher), given, watcher, conversations or Conversations(), **options
        )


def _as_wholes(scored: list[Prediction], clips: datasets.Dataset) -> list[Prediction]:
    """A loaded dataset holds a long recording as its utterances."""
    if "whole" not in clips.column_names:
        return scored
    wholes, results = Wholes(clips), []
    columns = {"text": "text", "speaker": "speaker", "start": "whole_start", "end": "whole_end"}
    values = {key: column_of(clips, name) for key, name in columns.items()}
    for name, members in zip(wholes.ids, wholes.members, strict=True):
        first = scored[members[0]]
        utterances = [
            replace(scored[at], id=None, **{key: each[at] for key, each in values.items()}) for at in members
        ]
        results.append(first if values["start"][members[0]] is None else whole_of(utterances, first.target, id=name))
    return results


def _without_idle_recording(given: Mapping[str, Any], needed: set[str]) -> Mapping[str, Any]:
    """An input that brings its words and all its features needs nothing from its recording."""
    is_whole = given.get("text") and needed and needed <= given.keys()
    return {key: value for key, value in given.items() if key != "recording"} if is_whole else given
