"""The config that every fusion model shares. The settings that users choose are declared in `fields`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from ..errors import InputError
from ..libraries.carried_code import auto_map_entry, is_built_in, write_code
from ..libraries.sharing import Shareable
from ..processing.features import MODALITIES
from ..settings import check_settings
from ..targets.base import Target
from ..targets.kinds import target_from_fields
from ..targets.scales import STANDARD_RANGE, checked_range
from .fields import SharedFields, WordShiftFields

FORMAT_VERSION = 3
TITLES = {"mult": "MulT", "self-mm": "Self-MM"}  # those that are not in capitals
TARGET_FIELDS = ("problem_type", "id2label", "label_range", "target_details")


def model_title(model_type: str) -> str:
    return TITLES.get(model_type, model_type.upper())


class MMBertConfig(SharedFields, Shareable, PreTrainedConfig):
    """A text backbone, and the width of each other modality. A width of 0 leaves that modality out.

    What the model predicts is in transformers' `problem_type` and `id2label`, in `label_range` for one number, and in
    `target_details`. By default it is one number, and with `num_labels` or `id2label` it is classes.
    """

    sub_configs_defaults: ClassVar = {"text_config": SubConfigSpec(config_class=AutoConfig, model_type="bert")}
    keys_to_ignore_at_inference: ClassVar = ["fusion_attention", "fusion_shift", "auxiliary_losses", "messages"]
    word_aligned: ClassVar[bool] = False  # whether the model takes one feature row for each token
    needs_text: ClassVar[bool] = False  # whether its method has no meaning without the words
    is_plain_reference: ClassVar[bool] = False  # whether its direct path has fixed settings, and drops no modality
    usual_rates: ClassVar = {"fusion_learning_rate": 1e-3, "fusion_weight_decay": 3.0}
    sharpness: ClassVar[float] = 2.0  # the power of the direct path's distribution over a scale

    text_config: Any = None
    audio_dim: int = 0
    vision_dim: int = 0
    label_range: Sequence[float] = STANDARD_RANGE
    target_details: dict[str, Any] | None = None
    ignored_modalities: Sequence[str] = ()  # those that told nothing about held-out speakers in training
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**{"num_labels": len(self.id2label or [0]), **kwargs})
        self.check()

    @property
    def target(self) -> Target:
        return target_from_fields({name: getattr(self, name) for name in TARGET_FIELDS})

    @property
    def title(self) -> str:
        """Names what was added to a paper's model, so that nobody cites the one for the other."""
        if not self.feature_dims:
            return "Text-only model"
        return model_title(self.model_type) + " + direct path" * (self.direct_path and not self.is_plain_reference)

    @property
    def has_direct_path(self) -> bool:
        return self.direct_path and bool(self.feature_dims)

    @property
    def heeded_modalities(self) -> list[str]:
        """Those that can change a score, text aside."""
        return [name for name in self.feature_dims if name not in self.ignored_modalities]

    @property
    def feature_dims(self) -> dict[str, int]:
        """The width of each modality in use, text aside."""
        return {name: width for name in MODALITIES if (width := getattr(self, f"{name}_dim"))}

    def to_diff_dict(self) -> dict[str, Any]:
        """What is saved. The backbone's name may be a local path, and is not needed to load the model."""
        saved = super().to_diff_dict()
        saved.get("text_config", {}).pop("_name_or_path", None)
        return saved

    def write_own_files(self, folder: Path) -> None:
        if is_built_in(type(self)):
            self.auto_map = {**getattr(self, "auto_map", {}), "AutoConfig": auto_map_entry(type(self))}
            write_code(type(self), folder)

    def check(self) -> None:
        if self.format_version > FORMAT_VERSION:
            raise InputError(
                f"This model is saved in format {self.format_version}, and this release of mm_bert reads formats up "
                f"to {FORMAT_VERSION}. Upgrade mm_bert."
            )
        for name, width in self.feature_dims.items():
            if not isinstance(width, int) or width < 0:
                raise InputError(f"{name}_dim must be the number of {name} features, not {width!r}.")
        self.format_version = FORMAT_VERSION  # the fields that an earlier format lacks now have their defaults
        self.ignored_modalities = list(self.ignored_modalities)
        self.label_range = list(checked_range(self.label_range))
        self.problem_type = self.target.problem_type  # the text-classification pipeline goes by it
        check_settings(self)


class WordShiftConfig(WordShiftFields, MMBertConfig):
    """For the models that shift the word embeddings."""
