"""`Trainer`: trains a model that is already built."""

import sys
import warnings
from dataclasses import replace
from os import PathLike
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ..data.access import iter_clips
from ..data.seen import SeenClips
from ..errors import InputError, InputWarning
from ..hub.loading import require_pytorch
from ..hub.model_card import model_card
from ..hub.pushing import create_repository, push_to_hub
from ..models.modeling import MMBertForSequenceClassification
from ..processing.processor import MMBertProcessor
from .arguments import TrainingArguments
from .data_checks import TrainingData, check_clips
from .direct_fit import describe_direct_path, fit_direct_path, ignored_notes
from .loop import TrainingLoop
from .lora import AdaptedModel, with_lora
from .optimization import make_accelerator
from .output import WEIGHTS_FILES, RunFolder, run_folder
from .overlap import without_earlier_clips
from .record import make_record
from .results import Audit
from .updates import own_loss
from .warm_start import datasets_learnt_by


class Trainer:
    """Trains a model in place, and leaves its best epoch's weights in it. Subclass it for the two hooks.

    Args:
        model: from `new_model` or `from_pretrained`, and perhaps wrapped by `with_lora`.
        args: of these, `model`, `backbone`, `modalities` and `max_length` are the model's and the processor's to say.
        data: whatever `train` takes.
        output: the folder for checkpoints and the trained model. With None, nothing is saved.
    """

    def __init__(
        self,
        model: MMBertForSequenceClassification | AdaptedModel,
        processor: MMBertProcessor,
        args: TrainingArguments,
        data: Any,
        output: str | PathLike[str] | None = None,
    ) -> None:
        self.adapted = model if hasattr(model, "get_base_model") else None
        self.model: MMBertForSequenceClassification = model if self.adapted is None else model.get_base_model()
        require_pytorch(self.model, "Training")
        if self.model.config.feature_dims != processor.feature_dims:
            raise InputError(
                f"The model takes the features {self.model.config.feature_dims}, and the processor gives "
                f"{processor.feature_dims}. Make the two together with mm_bert.new_model."
            )
        self.processor, self.args, self.output = processor, args, output
        self.data = TrainingData.of(data, {}, processor.modalities, args.cpu, processor.word_aligned)

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any]) -> Tensor:
        """A batch's mean loss. `inputs` are the model's arguments, with `labels` and `supervision`."""
        return own_loss(model, inputs)

    def on_epoch_end(self, epoch: int, metrics: dict[str, float]) -> None:
        """Called in every process, with the epoch's training `loss` and its validation metrics."""

    def train(self) -> dict[str, Any]:
        """Returns what `metrics.json` holds: validation and test metrics, the best epoch, and each epoch's history."""
        with run_folder(self.output, self.args) as folder:
            return self.train_in(folder)

    def train_in(self, folder: RunFolder) -> dict[str, Any]:
        """`train`, for a caller that already holds the folder."""
        args, processor = self._arguments(), self.processor
        accelerator = make_accelerator(args, folder.path, self.model.config.text_config.hidden_size)
        audit, fingerprint = self._prepare(args)
        record = make_record(
            args, self.model.config, processor.modalities, self.data.facts, fingerprint, accelerator.num_processes
        )
        record |= {"teacher": audit.teacher} if audit.teacher else {}
        results = folder.results_to_resume(record) if args.resume else None
        repo_id = args.hub_model_id or folder.path.absolute().name
        pushes = args.push_to_hub and accelerator.is_main_process
        if pushes:  # a missing login should show now, and not after hours of training
            processor.require_no_local_paths()
            repo_id = create_repository(repo_id, private=not args.hub_public)
        _warn([note for note in audit.notes if note not in audit.facts.notes])  # loading has told of those
        if results is None:
            # A loss of the user's may wait for the GPU, which a CUDA graph cannot hold.
            loss = own_loss if type(self).compute_loss is Trainer.compute_loss else self.compute_loss
            loop = TrainingLoop(
                self.model,
                processor,
                {**audit.data, "train": self._training_clips(audit)},
                audit.facts.extra_labels,
                args,
                accelerator,
                folder.checkpoints,
                record,
                loss,
                self.on_epoch_end,
            )
            results = self._run(loop, folder, audit)
        elif self.adapted is None and (folder.path / WEIGHTS_FILES[0]).exists():  # the run has finished
            self.model.load_state_dict(load_file(folder.path / WEIGHTS_FILES[0]))
        elif self.adapted is not None and (folder.path / WEIGHTS_FILES[1]).exists():
            self.adapted.load_adapter(folder.path, self.adapted.active_adapter)
        _warn([note for note in results.get("notes", []) if note not in audit.notes])
        if pushes:
            push_to_hub(folder.path, repo_id, private=not args.hub_public)
        return results

    def _training_clips(self, audit: Audit) -> Any:
        return audit.data["train"]

    def _arguments(self) -> TrainingArguments:
        """With the data's defaults, and with the start that the model really has, for its record and its card."""
        args, name = self.args.for_clips(len(self.data.splits["train"])), self.model.name_or_path
        if args.init_from or not name:
            return args
        return replace(args, backbone=name) if self.model.started_from_backbone else replace(args, init_from=name)

    def _earlier_clips(self, args: TrainingArguments) -> SeenClips:
        is_new = self.processor.seen_clips is None and self.model.started_from_backbone and not args.init_from
        return SeenClips() if is_new else SeenClips.of(self.processor)

    def _prepare(self, args: TrainingArguments) -> tuple[Audit, str]:
        """Checks the data against the model, and readies the model and its processor. Gives the data's fingerprint."""
        model, processor, facts = self.model, self.processor, self.data.facts
        target = model.config.target
        target.for_scoring([], facts.label_options, None)  # refuses labels that are stated to be on another scale
        processor.target = target.to_fields()
        if not processor.scaling and processor.feature_dims:
            processor.fit(iter_clips(self.data.splits["train"]))
        earlier = self._earlier_clips(args)
        splits = without_earlier_clips(self.data.splits, facts, earlier)
        fingerprint = check_clips(splits, processor, target, args.allow_unlike_features)
        seen = earlier.with_split("train", splits["train"]).with_split("validation", splits["validation"])
        processor.seen_clips = seen.to_json()
        if model.direct_path is not None:
            fit_direct_path(model, processor, splits["train"])
        if args.lora_rank and self.adapted is None:
            torch.manual_seed(args.seed)
            self.adapted = with_lora(model, r=args.lora_rank, lora_alpha=2 * args.lora_rank)
        # Now, since the earlier model may be moved or replaced during hours of training.
        earlier_data = datasets_learnt_by(args.init_from) if args.init_from else []
        audit = Audit(splits, facts, target, seen, earlier_data)
        audit.notes += ignored_notes(model.config)
        return audit, fingerprint

    def _run(self, loop: TrainingLoop, folder: RunFolder, audit: Audit) -> dict[str, Any]:
        args, accelerator, record = loop.arguments, loop.accelerator, loop.record
        accelerator.wait_for_everyone()  # every process has looked at the folder before one writes to it
        if accelerator.is_main_process:
            if not args.resume:
                folder.checkpoints.remove()
            if args.progress:
                model, modalities = (record["settings"][name] for name in ("model", "modalities"))
                print(f"Training {model} ({modalities.replace(',', ' + ')}) on {audit.facts.title}", file=sys.stderr)
        accelerator.init_trackers(folder.logs.name, config=record["settings"])
        try:
            progress = loop.run()
        finally:
            for tracker in accelerator.trackers:
                tracker.finish()

        scored = ["validation", "test"] if "test" in loop.data and not args.skip_test else ["validation"]
        results = audit.results({split: loop.scores_on(split, progress.step) for split in scored})
        results |= describe_direct_path(self.model) | {"best_epoch": progress.best_epoch, "history": progress.history}
        if accelerator.is_main_process and self.output is not None:
            card = model_card(self.model, self.processor, audit.facts, record, results)
            folder.save(self.adapted or self.model, self.processor, record, results, card)
        accelerator.wait_for_everyone()
        return results


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=4)
