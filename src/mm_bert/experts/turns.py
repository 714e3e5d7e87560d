"""Fits the layer over turns, once the network is trained.

The training turns say which way an earlier turn points. How far to follow it must come from validation: the network
has learnt the training labels, and seems to need no help with them.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..data.access import Clips, Splits, column_of
from ..data.labels import encoded_labels
from ..inference.context import EarlierTurns
from ..inference.scoring import read_encoded
from ..inference.turns import Turns
from ..models.configuration import MMBertConfig
from ..models.layers import Affine
from ..models.modeling import MMBertForSequenceClassification
from ..models.turn_layer import MESSAGES, TurnLayer
from ..processing.collator import label_tensor
from ..processing.padding import Encoded
from ..processing.processor import MMBertProcessor
from ..targets.base import Target
from ..targets.losses import LossSettings
from .linear import minimum
from .screening import Folds
from .summaries import Components

# For the network's summary, and for each modality's pooled rows: the principal axes kept, and their summed variance.
OF_NETWORK, OF_MODALITY = (128, 400.0), (32, 100.0)
AXES_SAMPLE = 2000  # turns
PENALTY = 100.0  # on the squared weights, against the summed loss
TRUST = 0.5  # in the network's outputs for its own training turns
CLEAR_GAIN = 1.5  # in standard errors
FEWEST_TURNS = 20  # with a label and an earlier turn, in each of the two splits
NO_GAIN = (
    "The model scores each turn alone: on the validation conversations, earlier turns gave no clear gain, or there "
    "were too few to tell."
)
OWN, SAME, OTHER, PREVIOUS = range(len(MESSAGES))


class Heard(NamedTuple):
    """A split's turns, labelled or not."""

    summaries: Tensor
    earlier: EarlierTurns
    judged: np.ndarray  # the turns that have a label of their own, and an earlier turn
    labels: Tensor  # of those
    conversations: list[str]  # likewise

    @classmethod
    def of(cls, model: MMBertForSequenceClassification, processor: MMBertProcessor, clips: Clips) -> Heard:
        turns = Turns(model.config, processor)
        places, summaries, is_clip = turns.in_rows(
            read_encoded(model, processor, turns.encoded(clips), None, _summarise)
        )
        earlier = EarlierTurns.of(places, model.config.context or 1)
        is_judged = earlier.exist[is_clip] & np.array([whole is None for whole in column_of(clips, "whole")])
        judged, labels = np.flatnonzero(is_clip)[is_judged], encoded_labels(clips, model.config.target)[is_judged]
        names = [place.conversation for index in judged if (place := places[index])]
        return cls(torch.from_numpy(summaries), earlier, judged, label_tensor(labels), names)

    def told(self, message: int, values: Tensor) -> Tensor:
        """For each judged turn, its own values, or their mean over the earlier turns that send it this message."""
        return (values if message == OWN else torch.from_numpy(self.earlier.mean(message - 1, values.numpy())))[
            self.judged
        ]

    def added_by(self, term: Tensor, values: Tensor) -> Tensor:
        """`term` is (messages, axes, outputs)."""
        return sum((self.told(message, values @ each) for message, each in enumerate(term)), torch.zeros(()))


@torch.no_grad()
def fit_turn_layer(
    model: MMBertForSequenceClassification,
    processor: MMBertProcessor,
    splits: Splits,
    precision: Callable[[], Any] = nullcontext,
) -> dict[str, Any]:
    """Leaves the layer at zero unless context clearly helps. Returns what `metrics.json` says of it."""
    config, layer = model.config, model.turn_layer
    with precision():
        train, validation = (Heard.of(model, processor, splits[name]) for name in ("train", "validation"))
    report: dict[str, Any] = {"turns": config.context, "helps": False}
    if min(len(train.judged), len(validation.judged)) < FEWEST_TURNS:
        return report
    axes, blocks = _axes(train.summaries, layer.widths)
    of_train, of_validation = (each.summaries @ axes.weight + axes.bias for each in (train, validation))
    judge = Judge.of(validation, config)
    rivals: list[Tensor] = []

    # A modality that the network ignores must earn its place here too.
    for modalities in dict.fromkeys([tuple(config.heeded_modalities), tuple(config.feature_dims)]):
        unused = [block for block, name in enumerate(config.feature_dims, start=2) if name not in modalities]
        terms = _terms(train, of_train, blocks.where(~torch.isin(blocks, torch.tensor(unused)), -1), config.target)
        added = torch.stack([validation.added_by(term, of_validation) for term in terms], dim=-1)
        # The first term only tempers a turn's own outputs. A gain from that alone is none of context's.
        rivals = rivals or [judge.losses(added, torch.zeros(len(terms))), judge.held_out_losses(added[..., :1])]
        losses = judge.held_out_losses(added)
        if judge.folds.clearness(torch.stack(rivals, dim=1) - losses[:, None]).min() > CLEAR_GAIN:
            _write(layer, axes, torch.tensordot(judge.weights(added), terms, dims=1), config.target)
            report, rivals = report | {"helps": True, "modalities": list(modalities)}, [losses]
    return report


def notes_on_context(report: dict[str, Any], config: MMBertConfig) -> list[str]:
    if not report["helps"]:
        return [NO_GAIN]
    revived = [name for name in report["modalities"] if name in config.ignored_modalities]
    return [f"In a conversation, the model does use {name}: that of earlier turns helps." for name in revived]


def _write(layer: TurnLayer, axes: Affine, term: Tensor, target: Target) -> None:
    zero = torch.zeros(1, term.shape[-1])
    scale = target.logits(zero + 1) - target.logits(zero)  # from outputs to logits
    weight = (term * scale).transpose(0, 1).flatten(1)
    layer.weight.copy_(axes.weight @ weight)
    layer.bias.copy_(axes.bias @ weight)


class Judge(NamedTuple):
    """Weighs the terms on validation turns. `added` is what each term adds to each turn: (turns, outputs, terms)."""

    alone: Tensor
    labels: Tensor
    folds: Folds
    target: Target
    settings: LossSettings

    @classmethod
    def of(cls, turns: Heard, config: MMBertConfig) -> Judge:
        alone, folds = turns.summaries[turns.judged, : config.num_labels], Folds.of(turns.conversations)
        return cls(alone, turns.labels, folds, config.target, LossSettings(config.loss, config.class_balance))

    def losses(self, added: Tensor, weights: Tensor) -> Tensor:
        return self.target.clip_losses(self.alone + added @ weights, self.labels, self.settings)

    def weights(self, added: Tensor, used: Tensor | slice = slice(None)) -> Tensor:
        return minimum(
            lambda each: (self.losses(added, each)[used].sum() + each.square().sum()) / len(added),
            torch.zeros(added.shape[-1]),
        )

    def held_out_losses(self, added: Tensor) -> Tensor:
        losses = torch.stack([self.losses(added, self.weights(added, used)) for used in self.folds.is_used])
        return self.folds.held_out(losses)


@torch.no_grad()
def _summarise(model: MMBertForSequenceClassification, processor: MMBertProcessor, clips: list[Encoded]) -> np.ndarray:
    lengths = [len(clip["input_ids"]) for clip in clips]
    return model(**processor.pad(clips).to(model.device), lengths=lengths, output_summary=True).summary.cpu().numpy()


def _axes(summaries: Tensor, widths: list[int]) -> tuple[Affine, Tensor]:
    """A map to few, centred columns, and each one's block: 0 for the outputs, 1 for the network, more for features."""
    outputs, *wide = summaries[:: 1 + len(summaries) // AXES_SAMPLE].split(widths, dim=1)
    maps = [torch.eye(outputs.shape[1])]
    for block, rows in enumerate(wide):
        count, variance = OF_MODALITY if block else OF_NETWORK
        components = Components(rows)
        kept = components.values[:, :count]
        scale = (variance / kept.var(dim=0).sum().clamp_min(1e-6)).sqrt()
        maps.append(components.on_rows(scale * torch.eye(kept.shape[1])[None]).weight[0])
    weight = torch.block_diag(*maps)
    blocks = torch.cat([torch.full((each.shape[1],), block) for block, each in enumerate(maps)])
    return Affine(weight, -summaries.mean(dim=0) @ weight), blocks


def _terms(train: Heard, values: Tensor, blocks: Tensor, target: Target) -> Tensor:
    """(terms, messages, axes, outputs): each message's plain outputs, then two linear models."""
    count = int((blocks == 0).sum())
    terms = torch.zeros(len(MESSAGES) + 2, len(MESSAGES), len(blocks), count)
    for message in range(len(MESSAGES)):
        terms[message, message, :count] = torch.eye(count)
    outputs = train.summaries[train.judged, :count]
    known = torch.lerp(outputs.mean(dim=0), outputs, TRUST)
    # A turn's own features stand beside the speaker's earlier ones, so that a change in the voice can count.
    of_means = {OWN: blocks > 1, SAME: blocks > 0, OTHER: blocks > 0}
    for term, columns in zip(terms[-2:], (of_means, {PREVIOUS: blocks > 0}), strict=True):
        inputs = torch.cat([train.told(message, values[:, used]) for message, used in columns.items()], dim=1)
        weight = _linear_model(inputs, known, train.labels, target)
        parts = (weight / (inputs @ weight).std().clamp_min(1e-6)).split(
            [int(used.sum()) for used in columns.values()]
        )
        for (message, used), part in zip(columns.items(), parts, strict=True):
            term[message, used] = part
    return terms


def _linear_model(inputs: Tensor, known: Tensor, labels: Tensor, target: Target) -> Tensor:
    scales = ((0.1 * inputs.square().sum(dim=0) + PENALTY) / len(inputs)).rsqrt()[:, None]  # for an even descent

    def objective(scaled: Tensor) -> Tensor:
        weight = scaled * scales
        losses = target.clip_losses(known + inputs @ weight, labels, LossSettings("mse"))
        return (losses.sum() + PENALTY * weight.square().sum()) / len(inputs)

    return minimum(objective, torch.zeros(inputs.shape[1], known.shape[1])) * scales
