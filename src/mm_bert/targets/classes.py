"""One of several classes: positive, or anger."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from ..errors import InputError, name_some
from ..files.typed_values import as_float
from .base import Metrics, Target
from .class_names import class_key, levels_of, listed_labels, names_of_classes, signs_of
from .labels import LabelOptions, refuse_label_range
from .losses import PLAIN_LOSS, LossSettings, constant_like
from .measures import accuracy, class_figures, confusion_matrix

USUAL_BALANCE = 0.25


@dataclass(frozen=True)
class Classes(Target):
    task = "classes"
    problem_type = "single_label_classification"
    main_metric, second_metric = "f1_weighted", "f1_macro"

    counts: tuple[int, ...] = ()  # of the training clips

    def __str__(self) -> str:
        return f"one of the classes {', '.join(self.names)}"

    @classmethod
    def suits(cls, labels: Sequence[Any], options: LabelOptions) -> bool:
        is_word = [isinstance(label, bool) or as_float(label) is None for label in labels]
        return bool(options.names) or all(is_word)

    @classmethod
    def for_labels(cls, labels: Sequence[Any], ids: Sequence[str], options: LabelOptions) -> Self:
        refuse_label_range(options.label_range, cls.task)
        if isinstance(labels[0], Mapping | list):
            raise InputError("Each clip has several labels, and the task 'classes' takes one. Use --task multi-label.")
        names = names_of_classes(labels, options.names)
        if options.task is None and not options.names:
            _refuse_lists(names)
            if len(names) > max(20, len(labels) / 2):
                raise InputError(
                    f"The {len(labels)} labels have {len(names)} different values, such as {names[0][:40]!r}. Name "
                    "the right column with --columns label=NAME, or insist with --task classes."
                )
        return cls(names)

    @classmethod
    def is_implied_by(cls, problem_type: str | None, outputs: int) -> bool:
        return outputs > 1 and problem_type in (None, cls.problem_type)

    def fitted(self, labels: np.ndarray) -> Self:
        counts = np.bincount(labels, minlength=len(self.names))
        return replace(super().fitted(labels), counts=tuple(counts.tolist()))

    @cached_property
    def _index_of(self) -> dict[str, int]:
        return {class_key(name): index for index, name in enumerate(self.names)}

    def encode(self, label: Any) -> int:
        """A whole number that is no class's name is a class's index, as a `ClassLabel` holds it."""
        if (index := self._index_of.get(class_key(label))) is not None:
            return index
        is_index = isinstance(label, int | np.integer) and 0 <= label < len(self.names)
        if is_index and all(as_float(name) is None for name in self.names):
            return int(label)
        raise InputError(
            f"has the label {label!r}, which is none of the model's classes: {name_some(self.names, 12)}. If the "
            "labels are in another column, name it with --columns label=NAME."
        )

    def decode(self, encoded: Any) -> str:
        return self.names[encoded]

    def summary(self, labels: np.ndarray) -> dict[str, Any]:
        return {"counts": dict(zip(self.names, np.bincount(labels, minlength=len(self.names)).tolist(), strict=True))}

    def notes(self) -> list[str]:
        unseen = [name for name, count in zip(self.names, self.counts, strict=False) if count == 0]
        return [f"No training clip has the classes {name_some(unseen)}, so they cannot be learnt."] if unseen else []

    def clip_losses(self, outputs: Tensor, labels: Tensor, settings: LossSettings = PLAIN_LOSS) -> Tensor:
        counts = np.array(self.counts or [1] * len(self.names), float).clip(1)
        weights = counts ** -settings.balance_or(USUAL_BALANCE)
        weights /= np.average(weights, weights=counts)  # so that the mean clip keeps a weight of 1
        return nn.functional.cross_entropy(
            outputs, labels.long().view(-1), constant_like(weights.tolist(), outputs), reduction="none"
        )

    def scores(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=-1)

    def label_for(self, scores: np.ndarray) -> str:
        return self.names[self.strongest(scores)]

    def imitation_loss(self, logits: Tensor, scores: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits, scores)

    def errors(self, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return 1 - scores[np.arange(len(labels)), labels]

    def metrics(self, scores: np.ndarray, labels: np.ndarray) -> Metrics:
        predicted = scores.argmax(axis=1)
        confusion = confusion_matrix(predicted, labels, len(self.names))
        figures = class_figures(confusion)
        occurs = confusion.any(axis=0) | confusion.any(axis=1)
        return {
            "accuracy": accuracy(predicted, labels),
            "f1_weighted": float(np.average(figures["f1"], weights=figures["support"])),
            "f1_macro": float(figures["f1"][occurs].mean()),
        }

    def breakdown(self, scores: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        confusion = confusion_matrix(scores.argmax(axis=1), labels, len(self.names))
        figures = class_figures(confusion)
        per_class = {
            name: {metric: values[index].item() for metric, values in figures.items()}
            for index, name in enumerate(self.names)
        }
        return {"per_class": per_class, "confusion": confusion.tolist()}

    def constant_scores(self, labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels, minlength=len(self.names)) / len(labels)

    def result(self, scores: np.ndarray) -> dict[str, Any]:
        best = self.strongest(scores)
        probabilities = dict(zip(self.names, scores.tolist(), strict=True))
        return {"label": self.names[best], "score": float(scores[best]), "probabilities": probabilities}

    def headline(self, scores: np.ndarray) -> str:
        return f"{scores.max():4.0%}  {self.names[self.strongest(scores)]:{max(map(len, self.names))}}"

    def columns(self, scores: np.ndarray) -> dict[str, Any]:
        best = self.strongest(scores)
        return {"prediction": self.names[best], "score": float(scores[best]), **super().columns(scores)}

    def tone(self, scores: np.ndarray) -> str:
        return {-1: "negative", 0: "neutral", 1: "positive"}[signs_of(self.names)[self.strongest(scores)]]

    def strength(self, scores: np.ndarray) -> float:
        """The probability of the predicted class, times its sign if any of the classes has one."""
        signs, best = signs_of(self.names), self.strongest(scores)
        return float(scores[best]) * (signs[best] if any(signs) else 1)

    def polarity(self, scores: np.ndarray) -> float | None:
        """From -1 to 1. For plain classes, the probability of the positive ones less that of the negative ones."""
        return float(scores @ levels_of(self.names)) if -1 in signs_of(self.names) else None

    def is_negative(self, scores: np.ndarray) -> bool | None:
        return self.tone(scores) == "negative" if -1 in signs_of(self.names) else None


def _refuse_lists(names: Sequence[str]) -> None:
    """Beside "joy" and "anger", the label "joy, anger" is two labels."""
    keys = set(map(class_key, names))
    for name in names:
        if len(parts := listed_labels(name)) > 1 and not keys.isdisjoint(map(class_key, parts)):
            raise InputError(
                f"The label {name!r} may be several labels. If so, use --task multi-label. If it is one class, use "
                "--task classes."
            )
