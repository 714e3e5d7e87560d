"""CHFN: unaligned audio and video shift the word embeddings before BERT's encoder.

Guo et al., "Dynamically Adjust Word Representations Using Unaligned Multimodal Information", ACM MM 2022.
Equation numbers are the paper's.
"""

import math

import torch
from torch import Tensor, nn

from .configuration_chfn import CHFNConfig
from .grouping import run_in_groups
from .layers import TemporalConvolution, masked_softmax
from .modeling_base import MMBertForSequenceRegression, Stream


class FrameEncoder(nn.Module):
    def __init__(self, width: int, config: CHFNConfig) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, config.lstm_size, batch_first=True)
        self.convolution = TemporalConvolution(config.lstm_size, config.fusion_size, config.kernel_size)

    def forward(self, stream: Stream) -> Tensor:
        # The LSTM runs one way, so padding on the right cannot reach a real frame.
        states = run_in_groups(lambda rows, length: self.lstm(stream.rows[rows, :length])[0], stream.mask)  # (1)
        return self.convolution(states, stream.mask)  # (2)


class CHFNFusion(nn.Module):
    def __init__(self, config: CHFNConfig) -> None:
        super().__init__()
        hidden_size = config.text_config.hidden_size
        self.shift_limit = config.shift_limit
        self.encoders = nn.ModuleDict({name: FrameEncoder(dim, config) for name, dim in config.feature_dims.items()})
        self.to_query = nn.Linear(hidden_size, config.fusion_size, bias=False)
        self.to_key = nn.Linear(config.fusion_size, config.fusion_size, bias=False)
        self.to_value = nn.Linear(config.fusion_size, hidden_size, bias=False)
        self.norm = nn.LayerNorm(hidden_size)
        self.dropout = nn.Dropout(config.fusion_dropout)

    def forward(self, words: Tensor, token_mask: Tensor, streams: dict[str, Stream]) -> tuple[Tensor, Tensor]:
        """Returns the shifted words, (B, L, H), and their attention over audio then vision, (B, L, Ta + Tv)."""
        frames = torch.cat([self.encoders[name](stream) for name, stream in streams.items()], dim=1)
        frame_mask = torch.cat([stream.mask for stream in streams.values()], dim=1)
        scores = self.to_query(words) @ self.to_key(frames).mT / math.sqrt(frames.shape[-1])  # (3)
        attention = masked_softmax(scores, token_mask, frame_mask)  # (4)
        shift = self.to_value(attention @ frames)  # (5), multiplied in the cheaper order

        # (7), as limit / max(|H|, limit), which stays finite where a clip has no frames and H = 0
        limit = (self.shift_limit * words.norm(dim=-1, keepdim=True)).clamp_min(1e-6)
        alpha = limit / torch.maximum(shift.norm(dim=-1, keepdim=True), limit)
        return self.dropout(self.norm(words + alpha * shift)), attention  # (6)


class CHFNForSequenceRegression(MMBertForSequenceRegression):
    config_class = CHFNConfig
    fusion_class = CHFNFusion
    fuses_embeddings = True

    @torch.no_grad()
    def start_fusion(self) -> None:
        """Give the new LayerNorm the scale of the pretrained embeddings, which the encoder expects."""
        if self.fusion is not None:
            vocabulary = torch.linspace(0, self.config.text_config.vocab_size - 1, 1024, device=self.backbone.device)
            words = self.backbone.embeddings(input_ids=vocabulary.long().view(-1, 8))
            self.fusion.norm.weight.fill_(words.std(dim=-1).median().item())
            self.fusion.norm.bias.fill_(words.mean().item())
