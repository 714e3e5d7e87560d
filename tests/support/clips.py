"""Small clips and quick settings."""

from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
REAL_DATA = ROOT.parent / "shared" / "data"
needs_real_data = pytest.mark.skipif(not REAL_DATA.exists(), reason="the corpora are not at hand")

WIDTHS = {"audio": 5, "vision": 3}
QUICK = {
    "epochs": 2,
    "batch_size": 24,
    "learning_rate": 3e-3,
    "fusion_learning_rate": 1e-2,
    "head_learning_rate": 3e-3,
    "progress": False,
}
# For a run that must learn what the words mean: a random backbone's embeddings know nothing yet.
FROM_SCRATCH = QUICK | {"freeze_embeddings": False, "backbone_dropout": 0.0}


def even_times(count, duration=2.0):
    edges = np.linspace(0, duration, count + 1)
    return np.column_stack([edges[:-1], edges[1:]])


def make_clips(word_counts=(3, 1, 30, 7, 14, 2), seed=0):
    """Clips with timed frames, which every model takes. Their lengths fall into several groups."""
    generator = np.random.default_rng(seed)
    clips = []
    for index, count in enumerate(word_counts):
        words = generator.choice(["good", "bad", "film", "was", "goods", "the"], count)
        clip = {"id": f"clip-{index}", "text": " ".join(words), "label": generator.uniform(-3, 3)}
        clip["word_times"] = even_times(count)
        for rate, (name, width) in enumerate(WIDTHS.items(), start=2):
            clip[name] = generator.normal(size=(rate * count + 1, width)).astype(np.float32)
            clip[f"{name}_times"] = even_times(rate * count + 1)
        clips.append(clip)
    return clips


def lacking(clip, *modalities):
    return {key: value for key, value in clip.items() if not key.startswith(modalities)}


def as_options(settings):
    options = [[f"--no-{name}"] if value is False else [f"--{name}", str(value)] for name, value in settings.items()]
    return [word for flag, *value in options for word in (flag.replace("_", "-"), *value)]
