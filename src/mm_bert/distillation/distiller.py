"""The trainer of a student."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from ..data.access import Clips, iter_clips
from ..data.labels import labels_of
from ..data.seen.clips import HeldOut, SeenClips, record_training_clips
from ..data.seen.marks import digest, marks_of
from ..errors import InputWarning
from ..hub.loading import titles_in
from ..inference.feature_checks import check_features
from ..models.modeling import MMBertForSequenceClassification
from ..processing.processor import Clip, MMBertProcessor
from ..training.arguments import LARGE_DATA, TrainingArguments
from ..training.data_checks import TrainingData
from ..training.plan import Plan, make_plan
from ..training.trainer import Trainer
from .phrases import phrases_of
from .teacher import Teacher

TEACHERS_SHARE = 0.5  # of the loss; the rest is the model's own, against the labels
EPOCHS_IF_LARGE = 2  # each also holds the phrases, so the words are seen four times


class Distiller(Trainer):
    """Trains on the training split, and on `further` clips and phrases, whose labels are the teacher's."""

    def __init__(
        self,
        model: MMBertForSequenceClassification,
        processor: MMBertProcessor,
        args: TrainingArguments,
        data: TrainingData,
        output: str | PathLike[str],
        teacher: Teacher,
        further: Sequence[tuple[list[Clip], str]],
    ) -> None:
        super().__init__(model, processor, args, data, output)
        self.teacher, self.further = teacher, further
        self.scores = torch.zeros(0)  # the teacher's, for each clip of the plan

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any]) -> Tensor:
        output, indices = model(**inputs), inputs["supervision"].indices
        self.scores = self.scores.to(indices.device)
        imitation = self.model.config.target.imitation_loss(output.logits, self.scores[indices])
        return torch.lerp(output.loss, imitation, TEACHERS_SHARE)

    def plan(self, accelerator: Accelerator) -> Plan:
        size = len(self.data.splits["train"]) + sum(len(clips) for clips, _ in self.further)
        epochs = self.args.epochs or (EPOCHS_IF_LARGE if size >= LARGE_DATA else None)
        arguments = replace(self.args, epochs=epochs).for_clips(size)
        taught = SeenClips.of(self.teacher.processor)  # what the teacher has seen reaches the student in its scores
        plan = make_plan(self.model, self.processor, arguments, self.data, accelerator, taught)
        audit = plan.audit
        held_out = HeldOut(audit.data)
        sources = [kept for clips, _ in self.further if (kept := held_out.removed_from(clips))]
        further = list(chain(*sources))
        if count := sum(len(clips) for clips, _ in self.further) - len(further):
            message = f"{count} further clips are left out: they repeat held-out clips, or share their speaker."
            warnings.warn(message, InputWarning, stacklevel=2)
        plan.clips, self.scores = self._ask_teacher(audit.data["train"], sources, held_out)
        plan.experts = plan.experts and plan.experts.for_more_clips(len(plan.clips))
        record_training_clips(self.processor, further)
        plan.additions["teacher"] = {"name": self.teacher.title, "further_clips": len(further)}
        titles = [*titles_in(self.teacher.data), *audit.earlier_data, *(title for _, title in self.further)]
        audit.earlier_data = list(dict.fromkeys(titles))
        plan.fingerprint = digest(plan.fingerprint, self.teacher.fingerprint, marks_of(further))
        return plan

    def _ask_teacher(self, train: Clips, sources: list[list[Clip]], held_out: HeldOut) -> tuple[list[Clip], Tensor]:
        """All clips, and their scores. Each source is asked about alone, so that its scores can be found again."""
        teacher, target = self.teacher, self.model.config.target
        lacking = [name for name in teacher.processor.feature_dims if name not in self.data.facts.feature_dims]
        check_features(teacher.processor, train, without=lacking)
        pairs = zip(iter_clips(train), labels_of(train), strict=True)
        labelled: list[Clip] = [{**clip, "label": label} for clip, label in pairs]
        if self.processor.uses_text and teacher.processor.uses_text:
            sources = sources + [held_out.removed_from(phrases_of(clips)) for clips in (labelled, *sources)]
        scores = np.concatenate([teacher.scores(clips) for clips in (labelled, *sources) if clips])
        taught = zip(chain(*sources), scores[len(labelled) :], strict=True)
        clips = [*labelled, *({**clip, "label": target.label_for(own)} for clip, own in taught)]
        return clips, torch.tensor(scores, dtype=torch.float32)
