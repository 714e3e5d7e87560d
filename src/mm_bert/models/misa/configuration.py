"""MISA's config. Its settings are declared in `models/fields.py`."""

from ...errors import InputError
from ..baseline import BaselineConfig
from ..fields import MISAFields

HEADS = 2


class MISAConfig(MISAFields, BaselineConfig):
    model_type = "misa"

    def check(self) -> None:
        super().check()
        if self.fusion_size % HEADS:
            raise InputError(
                f"MISA's attention has {HEADS} heads, so fusion_size must be even, not {self.fusion_size}."
            )
