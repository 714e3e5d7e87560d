"""MISA's architecture settings. The losses' weights are the paper's for MOSI."""

from ...errors import InputError
from ...settings import setting
from ..baseline import BaselineConfig

HEADS = 2


class MISAConfig(BaselineConfig):
    model_type = "misa"

    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)
    similarity_weight: float = setting(1.0, "the weight of the loss that makes the shared vectors alike", at_least=0)
    difference_weight: float = setting(0.3, "the weight of the loss that keeps the private ones apart", at_least=0)
    reconstruction_weight: float = setting(1.0, "the weight of the loss that rebuilds each modality", at_least=0)

    def check(self) -> None:
        super().check()
        if self.fusion_size % HEADS:
            raise InputError(
                f"MISA's attention has {HEADS} heads, so fusion_size must be even, not {self.fusion_size}."
            )
