"""`train`: from data to a folder with the best model."""

import sys
from os import PathLike
from pathlib import Path
from typing import Any

from accelerate.utils import set_seed

from ..data.facts import DataFacts, facts_of
from ..data.loading import load_dataset
from ..data.splits import SPLITS
from .allocator import release_freed_memory
from .arguments import ALL_MODALITIES, split_settings
from .data_checks import check_clips, check_splits
from .hub import create_repository, push_to_hub
from .loop import TrainingLoop
from .model_card import model_card
from .new_model import build_model
from .optimization import make_accelerator
from .output import OutputFolder
from .record import make_record
from .warm_start import datasets_learnt_by


def train(data: Any, output: str | PathLike[str], **settings: Any) -> dict[str, Any]:
    """Fine-tune a model, and save its best epoch on validation data, with its processor, in `output`.

    Args:
        data: a path or name for `load_dataset`, or a mapping from "train", "validation" and "test" to clips.
        settings: `recipe`, and any field of `TrainingArguments` or of the model's config, which overrides it.

    Returns:
        What `metrics.json` holds: the validation and test metrics, the best epoch, and each epoch's history.
    """
    arguments, config_fields = split_settings(settings)
    folder = OutputFolder(Path(output).expanduser())
    folder.check(arguments)
    accelerator = make_accelerator(arguments, folder.path)
    if isinstance(data, str | PathLike):
        data = load_dataset(data, modalities=arguments.modalities or ALL_MODALITIES)
    check_splits(data)
    data = {split: data[split] for split in SPLITS if len(data.get(split, ()))}
    facts = facts_of(data["train"])

    set_seed(arguments.seed)
    model, processor = build_model(data["train"], facts, arguments, config_fields)
    fingerprint = check_clips(data, processor, facts.label_range)
    record = make_record(arguments, model.config, facts, fingerprint, accelerator.num_processes)
    results = folder.results_to_resume(record) if arguments.resume else None
    repo_id = arguments.hub_model_id or folder.path.absolute().name
    pushes = arguments.push_to_hub and accelerator.is_main_process
    if pushes:  # a missing login should show now, and not after hours of training
        processor.require_no_local_paths()
        repo_id = create_repository(repo_id, private=not arguments.hub_public)
    if results is None:
        loop = TrainingLoop(model, processor, data, arguments, accelerator, folder.checkpoints, record)
        results = _train_and_save(loop, folder, facts)
    if pushes:
        push_to_hub(folder.path, repo_id, private=not arguments.hub_public)
    return results


def _train_and_save(loop: TrainingLoop, folder: OutputFolder, facts: DataFacts) -> dict[str, Any]:
    arguments, accelerator, record = loop.arguments, loop.accelerator, loop.record
    # Now, since the earlier model may be moved or replaced during hours of training.
    earlier_data = datasets_learnt_by(arguments.init_from) if arguments.init_from else []
    accelerator.wait_for_everyone()  # every process has looked at the folder before one writes to it
    if accelerator.is_main_process:
        folder.path.mkdir(parents=True, exist_ok=True)
        if not arguments.resume:
            folder.checkpoints.remove()
        if arguments.progress:
            modalities = record["settings"]["modalities"].replace(",", " + ")
            print(f"Training {arguments.model} ({modalities}) on {facts.title}", file=sys.stderr)
    accelerator.init_trackers(folder.logs.name, config=record["settings"])
    try:
        progress = loop.run()
    finally:
        release_freed_memory()
        for tracker in accelerator.trackers:
            tracker.finish()

    scored = ["validation", "test"] if "test" in loop.data and not arguments.skip_test else ["validation"]
    results: dict[str, Any] = {split: loop.metrics_on(split, progress.step) for split in scored}
    results |= {"best_epoch": progress.best["epoch"], "history": progress.history}
    sizes = {split: len(clips) for split, clips in loop.data.items()}
    results["data"] = {"name": facts.title, "clips": sizes, "fingerprint": facts.fingerprint}
    results["data"]["split_seed"] = (facts.loaded_with or {}).get("split_seed", 0)
    if earlier_data:
        results["data"]["earlier"] = earlier_data
    if accelerator.is_main_process:
        card = model_card(loop.model, loop.processor, facts, record, results)
        folder.save(loop.model, loop.processor, record, results, card)
    accelerator.wait_for_everyone()
    return results
