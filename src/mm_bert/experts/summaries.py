"""What the experts read: one vector for each clip and modality."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..data.access import iter_chunks
from ..inference.batching import batches_by_length, token_budget
from ..inference.modes import evaluating
from ..models.direct_path import pooled
from ..models.encoder.backbone import encode
from ..models.layers import Affine, Stream
from ..models.modeling import MMBertForSequenceClassification
from ..models.sequences import mean_row
from ..processing.features import with_degraded_audio
from ..processing.padding import Encoded, padded
from ..processing.processor import MMBertProcessor
from ..processing.report import InputReport

COPY_SHARE = 0.25  # of an original's weight; at full weight, the copies cost accuracy on clean recordings
BIAS_COLUMN = 3.0  # a constant feature; being large, it is penalised little


class Summaries:
    """A row for each clip that has the modality, and then one for each degraded copy."""

    def __init__(self, rows: Tensor, clips: Tensor, originals: int) -> None:
        self.rows, self.clips, self.originals = rows, clips, originals

    def of_originals(self, values: Tensor, count: int) -> Tensor:
        """The values of the rows that are no copies, in the order of the `count` clips; zeros for the other clips."""
        own = slice(self.originals)
        return values.new_zeros(count, values.shape[1]).index_put((self.clips[own],), values[own])

    @property
    def shares(self) -> Tensor:
        """How much each row counts in a fit."""
        return torch.where(torch.arange(len(self.rows)) < self.originals, 1.0, COPY_SHARE)

    @cached_property
    def components(self) -> Components:
        return Components(self.rows)


class Components:
    """Standardised rows on their principal axes. There a fit is no wider than the rows are many, and easy to scale."""

    def __init__(self, rows: Tensor) -> None:
        self.mean, deviation = rows.mean(dim=0), rows.std(dim=0, correction=0)
        self.deviation = deviation.where(deviation > 1e-5, torch.inf)  # a constant column drops out
        left, sizes, self.axes = torch.linalg.svd((rows - self.mean) / self.deviation, full_matrices=False)
        self.values = left * sizes  # (rows, axes), the largest axis first

    @property
    def with_bias(self) -> Tensor:
        return nn.functional.pad(self.values, (0, 1), value=BIAS_COLUMN)

    def on_rows(self, weights: Tensor, bias_weights: Tensor | float = 0.0) -> Affine:
        """Weights for the first axes, (fits, axes, outputs), as maps of the rows themselves."""
        weight = self.axes[: weights.shape[1]].T @ weights / self.deviation[:, None]
        return Affine(weight, BIAS_COLUMN * bias_weights - self.mean @ weight)


def summarise_features(processor: MMBertProcessor, clips: Any, uses_copies: bool) -> dict[str, Summaries]:
    """Those of each modality that any clip has."""
    originals: dict[str, dict[int, Tensor]] = {name: {} for name in processor.feature_dims}
    copies: dict[str, dict[int, Tensor]] = {name: {} for name in processor.feature_dims}
    for index, (inputs, copy) in enumerate(_encoded(processor, clips, uses_copies and "audio" in originals)):
        for name in processor.feature_dims:
            if inputs[f"{name}_mask"].any():
                originals[name][index] = _pooled(inputs, name)
        if copy is not None:
            copies["audio"][index] = _pooled(copy, "audio")
    return {
        name: Summaries(
            torch.cat([*own.values(), *copies[name].values()]), torch.tensor([*own, *copies[name]]), len(own)
        )
        for name, own in originals.items()
        if own
    }


def _encoded(processor: MMBertProcessor, clips: Any, with_copies: bool) -> Iterator[tuple[Encoded, Encoded | None]]:
    for chunk in iter_chunks(clips):
        for clip, inputs in zip(chunk, processor.encode(chunk, InputReport()), strict=True):
            copy = with_degraded_audio(clip) if with_copies else clip
            yield inputs, None if copy is clip else processor.encode([copy], InputReport())[0]


def _pooled(inputs: Encoded, name: str) -> Tensor:
    return pooled(Stream(*(torch.tensor(inputs[key])[None] for key in (name, f"{name}_mask"))))


@torch.no_grad()
def summarise_words(model: MMBertForSequenceClassification, processor: MMBertProcessor, clips: Any) -> Summaries:
    """The mean of the backbone's last layer, before any training. A sentence that recurs is encoded once."""
    tokens = [
        tuple(inputs["input_ids"].tolist())
        for chunk in iter_chunks(clips)
        for inputs in processor.encode(
            [{**clip, **dict.fromkeys(processor.feature_dims)} for clip in chunk], InputReport()
        )
    ]
    distinct = [
        {"input_ids": np.array(ids), "attention_mask": np.ones(len(ids), bool)} for ids in dict.fromkeys(tokens)
    ]
    means = {}
    with evaluating(model):
        for indices in batches_by_length(
            distinct, token_budget(model.device.type, model.config.text_config.hidden_size)
        ):
            batch = padded([distinct[index] for index in indices], processor.tokenizer.pad_token_id, {})
            ids, mask = (torch.as_tensor(batch[key], device=model.device) for key in ("input_ids", "attention_mask"))
            states = encode(model.backbone, ids, model.backbone.embeddings(input_ids=ids), mask, first_only=False)
            for index, mean in zip(indices, mean_row(Stream(states.float(), mask)).cpu(), strict=True):
                means[tuple(distinct[index]["input_ids"].tolist())] = mean
    return Summaries(torch.stack([means[ids] for ids in tokens]), torch.arange(len(tokens)), len(tokens))
