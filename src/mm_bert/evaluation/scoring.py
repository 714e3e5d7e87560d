"""Scores a model against labelled clips."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..data.access import column_of, groups_of, ids_of, subset
from ..data.facts import recorded_facts
from ..data.labels import checked_labels, scale_for_model
from ..data.seen import LEARNT_FROM
from ..inference.loading import training_data_of
from ..inference.prediction import check_features, predict
from ..models.errors import InputError, InputWarning
from ..models.label_scale import from_standard, to_standard
from ..models.processing import MMBertProcessor
from .baseline import constant_guess, describe_no_skill
from .intervals import GroupBootstrap
from .metrics import compute_metrics
from .shuffling import Shuffled
from .unseen import NO_HASHES, fingerprint_of, unseen_among


def evaluate(
    model: Any,
    processor: MMBertProcessor,
    clips: Any,
    *,
    include_seen: bool = False,
    label_range: Sequence[float] | None = None,
    **options: Any,
) -> dict[str, float]:
    """The metrics of `model` on a dataset or a list of clips.

    Args:
        include_seen: also score the clips that the model was trained or validated on. A dataset's train or
            validation split is always scored whole.
        label_range: the labels' scale, to which the scores are moved.
        options: those of `predict`.
    """
    check_features(processor, clips, options.get("without", ()))
    scale = scale_for_model(recorded_facts(clips), clips, model.config.label_range, label_range)
    clips = _clips_to_score(model, processor, clips, include_seen)
    labels = checked_labels(clips, scale)
    metrics = compute_metrics(_scores(model, processor, clips, scale, options), labels, scale)
    _warn_of_no_skill(metrics, constant_guess(labels, scale))
    return metrics


def evaluate_in_detail(
    model: Any,
    processor: MMBertProcessor,
    clips: Any,
    *,
    reliance: bool = False,
    include_seen: bool = False,
    label_range: Sequence[float] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """As `evaluate`, with the metrics' `intervals`, those of a `constant_guess`, and each clip's `predictions`.

    With `reliance`, the clips are also scored with each modality shuffled between them.
    """
    check_features(processor, clips, options.get("without", ()))
    scale = scale_for_model(recorded_facts(clips), clips, model.config.label_range, label_range)
    chosen = _clips_to_score(model, processor, clips, include_seen)
    return report_on(model, processor, chosen, scale, reliance, options) | {"left_out": len(clips) - len(chosen)}


def _clips_to_score(model: Any, processor: MMBertProcessor, clips: Any, include_seen: bool) -> Any:
    if include_seen or _is_named_training_split(clips):
        return clips
    if processor.seen_clips is not None:
        return subset(clips, unseen_among(processor, clips).positions)
    facts = recorded_facts(clips)
    if facts and facts.splits_drawn and model.name_or_path:
        trained_on = training_data_of(model.name_or_path)
        if trained_on.get("test_fingerprint") != fingerprint_of(clips):
            raise InputError(NO_HASHES)
    return clips


def _is_named_training_split(clips: Any) -> bool:
    """`datasets` also calls every unsplit dataset "train", so only the name that `load_dataset` gave counts."""
    return recorded_facts(clips) is not None and str(clips.split) in LEARNT_FROM


def _scores(
    model: Any, processor: MMBertProcessor, clips: Any, scale: list[float], options: dict[str, Any]
) -> np.ndarray:
    scores, own = predict(model, processor, clips, **options), model.config.label_range
    return scores if scale == list(own) else from_standard(to_standard(scores, own), scale)


def _warn_of_no_skill(metrics: dict[str, float], guess: dict[str, float]) -> None:
    if message := describe_no_skill(metrics, guess, "scored clips"):
        warnings.warn(message, InputWarning, stacklevel=3)


def report_on(
    model: Any, processor: MMBertProcessor, clips: Any, scale: list[float], reliance: bool, options: dict[str, Any]
) -> dict[str, Any]:
    """The report on exactly these clips."""
    labels, scores = checked_labels(clips, scale), _scores(model, processor, clips, scale, options)
    bootstrap = GroupBootstrap(labels, groups_of(clips), scale)
    scored = bootstrap.score([scores])
    report: dict[str, Any] = {name: float(values[0]) for name, values in scored.estimates.items()}
    report |= {"intervals": bootstrap.intervals(scored), "constant_guess": constant_guess(labels, scale)}
    report |= {"clips": len(clips), "groups": bootstrap.groups}
    _warn_of_no_skill(report, report["constant_guess"])
    if reliance:
        row_kinds = {
            name: processor.row_kinds.get(name)
            for name in processor.feature_dims
            if name not in options.get("without", ())
        }
        report["reliance"] = {}
        for name in ("text", *row_kinds):
            others = _scores(model, processor, Shuffled(clips, name, row_kinds), scale, options)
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
