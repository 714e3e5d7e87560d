"""The training loop: update, validate after each epoch, keep the best, and save checkpoints."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from tqdm.auto import tqdm

from ..data.access import Clips, iter_chunks
from ..data.labels import encoded_labels
from ..data.wholes import Wholes
from ..display.formatting import metric_title
from ..errors import InputError
from ..evaluation.metrics import merit
from ..inference.scoring import score_encoded
from ..models.modeling import MMBertForSequenceClassification
from ..processing.processor import MMBertProcessor
from ..processing.report import InputReport
from .arguments import TrainingArguments
from .checkpoints import Checkpoints, Progress
from .interruption import TrainingInterrupted, stop_requests
from .plan import Plan
from .updates import LossFunction, Updater


class Diverged(InputError):
    """The weights are no longer finite."""


@dataclass
class TrainingLoop:
    model: MMBertForSequenceClassification
    processor: MMBertProcessor
    plan: Plan
    accelerator: Accelerator
    checkpoints: Checkpoints
    record: dict[str, Any]
    compute_loss: LossFunction
    on_epoch_end: Callable[[int, dict[str, float]], object]

    @property
    def arguments(self) -> TrainingArguments:
        return self.plan.arguments

    def run(self) -> Progress:
        """Train to the end, and leave the best epoch's weights in the model."""
        accelerator, plan = self.accelerator, self.plan
        extra_labels = plan.audit.facts.extra_labels
        update = Updater(
            self.model,
            self.processor,
            plan.clips,
            self.arguments,
            accelerator,
            self.compute_loss,
            extra_labels,
            plan.experts,
        )
        clip_state = update.supervisor.clip_state
        can_resume = self.arguments.resume and self.checkpoints.state_file.exists()
        progress = self.checkpoints.restore(self.model, update.optimizer, clip_state) if can_resume else self._begin()
        # With neither words nor a fusion, the network has no input, and the model is its experts.
        last_step = (
            0 if progress.start and not (self.processor.uses_text or self.model.uses_fusion) else update.total_steps
        )
        shown = self.arguments.progress and accelerator.is_main_process
        bar = tqdm(desc="Training", total=last_step, initial=progress.step, disable=None if shown else True)
        saved_at = time.monotonic()

        with bar, stop_requests() as stop:
            while progress.step < last_step and not self._out_of_patience(progress):
                summed_loss = update(progress.step)
                is_due = time.monotonic() - saved_at >= 60 * self.arguments.checkpoint_minutes
                # One exchange, so that all processes agree on the loss and on stopping. Only here does the host wait.
                votes = torch.stack(
                    [summed_loss, *(summed_loss.new_full((), vote) for vote in (stop.is_set(), is_due))]
                )
                loss, must_stop, must_save = accelerator.reduce(votes, "sum").tolist()
                _require_finite(loss, "The loss", progress.step + 1)
                progress.step += 1
                progress.epoch_loss += loss
                bar.update()

                ends_epoch = progress.step % update.steps_per_epoch == 0
                if ends_epoch:
                    self._end_epoch(progress, shown)
                if ends_epoch or must_stop or must_save:
                    if accelerator.is_main_process:
                        self.checkpoints.save(self.model, update.optimizer, clip_state, progress, self.record)
                    accelerator.wait_for_everyone()
                    saved_at = time.monotonic()
                if must_stop:
                    raise TrainingInterrupted(progress.step)

        accelerator.unwrap_model(update.model, keep_fp32_wrapper=False).eval()  # scores are reported in float32
        del update
        accelerator.free_memory()
        self.checkpoints.restore_best(self.model, progress)
        return progress

    def scores_on(self, split: str, step: int) -> np.ndarray:
        scores = predict_on_all_processes(self.model, self.processor, self.plan.audit.data[split], self.accelerator)
        _require_finite(scores.sum(), f"A {split} score", step)
        return scores

    def _begin(self) -> Progress:
        """A model with experts is of use before any update, so epoch 0 competes for the best epoch."""
        if not (self.model.uses_direct_path and self.model.direct_path.is_fitted):
            return Progress()
        progress = Progress(start=self._validate(0))
        if self.accelerator.is_main_process:
            self.checkpoints.save_best(self.model, progress)
        return progress

    def _validate(self, step: int) -> dict[str, float]:
        target, clips = self.model.config.target, self.plan.audit.data["validation"]
        wholes = Wholes(clips)
        labels = encoded_labels(clips, target)[wholes.firsts]
        return target.metrics(wholes.scores(self.scores_on("validation", step)), labels)

    def _end_epoch(self, progress: Progress, shown: bool) -> None:
        epoch, loss = len(progress.history) + 1, progress.epoch_loss / len(self.plan.clips)
        target, metrics = self.model.config.target, self._validate(progress.step)
        progress.history.append({"epoch": epoch, "loss": loss, **metrics})
        progress.epoch_loss = 0.0
        # Epoch 0 comes last, and so loses a tie: a trained network can also score a clip that has only words.
        rivals = [*progress.history, *([{"epoch": 0, **progress.start}] if progress.start else [])]
        progress.best_epoch = int(max(rivals, key=lambda rival: merit(target, rival))["epoch"])
        if progress.best_epoch == epoch and self.accelerator.is_main_process:
            self.checkpoints.save_best(self.model, progress)
        logged = {"train/loss": loss} | {f"validation/{name}": value for name, value in metrics.items()}
        self.accelerator.log(logged, step=progress.step)
        if shown:
            main = f"{metric_title(target.main_metric)} {metrics[target.main_metric]:.3f}"
            tqdm.write(f"Epoch {epoch}: training loss {loss:.3f}, validation {main}", sys.stderr)
        self.on_epoch_end(epoch, {"loss": loss, **metrics})

    def _out_of_patience(self, progress: Progress) -> bool:
        return len(progress.history) - progress.best_epoch >= (self.arguments.patience or math.inf)


def predict_on_all_processes(
    model: MMBertForSequenceClassification, processor: MMBertProcessor, clips: Clips, accelerator: Accelerator
) -> np.ndarray:
    """Each process scores its share, and one exchange puts every score in its place."""
    processes = accelerator.num_processes
    chunks = iter_chunks(clips, range(accelerator.process_index, len(clips), processes))
    own = score_encoded(model, processor, (processor.encode(chunk, InputReport()) for chunk in chunks))
    shares = gather_object([own])
    scores = np.empty((len(clips), *shares[0].shape[1:]))
    for process, share in enumerate(shares[: len(clips)]):
        scores[process::processes] = share
    return scores


def _require_finite(value: float, what: str, step: int) -> None:
    if not math.isfinite(value):
        raise Diverged(f"{what} is not finite at step {step}, so training stopped. Lower the learning rates.")
