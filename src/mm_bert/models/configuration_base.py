"""The architecture settings that every fusion model shares."""

from collections.abc import Sequence
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from .errors import InputError
from .features import MODALITIES
from .label_scale import STANDARD_RANGE, checked_range
from .privacy import PrivateByDefault
from .settings import check_settings, setting

FORMAT_VERSION = 1


class MMBertConfig(PrivateByDefault, PreTrainedConfig):
    """A text backbone, and the width of each other modality. A width of 0 leaves that modality out."""

    sub_configs_defaults: ClassVar = {"text_config": SubConfigSpec(config_class=AutoConfig, model_type="bert")}
    keys_to_ignore_at_inference: ClassVar = ["fusion_attention", "fusion_shift"]
    word_aligned: ClassVar[bool] = False  # whether the model takes one feature row for each token

    text_config: Any = None
    audio_dim: int = 0
    vision_dim: int = 0
    label_range: Sequence[float] = STANDARD_RANGE
    format_version: int = FORMAT_VERSION

    loss: str = setting("l1", "the training loss", choices=("l1", "mse"))
    head_dropout: float = setting(0.1, "dropout before the last linear layer", at_least=0, below=1)
    modality_dropout: float = setting(0.1, "how often training hides a clip's audio, or vision", at_least=0, below=1)

    def __post_init__(self, **kwargs: Any) -> None:
        self.problem_type = "regression"  # or the text-classification pipeline would return a sigmoid of the score
        super().__post_init__(**{"num_labels": 1, **kwargs})
        self.check()

    @property
    def feature_dims(self) -> dict[str, int]:
        """The width of each modality in use, text aside."""
        return {name: width for name in MODALITIES if (width := getattr(self, f"{name}_dim"))}

    def to_diff_dict(self) -> dict[str, Any]:
        """What is saved. The backbone's name may be a local path, and is not needed to load the model."""
        saved = super().to_diff_dict()
        saved.get("text_config", {}).pop("_name_or_path", None)
        return saved

    def check(self) -> None:
        if self.format_version > FORMAT_VERSION:
            raise InputError(
                f"This model is saved in format {self.format_version}, and this release of mm_bert reads formats up "
                f"to {FORMAT_VERSION}. Upgrade mm_bert."
            )
        for name, width in self.feature_dims.items():
            if not isinstance(width, int) or width < 0:
                raise InputError(f"{name}_dim must be the number of {name} features, not {width!r}.")
        self.label_range = list(checked_range(self.label_range))
        check_settings(self)


class WordShiftConfig(MMBertConfig):
    """For the models that shift the word embeddings."""

    shift_limit: float = setting(0.2, "the papers' lambda: a shift's greatest length, over its word's", at_least=1e-6)
    fusion_dropout: float = setting(0.0, "dropout in the fusion block", at_least=0, below=1)


def token_limit(text_config: PreTrainedConfig) -> int:
    """The longest sequence that a backbone has positions for."""
    counts_from_padding = text_config.model_type in ("roberta", "xlm-roberta", "camembert", "mpnet")
    return text_config.max_position_embeddings - (text_config.pad_token_id + 1 if counts_from_padding else 0)
