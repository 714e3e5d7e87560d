"""`train`: from data to a folder with the best model."""

import os
import sys
import warnings
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from ..data.facts import DataFacts
from ..data.loading import load_dataset
from ..data.options import DATA_OPTIONS
from ..data.seen import SeenClips
from ..models.errors import InputError, InputWarning
from .arguments import ALL_MODALITIES, TrainingArguments, split_settings
from .data_checks import check_clips, checked_facts, checked_splits
from .hub import create_repository, push_to_hub
from .loop import TrainingLoop
from .model_card import model_card
from .new_model import build_model
from .optimization import make_accelerator
from .output import RunFolder
from .overlap import without_earlier_clips
from .process_state import own_process_state
from .record import make_record
from .results import Audit
from .warm_start import datasets_learnt_by


def train(data: Any, output: str | PathLike[str], **settings: Any) -> dict[str, Any]:
    """Fine-tune a model, and save its best epoch on validation data, with its processor, in `output`.

    Args:
        data: a path or name for `load_dataset`, or a mapping from "train", "validation" and "test" to clips.
        settings: `recipe`, any field of `TrainingArguments` or of the model's config, which overrides it, and any
            option of `load_dataset`.

    Returns:
        What `metrics.json` holds: the validation and test metrics, the best epoch, and each epoch's history.
    """
    loading = {
        name: settings.pop(name) for name in DATA_OPTIONS if name in settings and name not in ("modalities", "cpu")
    }
    arguments, config_fields = split_settings(settings)
    folder = RunFolder(Path(output).expanduser())
    is_main_process = int(os.environ.get("RANK", 0)) == 0
    with folder.held() if is_main_process else nullcontext(), own_process_state():
        folder.check(arguments)
        if isinstance(data, str | PathLike):
            data = load_dataset(data, modalities=arguments.modalities or ALL_MODALITIES, cpu=arguments.cpu, **loading)
        elif idle := [name for name in loading if name != "label_range"]:
            raise InputError(f"{idle[0]} has no effect on data that is already loaded. Give it to load_dataset.")
        data = checked_splits(data)
        return _train(data, checked_facts(data, loading.get("label_range")), folder, arguments, config_fields)


def _train(
    data: dict[str, Any],
    facts: DataFacts,
    folder: RunFolder,
    arguments: TrainingArguments,
    config_fields: dict[str, Any],
) -> dict[str, Any]:
    accelerator = make_accelerator(arguments, folder.path)
    torch.manual_seed(arguments.seed)
    model, processor = build_model(data["train"], facts, arguments, config_fields)
    earlier = SeenClips.of(processor)
    data = without_earlier_clips(data, facts, earlier)
    fingerprint = check_clips(data, processor, facts.scale, arguments.allow_unlike_features)
    seen = earlier.with_split("train", data["train"]).with_split("validation", data["validation"])
    processor.seen_clips = seen.to_json()
    # Now, since the earlier model may be moved or replaced during hours of training.
    audit = Audit(data, facts, seen, datasets_learnt_by(arguments.init_from) if arguments.init_from else [])

    record = make_record(arguments, model.config, facts, fingerprint, accelerator.num_processes)
    results = folder.results_to_resume(record) if arguments.resume else None
    repo_id = arguments.hub_model_id or folder.path.absolute().name
    pushes = arguments.push_to_hub and accelerator.is_main_process
    if pushes:  # a missing login should show now, and not after hours of training
        processor.require_no_local_paths()
        repo_id = create_repository(repo_id, private=not arguments.hub_public)
    _warn(audit.notes)
    if results is None:
        loop = TrainingLoop(model, processor, data, arguments, accelerator, folder.checkpoints, record)
        results = _train_and_save(loop, folder, audit)
    _warn([note for note in results.get("notes", []) if note not in audit.notes])
    if pushes:
        push_to_hub(folder.path, repo_id, private=not arguments.hub_public)
    return results


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=4)


def _train_and_save(loop: TrainingLoop, folder: RunFolder, audit: Audit) -> dict[str, Any]:
    arguments, accelerator, record = loop.arguments, loop.accelerator, loop.record
    accelerator.wait_for_everyone()  # every process has looked at the folder before one writes to it
    if accelerator.is_main_process:
        if not arguments.resume:
            folder.checkpoints.remove()
        if arguments.progress:
            modalities = record["settings"]["modalities"].replace(",", " + ")
            print(f"Training {arguments.model} ({modalities}) on {audit.facts.title}", file=sys.stderr)
    accelerator.init_trackers(folder.logs.name, config=record["settings"])
    try:
        progress = loop.run()
    finally:
        for tracker in accelerator.trackers:
            tracker.finish()

    scored = ["validation", "test"] if "test" in loop.data and not arguments.skip_test else ["validation"]
    results = audit.results({split: loop.scores_on(split, progress.step) for split in scored})
    results |= {"best_epoch": progress.best["epoch"], "history": progress.history}
    if accelerator.is_main_process:
        card = model_card(loop.model, loop.processor, audit.facts, record, results)
        folder.save(loop.model, loop.processor, record, results, card)
    accelerator.wait_for_everyone()
    return results
