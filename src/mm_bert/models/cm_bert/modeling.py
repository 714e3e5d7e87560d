"""CM-BERT: attention from words, voice and face together reweights BERT's last layer.

Yang, Xu and Gao, "CM-BERT: Cross-Modal BERT for Text-Audio Sentiment Analysis", ACM MM 2020.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import initialization

from ..layers import Fused, Stream, TemporalConvolution, masked_softmax
from ..modeling import MMBertForSequenceClassification
from ..sequences import mean_row
from .configuration import CMBertConfig


class ModalityAttention(nn.Module):
    """One modality's term of the fused attention: w ReLU(X' X'^T)."""

    def __init__(self, width: int, config: CMBertConfig) -> None:
        super().__init__()
        self.convolution = TemporalConvolution(
            width, config.fusion_size, config.kernel_size, bias=config.convolution_bias
        )
        self.weight = nn.Parameter(torch.empty(1))

    def forward(self, rows: Tensor, token_mask: Tensor) -> Tensor:
        projected = self.convolution(rows, token_mask)
        # The norm is each clip's own, so that a score does not depend on the rest of the batch.
        scaled = projected / projected.norm(dim=(1, 2), keepdim=True).clamp_min(1e-6).sqrt()
        return self.weight * (scaled @ scaled.mT).relu()


class CMBertFusion(nn.Module):
    def __init__(self, config: CMBertConfig) -> None:
        super().__init__()
        hidden_size = config.text_config.hidden_size
        widths = {"text": hidden_size, **config.feature_dims}
        self.terms = nn.ModuleDict({name: ModalityAttention(width, config) for name, width in widths.items()})
        self.first_row_mean = config.first_row_mean
        self.attention_dropout = nn.Dropout(config.attention_dropout)
        self.dense = nn.Linear(hidden_size, hidden_size)
        self.dropout = nn.Dropout(config.fusion_dropout)
        self.norm = nn.LayerNorm(hidden_size)

    def forward(self, states: Tensor, token_mask: Tensor, streams: dict[str, Stream]) -> Fused:
        """Returns the first token's new state, (B, 1, H), and the attention between tokens, (B, L, L)."""
        # W_f. The paper's bias b is one number added to every score, which the softmax cancels.
        scores = self.terms["text"](states, token_mask)
        for name, (rows, mask) in streams.items():
            if self.first_row_mean:  # or the token that the head reads would hear only the first word
                rows = torch.cat([mean_row(Stream(rows, mask))[:, None], rows[:, 1:]], dim=1)
            scores = scores + self.terms[name](rows, token_mask) * mask.any(dim=1)[:, None, None]
        attention = masked_softmax(scores, token_mask, token_mask)  # W_m
        # X_att + X_t, for the one row that the head reads.
        first = self.attention_dropout(attention[:, :1]) @ states + states[:, :1]
        return Fused(self.norm(self.dropout(self.dense(first))), attention)


class CMBertForSequenceClassification(MMBertForSequenceClassification):
    config_class = CMBertConfig
    fusion_class = CMBertFusion
    fuses_embeddings = False
    fits_cuda_graph = True

    def _init_weights(self, module: Any) -> None:
        terms = list(getattr(self.fusion, "terms", {}).values())  # a text-only model has no fusion
        if module in terms:
            initialization.ones_(module.weight)
        elif any(module is term.convolution for term in terms):
            bound = module.weight[0].numel() ** -0.5  # torch's own
            initialization.uniform_(
                module.weight, -bound * self.config.initial_scale, bound * self.config.initial_scale
            )
            if module.bias is not None:  # a zero bias would leave the attention blind to the sign of the features
                initialization.uniform_(module.bias, -bound, bound)
        else:
            super()._init_weights(module)
