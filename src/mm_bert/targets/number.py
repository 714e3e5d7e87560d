"""One number on a scale: a sentiment from -3 to +3, or 1 to 5 stars."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor

from ..errors import InputError
from ..files.typed_values import as_float
from .base import Metrics, Target
from .labels import LabelOptions, encode_all
from .losses import NUMBER_LOSSES, PLAIN_LOSS, LossSettings
from .measures import ch_sims_metrics, mosi_metrics
from .scales import STANDARD_RANGE, checked_range, from_standard, to_standard

CH_SIMS = "CH-SIMS"
CH_SIMS_RANGE = (-1.0, 1.0)
NEUTRAL = {"mosi": 0.5, "ch-sims": 0.3}  # on -3 to +3, how far from 0 a score is still neutral
ENOUGH_TO_JUDGE = 50  # clips
ENOUGH_WHOLE_NUMBERS = 10
RANGE_HINT = "If the labels are on another scale, give it: --label-range 1 5, or label_range=(1, 5) in Python."
CLASSES_HINT = "If they name classes, say so: --task classes, or task='classes'."


@dataclass(frozen=True)
class Number(Target):
    """The head works on -3 to +3, whatever the labels' scale."""

    task = "number"
    problem_type = "regression"
    main_metric, second_metric = "mae", "corr"
    higher_is_better = False
    losses = ("auto", *NUMBER_LOSSES)
    metric_bounds: ClassVar = {"mae": (0, math.inf), "corr": (-1, 1)}

    names: tuple[str, ...] = ("score",)
    label_range: tuple[float, float] = STANDARD_RANGE
    convention: str = "mosi"  # or "ch-sims": whose metrics are reported

    def __str__(self) -> str:
        return f"a sentiment from {self.label_range[0]:g} (most negative) to {self.label_range[1]:g} (most positive)"

    @classmethod
    def suits(cls, labels: Sequence[Any], options: LabelOptions) -> bool:
        return True

    @classmethod
    def for_labels(cls, labels: Sequence[Any], ids: Sequence[str], options: LabelOptions) -> Self:
        target = cls()._on_scale(options.label_range or STANDARD_RANGE, options.corpus)
        if options.label_range is None:
            target._refuse_undeclared_scale(encode_all(target.encode, labels, ids))
        return target

    @classmethod
    def is_implied_by(cls, problem_type: str | None, outputs: int) -> bool:
        return outputs == 1 and problem_type in (None, cls.problem_type)

    @classmethod
    def from_fields(cls, names: tuple[str, ...], details: dict[str, Any], saved: Mapping[str, Any]) -> Self:
        return cls(label_range=checked_range(saved.get("label_range") or STANDARD_RANGE), **details)

    def to_fields(self) -> dict[str, Any]:
        saved = super().to_fields()
        return saved | {"label_range": saved["target_details"].pop("label_range")}

    def for_scoring(self, labels: Sequence[Any], options: LabelOptions, declared: Sequence[float] | None) -> Self:
        if declared is not None:
            return self._on_scale(declared, options.corpus)
        stated, own = options.label_range, self.label_range
        if stated and tuple(stated) != own:
            raise InputError(
                f"The data's labels run from {stated[0]:g} to {stated[1]:g}, and the model's scores from {own[0]:g} "
                f"to {own[1]:g}. Say which scale to compare them on: --label-range LOW HIGH, or label_range= in "
                "Python."
            )
        numbers = np.array([as_float(label) for label in labels], float)
        if not stated and (np.abs(to_standard(numbers, own)) <= 3).all():  # otherwise, `encode` names the clip
            self._refuse_undeclared_scale(numbers)
        return self._on_scale(own, options.corpus) if options.corpus else self

    def moved_to(self, other: Self, scores: np.ndarray) -> np.ndarray:
        if other.label_range == self.label_range:
            return scores
        return from_standard(to_standard(scores, self.label_range), other.label_range)

    def encode(self, label: Any) -> float:
        low, high = self.label_range
        if (number := as_float(label)) is None:
            raise InputError(f"has the label {label!r}, and must have one number.")
        if not low - 1e-6 <= number <= high + 1e-6:
            hints = f"{RANGE_HINT} {CLASSES_HINT}" if number.is_integer() else RANGE_HINT
            raise InputError(f"has the label {number:g}, outside {low:g} to {high:g}. {hints}")
        return number

    def decode(self, encoded: Any) -> float:
        return float(encoded)

    def show_label(self, label: Any) -> str:
        return f"{label:g}" if isinstance(label, Real) else str(label)

    def summary(self, labels: np.ndarray) -> dict[str, Any]:
        middle = sum(self.label_range) / 2
        moments = {"min": labels.min(), "mean": labels.mean(), "std": labels.std(), "max": labels.max()}
        signs = {"negative": labels < middle, "zero": labels == middle, "positive": labels > middle}
        counts = {name: int(chosen.sum()) for name, chosen in signs.items()}
        return {name: float(value) for name, value in moments.items()} | counts

    def logits(self, outputs: Tensor) -> Tensor:
        return from_standard(outputs, self.label_range)

    def clip_losses(self, outputs: Tensor, labels: Tensor, settings: LossSettings = PLAIN_LOSS) -> Tensor:
        function = NUMBER_LOSSES["l1" if settings.loss == "auto" else settings.loss]
        return function(outputs[:, 0], to_standard(labels.float(), self.label_range).view(-1), reduction="none")

    def scores(self, logits: Tensor) -> Tensor:
        return logits[:, 0]

    def label_for(self, scores: np.ndarray) -> float:
        return float(self.clipped(scores))

    def imitation_loss(self, logits: Tensor, scores: Tensor) -> Tensor:
        return self.loss(to_standard(logits, self.label_range), scores)

    def metrics(self, scores: np.ndarray, labels: np.ndarray) -> Metrics:
        if self.convention == "ch-sims":
            return ch_sims_metrics(scores, labels)
        return mosi_metrics(scores, labels, self.label_range)

    def constant_scores(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(np.median(labels))

    def clipped(self, scores: np.ndarray) -> np.ndarray:
        return np.clip(scores, *self.label_range)

    def result(self, scores: np.ndarray) -> dict[str, Any]:
        return {"score": float(self.clipped(scores)), "label": self.tone(scores)}

    def headline(self, scores: np.ndarray) -> str:
        return f"{float(scores):+.2f}  {self.tone(scores):8}"

    def columns(self, scores: np.ndarray) -> dict[str, Any]:
        return {"score": float(scores)}

    def score_range(self, output: int) -> tuple[float, float]:
        return self.label_range

    def strength(self, scores: np.ndarray) -> float:
        return float(np.clip(to_standard(scores, self.label_range) / 3, -1, 1))

    def tone(self, scores: np.ndarray) -> str:
        standard = to_standard(float(scores), self.label_range)
        return "neutral" if abs(standard) <= NEUTRAL[self.convention] else "positive" if standard > 0 else "negative"

    def polarity(self, scores: np.ndarray) -> float:
        return float(scores)

    def is_negative(self, scores: np.ndarray) -> bool:
        return self.tone(scores) == "negative"

    def _on_scale(self, label_range: Sequence[float], corpus: str | None) -> Self:
        scale = checked_range(label_range)
        is_ch_sims = corpus == CH_SIMS and scale == CH_SIMS_RANGE
        return replace(self, label_range=scale, convention="ch-sims" if is_ch_sims else "mosi")

    def _refuse_undeclared_scale(self, labels: np.ndarray) -> None:
        """Labels such as 0 and 1 fit inside -3 to +3, where every one of them would count as non-negative."""
        low, high = self.label_range
        are_whole = (labels % 1 == 0).all()
        if len(labels) < (ENOUGH_WHOLE_NUMBERS if are_whole else ENOUGH_TO_JUDGE):
            return
        mend = f"{RANGE_HINT} If they are on {low:g} to {high:g}, give that range."
        mend += f" {CLASSES_HINT}" if are_whole else ""
        if low < 0 <= labels.min():
            raise InputError(f"No label is negative: they run from {labels.min():g} to {labels.max():g}. {mend}")
        if set(labels.tolist()) == {0, 1} and (low, high) != (0, 1):
            raise InputError(f"Every label is 0 or 1. {mend}")
