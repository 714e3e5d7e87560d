"""Refuses features that are grossly unlike those of training, and warns of single columns and clips that are."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, InputWarning, name_some
from ..processing.features import LARGEST_SCALED, as_rows, present, repair, standardise
from ..processing.padding import Encoded
from ..processing.processor import Clip, MMBertProcessor

# Distances are in the training data's standard deviations.
FAR = 5.0  # of a column's root mean square
FAR_SHARE = 0.25  # of the columns
TINY = 0.05  # of the columns' values
MISPLACED = 1.2  # of the columns' means, on average; one new speaker's have reached 0.8
SAME_ORDER = 0.3  # the rank correlation of those means with training's; one new speaker's has fallen to 0.4
ENOUGH_CLIPS = 20  # to judge the spread and the means
FIRST_LOOK = 256  # clips, so that a large job fails early
FEWEST_COLUMNS = 4
MOST_NAMED = 20  # columns
INSIST = "To score them anyway, use --allow-unlike-features, or allow_unlike_features=True in Python."

# Real features have long tails: a new speaker's value has lain 180 standard deviations from the mean, but no more than
# 4.4 times the width of the training range outside that range.
MOST_WIDTHS = 5.0
USUAL_DEVIATIONS = 4.0  # each way; the range of a model that was saved without one
PLACEHOLDERS = (-99_999, -9999, -999, -99, 999, 9999, 99_999)  # what tools write for a value that they lack


class TrainingRange:
    """Each column's values in training, by which a placeholder such as -999, or another unit, is found."""

    def __init__(self, scaling: Mapping[str, list[float]]) -> None:
        mean, deviation = np.array(scaling["mean"]), np.array(scaling["std"])
        self.low = np.array(scaling.get("min", mean - USUAL_DEVIATIONS * deviation))
        self.high = np.array(scaling.get("max", mean + USUAL_DEVIATIONS * deviation))
        self.scaled_low, self.scaled_high = standardise(np.array([self.low, self.high]), mean, deviation)
        # A column that never varied has no width, and its deviation is 1.
        self.margin = MOST_WIDTHS * np.maximum(self.high - self.low, USUAL_DEVIATIONS * deviation)

    def suspects(self, given: Any, scaled: np.ndarray) -> dict[int, float]:
        """The worst value of each suspect column. `scaled` is what the processor made of the `given` features."""
        if ((self.scaled_low < scaled) & (scaled < self.scaled_high)).all():  # the usual case, and much the faster
            return {}
        rows = as_rows(given, "The features")
        is_real = (repair(rows)[0] == rows) & present(rows)[:, None]
        outside = np.where(is_real, np.maximum(self.low - rows, rows - self.high), 0)
        # A word-aligned model learnt the range of words' averages, which single frames may well exceed.
        reaches_limit = np.abs(scaled).max(axis=0) >= LARGEST_SCALED
        is_suspect = ((outside > self.margin) & reaches_limit) | ((outside > 0) & np.isin(rows, PLACEHOLDERS))
        worst = np.where(is_suspect, outside, 0).argmax(axis=0)
        return {int(column): float(rows[worst[column], column]) for column in np.flatnonzero(is_suspect.any(axis=0))}


class Suspects(NamedTuple):
    clip_id: str
    values: dict[int, float]  # the worst of each suspect column


class FeatureWatch:
    """Gathers the moments of the scaled features as they pass by. Each clip counts once."""

    def __init__(self, processor: MMBertProcessor) -> None:
        self.scaling = {name: processor.scaling[name] for name in processor.feature_dims if name in processor.scaling}
        self.counts = dict.fromkeys(self.scaling, 0)
        self.sums = {name: np.zeros((2, len(each["mean"]))) for name, each in self.scaling.items()}
        self.far_clips: dict[int, str] = {}  # ids, by position
        self.headers = processor.feature_columns
        self.ranges = {name: TrainingRange(each) for name, each in self.scaling.items()}
        self.suspects: dict[str, dict[int, Suspects]] = {name: {} for name in self.scaling}  # by position
        self.clips = 0

    def add(self, clips: Sequence[Clip], encoded: Sequence[Encoded]) -> None:
        for index, (clip, inputs) in enumerate(zip(clips, encoded, strict=True), start=self.clips):
            for name in self.scaling:
                if count := np.count_nonzero(inputs[f"{name}_mask"]):
                    rows = inputs[name]  # zeros where masked
                    squares = np.einsum("td,td->d", rows, rows) / count
                    self.sums[name] += rows.sum(axis=0) / count, squares
                    self.counts[name] += 1
                    if np.count_nonzero(squares > FAR**2) > 2 * FAR_SHARE * len(squares):
                        self.far_clips[index] = str(clip.get("id", index))
                    if values := self.ranges[name].suspects(clip[name], rows):
                        self.suspects[name][index] = Suspects(str(clip.get("id", index)), values)
        self.clips += len(clips)
        if self.clips - len(clips) < FIRST_LOOK <= self.clips:
            self._require_alike()

    def finish(self) -> None:
        self._require_alike()
        if far := list(self.far_clips.values()):
            message = f"The features of clips {name_some(far)} lie far outside those of training. Check their units."
            warnings.warn(message, InputWarning, stacklevel=2)
        for name, by_position in self.suspects.items():
            if found := list(by_position.values()):
                values = {column: value for each in found for column, value in each.values.items()}
                examples = ", ".join(f"{values[column]:g}" for column in sorted(values)[:3])
                warnings.warn(
                    f"{self._describe_suspects(name, values)} Clips {name_some([each.clip_id for each in found])} "
                    f"have such values as {examples}. Check the units, and leave a missing value empty or NaN.",
                    InputWarning,
                    stacklevel=2,
                )

    def warnings_of(self, position: int) -> list[str]:
        if position in self.far_clips:
            return ["The features lie far outside those of training."]
        return [
            self._describe_suspects(name, by_position[position].values)
            for name, by_position in self.suspects.items()
            if position in by_position
        ]

    def _describe_suspects(self, name: str, columns: Iterable[int]) -> str:
        return f"The {name} lies far outside its range in training, in {self._name_columns(name, columns)}."

    def _name_columns(self, name: str, columns: Iterable[int]) -> str:
        indices = sorted(map(int, columns))
        noun = "column" if len(indices) == 1 else "columns"
        if name in self.headers:
            return f"{noun} {name_some([self.headers[name][index] for index in indices], MOST_NAMED)}"
        return f"{noun} {name_some(indices, MOST_NAMED)} (counting from 0)"

    def _require_alike(self) -> None:
        for name, count in self.counts.items():
            if count and (difference := self._difference(name, count)):
                raise InputError(
                    f"The {name} features are unlike those that the model was trained on: {difference}. Check their "
                    f"extractor, their units and the order of their columns. {INSIST}"
                )

    def _difference(self, name: str, count: int) -> str | None:
        means, squares = self.sums[name] / count
        far = np.flatnonzero(squares > FAR**2)
        suspects = sorted({column for each in self.suspects[name].values() for column in each.values})
        # A few suspect columns get their own warning. They would make the rest seem out of order.
        are_few = len(suspects) <= max(FAR_SHARE * len(means), 1) and len(suspects) < len(means)
        if len(far) > FAR_SHARE * len(means) and not (are_few and set(far) <= set(suspects)):
            named = self._name_columns(name, far)
            return f"{len(far)} of {len(means)} columns lie over {FAR:g} standard deviations away, namely {named}"
        if are_few:
            means[suspects] = 0
        trained, deviations = (np.array(self.scaling[name][key]) for key in ("mean", "std"))
        actual, shift = means * deviations + trained, np.abs(means).mean()
        is_misplaced = len(means) >= FEWEST_COLUMNS and shift > MISPLACED
        if is_misplaced and np.abs((actual[::-1] - trained) / deviations).mean() < shift / 2:
            return "their columns seem to be in another order"
        if count < ENOUGH_CLIPS:
            return None
        # New speakers move the columns, but the large ones stay large.
        if is_misplaced and np.corrcoef(actual.argsort().argsort(), trained.argsort().argsort())[0, 1] < SAME_ORDER:
            return "their columns seem to be in another order"
        spreads, sizes = np.sqrt(np.maximum(squares - means**2, 0)), np.abs(actual) / np.hypot(trained, deviations)
        return "their values are far smaller" if max(spreads.max(), np.median(sizes)) < TINY else None
