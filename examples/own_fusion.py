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
    """Sets the strongest moment of each modality beside the sentence's state."""

    def __init__(self, config):
        super().__init__()
        widths, self.config = config.feature_dims, config
        self.detect = nn.ModuleDict({name: nn.Linear(width, config.detectors) for name, width in widths.items()})
        self.guess = nn.Linear(config.detectors * len(widths), config.num_labels)
        self.output_width = config.text_config.hidden_size + config.detectors * len(widths)  # what the head reads

    def forward(self, states, token_mask, streams, supervision):
        # states: (B, L, H). Each stream has rows, (B, T, d), and a mask, (B, T), which must hide the padding.
        peaks = [(self.detect[name](rows).relu() * mask[..., None]).amax(1) for name, (rows, mask) in streams.items()]
        peaks = torch.cat(peaks, dim=-1)
        losses = {}
        if supervision is not None:  # in training, the peaks must also tell the label without the words
            losses["peaks alone"] = 0.5 * self.config.target.loss(self.guess(peaks), supervision.labels)
        return mm_bert.Fused(pooled=torch.cat([states[:, 0], peaks], dim=-1), losses=losses)


@mm_bert.register_model
class PeakForSequenceClassification(mm_bert.MMBertForSequenceClassification):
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
        print(f"{row['model']:20} MAE {row['metrics']['mae']['mean']:.2f}  {row.get('verdict', '')}")
