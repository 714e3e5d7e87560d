"""Self-MM's architecture settings."""

from ...errors import InputError
from ...settings import setting
from ...targets.number import Number
from ..baseline import BaselineConfig


class SelfMMConfig(BaselineConfig):
    model_type = "self-mm"

    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)
    feature_size: int = setting(32, "the width of each modality's embedding", at_least=1)

    def check(self) -> None:
        super().check()
        if self.feature_dims and self.target.task != Number.task:
            raise InputError(
                f"self-mm moves labels along one scale, so it cannot take the task {self.target.task!r}. Choose "
                "another model."
            )
