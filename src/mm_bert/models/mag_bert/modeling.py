"""MAG-BERT: each word's own audio and video, through a gate, shift its embedding.

Rahman et al., "Integrating Multimodal Information in Large Pretrained Transformers", ACL 2020.
"""

import torch
from torch import Tensor, nn

from ..layers import Fused, Stream, WordShift
from ..modeling import MMBertForSequenceClassification
from .configuration import MagBertConfig


class MagFusion(nn.Module):
    def __init__(self, config: MagBertConfig) -> None:
        super().__init__()
        hidden_size, widths = config.text_config.hidden_size, config.feature_dims.items()
        self.gates = nn.ModuleDict({name: nn.Linear(width + hidden_size, hidden_size) for name, width in widths})
        self.values = nn.ModuleDict({name: nn.Linear(width, hidden_size) for name, width in widths})
        self.shift = WordShift(config)

    def forward(self, words: Tensor, token_mask: Tensor, streams: dict[str, Stream]) -> Fused:
        terms = [
            self.gates[name](torch.cat([rows, words], dim=-1)).relu()
            * self.values[name](rows)  # ReLU(Wg [a; e]) (W a)
            for name, (rows, _) in streams.items()
        ]
        return self.shift(words, torch.stack(terms).sum(dim=0))


class MagBertForSequenceClassification(MMBertForSequenceClassification):
    config_class = MagBertConfig
    fusion_class = MagFusion
    fuses_embeddings = True
    fits_cuda_graph = True
