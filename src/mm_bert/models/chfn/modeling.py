"""CHFN: unaligned audio and video shift the word embeddings before BERT's encoder.

Guo et al., "Dynamically Adjust Word Representations Using Unaligned Multimodal Information", ACM MM 2022.
Equation numbers are the paper's.
"""

import math

import torch
from torch import Tensor, nn

from ..layers import Fused, Stream, TemporalConvolution, WordShift, masked_softmax
from ..modeling import MMBertForSequenceClassification
from ..sequences import lstm_states
from .configuration import CHFNConfig


class FrameEncoder(nn.Module):
    def __init__(self, name: str, config: CHFNConfig) -> None:
        super().__init__()
        kernel_size = getattr(config, f"{name}_kernel_size") or config.kernel_size
        self.lstm = nn.LSTM(config.feature_dims[name], config.lstm_size, batch_first=True)
        self.convolution = TemporalConvolution(config.lstm_size, config.fusion_size, kernel_size)

    def forward(self, stream: Stream) -> Tensor:
        states = lstm_states(self.lstm, *stream)  # (1)
        return self.convolution(states, stream.mask)  # (2)


class CHFNFusion(nn.Module):
    def __init__(self, config: CHFNConfig) -> None:
        super().__init__()
        hidden_size = config.text_config.hidden_size
        self.encoders = nn.ModuleDict({name: FrameEncoder(name, config) for name in config.feature_dims})
        self.to_query = nn.Linear(hidden_size, config.fusion_size, bias=False)
        self.to_key = nn.Linear(config.fusion_size, config.fusion_size, bias=False)
        self.to_value = nn.Linear(config.fusion_size, hidden_size, bias=False)
        self.shift = WordShift(config)
        self.even_modalities = config.even_modalities
        self.attention_dtype: torch.dtype | None = None  # by default, the weights'

    def forward(self, words: Tensor, token_mask: Tensor, streams: dict[str, Stream]) -> Fused:
        """Returns the shifted words, (B, L, H), and their attention over audio then vision, (B, L, Ta + Tv)."""
        frames = torch.cat([self.encoders[name](stream) for name, stream in streams.items()], dim=1)
        frame_mask = torch.cat([stream.mask for stream in streams.values()], dim=1)
        queries, keys, frames = (
            x.to(self.attention_dtype or x.dtype) for x in (self.to_query(words), self.to_key(frames), frames)
        )
        scores = queries @ keys.mT / math.sqrt(frames.shape[-1])  # (3)
        if self.even_modalities:  # as if rows were repeated; or one row for a face is lost among a voice's hundred
            counts = [
                each.mask.sum(dim=1, keepdim=True).clamp_min(1).expand_as(each.mask) for each in streams.values()
            ]
            scores = scores - torch.cat(counts, dim=1)[:, None].to(scores.dtype).log()
        attention = masked_softmax(scores, token_mask, frame_mask)  # (4)
        shift = self.to_value((attention @ frames).to(words.dtype))  # (5), multiplied in the cheaper order
        return self.shift(words, shift)._replace(attention=attention)  # (6), (7)


class CHFNForSequenceClassification(MMBertForSequenceClassification):
    config_class = CHFNConfig
    fusion_class = CHFNFusion
    fuses_embeddings = True
    fits_cuda_graph = True
