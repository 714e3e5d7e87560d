"""CM-BERT's config. Its settings are declared in `models/fields.py`."""

import warnings
from typing import ClassVar

from ...errors import InputWarning
from ..configuration import MMBertConfig
from ..fields import CMBertFields


class CMBertConfig(CMBertFields, MMBertConfig):
    model_type = "cm-bert"
    word_aligned = True
    usual_rates: ClassVar = {"fusion_learning_rate": 2e-3, "fusion_weight_decay": 20.0}

    def check(self) -> None:
        super().check()
        if self.feature_dims and self.kernel_size == 1 and not self.convolution_bias and not self.first_row_mean:
            warnings.warn(
                "With kernel_size=1, no convolution_bias and no first_row_mean, audio and vision cannot affect "
                "CM-BERT's score: it is read from the first token, whose features are zero.",
                InputWarning,
                stacklevel=2,
            )
