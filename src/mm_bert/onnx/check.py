"""Compares an export with the model that it was made from."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..inference.scoring import score_encoded
from ..models.modeling import MMBertPreTrainedModel
from ..processing.padding import Encoded
from ..processing.processor import MMBertProcessor
from ..processing.report import InputReport

PHRASES = (
    "i really loved it",
    "the plot made no sense",
    "it was fine i suppose",
    "what a waste of an evening",
    "the acting is superb",
    "they met in the spring",
    "not as bad as i had feared",
    "i would not buy this again",
)
SAMPLE_CLIPS = 48
# As shares of the range of a score. Past these, the export is broken and not merely rounded.
LARGEST_IN_FLOAT32 = 2e-4
LARGEST_MEAN_IN_INT8 = 0.04


def sample_clips(processor: MMBertProcessor, seed: int) -> list[Encoded]:
    """Clips of many lengths with random features. Some lack a modality, and the first has no word."""
    generator = np.random.default_rng(seed)
    texts = ["", *(" and ".join(generator.choice(PHRASES, 1 + index % 4)) for index in range(1, SAMPLE_CLIPS))]
    clips = processor.encode([{"text": text} for text in texts], InputReport())
    for clip in clips:
        for name, width in processor.feature_dims.items():
            rows = len(clip["input_ids"]) if processor.word_aligned else int(2 ** generator.uniform(0, 8))
            clip[name] = generator.standard_normal((rows, width), dtype=np.float32)
            clip[f"{name}_mask"] = np.full(rows, generator.random() < 0.85)
    return clips


def check_export(
    model: MMBertPreTrainedModel, processor: MMBertProcessor, clips: list[Encoded], expected: np.ndarray
) -> dict[str, Any]:
    """Scores the clips in batches, and the first few alone, so that every size is seen to be free."""
    alone = [score_encoded(model, processor, [[clip]]) for clip in clips[:4]]
    scores, expected = (
        np.concatenate([score_encoded(model, processor, [clips]), *alone]),
        np.r_[expected, expected[:4]],
    )
    target, differences = model.config.target, np.abs(scores - expected)
    shares = differences / [np.ptp(target.score_range(output)) for output in range(len(target.names))]
    if model.config.int8 and not shares.mean() <= LARGEST_MEAN_IN_INT8:
        raise InputError(f"Int8 moves this model's scores by {differences.mean():.2f} on average. Export without it.")
    if not model.config.int8 and not shares.max() <= LARGEST_IN_FLOAT32:
        raise InputError(
            f"The export's scores differ from the model's by up to {differences.max():.2g}, so it was not kept."
        )
    return {
        "clips": len(clips),
        "mean_difference": float(differences.mean()),
        "largest_difference": float(differences.max()),
    }
