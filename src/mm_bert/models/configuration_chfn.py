"""CHFN's architecture settings. The paper gives no values for them."""

from .configuration_base import MMBertConfig
from .settings import setting


class CHFNConfig(MMBertConfig):
    model_type = "chfn"

    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)
    fusion_size: int = setting(64, "common width of the modalities after their convolutions", at_least=1)
    kernel_size: int = setting(3, "kernel size of those convolutions", at_least=1)
    shift_limit: float = setting(0.5, "the paper's lambda: a shift's greatest length, over its word's", at_least=1e-6)
    fusion_dropout: float = setting(0.1, "dropout in the fusion block", at_least=0, below=1)
