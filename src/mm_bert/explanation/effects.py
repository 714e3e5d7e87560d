"""What a model did with one clip: the numbers behind the explanation page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..hub.loading import require_pytorch
from ..inference.prediction import Prediction, reason_for_no_score
from ..models.modeling import MMBertOutput, MMBertPreTrainedModel
from ..processing.padding import Encoded
from ..processing.processor import MMBertProcessor
from ..processing.report import InputReport
from ..targets.scales import within_scale
from .contributions import scores_without

PATH_STEPS = 12
SENTENCE = "(sentence)"  # the first token, from which the score is read
NO_WORDS = "(no words)"  # stands for text that is blank, or unknown to the tokenizer


@dataclass
class Explanation:
    id: str
    words: list[str]  # `SENTENCE`, then the words that the model saw
    label: Any
    prediction: Prediction
    output: int  # of the target's, the one that the numbers below are about: the predicted class, say
    score: float | None  # None if the prediction's `reason` says why there is none
    score_without: dict[str, float] = field(default_factory=dict)  # with each modality removed
    # For each modality, how much each row moved the score. A word-aligned model has a row for each of `words`.
    effects: dict[str, np.ndarray] = field(default_factory=dict)
    attention: dict[str, np.ndarray] = field(default_factory=dict)  # CHFN: (words, frames) for each modality
    shifts: np.ndarray | None = None  # CHFN and MAG-BERT: each word's shift, over its own length
    # CM-BERT: (words, words), as scored and without each modality.
    word_attention: dict[str, np.ndarray] = field(default_factory=dict)
    # The result after its conversation's earlier turns, if they change it. All of the above is of the clip alone.
    in_conversation: Prediction | None = None

    @property
    def word_weights(self) -> dict[str, np.ndarray]:
        """The first token's attention, which is what reaches the score."""
        return {name: attention[0] for name, attention in self.word_attention.items()}


@torch.no_grad()
def explain_clip(model: MMBertPreTrainedModel, processor: MMBertProcessor, clip: Mapping[str, Any]) -> Explanation:
    """`model` must be in evaluation mode."""
    require_pytorch(model, "An explanation")
    report, target = InputReport(), model.config.target
    [inputs] = processor.encode([clip], report, drop_unreadable_text=True)
    report.warn()
    [read], name, label = report.clips, str(clip.get("id", "")), clip.get("label")
    if reason := reason_for_no_score(read, processor, model.config.ignored_modalities):
        unscored = Prediction(target, None, missing=read.missing, reason=reason)
        return Explanation(name, [SENTENCE], label, unscored, output=0, score=None)

    batch = dict(processor.pad([inputs]).to(model.device))
    words, word_indices = _blank_words(inputs) if "text" in read.missing else processor.words_of_tokens(clip)
    # (words, tokens), true for each word's tokens.
    members = np.vstack([np.arange(len(word_indices)) == 0, np.arange(len(words))[:, None] == word_indices])
    means = members / members.sum(axis=1, keepdims=True).clip(1)
    present = [name for name in model.config.heeded_modalities if batch[f"{name}_mask"].any()]

    output = model(**batch, output_attentions=True)
    scores = within_scale(target, _first(target.scores(output.logits)).astype(float))
    prediction = Prediction(target, scores, missing=read.missing, warnings=read.warnings)
    focus = target.strongest(scores)

    def score(result: MMBertOutput) -> Tensor:
        assert result.logits is not None
        return target.scores(result.logits).view(len(result.logits), -1)[:, focus]

    explanation = Explanation(name, [SENTENCE, *words], label, prediction, focus, float(scores.flat[focus]))
    [without] = scores_without(model, processor, [clip])
    explanation.score_without = {name: float(within_scale(target, each).flat[focus]) for name, each in without.items()}
    for name, effects in _effects(model, batch, present, score).items():
        explanation.effects[name] = members @ effects if processor.word_aligned else effects
    if output.fusion_shift is not None:
        explanation.shifts = means @ _first(output.fusion_shift)
    if output.fusion_attention is None:
        return explanation

    attention, lengths = _first(output.fusion_attention), [batch[name].shape[1] for name in processor.feature_dims]
    if processor.word_aligned and attention.shape[1] == len(word_indices):
        outputs = {"as scored": output}
        outputs |= {f"without {name}": model(**batch | {name: None}, output_attentions=True) for name in present}
        explanation.word_attention = {
            name: means @ _first(each.fusion_attention) @ members.T for name, each in outputs.items()
        }
    elif attention.shape == (len(word_indices), sum(lengths)):
        parts = np.split(means @ attention, np.cumsum(lengths)[:-1], axis=1)
        explanation.attention = {
            n: part for n, part in zip(processor.feature_dims, parts, strict=True) if n in present
        }
    return explanation


def _blank_words(inputs: Encoded) -> tuple[list[str], np.ndarray]:
    """Without its text, a word-aligned model still has one token between the special ones, for the features."""
    word_indices = np.full(len(inputs["input_ids"]), -1)
    word_indices[1:-1] = 0
    return [NO_WORDS] * (0 in word_indices), word_indices


def _effects(
    model: MMBertPreTrainedModel, batch: dict[str, Tensor], names: list[str], score: Callable[[MMBertOutput], Tensor]
) -> dict[str, np.ndarray]:
    """Integrated gradients, from the training mean to the clip. Attention shows only where a model looks."""
    if not names:
        return {}
    path = {key: value.expand(PATH_STEPS, *value.shape[1:]) for key, value in batch.items()}
    shares = (torch.arange(PATH_STEPS, device=model.device)[:, None, None] + 0.5) / PATH_STEPS
    rows = {name: (shares * batch[name]).requires_grad_() for name in names}
    # cuDNN's LSTM has no backward pass in evaluation mode.
    with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
        gradients = torch.autograd.grad(score(model(**path | rows)).sum(), list(rows.values()))
    return {n: _first((batch[n] * g.mean(dim=0)).sum(dim=-1)) for n, g in zip(names, gradients, strict=True)}


def _first(tensor: Tensor) -> np.ndarray:
    return tensor[0].float().cpu().numpy()
