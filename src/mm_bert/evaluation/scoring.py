"""Scores a model against labelled clips."""

from typing import Any

from ..data.labels import checked_labels
from ..inference.prediction import predict
from ..models.processing import MMBertProcessor
from .metrics import compute_metrics


def evaluate(model: Any, processor: MMBertProcessor, clips: Any, **options: Any) -> dict[str, float]:
    """The metrics of `model` on a dataset or a list of clips. `options` are `predict`'s."""
    labels = checked_labels(clips, model.config.label_range)
    return compute_metrics(predict(model, processor, clips, **options), labels, model.config.label_range)
