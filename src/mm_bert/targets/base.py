"""What every kind of target must supply."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor

from ..errors import InputError
from .labels import LabelOptions, refuse_label_range
from .losses import PLAIN_LOSS, LossSettings

Metrics = dict[str, float]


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

    # Labels

    @abstractmethod
    def encode(self, label: Any) -> Any:
        """Raises an `InputError` whose message goes on from "Clip X"."""

    @abstractmethod
    def decode(self, encoded: Any) -> Any: ...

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

    @abstractmethod
    def constant_scores(self, labels: np.ndarray) -> np.ndarray:
        """The best scores that ignore the clip."""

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

    def polarity(self, scores: np.ndarray) -> float | None:
        """Orders results from the worst to the best. It is None, for any scores, if the labels have no known order."""
        return None

    def is_negative(self, scores: np.ndarray) -> bool | None:
        """It is None, for any scores, if the labels do not tell."""
        return None
