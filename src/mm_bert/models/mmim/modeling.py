"""MMIM: training raises the mutual information between text and each modality, and between each and their fusion.

Han, Chen and Poria, "Improving Multimodal Fusion with Hierarchical Mutual Information Maximization for Multimodal
Sentiment Analysis", EMNLP 2021.
"""

import torch
from torch import Tensor, nn

from ...targets.number import Number
from ...targets.scales import to_standard
from ..baseline import Baseline
from ..layers import Fused, Stream, Supervision, mean_over, presence
from ..sequences import LastState
from .configuration import MMIMConfig

RIDGE = 1e-2  # keeps a covariance of few clips invertible


class Likelihood(nn.Module):
    """log q(y | x), less a constant: a Gaussian whose mean and variances are computed from x."""

    def __init__(self, given_width: int, width: int) -> None:
        super().__init__()
        self.mean, self.log_variance = (
            nn.Sequential(nn.Linear(given_width, width), nn.ReLU(), nn.Linear(width, width)) for _ in range(2)
        )

    def forward(self, given: Tensor, vectors: Tensor) -> Tensor:
        log_variance = self.log_variance(given).tanh()  # unbounded, it would reward vectors that never vary
        return -((vectors - self.mean(given)).square() / log_variance.exp() + log_variance).sum(dim=1) / 2


def entropy(vectors: Tensor, sides: Tensor) -> Tensor:
    """(log det S+ + log det S-) / 4, less a constant, for a Gaussian on each side. A side of 0 is on neither."""
    identity = torch.eye(vectors.shape[1], device=vectors.device, dtype=vectors.dtype)
    total = vectors.new_zeros(())
    for chosen in (sides > 0, sides < 0):
        centred = vectors - mean_over(vectors, chosen)
        covariance = mean_over(centred[:, :, None] * centred[:, None], chosen)
        total = total + (identity + covariance / RIDGE).logdet()
    return total / 4


def contrastive_loss(vectors: Tensor, predicted: Tensor, chosen: Tensor) -> Tensor:
    """How well each clip's prediction picks its own vector out of the batch's, by their cosines."""
    cosines = nn.functional.normalize(predicted, eps=1e-6) @ nn.functional.normalize(vectors, eps=1e-6).T
    return mean_over(cosines.masked_fill(~chosen, -1e4).logsumexp(dim=1) - cosines.diagonal(), chosen)


class MMIMFusion(nn.Module):
    def __init__(self, config: MMIMConfig) -> None:
        super().__init__()
        self.config, size, text_width = config, config.fusion_size, config.text_config.hidden_size
        widths = {"text": text_width} | dict.fromkeys(config.feature_dims, config.lstm_size)
        self.lstms = nn.ModuleDict(
            {name: LastState(width, config.lstm_size) for name, width in config.feature_dims.items()}
        )
        self.joint = nn.Sequential(nn.Dropout(config.fusion_dropout), nn.Linear(sum(widths.values()), size), nn.Tanh())
        self.likelihoods = nn.ModuleDict(
            {name: Likelihood(text_width, config.lstm_size) for name in config.feature_dims}
        )
        self.predictors = nn.ModuleDict({name: nn.Linear(size, width) for name, width in widths.items()})
        self.output_width = size

    def new_clip_state(self, labels: Tensor) -> dict[str, Tensor]:
        """The history from which entropies are estimated: each clip's side, its vectors, and when they were made."""
        state = {"sides": self._sides(labels)}
        for name in self.lstms:
            state |= {name: torch.zeros(len(labels), self.config.lstm_size), f"{name}_turns": torch.zeros(len(labels))}
        return state

    def forward(
        self, states: Tensor, token_mask: Tensor, streams: dict[str, Stream], supervision: Supervision | None = None
    ) -> Fused:
        vectors = {"text": states[:, 0]} | {name: self.lstms[name](stream) for name, stream in streams.items()}  # h_m
        joint = self.joint(torch.cat(list(vectors.values()), dim=-1))  # Z
        losses = supervision and self.losses(joint, vectors, presence(token_mask, streams), supervision)
        return Fused(pooled=joint, losses=losses)

    def losses(
        self, joint: Tensor, vectors: dict[str, Tensor], has: dict[str, Tensor], supervision: Supervision
    ) -> dict[str, Tensor]:
        """The paper's two phases. In the first only q(y | x) learns, and in the second all but q."""
        text, fits, bounds = vectors["text"], [], []
        for name, likelihood in self.likelihoods.items():
            fits.append(mean_over(likelihood(text.detach(), vectors[name].detach()), has[name]))
            fixed = {key: weight.detach() for key, weight in likelihood.named_parameters()}
            expected = mean_over(torch.func.functional_call(likelihood, fixed, (text, vectors[name])), has[name])
            bounds.append(expected + self._entropy(name, vectors[name], has[name], supervision))
        contrasts = [contrastive_loss(vectors[name], self.predictors[name](joint), has[name]) for name in vectors]
        weight = self.config.information_weight / self.config.lstm_size  # summed over the width, it drowns the task
        return {
            "likelihood": -weight * torch.stack(fits).sum(),
            "information": -weight * torch.stack(bounds).sum(),
            "contrastive": self.config.contrastive_weight * torch.stack(contrasts).sum(),
        }

    def _entropy(self, name: str, vectors: Tensor, has: Tensor, supervision: Supervision) -> Tensor:
        """Of this batch and the one before."""
        state, indices = supervision.clip_state, supervision.indices
        sides = self._sides(supervision.labels) * has
        if not state or indices is None:
            return entropy(vectors, sides)
        turns = state[f"{name}_turns"]
        is_recent = (turns == turns.max()) & (turns > 0)
        estimate = entropy(torch.cat([vectors, state[name][is_recent]]), torch.cat([sides, state["sides"][is_recent]]))
        state[name][indices], turns[indices] = vectors.detach(), (turns.max() + 1) * has
        return estimate

    def _sides(self, labels: Tensor) -> Tensor:
        """+1 for a positive clip and -1 for a negative one. With a target that has no sides, all are on one."""
        if self.config.target.task != Number.task:
            return torch.ones(len(labels), device=labels.device)
        return to_standard(labels.float(), self.config.label_range).view(-1).sign()


class MMIMForSequenceClassification(Baseline):
    config_class = MMIMConfig
    fusion_class = MMIMFusion
