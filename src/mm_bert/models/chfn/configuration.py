"""CHFN's architecture settings. The paper gives no values for them."""

from ...settings import setting
from ..configuration import WordShiftConfig


class CHFNConfig(WordShiftConfig):
    model_type = "chfn"

    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)
    fusion_size: int = setting(64, "common width of the modalities after their convolutions", at_least=1)
    kernel_size: int = setting(3, "kernel size of those convolutions", at_least=1)
