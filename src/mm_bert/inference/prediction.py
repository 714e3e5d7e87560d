"""The one batched prediction, which training, evaluation and the command line share."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm.auto import tqdm

from ..data.access import iter_chunks
from ..data.facts import recorded_facts
from ..media.settings import FOREIGN_FEATURES, PARTS, extracted_modalities
from ..models.alignment import ROW_KINDS
from ..models.errors import InputError
from ..models.features import MODALITIES, require_within_limit
from ..models.findings import Findings
from ..models.processing import Encoded, MMBertProcessor
from .batching import batches_by_length, token_budget, windows
from .modes import evaluating
from .threads import side_by_side
from .unlike_features import FeatureWatch

ENOUGH_TO_TELL_KIND = 20  # clips; among fewer, frames can be as many as words by chance


class Prediction(NamedTuple):
    scores: np.ndarray
    lacking: list[list[str]]  # for each clip, the model's modalities that it was scored without


def predict(
    model: Any,
    processor: MMBertProcessor,
    clips: Any,
    *,
    without: Collection[str] = (),
    allow_unlike_features: bool = False,
    progress: bool = False,
) -> np.ndarray:
    """A score for each clip of a dataset or a list of dicts, in their order.

    Args:
        without: modalities to leave out, on purpose, for every clip.
        allow_unlike_features: score features that are grossly unlike those of training.
        progress: show a bar on standard error.
    """
    return predict_in_detail(
        model, processor, clips, without=without, allow_unlike_features=allow_unlike_features, progress=progress
    ).scores


def predict_in_detail(
    model: Any,
    processor: MMBertProcessor,
    clips: Any,
    *,
    without: Collection[str] = (),
    allow_unlike_features: bool = False,
    progress: bool = False,
) -> Prediction:
    check_features(processor, clips, without)
    findings, watch = Findings(), FeatureWatch(processor)

    def encoded_chunks() -> Iterator[list[Encoded]]:
        for chunk in iter_chunks(clips):
            left_out = dict.fromkeys(without)
            numbered = [{"id": len(findings.lacking) + index, **clip, **left_out} for index, clip in enumerate(chunk)]
            encoded = processor.encode(numbered, findings)
            if not allow_unlike_features:
                watch.add(numbered, encoded)
            yield encoded

    with tqdm(total=len(clips), desc="Scoring", unit="clip", leave=False, disable=None if progress else True) as bar:
        scores = score_encoded(model, processor, encoded_chunks(), bar)
    findings.require_known_language()
    watch.finish()
    findings.warn()
    return Prediction(scores, findings.lacking)


def score_encoded(
    model: Any, processor: MMBertProcessor, chunks: Iterable[list[Encoded]], bar: Any = None
) -> np.ndarray:
    device = model.device
    budget = token_budget(device.type, model.config.text_config.hidden_size)

    @torch.no_grad()
    def score(clips: list[Encoded]) -> list[float]:
        lengths = [len(clip["input_ids"]) for clip in clips]
        return model(**processor.pad(clips).to(device), lengths=lengths).logits[:, 0].tolist()

    scores = [np.zeros(0)]
    with evaluating(model):
        for window in windows(chunks):
            batches = list(batches_by_length(window, budget))
            inputs = [[window[index] for index in batch] for batch in batches]
            scores.append(np.empty(len(window)))
            with closing(side_by_side(score, inputs, device)) as results:
                for batch, result in zip(batches, results, strict=True):
                    scores[-1][batch] = result
                    if bar is not None:
                        bar.update(len(batch))
    return np.concatenate(scores)


def check_features(processor: MMBertProcessor, clips: Any, without: Collection[str] = ()) -> None:
    """Refuse data that lacks a modality of the model altogether, or holds another kind of row."""
    if isinstance(clips, dict | str) or hasattr(clips, "iloc"):
        raise InputError("Give one split, such as data['test'], or a list with a dict for each clip.")
    if unknown := set(without) - set(MODALITIES):
        raise InputError(f"Only audio and vision can be left out, not {unknown.pop()!r}.")
    columns = clips.column_names if hasattr(clips, "column_names") else {key for clip in clips for key in clip}
    facts = recorded_facts(clips)
    for name in processor.feature_dims:
        if name in without or len(clips) == 0:
            continue
        if name not in columns:
            raise InputError(
                f"The model needs {name}, and the data has no column {name!r}. Add it, or score without it: "
                f"--without {name}, or without=[{name!r}] in Python."
            )
        # Now, and not when its turn comes. `load_dataset` has checked its own clips.
        for index, clip in enumerate(clips if isinstance(clips, list) else ()):
            require_within_limit(clip.get(name), f"The {name} of clip {str(clip.get('id', index))!r}")
        if facts and facts.extractors and name in extracted_modalities(facts.extractors):
            if name not in extracted_modalities(processor.extractors):
                raise InputError(FOREIGN_FEATURES)
            for key in PARTS[name]:
                if (used := facts.extractors.get(key)) != (wanted := (processor.extractors or {}).get(key)):
                    raise InputError(
                        f"The data's {key} is {used}, and the model's is {wanted}. Load the data with "
                        "extractors=processor.extractors."
                    )
        trained, given = processor.row_kinds.get(name), facts.row_kinds.get(name) if facts else None
        # A word-aligned processor checks each clip's rows itself.
        if trained and given and trained != given and not processor.word_aligned and len(clips) >= ENOUGH_TO_TELL_KIND:
            raise InputError(
                f"Column {name!r} holds {ROW_KINDS[given]}, but the model was trained on {ROW_KINDS[trained]}. "
                f"If they are of that kind, say so: --row-kinds {name}={trained}."
            )


def require_extractors(processor: MMBertProcessor, supplied: Collection[str] = ()) -> None:
    """Each of the model's modalities must come from a recording, or be `supplied` or left out."""
    if set(processor.feature_dims) - set(supplied) - set(extracted_modalities(processor.extractors)):
        raise InputError(FOREIGN_FEATURES)
