"""MulT's architecture settings."""

from ...errors import InputError
from ...settings import setting
from ..baseline import BaselineConfig


class MulTConfig(BaselineConfig):
    model_type = "mult"

    fusion_size: int = setting(40, "the width in which the modalities are joined", at_least=1)
    fusion_layers: int = setting(4, "the blocks of each transformer in the fusion", at_least=1)
    fusion_heads: int = setting(10, "their attention heads", at_least=1)
    kernel_size: int = setting(3, "kernel size of the convolutions over time", at_least=1)

    def check(self) -> None:
        super().check()
        if self.fusion_size % self.fusion_heads:
            raise InputError(
                f"fusion_size, {self.fusion_size}, must be a multiple of fusion_heads, {self.fusion_heads}."
            )
