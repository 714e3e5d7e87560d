"""`distill`: from a teacher and data to a folder with a small model."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import torch

from ..data.labels import encoded_labels, scoring_target
from ..data.loading import load_dataset
from ..data.options import load_each
from ..data.sources import DataSource, is_loaded
from ..files.outputs import require_no_input
from ..hub.loading import options_for_model, saved_config
from ..models.registry import model_class_named
from ..models.text_classifier import is_text_classifier
from ..targets.base import Target
from ..targets.scales import STANDARD_RANGE
from ..training.arguments import TrainingArguments, split_settings
from ..training.data_checks import TrainingData
from ..training.new_model import build_model
from ..training.options import TrainOptions
from ..training.output import run_folder
from ..training.run import pop_data_options
from ..training.warm_start import architecture_of
from .distiller import Distiller
from .further_data import labelled_and_further, load_further
from .teacher import Teacher


def distill(
    teacher: str | PathLike[str],
    data: DataSource | Sequence[DataSource],
    output: str | PathLike[str],
    *,
    revision: str = "main",
    **options: Unpack[TrainOptions],
) -> dict[str, Any]:
    """Train a small student, with the teacher's fusion and target, on the labels and on the teacher's scores.

    Args:
        teacher: the folder or Hub id of a trained model, an export or a text classifier.
        data: what `train` takes, or a list of that and further sources. Those may be unlabelled, or text alone.
        options: as for `train`. The recipe is `fast` by default. Data options apply to the labelled data.

    Returns:
        What `metrics.json` holds, as `train` does.
    """
    given: dict[str, Any] = {"recipe": "fast", **options}
    loading = pop_data_options(given)
    require_no_input(Path(output).expanduser(), [teacher])
    inherited = {} if given.get("init_from") else _architecture(str(teacher), revision, given.get("model"))
    arguments, config_fields = split_settings(inherited | given)
    with run_folder(output, arguments) as folder:
        taught_by = Teacher(str(teacher), revision, arguments)
        arguments = replace(arguments, modalities=arguments.modalities or taught_by.processor.modalities)
        source, further_sources = labelled_and_further(data)
        labelled = _labelled_data(source, loading, taught_by, arguments)
        further = [load_further(each, taught_by, arguments) for each in further_sources]
        torch.manual_seed(arguments.seed)
        model, processor = build_model(
            labelled.splits["train"], labelled.facts, _target(taught_by, labelled), arguments, config_fields
        )
        return Distiller(model, processor, arguments, labelled, output, taught_by, further).train_in(folder)


def _architecture(teacher: str, revision: str, model: str | None) -> dict[str, Any]:
    saved = saved_config(teacher, revision)
    if is_text_classifier(saved):
        return {}
    if "exported_from" in saved:
        return {"model": saved["exported_from"]}
    return architecture_of(teacher, model, revision)


def _labelled_data(
    source: DataSource, loading: dict[str, Any], teacher: Teacher, arguments: TrainingArguments
) -> TrainingData:
    """Read as the teacher's own data was, and split in the same way."""
    is_aligned = teacher.processor.word_aligned or model_class_named(arguments.model).config_class.word_aligned
    if not is_loaded(source):
        usual: dict[str, Any] = options_for_model(teacher.processor) | {"word_times": is_aligned, "cpu": arguments.cpu}
        usual["degraded_copies"] = arguments.degraded_share > 0
        usual["modalities"] += f",{arguments.modalities}"
        usual["split_seed"] = teacher.data.get("split_seed", 0)
        if (scale := teacher.model.config.label_range) != list(STANDARD_RANGE):
            usual["label_range"] = scale
        [source] = load_each(load_dataset, [source], usual | loading, usual.keys() - loading.keys())
        loading = {}
    return TrainingData.of(source, loading, arguments.modalities, arguments.cpu, is_aligned)


def _target(teacher: Teacher, data: TrainingData) -> Target:
    """The teacher's, so that the two models' outputs mean the same."""
    train = data.splits["train"]
    target = scoring_target(teacher.model.config.target, data.facts, train, None)
    return target.fitted(encoded_labels(train, target))
