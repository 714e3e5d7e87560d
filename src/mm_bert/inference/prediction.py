"""What a model made of one input."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..processing.processor import MMBertProcessor
from ..processing.report import ClipReport
from ..targets.base import Target
from ..targets.scales import within_scale
from .speakers import Speaker, weights_of

NOBODY = "Nobody speaks, and no face is used."
NO_FEATURES = "There is no voice or face, and the model reads no words."
NO_TEXT = "There are no words, and no voice or face that the model uses."
UNREADABLE = "The text is blank or unknown to the tokenizer, and there is no voice or face that the model uses."


@dataclass
class Prediction:
    target: Target = field(repr=False)
    scores: np.ndarray | None  # one number, or one for each of `target.names`; None if `reason` says why not
    id: Any = None  # the input's, if it has one
    missing: list[str] = field(default_factory=list)  # the model's modalities that it was scored without
    warnings: list[str] = field(default_factory=list)
    utterances: list[Prediction] = field(default_factory=list)  # of a recording
    reason: str | None = None
    channel: int | None = None
    scores_alone: np.ndarray | None = field(default=None, repr=False)  # of a turn, without the earlier ones
    # Of an utterance.
    speaker: str | None = None
    start: float | None = None
    end: float | None = None
    text: str | None = None
    talk_time: float | None = None  # of a recording that was not cut, and so holds its pauses

    def __post_init__(self) -> None:
        if self.scores is not None:
            self.scores = within_scale(self.target, self.scores)

    @property
    def headline(self) -> str:
        return f"no score ({self.reason})" if self.scores is None else self.target.headline(self.scores)

    @property
    def result(self) -> dict[str, Any]:
        """The scores under their names, or the reason why there are none."""
        unscored = {"score": None, "label": None, "reason": self.reason}
        return unscored if self.scores is None else self.target.result(self.scores)

    @property
    def polarity(self) -> float | None:
        return None if self.scores is None else self.target.polarity(self.scores)

    @property
    def is_negative(self) -> bool | None:
        return None if self.scores is None else self.target.is_negative(self.scores)

    @property
    def speakers(self) -> list[Speaker]:
        """Those of a recording, in the order in which they first speak."""
        unnamed = None if self.channel is None else f"Channel {self.channel}"
        by_name = defaultdict(list)
        for each in self.utterances:
            if each.speaker or each.text:  # with neither, nobody speaks
                by_name[each.speaker or unnamed].append(each)
        return [Speaker(name, whole_of(own, self.target)) for name, own in by_name.items()]

    def to_dict(self) -> dict[str, Any]:
        """The pipeline's result, which holds only what applies."""
        before = {key: getattr(self, key) for key in ("id", "channel", "start", "end", "speaker", "text")}
        after = {
            "missing": self.missing,
            "warnings": self.warnings,
            "speakers": [each.to_dict() for each in self.speakers],
            "utterances": [each.to_dict() for each in self.utterances],
        }
        return (
            {key: value for key, value in before.items() if value is not None}
            | self.result
            | {key: value for key, value in after.items() if value}
        )


def whole_of(utterances: Sequence[Prediction], target: Target, **identity: Any) -> Prediction:
    """The mean of the utterances that have scores, weighted by their durations."""
    scored = [each for each in utterances if each.scores is not None]
    notes = list(dict.fromkeys(message for each in utterances for message in each.warnings))
    whole = Prediction(target, None, warnings=notes, utterances=list(utterances), **identity)
    reasons = list(dict.fromkeys(each.reason for each in utterances if each.reason not in (None, NOBODY)))
    if not scored:
        return replace(whole, reason=" ".join(map(str, reasons)) or NOBODY)
    whole.warnings += [f"Some utterances have no score. {reason}" for reason in reasons]
    scores = np.average(np.array([each.scores for each in scored]), axis=0, weights=weights_of(scored))
    missing = [name for name in scored[0].missing if all(name in each.missing for each in scored)]
    return replace(whole, scores=scores, missing=missing)


def reason_for_no_score(clip: ClipReport, processor: MMBertProcessor, ignored: Collection[str]) -> str | None:
    """A model makes a score out of nothing too. `ignored` are the modalities that it has learnt to ignore."""
    given = processor.feature_dims.keys() - set(clip.missing)
    if not processor.uses_text:
        return None if given else NO_FEATURES
    if "text" not in clip.missing or given - set(ignored):
        return None
    return UNREADABLE if clip.has_unreadable_text else NO_TEXT
