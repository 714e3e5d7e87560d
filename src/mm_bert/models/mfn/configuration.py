"""MFN's config. Its settings are declared in `models/fields.py`."""

from ..baseline import BaselineConfig
from ..fields import MFNFields


class MFNConfig(MFNFields, BaselineConfig):
    model_type = "mfn"
    word_aligned = True
