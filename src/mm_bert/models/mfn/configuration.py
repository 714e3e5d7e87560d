"""MFN's architecture settings."""

from ...settings import setting
from ..baseline import BaselineConfig


class MFNConfig(BaselineConfig):
    model_type = "mfn"
    word_aligned = True

    text_size: int = setting(64, "the width of the text's embedding", at_least=1)
    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)
