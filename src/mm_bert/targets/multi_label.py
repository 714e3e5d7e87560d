"""Any number of labels, each present or not: joy and surprise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from ..errors import InputError, name_some
from .base import Metrics, Target
from .class_names import class_key, listed_labels, names_of_classes, positive_less_negative, signs_of, spelling_of
from .labels import LabelOptions, refuse_label_range
from .losses import PLAIN_LOSS, LossSettings, constant_like
from .measures import class_figures, confusion_matrix, mean_of_defined, roc_auc

THRESHOLD = 0.5
USUAL_BALANCE = 1.0  # with much less, a label that one clip in ten has never passes the threshold


@dataclass(frozen=True)
class MultiLabel(Target):
    """A label is a list of names, or a number for each name, which is present if that is above 0."""

    task = "multi-label"
    problem_type = "multi_label_classification"
    main_metric, second_metric = "roc_auc", "weighted_accuracy"

    shares: tuple[float, ...] = ()  # of the training clips that have each label

    def __str__(self) -> str:
        return f"any of the labels {', '.join(self.names)}"

    @classmethod
    def suits(cls, labels: Sequence[Any], options: LabelOptions) -> bool:
        if isinstance(labels[0], Mapping):
            return options.label_range is None and all(set(label.values()) <= {0, 1} for label in labels)
        return is_list(labels[0]) and all(isinstance(name, str) for label in labels for name in label)

    @classmethod
    def for_labels(cls, labels: Sequence[Any], ids: Sequence[str], options: LabelOptions) -> Self:
        refuse_label_range(options.label_range, cls.task)
        if isinstance(labels[0], Mapping):
            return cls(tuple(labels[0]))
        if not (names := names_of_classes((name for label in labels for name in _present(label)), options.names)):
            raise InputError("No clip has any label.")
        return cls(names)

    def fitted(self, labels: np.ndarray) -> Self:
        return replace(super().fitted(labels), shares=tuple(labels.mean(axis=0).tolist()))

    @cached_property
    def _keys(self) -> list[str]:
        return [class_key(name) for name in self.names]

    def encode(self, label: Any) -> list[float]:
        if isinstance(label, Mapping):
            if any(value < 0 for value in label.values()):
                raise InputError("has a negative label, which is neither absent (0) nor present (above 0).")
            if missing := sorted(set(self._keys) - set(map(class_key, label))):
                raise InputError(f"has no value for {name_some(missing)}. Name the columns with --targets.")
        if is_list(label) and len(label) == len(self.names) and not any(isinstance(each, str) for each in label):
            return [float(each > 0) for each in label]  # already encoded
        present = {class_key(name): name for name in _present(label)}
        if unknown := [name for key, name in present.items() if key not in self._keys]:
            raise InputError(f"has the label {unknown[0]!r}, which is none of {name_some(self.names, 12)}.")
        return [float(key in present) for key in self._keys]

    def decode(self, encoded: Any) -> list[str]:
        return list(compress(self.names, encoded))

    def show_label(self, label: Any) -> str:
        return ", ".join(map(str, _present(label))) or "(none)"

    def summary(self, labels: np.ndarray) -> dict[str, Any]:
        return {"counts": dict(zip(self.names, labels.sum(axis=0).astype(int).tolist(), strict=True))}

    def notes(self) -> list[str]:
        unseen = [name for name, share in zip(self.names, self.shares, strict=False) if share == 0]
        return [f"No training clip has the labels {name_some(unseen)}, so they cannot be learnt."] if unseen else []

    def clip_losses(self, outputs: Tensor, labels: Tensor, settings: LossSettings = PLAIN_LOSS) -> Tensor:
        return self.output_losses(outputs, labels, settings).mean(dim=-1)

    def output_losses(self, outputs: Tensor, labels: Tensor, settings: LossSettings = PLAIN_LOSS) -> Tensor:
        shares = np.array(self.shares or [0.5] * len(self.names)).clip(1e-3, 1 - 1e-3)
        weights = constant_like((((1 - shares) / shares) ** settings.balance_or(USUAL_BALANCE)).tolist(), outputs)
        return nn.functional.binary_cross_entropy_with_logits(
            outputs, labels.float(), pos_weight=weights, reduction="none"
        )

    def scores(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def label_for(self, scores: np.ndarray) -> list[str]:
        return self.decode(scores > THRESHOLD)

    def imitation_loss(self, logits: Tensor, scores: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(logits, scores)

    def metrics(self, scores: np.ndarray, labels: np.ndarray) -> Metrics:
        each = list(self.breakdown(scores, labels)["per_class"].values())
        chosen, present = scores > THRESHOLD, labels > 0
        supports = sum(figures["support"] for figures in each)
        return {
            "roc_auc": mean_of_defined([figures["roc_auc"] for figures in each]),
            "weighted_accuracy": mean_of_defined([figures["weighted_accuracy"] for figures in each]),
            "f1_weighted": sum(figures["f1"] * figures["support"] for figures in each) / max(supports, 1),
            "f1_macro": sum(figures["f1"] for figures in each) / len(each),
            "f1_micro": 2 * int((chosen & present).sum()) / max(int(chosen.sum() + present.sum()), 1),
        }

    def breakdown(self, scores: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        per_class = {}
        for name, own, present in zip(self.names, scores.T, labels.T > 0, strict=True):
            figures = class_figures(confusion_matrix(own > THRESHOLD, present, 2))
            # The mean of the two recalls, as Tong et al. (2017) define it and MOSEI's papers report it.
            balanced = float(figures["recall"].mean()) if figures["support"].all() else math.nan
            per_class[name] = {"roc_auc": roc_auc(own, present), "weighted_accuracy": balanced}
            per_class[name] |= {metric: values[1].item() for metric, values in figures.items()}
        return {"per_class": per_class}

    def constant_scores(self, labels: np.ndarray) -> np.ndarray:
        return labels.mean(axis=0)

    def result(self, scores: np.ndarray) -> dict[str, Any]:
        probabilities = dict(zip(self.names, scores.tolist(), strict=True))
        return {"labels": self.decode(scores > THRESHOLD), "probabilities": probabilities}

    def headline(self, scores: np.ndarray) -> str:
        return self.show_label(self.decode(scores > THRESHOLD))

    def columns(self, scores: np.ndarray) -> dict[str, Any]:
        return {"prediction": self.decode(scores > THRESHOLD), **super().columns(scores)}

    def polarity(self, scores: np.ndarray) -> float | None:
        return positive_less_negative(self.names, scores)

    def is_negative(self, scores: np.ndarray) -> bool | None:
        """A negative label is present, and is likelier than every positive one."""
        if (polarity := self.polarity(scores)) is None:
            return None
        return polarity < 0 and -1 in compress(signs_of(self.names), scores > THRESHOLD)


def is_list(label: Any) -> bool:
    return isinstance(label, list | tuple | set | np.ndarray)


def _present(label: Any) -> list[Any]:
    if isinstance(label, Mapping):
        return [name for name, value in label.items() if value > 0]
    return list(label) if is_list(label) else listed_labels(spelling_of(label))
