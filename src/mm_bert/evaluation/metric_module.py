"""The metrics as an `evaluate.Metric`."""

from collections.abc import Sequence

import datasets
import evaluate

from ..targets.scales import STANDARD_RANGE
from .metrics import compute_metrics


class SentimentMetric(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        score = datasets.Value("float64")  # float32 would move scores across the borders of the classes
        return evaluate.MetricInfo(
            description="The CMU-MOSI and CMU-MOSEI metrics, as MMSA defines them.",
            citation="",
            inputs_description="predictions and references: a flat sequence of scores each. label_range: their scale.",
            features=datasets.Features({"predictions": score, "references": score}),
        )

    def _compute(
        self, predictions: list[float], references: list[float], label_range: Sequence[float] = STANDARD_RANGE
    ) -> dict[str, float]:
        return compute_metrics(predictions, references, label_range)
