"""MMIM's architecture settings."""

from ...settings import setting
from ..baseline import BaselineConfig


class MMIMConfig(BaselineConfig):
    model_type = "mmim"
    needs_text = True

    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)
    contrastive_weight: float = setting(0.1, "the weight of the loss between the fusion and each modality", at_least=0)
    information_weight: float = setting(0.1, "the weight of the bound between text and each modality", at_least=0)
