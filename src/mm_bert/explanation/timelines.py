"""Scores a recording or subtitles for `explain`, and picks the utterances to explain."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..inference.context import Conversations
from ..inference.feature_checks import require_extractors
from ..inference.prediction import Prediction
from ..inference.predictor import Predictor
from ..inference.watcher import UNWATCHED


class Timeline(NamedTuple):
    whole: Prediction
    clips: list[dict[str, Any]]  # of the strongest utterances
    utterances: list[Prediction]  # those clips' results
    sounds: dict[str | None, str | None]  # each speaker's worst moment, as a data URL


def of_recording(predictor: Predictor, given: Mapping[str, Any], limit: int, allow_unlike_features: bool) -> Timeline:
    require_extractors(predictor.processor, given.keys())
    scorer = predictor.recording_scorer
    stretches = scorer.stretches(given)
    whole = scorer.score(stretches, given, UNWATCHED, Conversations(), allow_unlike_features=allow_unlike_features)
    chosen = {index: whole.utterances[index] for index in _strongest(whole, limit, given["recording"])}
    clips = [scorer.clip(stretches[index], given) | {"id": _name_of(each)} for index, each in chosen.items()]
    from .excerpts import as_data_url  # it needs the media extra

    recordings = {id(each): stretch.recording for each, stretch in zip(whole.utterances, stretches, strict=True)}
    moments = filter(None, (speaker.worst for speaker in whole.speakers))
    sounds = {each.speaker: as_data_url(recordings[id(each)]) for each in moments}
    return Timeline(whole, clips, list(chosen.values()), sounds)


def of_subtitles(predictor: Predictor, file: Path, limit: int) -> Timeline:
    [whole] = predictor(file)
    chosen = [whole.utterances[index] for index in _strongest(whole, limit, file)]
    return Timeline(whole, [{"id": _name_of(each), "text": each.text} for each in chosen], chosen, {})


def _strongest(whole: Prediction, limit: int, source: object) -> list[int]:
    """The indices of those utterances, in order of time."""
    if whole.scores is None:
        raise InputError(f"{source} has no score to explain. {whole.reason}")
    strengths = {
        index: abs(each.target.strength(each.scores))
        for index, each in enumerate(whole.utterances)
        if each.scores is not None
    }
    return sorted(sorted(strengths, key=strengths.__getitem__, reverse=True)[:limit])


def _name_of(utterance: Prediction) -> str:
    return ", ".join(filter(None, [utterance.speaker, f"{utterance.start:.1f} to {utterance.end:.1f} s"]))
