"""The plain reference's settings."""

from ..configuration import MMBertConfig


class LateConfig(MMBertConfig):
    model_type = "late"
    is_plain_reference = True
    sharpness = 1.0

    def check(self) -> None:
        self.direct_path = True  # it has no other
        super().check()
