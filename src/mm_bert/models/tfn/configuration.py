"""TFN's config. Its settings are declared in `models/fields.py`."""

from ..baseline import BaselineConfig
from ..fields import TFNFields


class TFNConfig(TFNFields, BaselineConfig):
    model_type = "tfn"
