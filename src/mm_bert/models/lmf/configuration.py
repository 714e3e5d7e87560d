"""LMF's architecture settings."""

from ...settings import setting
from ..tfn.configuration import TFNConfig


class LMFConfig(TFNConfig):
    model_type = "lmf"

    rank: int = setting(4, "the rank of the weight tensor", at_least=1)
