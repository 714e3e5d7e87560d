"""How a conversation went for one of its speakers."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from ..display.formatting import clock
from ..errors import InputError

if TYPE_CHECKING:
    from .prediction import Prediction

MOST_SPEAKERS = 100


@dataclass
class Speaker:
    """A figure is None where the labels have no known order, or where too few utterances have a score."""

    name: str | None  # None if nothing names them or tells them apart
    prediction: Prediction  # of their own utterances, which it holds

    @property
    def title(self) -> str:
        return self.name or "Unnamed speaker"

    @property
    def talk_time(self) -> float | None:
        """In seconds, if their turns have times. Where their own utterances overlap, the time counts once."""
        utterances = self.prediction.utterances
        if any(each.start is None for each in utterances):
            return None
        if len(utterances) == 1 and utterances[0].talk_time is not None:
            return round(utterances[0].talk_time, 3)
        seconds, covered = 0.0, -math.inf
        for start, end in sorted((each.start or 0, each.end or 0) for each in utterances):
            seconds += max(0, end - max(start, covered))
            covered = max(covered, end)
        return round(seconds, 3)

    @property
    def negative_share(self) -> float | None:
        """Of the time of their utterances that have a score."""
        scored = self._scored
        if not scored or scored[0].is_negative is None:
            return None
        return float(np.average([bool(each.is_negative) for each in scored], weights=weights_of(scored)))

    @property
    def worst(self) -> Prediction | None:
        """Their most negative utterance or, if none is negative, their least positive."""
        return min(self._ordered, key=lambda each: (not each.is_negative, each.polarity), default=None)

    @property
    def change(self) -> float | None:
        """The mean polarity of the last third of their speech, less that of the first third."""
        if len(ordered := self._ordered) < 2:
            return None
        seconds, polarities = weights_of(ordered), np.array([each.polarity for each in ordered])
        return _mean_of_first_third(polarities[::-1], seconds[::-1]) - _mean_of_first_third(polarities, seconds)

    @property
    def summary(self) -> str:
        """The talk time, the share of negative speech and the change, in a few words."""
        seconds, share, change = self.talk_time, self.negative_share, self.change
        if seconds is None:
            count = len(self.prediction.utterances)
            parts = [f"talks for {count} turn{'s' * (count != 1)}"]
        else:
            parts = [f"talks for {f'{seconds:.1f} s' if seconds < 60 else clock(seconds)}"]
        parts += [] if share is None else [f"{share:.0%} of it negative"]
        parts += [] if change is None else [f"a change of {change:+z.2f} from the first third to the last"]
        return ", ".join(parts)

    def to_dict(self) -> dict[str, Any]:
        worst = self.worst
        return {
            "speaker": self.name,
            "talk_time": self.talk_time,
            **self.prediction.result,
            "negative_share": self.negative_share,
            "worst": worst and {"start": worst.start, "end": worst.end, "text": worst.text, **worst.result},
            "change": self.change,
        }

    @property
    def _scored(self) -> list[Prediction]:
        return [each for each in self.prediction.utterances if each.scores is not None]

    @property
    def _ordered(self) -> list[Prediction]:
        """The utterances that can be compared as better or worse."""
        return [each for each in self.prediction.utterances if each.polarity is not None]


def weights_of(utterances: list[Prediction]) -> np.ndarray:
    """Their durations. If they have no times, or all are rounded to none, they weigh the same."""
    seconds = np.array([(each.end or 0) - (each.start or 0) for each in utterances])
    return seconds if seconds.any() else np.ones(len(seconds))


def _mean_of_first_third(values: np.ndarray, seconds: np.ndarray) -> float:
    """An utterance that crosses the boundary counts for the part of it that lies before."""
    return float(np.average(values, weights=np.diff(seconds.cumsum().clip(max=seconds.sum() / 3), prepend=0)))


def check_speaker_count(count: object) -> None:
    is_whole = isinstance(count, Integral) and not isinstance(count, bool)
    if count is not None and not (is_whole and count in range(1, MOST_SPEAKERS + 1)):
        raise InputError(
            f"The number of speakers must be a whole number from 1 to {MOST_SPEAKERS}, not {count!r}. Leave it out "
            "to have it found."
        )
