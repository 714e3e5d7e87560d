"""MMIM's config. Its settings are declared in `models/fields.py`."""

from ..baseline import BaselineConfig
from ..fields import MMIMFields


class MMIMConfig(MMIMFields, BaselineConfig):
    model_type = "mmim"
    needs_text = True
