"""MulT's config. Its settings are declared in `models/fields.py`."""

from ...errors import InputError
from ..baseline import BaselineConfig
from ..fields import MulTFields


class MulTConfig(MulTFields, BaselineConfig):
    model_type = "mult"

    def check(self) -> None:
        super().check()
        if self.fusion_size % self.fusion_heads:
            raise InputError(
                f"fusion_size, {self.fusion_size}, must be a multiple of fusion_heads, {self.fusion_heads}."
            )
