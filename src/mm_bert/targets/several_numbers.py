"""Several numbers, each on a scale of its own: valence and arousal, or the strengths of six emotions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor

from ..errors import InputError
from ..files.typed_values import as_float
from .base import Metrics, Target
from .class_names import class_key, positive_less_negative, sentiment_among
from .labels import LabelOptions, refuse_label_range
from .losses import NUMBER_LOSSES, PLAIN_LOSS, LossSettings, constant_like
from .measures import correlation, mean_absolute_error, mean_of_defined, r_squared
from .number import Number
from .scales import STANDARD_RANGE


@dataclass(frozen=True)
class SeveralNumbers(Target):
    """The head works in each number's standard deviations, so that none outweighs the others."""

    task = "several-numbers"
    problem_type = "regression"
    main_metric, second_metric = "r2", "corr"
    losses = ("auto", *NUMBER_LOSSES)
    metric_bounds: ClassVar = {"r2": (-math.inf, 1), "mae": (0, math.inf), "corr": (-1, 1)}

    # Of the training labels.
    means: tuple[float, ...] = ()
    deviations: tuple[float, ...] = ()
    lowest: tuple[float, ...] = ()
    highest: tuple[float, ...] = ()

    def __str__(self) -> str:
        return f"a number for each of {', '.join(self.names)}"

    @classmethod
    def suits(cls, labels: Sequence[Any], options: LabelOptions) -> bool:
        return isinstance(labels[0], Mapping | list | tuple | np.ndarray)

    @classmethod
    def for_labels(cls, labels: Sequence[Any], ids: Sequence[str], options: LabelOptions) -> Self:
        refuse_label_range(options.label_range, cls.task)
        if not cls.suits(labels, options):
            raise InputError("Each clip has one label. For several numbers, name their columns: --targets a,b.")
        first = labels[0]
        return cls(tuple(first) if isinstance(first, Mapping) else tuple(map(str, range(len(first)))))

    @classmethod
    def is_implied_by(cls, problem_type: str | None, outputs: int) -> bool:
        return outputs > 1 and problem_type == cls.problem_type

    def fitted(self, labels: np.ndarray) -> Self:
        deviations = np.where(np.ptp(labels, axis=0) > 0, labels.std(axis=0), 1.0)
        found = {"means": labels.mean(axis=0), "deviations": deviations}
        found |= {"lowest": labels.min(axis=0), "highest": labels.max(axis=0)}
        return replace(super().fitted(labels), **{name: tuple(values.tolist()) for name, values in found.items()})

    def encode(self, label: Any) -> list[float]:
        if isinstance(label, Mapping):
            by_key = {class_key(name): value for name, value in label.items()}
            label = [by_key.get(class_key(name)) for name in self.names]
        numbers = [as_float(value) for value in np.atleast_1d(label)]
        if len(numbers) != len(self.names) or None in numbers:
            raise InputError(f"must have {self}. Name their columns with --targets.")
        return [number or 0.0 for number in numbers]

    def decode(self, encoded: Any) -> dict[str, float]:
        return dict(zip(self.names, map(float, encoded), strict=True))

    def show_label(self, label: Any) -> str:
        values = label if isinstance(label, Mapping) else self.decode(np.resize(label, len(self.names)))
        return ", ".join(f"{name} {value:.2f}" for name, value in values.items() if value is not None)

    def summary(self, labels: np.ndarray) -> dict[str, Any]:
        return {"means": self.decode(labels.mean(axis=0))}

    def logits(self, outputs: Tensor) -> Tensor:
        means, deviations = self._moments(outputs)
        return outputs * deviations + means

    def clip_losses(self, outputs: Tensor, labels: Tensor, settings: LossSettings = PLAIN_LOSS) -> Tensor:
        return self.output_losses(outputs, labels, settings).mean(dim=-1)

    def output_losses(self, outputs: Tensor, labels: Tensor, settings: LossSettings = PLAIN_LOSS) -> Tensor:
        # Strengths are mostly 0. Absolute error would learn that median, and nothing else.
        function = NUMBER_LOSSES["mse" if settings.loss == "auto" else settings.loss]
        means, deviations = self._moments(outputs)
        return function(outputs, (labels.float() - means) / deviations, reduction="none")

    def imitation_loss(self, logits: Tensor, scores: Tensor) -> Tensor:
        means, deviations = self._moments(logits)
        return self.loss((logits - means) / deviations, scores)

    def metrics(self, scores: np.ndarray, labels: np.ndarray) -> Metrics:
        each = self.breakdown(scores, labels)["per_target"].values()
        return {metric: mean_of_defined([figures[metric] for figures in each]) for metric in ("r2", "corr", "mae")}

    def breakdown(self, scores: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        measures = {"r2": r_squared, "corr": correlation, "mae": mean_absolute_error}
        per_target = {
            name: {metric: measure(own, true) for metric, measure in measures.items()}
            for name, own, true in zip(self.names, scores.T, labels.T, strict=True)
        }
        return {"per_target": per_target}

    def constant_scores(self, labels: np.ndarray) -> np.ndarray:
        return labels.mean(axis=0)

    def clipped(self, scores: np.ndarray) -> np.ndarray:
        """Each number's scale runs from its lowest to its highest training label, where those are known."""
        return np.clip(scores, self.lowest, self.highest) if self.lowest else scores

    def result(self, scores: np.ndarray) -> dict[str, Any]:
        return {"scores": self.decode(self.clipped(scores))}

    def headline(self, scores: np.ndarray) -> str:
        return self.show_label(scores)

    def score_range(self, output: int) -> tuple[float, float]:
        if not self.lowest or self.lowest[output] == self.highest[output]:
            return STANDARD_RANGE
        return self.lowest[output], self.highest[output]

    def strongest(self, scores: np.ndarray) -> int:
        return int(np.abs((scores - np.array(self.means or 0.0)) / np.array(self.deviations or 1.0)).argmax())

    def polarity(self, scores: np.ndarray) -> float | None:
        """The number that is a sentiment, if there is one. Otherwise the numbers may be the strengths of emotions."""
        output = sentiment_among(self.names)
        return positive_less_negative(self.names, scores) if output is None else float(scores[output])

    def is_negative(self, scores: np.ndarray) -> bool | None:
        """As for one number. Neutral is 0 if the scale has both signs, and otherwise the scale's middle."""
        if (output := sentiment_among(self.names)) is None or not self.lowest:
            return None
        low, high = self.score_range(output)
        scale = (low, -low) if low < 0 < high else (low, high)
        return Number(label_range=scale).is_negative(scores[output])

    def _moments(self, like: Tensor) -> tuple[Tensor, Tensor]:
        return constant_like(self.means or [0.0], like), constant_like(self.deviations or [1.0], like)
