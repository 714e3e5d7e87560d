"""Scores a model against labelled clips."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from ..data.access import column_of, groups_of, ids_of
from ..data.labels import checked_labels
from ..inference.prediction import predict
from ..models.processing import MMBertProcessor
from .intervals import GroupBootstrap
from .metrics import compute_metrics
from .shuffling import Shuffled


def evaluate(model: Any, processor: MMBertProcessor, clips: Any, **options: Any) -> dict[str, float]:
    """The metrics of `model` on a dataset or a list of clips. `options` are `predict`'s."""
    labels = checked_labels(clips, model.config.label_range)
    return compute_metrics(predict(model, processor, clips, **options), labels, model.config.label_range)


def evaluate_in_detail(
    model: Any,
    processor: MMBertProcessor,
    clips: Any,
    *,
    reliance: bool = False,
    without: Collection[str] = (),
    progress: bool = False,
) -> dict[str, Any]:
    """The metrics, with their `intervals` and each clip's `predictions`.

    With `reliance`, the clips are also scored with each modality shuffled between them.
    """
    labels = checked_labels(clips, model.config.label_range)
    scores = predict(model, processor, clips, without=without, progress=progress)
    bootstrap = GroupBootstrap(labels, groups_of(clips), model.config.label_range)
    scored = bootstrap.score([scores])
    report: dict[str, Any] = {name: float(values[0]) for name, values in scored.estimates.items()}
    report |= {"intervals": bootstrap.intervals(scored), "groups": bootstrap.groups}
    if reliance:
        row_kinds = {name: processor.row_kinds.get(name) for name in processor.feature_dims if name not in without}
        report["reliance"] = {}
        for name in ("text", *row_kinds):
            others = predict(model, processor, Shuffled(clips, name, row_kinds), without=without, progress=progress)
            shuffled = bootstrap.score([others])
            change = bootstrap.difference(shuffled, scored, "mae")
            found = {metric: float(shuffled.estimates[metric][0]) for metric in ("mae", "corr")}
            report["reliance"][name] = found | {
                "mae_change": asdict(change),
                "relies": change.is_clear and change.mean > 0,
            }
    columns = {
        "id": ids_of(clips),
        "text": column_of(clips, "text"),
        "label": labels.tolist(),
        "score": scores.tolist(),
    }
    return report | {
        "predictions": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    }
