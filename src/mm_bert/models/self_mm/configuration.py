"""Self-MM's config. Its settings are declared in `models/fields.py`."""

from ...errors import InputError
from ...targets.number import Number
from ..baseline import BaselineConfig
from ..fields import SelfMMFields


class SelfMMConfig(SelfMMFields, BaselineConfig):
    model_type = "self-mm"

    def check(self) -> None:
        super().check()
        if self.feature_dims and self.target.task != Number.task:
            raise InputError(
                f"self-mm moves labels along one scale, so it cannot take the task {self.target.task!r}. Choose "
                "another model."
            )
