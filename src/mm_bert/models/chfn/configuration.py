"""CHFN's config. Its settings are declared in `models/fields.py`."""

from typing import ClassVar

from ..configuration import WordShiftConfig
from ..fields import CHFNFields


class CHFNConfig(CHFNFields, WordShiftConfig):
    model_type = "chfn"
    usual_rates: ClassVar = {"fusion_learning_rate": 6e-3, "fusion_weight_decay": 3.0}

    def check(self) -> None:
        if self.format_version < 3:  # saved before there was a choice
            self.even_modalities = False
        super().check()
