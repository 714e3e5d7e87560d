"""TFN: the outer product of the modalities' embeddings holds all of their interactions.

Zadeh et al., "Tensor Fusion Network for Multimodal Sentiment Analysis", EMNLP 2017.
"""

import math

from torch import Tensor, nn

from ..baseline import Baseline, relu_layers
from ..layers import Fused, Stream
from ..sequences import mean_row
from .configuration import TFNConfig


class Embeddings(nn.Module):
    """A vector for each modality, with a 1 appended so that a product also keeps the lower orders."""

    def __init__(self, config: TFNConfig) -> None:
        super().__init__()
        size, dropout = config.feature_size, config.fusion_dropout
        self.text = nn.Sequential(nn.Dropout(dropout), nn.Linear(config.text_config.hidden_size, config.text_size))
        self.features = nn.ModuleDict(
            {
                name: relu_layers(width, size, size, size, dropout=dropout)
                for name, width in config.feature_dims.items()
            }
        )
        self.widths = {"text": config.text_size + 1} | dict.fromkeys(config.feature_dims, size + 1)

    def forward(self, states: Tensor, streams: dict[str, Stream]) -> dict[str, Tensor]:
        vectors = {"text": self.text(states[:, 0])}
        for name, stream in streams.items():
            vectors[name] = self.features[name](mean_row(stream)) * stream.mask.any(dim=1, keepdim=True)
        return {name: nn.functional.pad(vector, (0, 1), value=1.0) for name, vector in vectors.items()}


class TFNFusion(nn.Module):
    def __init__(self, config: TFNConfig) -> None:
        super().__init__()
        self.embeddings = Embeddings(config)
        self.output_width = config.fusion_size
        self.inference = nn.Linear(math.prod(self.embeddings.widths.values()), config.fusion_size)

    def forward(self, states: Tensor, token_mask: Tensor, streams: dict[str, Stream]) -> Fused:
        tensor, *others = self.embeddings(states, streams).values()
        for vector in others:
            tensor = (tensor[:, :, None] * vector[:, None]).flatten(1)  # [z_t; 1] x [z_a; 1] x [z_v; 1]
        return Fused(pooled=self.inference(tensor).relu())


class TFNForSequenceClassification(Baseline):
    config_class = TFNConfig
    fusion_class = TFNFusion
