"""How much each modality moves a trained model's scores, for its card."""

import numpy as np

from ..data.access import Clips, Splits, iter_chunks, subset
from ..inference.scoring import score_encoded
from ..models.modeling import MMBertPreTrainedModel
from ..processing.processor import MMBertProcessor
from ..processing.report import InputReport
from .shuffling import Shuffled

SAMPLE = 64  # clips; the card only says roughly how much


def influence(model: MMBertPreTrainedModel, processor: MMBertProcessor, splits: Splits) -> dict[str, float]:
    """Each modality's share of the change in the scores, when one modality at a time is taken from another clip."""
    clips = splits["validation" if len(splits["validation"]) >= SAMPLE // 4 else "train"]
    sample = subset(clips, np.unique(np.linspace(0, len(clips) - 1, SAMPLE, dtype=int)).tolist())

    def scores(clips: Clips) -> np.ndarray:
        return score_encoded(
            model, processor, (processor.encode(chunk, InputReport()) for chunk in iter_chunks(clips))
        )

    own, changes = scores(sample), dict.fromkeys(processor.modalities.split(","), 0.0)
    spread = own.std(axis=0) + 1e-9  # so that outputs on several scales count alike
    for name in changes.keys() & {"text", *model.config.heeded_modalities}:
        changes[name] = float(np.mean(np.abs(scores(Shuffled(sample, name, processor.row_kinds)) - own) / spread))
    return {name: round(change / (sum(changes.values()) or 1), 2) for name, change in changes.items()}
