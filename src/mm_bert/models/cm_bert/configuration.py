"""CM-BERT's architecture settings."""

import warnings
from typing import ClassVar

from ...errors import InputWarning
from ...settings import setting
from ..configuration import MMBertConfig


class CMBertConfig(MMBertConfig):
    model_type = "cm-bert"
    word_aligned = True
    usual_rates: ClassVar = {"fusion_learning_rate": 2e-3, "fusion_weight_decay": 20.0}

    fusion_size: int = setting(64, "the width in which the modalities are joined", at_least=1)
    kernel_size: int = setting(3, "kernel size of the convolutions over time", at_least=1)
    convolution_bias: bool = setting(True, "give those convolutions a bias")
    initial_scale: float = setting(
        0.1, "scales their first weights; at 1, wide features saturate the softmax", at_least=0
    )
    first_row_mean: bool = setting(True, "give the first token the clip's mean features, and not the paper's zeros")
    fusion_dropout: float = setting(0.1, "dropout in the fusion block", at_least=0, below=1)
    attention_dropout: float = setting(0.0, "dropout on the fused attention", at_least=0, below=1)

    def check(self) -> None:
        super().check()
        if self.feature_dims and self.kernel_size == 1 and not self.convolution_bias and not self.first_row_mean:
            warnings.warn(
                "With kernel_size=1, no convolution_bias and no first_row_mean, audio and vision cannot affect "
                "CM-BERT's score: it is read from the first token, whose features are zero.",
                InputWarning,
                stacklevel=2,
            )
