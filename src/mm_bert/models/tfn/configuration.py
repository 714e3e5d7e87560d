"""TFN's architecture settings."""

from ...settings import setting
from ..baseline import BaselineConfig


class TFNConfig(BaselineConfig):
    model_type = "tfn"

    text_size: int = setting(64, "the width of the text's embedding", at_least=1)
    feature_size: int = setting(32, "the width of each modality's embedding", at_least=1)
