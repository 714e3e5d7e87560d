"""LMF's config. Its settings are declared in `models/fields.py`."""

from ..fields import LMFFields
from ..tfn.configuration import TFNConfig


class LMFConfig(LMFFields, TFNConfig):
    model_type = "lmf"
