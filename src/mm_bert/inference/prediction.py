"""What a model made of one input."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..targets.base import Target


@dataclass
class Prediction:
    target: Target = field(repr=False)
    scores: np.ndarray  # one number, or one for each of `target.names`
    id: Any = None  # the input's, if it has one
    missing: list[str] = field(default_factory=list)  # the model's modalities that it was scored without
    warnings: list[str] = field(default_factory=list)
    utterances: list["Prediction"] = field(default_factory=list)  # of a recording
    # Of an utterance.
    start: float | None = None
    end: float | None = None
    text: str | None = None

    @property
    def headline(self) -> str:
        return self.target.headline(self.scores)

    def to_dict(self) -> dict[str, Any]:
        """The pipeline's result, which holds only what applies."""
        before = {"id": self.id, "start": self.start, "end": self.end, "text": self.text}
        after = {"missing": self.missing, "warnings": self.warnings}
        utterances = {"utterances": [each.to_dict() for each in self.utterances]} if self.utterances else {}
        return (
            {key: value for key, value in before.items() if value is not None}
            | self.target.result(self.scores)
            | {key: value for key, value in after.items() if value}
            | utterances
        )
