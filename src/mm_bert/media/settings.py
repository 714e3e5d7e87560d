"""Which models and settings turn a recording into features. The processor saves them as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..errors import InputError
from ..processing.features import DEGRADED_AUDIO, MODALITIES
from ..settings import check_settings
from .fields import ExtractorFields

METHOD = 3  # goes up when the same settings would give other features
FOREIGN_FEATURES = (
    "The model was trained on ready-made features, such as COVAREP's or Facet's, which mm_bert cannot compute from a "
    "recording. Give features from the same extractors, or train a model on recordings."
)


@dataclass(frozen=True)
class ExtractorSettings(ExtractorFields):
    # Filled in when the features are first made.
    voice_encoder_revision: str | None = None
    face_encoder_revision: str | None = None
    transcriber_revision: str | None = None
    method: int = METHOD

    def __post_init__(self) -> None:
        check_settings(self)
        if self.method > METHOD:
            raise InputError("The model's features were made by a later release of mm_bert. Upgrade mm_bert.")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any] | None) -> ExtractorSettings:
        known = [entry.name for entry in fields(cls)]
        if unknown := [name for name in values or {} if name not in known]:
            raise InputError(f"There is no extractor setting {unknown[0]!r}. Choose from {', '.join(known)}.")
        return cls(**values or {})


# The settings on which each part of a clip depends.
PARTS = {
    "audio": ("voice_encoder", "voice_encoder_revision", "voice_layer", "voice_rate", "method"),
    "vision": ("face_encoder", "face_encoder_revision", "face_rate", "face_size", "method"),
    "words": ("transcriber", "transcriber_revision", "language", "method"),
}
PARTS[DEGRADED_AUDIO] = PARTS["audio"]


def extracted_modalities(extractors: Mapping[str, Any] | None) -> list[str]:
    """Those that these saved settings made. A table may hold the features of the others."""
    return [name for name in MODALITIES if PARTS[name][0] in (extractors or {})]
