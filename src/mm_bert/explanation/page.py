"""`explain`: one self-contained page, with no script and nothing to fetch."""

import re
import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..data.access import Clips, column_of, ids_of, readable, take
from ..data.facts import recorded_facts
from ..display.formatting import clock
from ..errors import InputError, InputWarning, name_some
from ..files.outputs import check_output_file, replacing
from ..files.typed_values import as_text
from ..inference.feature_checks import check_features
from ..inference.inputs import as_input, is_one_input
from ..inference.modes import evaluating
from ..inference.prediction import Prediction
from ..inference.predictor import Predictor
from ..inference.scoring import score_clips
from ..inference.speakers import check_speaker_count
from ..inference.unlike_features import FeatureWatch
from ..libraries.threads import turn_on
from ..models.modeling import MMBertPreTrainedModel
from ..models.text_classifier import TextClassifier
from ..processing.processor import MMBertProcessor
from ..processing.report import InputReport
from .effects import Explanation, explain_clip
from .timelines import of_recording, of_subtitles

MOST_COLUMNS = 120  # more frames than this are drawn in runs
PAGE_SIGNATURE = rb"(?s)\s*<!DOCTYPE html>.*<title>How .*\.heed \{ --colour:"


def explain(
    model: MMBertPreTrainedModel,
    processor: MMBertProcessor,
    inputs: Any,
    output: str | PathLike[str] | None = None,
    *,
    ids: Sequence[str] = (),
    limit: int = 6,
    speakers: int | None = None,
    allow_unlike_features: bool = False,
) -> list[Explanation]:
    """Explain clips or a recording, and write the page to `output` if that is given.

    Args:
        inputs: a dataset, a list of clips, or one input of the pipeline.
        ids: the clips to explain. By default, the first `limit`; of a recording, the `limit` strongest utterances.
        speakers: how many people speak in a recording. By default, it is found.
    """
    if limit < 1:
        raise InputError(f"limit must be at least 1, not {limit}.")
    check_speaker_count(speakers)
    single = as_input(inputs, processor.feature_columns) if is_one_input(inputs) else {}
    if ids and is_one_input(inputs):
        raise InputError("Ids have no effect on a recording or a single clip. Leave them out.")
    if speakers and "recording" not in single:
        raise InputError("The number of speakers has no effect without a recording. Leave it out.")
    if output is not None:
        check_output_file(Path(output), [Path(output).suffix.lower()], is_our_page, overwrite=True)
    predictor = Predictor(model, processor)
    if "subtitles" in single:
        timeline, clips, as_turns, sounds = of_subtitles(predictor, single["subtitles"], limit)
    elif "recording" in single:
        given = {**single, "speakers": speakers}
        timeline, clips, as_turns, sounds = of_recording(predictor, given, limit, allow_unlike_features)
    else:
        every_clip = readable([single] if single else inputs)
        chosen = [0] if single else _chosen(processor, inputs, ids, limit)
        timeline, clips, sounds = None, list(map(dict, take(every_clip, chosen))), {}
        as_turns = _in_their_conversations(predictor, every_clip, chosen) if model.config.context else []
    if timeline and isinstance(model, TextClassifier):  # it has lanes to show, but no voice or face to explain
        clips = []
    if clips and not allow_unlike_features:
        watch = FeatureWatch(processor)
        watch.add(clips, processor.encode(clips, InputReport(), drop_unreadable_text=True))
        watch.finish()
    with evaluating(model), turn_on(model.device):
        explanations = [explain_clip(model, processor, clip) for clip in clips]
    for explanation, turn in zip(explanations, as_turns, strict=False):
        explanation.in_conversation = turn if _is_moved_by_context(turn) else None
    if output is not None:
        facts = recorded_facts(inputs)
        page = (
            templates()
            .get_template("page.html")
            .render(
                model=model.config.title if processor.feature_dims else "a text-only model",
                synthetic=facts and facts.synthetic,
                word_aligned=processor.word_aligned,
                explanations=explanations,
                timeline=timeline,
                sounds=sounds,
                target=model.config.target,
                peak=lambda arrays: max(1e-9, *(np.abs(array).max() for array in arrays)),
            )
        )
        with replacing(Path(output)) as draft:
            draft.write_text(page, encoding="utf-8")
    return explanations


def is_our_page(file: Path) -> bool:
    with file.open("rb") as handle:
        return re.match(PAGE_SIGNATURE, handle.read(2**16)) is not None


def _chosen(processor: MMBertProcessor, clips: Clips, ids: Sequence[str], limit: int) -> list[int]:
    check_features(processor, clips)
    positions = {clip_id: position for position, clip_id in enumerate(ids_of(clips))}
    if unknown := [clip_id for clip_id in ids if clip_id not in positions]:
        raise InputError(f"The data has no clips {name_some(unknown)}. Its ids are like {name_some(list(positions))}.")
    return [positions[clip_id] for clip_id in ids] or list(range(min(limit, len(clips))))


def _in_their_conversations(predictor: Predictor, clips: Clips, chosen: Sequence[int]) -> list[Prediction]:
    """The chosen clips' results. No other conversation is scored."""
    names = list(map(as_text, column_of(clips, "conversation")))
    wanted = {names[index] for index in chosen} - {""}
    indices = sorted({*chosen, *(index for index, name in enumerate(names) if name in wanted)})
    model, processor, turns = predictor.model, predictor.processor, take(clips, indices)
    without = [name for name in processor.feature_dims if not any(name in turn for turn in turns)]
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # each explained clip gives its own
        scored = score_clips(model, processor, turns, without=without, allow_unlike_features=True)
    return [scored[indices.index(index)] for index in chosen]


def _is_moved_by_context(turn: Prediction) -> bool:
    return (
        turn.scores is not None and turn.scores_alone is not None and not np.allclose(turn.scores, turn.scores_alone)
    )


def templates(*folders: Path) -> jinja2.Environment:
    """Those in `folders` may use the drawings here."""
    loader = jinja2.FileSystemLoader([*folders, Path(__file__).parent])
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"clock": clock, "columns": _in_columns}
    return environment


def _in_columns(values: np.ndarray) -> np.ndarray:
    """Sum runs of frames, along the last axis, so that a long clip still makes a small page."""
    frames = values.shape[-1]
    return np.add.reduceat(values, np.arange(0, frames, -(-frames // MOST_COLUMNS)), axis=-1)
