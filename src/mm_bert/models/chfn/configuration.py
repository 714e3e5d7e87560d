"""CHFN's architecture settings. The paper gives no values for them."""

from typing import ClassVar

from ...settings import setting
from ..configuration import WordShiftConfig


class CHFNConfig(WordShiftConfig):
    model_type = "chfn"
    usual_rates: ClassVar = {"fusion_learning_rate": 1e-2, "fusion_weight_decay": 3.0}

    lstm_size: int = setting(64, "hidden size of each modality's LSTM", at_least=1)
    fusion_size: int = setting(64, "the width in which the modalities are joined", at_least=1)
    kernel_size: int = setting(3, "kernel size of the convolutions over time", at_least=1)
    even_modalities: bool = setting(True, "attend to voice and face as if both had the same number of rows")
    audio_kernel_size: int | None = setting(None, "CHFN's kernel size for audio alone", at_least=1)
    vision_kernel_size: int | None = setting(None, "CHFN's kernel size for vision alone", at_least=1)

    def check(self) -> None:
        if self.format_version < 3:  # saved before there was a choice
            self.even_modalities = False
        super().check()
