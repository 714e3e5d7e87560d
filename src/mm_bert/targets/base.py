"""What every kind of target must supply."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..display.formatting import metric_title
from ..errors import InputError, name_some

Metrics = dict[str, float]


class LabelOptions(NamedTuple):
    """What the user, or the data's format, says about the labels."""

    task: str | None = None
    label_range: Sequence[float] | None = None
    names: Sequence[str] = ()  # of the classes, where the data lists them
    corpus: str | None = None


class LossSettings(NamedTuple):
    loss: str = "auto"
    class_balance: float | None = 0.0

    def balance_or(self, usual: float) -> float:
        return usual if self.class_balance is None else self.class_balance


PLAIN_LOSS = LossSettings()


@dataclass(frozen=True)
class Target(ABC):
    """Labels come as a dataset holds them, and `encode` makes them numbers. A model gives `logits`, (clips, outputs).

    `scores` are what the logits mean, such as probabilities. Metrics and results are made from scores.
    """

    task: ClassVar[str]
    problem_type: ClassVar[str]  # transformers' name for it
    main_metric: ClassVar[str]  # picks the best epoch, and decides a comparison
    second_metric: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    losses: ClassVar[tuple[str, ...]] = ("auto",)
    metric_bounds: ClassVar[Mapping[str, tuple[float, float]]] = {}  # of those that are not fractions

    names: tuple[str, ...]  # of the head's outputs

    # Choosing and saving

    @classmethod
    @abstractmethod
    def suits(cls, labels: Sequence[Any], options: LabelOptions) -> bool:
        """Whether these labels call for this kind, where the user has named none."""

    @classmethod
    @abstractmethod
    def for_labels(cls, labels: Sequence[Any], ids: Sequence[str], options: LabelOptions) -> Self: ...

    @classmethod
    def is_implied_by(cls, problem_type: str | None, outputs: int) -> bool:
        return problem_type == cls.problem_type

    @classmethod
    def from_fields(cls, names: tuple[str, ...], details: dict[str, Any], saved: Mapping[str, Any]) -> Self:
        return cls(names, **{key: tuple(each) if isinstance(each, list) else each for key, each in details.items()})

    def to_fields(self) -> dict[str, Any]:
        """The fields of a config."""
        details = {key: list(each) if isinstance(each, tuple) else each for key, each in asdict(self).items()}
        del details["names"]
        return {
            "problem_type": self.problem_type,
            "id2label": dict(enumerate(self.names)),
            "label2id": {name: index for index, name in enumerate(self.names)},
            "target_details": {"task": self.task, **details},
        }

    def fitted(self, labels: np.ndarray) -> Self:
        """With what it learns from the encoded training labels."""
        if (labels == labels[0]).all():
            shown = self.show_label(self.decode(labels[0]))
            raise InputError(f"Every training clip has the label {shown}, so there is nothing to learn.")
        return self

    def for_scoring(self, labels: Sequence[Any], options: LabelOptions, declared: Sequence[float] | None) -> Self:
        """The target by which a trained model is scored on other data. `declared` is the user's label range."""
        refuse_label_range(declared, self.task)
        return self

    def moved_to(self, other: Self, scores: np.ndarray) -> np.ndarray:
        """This target's scores as those of `other`, which `for_scoring` gave."""
        return scores

    def shares_head_with(self, other: Target) -> bool:
        return other.task == self.task and other.names == self.names

    # Labels

    @abstractmethod
    def encode(self, label: Any) -> Any:
        """Raises an `InputError` whose message goes on from "Clip X"."""

    @abstractmethod
    def decode(self, encoded: Any) -> Any: ...

    def encode_all(self, labels: Sequence[Any], ids: Sequence[str]) -> np.ndarray:
        require_labels(labels, ids)
        encoded = []
        for label, clip_id in zip(labels, ids, strict=True):
            try:
                encoded.append(self.encode(label))
            except InputError as error:
                raise InputError(f"Clip {clip_id!r} {error}") from None
        return np.array(encoded)

    def show_label(self, label: Any) -> str:
        return str(label)

    @abstractmethod
    def summary(self, labels: np.ndarray) -> dict[str, Any]:
        """How some encoded labels are spread, for `inspect`."""

    def notes(self) -> list[str]:
        """What a reader of the results must know about the training labels."""
        return []

    # The model's side

    def logits(self, outputs: Tensor) -> Tensor:
        """From the head's outputs, (B, outputs)."""
        return outputs

    @abstractmethod
    def clip_losses(self, outputs: Tensor, labels: Tensor, settings: LossSettings = PLAIN_LOSS) -> Tensor:
        """(B,). A clip's loss must not depend on the others, or accumulation would change it."""

    def loss(self, outputs: Tensor, labels: Tensor, settings: LossSettings = PLAIN_LOSS) -> Tensor:
        return self.clip_losses(outputs, labels, settings).mean()

    def scores(self, logits: Tensor) -> Tensor:
        return logits

    # A student's side. A teacher gives `scores`.

    def label_for(self, scores: np.ndarray) -> Any:
        """The label that a clip would have if these scores were right."""
        return self.decode(scores)

    @abstractmethod
    def imitation_loss(self, logits: Tensor, scores: Tensor) -> Tensor:
        """The mean distance from a teacher's scores, of a size like that of `loss`."""

    # Metrics

    @abstractmethod
    def metrics(self, scores: np.ndarray, labels: np.ndarray) -> Metrics:
        """An undefined metric is NaN."""

    def errors(self, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """How far each clip's scores lie from its label."""
        return np.abs(scores - labels).reshape(len(labels), -1).mean(axis=1)

    def breakdown(self, scores: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        """The figures that are tables, such as those of each class."""
        return {}

    def all_metrics(self, scores: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        return self.metrics(scores, labels) | self.breakdown(scores, labels)

    @abstractmethod
    def constant_scores(self, labels: np.ndarray) -> np.ndarray:
        """The best scores that ignore the clip."""

    def constant_guess(self, labels: np.ndarray) -> dict[str, Any]:
        scores = np.asarray(self.constant_scores(labels))
        return self.all_metrics(np.broadcast_to(scores, (len(labels), *scores.shape)), labels)

    def merit(self, metrics: Mapping[str, Any]) -> float:
        """The main metric, signed so that more is better. An undefined one is worst."""
        value = metrics[self.main_metric]
        if value is None or math.isnan(value):
            return -math.inf
        return value if self.higher_is_better else -value

    def shortfall(self, metrics: Mapping[str, Any], labels: np.ndarray, clips: str) -> str | None:
        """Says so if the model is no better than a constant guess."""
        if (labels == labels[0]).all():
            return f"Every one of the {clips} has the same label, so their figures say little."
        guess, name = self.constant_guess(labels), self.main_metric
        if self.merit(metrics) > self.merit(guess):
            return None
        return (
            f"On the {clips}, the model is no better than a constant guess: its {metric_title(name)} is "
            f"{metrics[name]:.3f}, against {guess[name]:.3f}."
        )

    # Results, from one clip's scores

    @abstractmethod
    def result(self, scores: np.ndarray) -> dict[str, Any]: ...

    @abstractmethod
    def headline(self, scores: np.ndarray) -> str:
        """The result in a few words."""

    def columns(self, scores: np.ndarray) -> dict[str, Any]:
        """The result as a row of a table."""
        return {f"score_{name}": float(score) for name, score in zip(self.names, scores, strict=True)}

    def score_range(self, output: int) -> tuple[float, float]:
        return 0.0, 1.0

    def strongest(self, scores: np.ndarray) -> int:
        """The output that an explanation follows."""
        return int(np.argmax(scores))

    def strength(self, scores: np.ndarray) -> float:
        """How marked the result is, up to 1. It is negative for a negative sentiment."""
        output = self.strongest(scores)
        low, high = self.score_range(output)
        return float(np.clip((scores[output] - low) / (high - low), 0, 1))

    def tone(self, scores: np.ndarray) -> str:
        """Negative, neutral or positive, for a colour."""
        return "neutral"


def is_missing(label: Any) -> bool:
    if isinstance(label, Mapping):
        return any(map(is_missing, label.values()))
    if isinstance(label, str):
        return not label.strip()
    return label is None or (isinstance(label, float | np.floating) and math.isnan(label))


def require_labels(labels: Sequence[Any], ids: Sequence[str]) -> None:
    if missing := [clip_id for clip_id, label in zip(ids, labels, strict=True) if is_missing(label)]:
        raise InputError(f"Column 'label' is missing for clips {name_some(missing)}. Label them, or remove them.")


def refuse_label_range(label_range: Sequence[float] | None, task: str) -> None:
    if label_range is not None:
        raise InputError(f"--label-range has no effect on the task {task!r}. Leave it out.")


def as_float(label: Any) -> float | None:
    """None for what is not one finite number."""
    if isinstance(label, str) and "_" in label:  # Python would read 1_1 as 11
        return None
    try:
        number = float(label)
    except TypeError, ValueError, OverflowError:
        return None
    return number if math.isfinite(number) else None


def constant_like(values: Sequence[float], like: Tensor) -> Tensor:
    if like.is_cuda:  # a CUDA graph cannot copy from the host
        return torch.stack([like.new_full((), value) for value in values])
    return like.new_tensor(values)
