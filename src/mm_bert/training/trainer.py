"""`Trainer`: trains a model that is already built."""

import sys
import warnings
from contextlib import nullcontext
from os import PathLike
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from ..data.sources import DataSource
from ..errors import InputError, InputWarning
from ..evaluation.shuffling import influence
from ..experts.fitting import describe_direct_path
from ..experts.turns import fit_turn_layer, notes_on_context
from ..hub.loading import require_pytorch
from ..hub.model_card import model_card
from ..models.modeling import MMBertForSequenceClassification
from ..processing.processor import MMBertProcessor
from .arguments import TrainingArguments
from .data_checks import TrainingData
from .loop import TrainingLoop
from .lora import AdaptedModel, with_lora
from .optimization import make_accelerator
from .output import RunFolder, run_folder
from .plan import Plan, make_plan
from .record import make_record
from .updates import own_loss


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
        data: DataSource | TrainingData,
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

    def plan(self, accelerator: Accelerator) -> Plan:
        """Readies the model and its processor. A subclass that trains on further clips adds them to the plan."""
        return make_plan(self.model, self.processor, self.args, self.data, accelerator)

    def train_in(self, folder: RunFolder) -> dict[str, Any]:
        """`train`, for a caller that already holds the folder."""
        accelerator = make_accelerator(self.args, folder.path, self.model.config.text_config.hidden_size)
        plan = self.plan(accelerator)
        args, audit = plan.arguments, plan.audit
        if args.lora_rank and self.adapted is None:
            torch.manual_seed(args.seed)
            self.adapted = with_lora(self.model, r=args.lora_rank, lora_alpha=2 * args.lora_rank)
        record = make_record(plan, self.model.config, self.processor.modalities, accelerator.num_processes)
        results = folder.results_to_resume(record) if args.resume else None
        with folder.pushed_afterwards(args, self.processor) if accelerator.is_main_process else nullcontext():
            _warn([note for note in audit.notes if note not in audit.facts.notes])  # loading has told of those
            if results is None:
                results = self._run(plan, record, folder, accelerator)
            else:
                folder.load_finished(self.adapted or self.model)
            _warn([note for note in results.get("notes", []) if note not in audit.notes])
        return results

    def _run(self, plan: Plan, record: dict[str, Any], folder: RunFolder, accelerator: Accelerator) -> dict[str, Any]:
        args, audit, model, processor = plan.arguments, plan.audit, self.model, self.processor
        # A loss of the user's may wait for the GPU, which a CUDA graph cannot hold.
        loss = own_loss if type(self).compute_loss is Trainer.compute_loss else self.compute_loss
        loop = TrainingLoop(model, processor, plan, accelerator, folder.checkpoints, record, loss, self.on_epoch_end)
        accelerator.wait_for_everyone()  # every process has looked at the folder before one writes to it
        if accelerator.is_main_process:
            if not args.resume:
                folder.checkpoints.remove()
            if args.progress:
                name, modalities = model.config.model_type, processor.modalities.replace(",", " + ")
                print(f"Training {name} ({modalities}) on {audit.facts.title}", file=sys.stderr)
        accelerator.init_trackers(folder.logs.name, config=record["settings"])
        try:
            progress = loop.run()
        finally:
            for tracker in accelerator.trackers:
                tracker.finish()

        context = fit_turn_layer(model, processor, audit.data, accelerator.autocast) if model.config.context else None
        scored = ["validation", "test"] if "test" in audit.data and not args.skip_test else ["validation"]
        results = audit.results({split: loop.scores_on(split, progress.step) for split in scored}) | plan.additions
        results |= {"best_epoch": progress.best_epoch, "history": progress.history}
        if context:
            results |= {"context": context, "notes": results["notes"] + notes_on_context(context, model.config)}
        results |= {"epoch_0": progress.start} if progress.start else {}
        results |= {"direct_path": describe_direct_path(model)} if model.direct_path is not None else {}
        results |= {"influence": influence(model, processor, audit.data)} if processor.feature_dims else {}
        if accelerator.is_main_process and self.output is not None:
            card = model_card(model, processor, audit.facts, record, results)
            folder.save(self.adapted or model, processor, record, results, card)
        accelerator.wait_for_everyone()
        return results


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=4)
