"""Defines a fusion of your own, and compares it with CHFN. Usage: python examples/own_fusion.py [DATA [BACKBONE]]"""

import sys

import torch
from torch import nn

import mm_bert


class PeakConfig(mm_bert.MMBertConfig):
    model_type = "peak"

    # A field made with `setting` can be given to `train` and `compare`, and is saved with the model.
    detectors: int = mm_bert.setting(32, "detectors for each modality", at_least=1)


class PeakFusion(nn.Module):
    """Adds the strongest moment of each modality to the sentence's state."""

    def __init__(self, config):
        super().__init__()
        widths = config.feature_dims
        self.detect = nn.ModuleDict({name: nn.Linear(width, config.detectors) for name, width in widths.items()})
        self.project = nn.Linear(config.detectors * len(widths), config.text_config.hidden_size)

    def forward(self, states, token_mask, streams):
        # states: (B, L, H). Each stream has rows, (B, T, d), and a mask, (B, T), which must hide the padding.
        peaks = [(self.detect[name](rows).relu() * mask[..., None]).amax(1) for name, (rows, mask) in streams.items()]
        return mm_bert.Fused(states + self.project(torch.cat(peaks, dim=-1))[:, None])


@mm_bert.register_model
class PeakForSequenceRegression(mm_bert.MMBertForSequenceRegression):
    config_class = PeakConfig
    fusion_class = PeakFusion
    fuses_embeddings = False  # after the encoder; True puts the fusion before it


report = mm_bert.compare(
    sys.argv[1] if len(sys.argv) > 1 else "demo",  # synthetic
    "runs/own-fusion",
    models=["peak", "chfn"],
    modalities=["text,audio,vision"],
    seeds=2,
    backbone=sys.argv[2] if len(sys.argv) > 2 else "google/bert_uncased_L-2_H-128_A-2",
    batch_size=32,
    learning_rate=5e-4,
    fusion_learning_rate=1e-2,
    detectors=16,
)
for dataset in report["datasets"].values():
    for row in dataset["rows"]:
        print(f"{row['model']:10} MAE {row['metrics']['mae']['mean']:.2f}  {row.get('verdict', '')}")
