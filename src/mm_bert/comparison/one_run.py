"""One run of one variant."""

import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..files.outputs import replacing
from ..hub.loading import load_trained
from ..inference.scoring import predict
from ..training.data_checks import TrainingData
from ..training.interruption import TrainingInterrupted
from ..training.output import WEIGHTS_FILES
from ..training.run import train


class Run(NamedTuple):
    results: dict[str, Any]
    scores: dict[str, np.ndarray]  # of each held-out split
    parameters: float  # NaN where it is not known, as are the seconds of a run that was stopped and resumed
    seconds: float


def run_once(data: TrainingData, folder: Path, settings: dict[str, Any], keep_model: bool) -> Run:
    """Train, or go on, or just read."""
    file = folder / "scores.npz"
    weights = [folder / name for name in WEIGHTS_FILES]
    if keep_model and file.exists() and not any(map(Path.exists, weights)):  # it must be trained again
        train(data, folder, resume=True, skip_test=True, **settings)  # refuses other settings or data
        settings = settings | {"overwrite": True}
    started = math.nan if folder.exists() else time.perf_counter()
    try:
        results = train(data, folder, resume="overwrite" not in settings, skip_test=True, **settings)
    except TrainingInterrupted as stop:
        raise TrainingInterrupted(stop.step, "Repeat the command") from None
    if not file.exists():
        _save_scores(data, folder, file, settings.get("cpu", False), time.perf_counter() - started)
        if not keep_model:  # only now, so that a model that was once kept stays
            for each in weights:
                each.unlink(missing_ok=True)
    with np.load(file) as saved:
        scores = dict(saved)
    return Run(results, scores, float(scores.pop("parameters", math.nan)), float(scores.pop("seconds", math.nan)))


def _save_scores(data: TrainingData, folder: Path, file: Path, cpu: bool, seconds: float) -> None:
    model, processor = load_trained(str(folder), device="cpu" if cpu else None)
    held_out = [split for split in ("validation", "test") if split in data.splits]
    scores: dict[str, Any] = {
        split: predict(model, processor, data.splits[split], allow_unlike_features=True) for split in held_out
    }
    with replacing(file) as draft:
        np.savez(draft, **scores, parameters=model.num_parameters(), seconds=seconds)
