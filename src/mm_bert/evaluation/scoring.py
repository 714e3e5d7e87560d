"""Scores a model against labelled clips."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Unpack

import numpy as np

from ..data.access import Clips, column_of, groups_of
from ..data.conversations import labelled_turns
from ..data.facts import recorded_facts
from ..data.labels import encoded_labels, scoring_target
from ..data.wholes import Wholes
from ..errors import InputWarning
from ..inference.feature_checks import check_features
from ..inference.scoring import ScoringOptions, predict
from ..models.modeling import MMBertPreTrainedModel
from ..processing.processor import MMBertProcessor
from ..targets.base import Target
from .damage import Damaged, damages
from .intervals import GroupBootstrap, Resampled
from .metrics import all_metrics, constant_guess, shortfall
from .shuffling import Shuffled
from .unseen import choose_clips

DAMAGE_LEVELS = (0.1, 0.25, 0.5, 0.75, 1.0)


def evaluate(
    model: MMBertPreTrainedModel,
    processor: MMBertProcessor,
    clips: Clips,
    *,
    include_seen: bool = False,
    label_range: Sequence[float] | None = None,
    **options: Unpack[ScoringOptions],
) -> dict[str, Any]:
    """The metrics of `model` on a dataset or a list of clips.

    Args:
        include_seen: also score the clips that the model was trained or validated on. A dataset's train or
            validation split is always scored whole.
        label_range: the labels' scale, to which the scores are moved.
        options: those of `predict`.
    """
    check_features(processor, clips, options.get("without", ()))
    facts, clips = recorded_facts(clips), labelled_turns(clips)
    target = scoring_target(model.config.target, facts, clips, label_range)
    clips = choose_clips(processor, clips, model.name_or_path, include_seen=include_seen).clips
    wholes = Wholes(clips)
    labels = encoded_labels(clips, target)[wholes.firsts]
    metrics = all_metrics(target, wholes.scores(_scores(model, processor, clips, target, options)), labels)
    _warn_of_no_skill(target, metrics, labels)
    return metrics


def evaluate_in_detail(
    model: MMBertPreTrainedModel,
    processor: MMBertProcessor,
    clips: Clips,
    *,
    reliance: bool = False,
    robustness: bool = False,
    include_seen: bool = False,
    label_range: Sequence[float] | None = None,
    **options: Unpack[ScoringOptions],
) -> dict[str, Any]:
    """As `evaluate`, with the metrics' `intervals`, those of a `constant_guess`, and each clip's `predictions`.

    With `reliance`, the clips are also scored with each modality shuffled between them. With `robustness`, they are
    also scored with dropped frames, noise, a missing modality and wrong words, each at several levels.
    """
    check_features(processor, clips, options.get("without", ()))
    facts, clips = recorded_facts(clips), labelled_turns(clips)
    target = scoring_target(model.config.target, facts, clips, label_range)
    chosen = choose_clips(processor, clips, model.name_or_path, include_seen=include_seen)
    report = report_on(model, processor, chosen.clips, target, options, reliance=reliance, robustness=robustness)
    return report | {"left_out": chosen.left_out}


def _scores(
    model: MMBertPreTrainedModel, processor: MMBertProcessor, clips: Clips, target: Target, options: ScoringOptions
) -> np.ndarray:
    return model.config.target.moved_to(target, predict(model, processor, clips, **options))


def _warn_of_no_skill(target: Target, metrics: dict[str, Any], labels: np.ndarray) -> None:
    if message := shortfall(target, metrics, labels, "scored clips"):
        warnings.warn(message, InputWarning, stacklevel=3)


def report_on(
    model: MMBertPreTrainedModel,
    processor: MMBertProcessor,
    clips: Clips,
    target: Target,
    options: ScoringOptions,
    reliance: bool,
    robustness: bool,
) -> dict[str, Any]:
    """The report on exactly these clips."""
    wholes = Wholes(clips)
    labels = encoded_labels(clips, target)[wholes.firsts]
    scores = wholes.scores(_scores(model, processor, clips, target, options))
    bootstrap = GroupBootstrap(labels, wholes.of_firsts(groups_of(clips)), target)
    scored = bootstrap.score([scores])
    report = all_metrics(target, scores, labels)
    _warn_of_no_skill(target, report, labels)
    report |= {"intervals": bootstrap.intervals(scored), "constant_guess": constant_guess(target, labels)}
    report |= {"clips": len(labels), "groups": bootstrap.groups}
    used = [name for name in processor.feature_dims if name not in options.get("without", ())]

    def change_with(altered: Clips) -> dict[str, Any]:
        others = _scores(model, processor, altered, target, options | {"allow_unlike_features": True})
        return _change(bootstrap, scored, bootstrap.score([wholes.scores(others)]))

    if reliance:
        row_kinds = {name: processor.row_kinds.get(name) for name in used}
        report["reliance"] = {}
        for name in ["text"] * processor.uses_text + used:
            change = change_with(Shuffled(clips, name, row_kinds))
            change["relies"] = change.pop("is_worse")
            report["reliance"][name] = change
    if robustness:
        report["robustness"] = {
            name: [{"level": level} | change_with(Damaged(clips, used, damage, level)) for level in DAMAGE_LEVELS]
            for name, damage in damages(processor, used, clips).items()
        }
    texts = column_of(clips, "text")
    rows = zip(
        wholes.ids,
        [" ".join(texts[index] or "" for index in each) for each in wholes.members],
        labels,
        scores,
        strict=True,
    )
    report["predictions"] = [
        {"id": clip_id, "text": text, "label": target.decode(label), **target.columns(own)}
        for clip_id, text, label, own in rows
    ]
    return report


def _change(bootstrap: GroupBootstrap, scored: Resampled, altered: Resampled) -> dict[str, Any]:
    target = bootstrap.target
    change = bootstrap.difference(altered, scored, target.main_metric)
    found = {metric: float(altered.estimates[metric][0]) for metric in (target.main_metric, target.second_metric)}
    is_worse = change.is_clear and (change.mean < 0) == target.higher_is_better
    return found | {f"{target.main_metric}_change": asdict(change), "is_worse": is_worse}
