"""CHFN's architecture settings. The paper gives no values for them."""

from ...settings import setting
from ..configuration import WordShiftConfig


class CHFNConfig(WordShiftConfig):
    model_type = "chfn"

    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)
    fusion_size: int = setting(64, "the width in which the modalities are joined", at_least=1)
    kernel_size: int = setting(3, "kernel size of the convolutions over time", at_least=1)
    audio_kernel_size: int | None = setting(None, "CHFN's kernel size for audio alone", at_least=1)
    vision_kernel_size: int | None = setting(None, "CHFN's kernel size for vision alone", at_least=1)
