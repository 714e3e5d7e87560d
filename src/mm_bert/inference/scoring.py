"""The one batched scoring of clips, which training, evaluation and the predictor share."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np
import torch
from tqdm.auto import tqdm

from ..data.access import Clips, iter_chunks
from ..libraries.threads import map_on_threads, stop_if_abandoned
from ..models.modeling import MMBertPreTrainedModel
from ..models.text_classifier import WORDS_ALONE, TextClassifier
from ..processing.padding import Encoded, check_strategies
from ..processing.processor import Clip, MMBertProcessor
from ..processing.report import InputReport
from ..targets.scales import within_scale
from .batching import batches_by_length, token_budget, windows
from .context import Conversations
from .feature_checks import check_features
from .modes import evaluating
from .prediction import Prediction, reason_for_no_score
from .turns import Turns, scores_of
from .unlike_features import FeatureWatch

LETTERS_AT_ONCE = 200_000  # a tokenizer needs about 100 bytes for each letter of a text without spaces

ModelRunner = Callable[[Iterable[list[Encoded]]], np.ndarray]  # stands in for `read_encoded`


class ScoringOptions(TypedDict, total=False):
    without: Collection[str]  # modalities to leave out, on purpose, for every clip
    allow_unlike_features: bool  # score features that are grossly unlike those of training
    truncation: bool | str | None  # by default, long text is cut with a warning; False makes it an error
    max_length: int | None  # tokens
    progress: bool  # show a bar on standard error


def predict(
    model: MMBertPreTrainedModel, processor: MMBertProcessor, clips: Clips, **options: Unpack[ScoringOptions]
) -> np.ndarray:
    """The scores of a dataset or a list of clips, in their order.

    They are (clips,) for one number. Otherwise they are (clips, outputs), in the order of `config.id2label`, and
    those of classes and labels are probabilities. These are what metrics need: every clip is scored, and numbers are
    not clipped to their scale. A model with context scores each clip after its conversation's earlier turns.
    """
    return _scores_and_notes(model, processor, clips, None, Conversations(), options, for_results=False)[0]


def score_clips(
    model: MMBertPreTrainedModel,
    processor: MMBertProcessor,
    clips: Clips,
    run_model: ModelRunner | None = None,
    conversations: Conversations | None = None,
    **options: Unpack[ScoringOptions],
) -> list[Prediction]:
    """A result for each clip. One that gives the model nothing to go by has a `reason` in place of scores.

    `conversations` holds the turns that were scored before these.
    """
    scores, alone, results = _scores_and_notes(
        model, processor, clips, run_model, conversations or Conversations(), options, for_results=True
    )
    for result, own, own_alone in zip((each for each in results if not each.reason), scores, alone, strict=True):
        result.scores = within_scale(result.target, own)
        result.scores_alone = None if scores is alone else within_scale(result.target, own_alone)
    return results


def _scores_and_notes(
    model: MMBertPreTrainedModel,
    processor: MMBertProcessor,
    clips: Clips,
    run_model: ModelRunner | None,
    conversations: Conversations,
    options: ScoringOptions,
    for_results: bool,
) -> tuple[np.ndarray, np.ndarray, list[Prediction]]:
    """The scores of the clips that have them, in context and alone, and every clip's result without them."""
    if unknown := [name for name in options if name not in ScoringOptions.__annotations__]:
        raise TypeError(f"There is no option {unknown[0]!r}. Choose from {', '.join(ScoringOptions.__annotations__)}.")
    without = options.get("without", ())
    check_features(processor, clips, without)
    check_strategies(True, options.get("truncation"))
    reasons: list[str | None] = []
    reason_of = partial(reason_for_no_score, processor=processor, ignored=model.config.ignored_modalities)
    report, watch = InputReport(), FeatureWatch(processor)
    ids: list[Any] = []
    turns = Turns(model.config, processor, without)

    def encoded_chunks() -> Iterator[list[Encoded]]:
        for chunk in _chunks_to_encode(clips):
            stop_if_abandoned()
            numbered = [{"id": len(ids) + index, **clip, **dict.fromkeys(without)} for index, clip in enumerate(chunk)]
            ids.extend(clip.get("id") for clip in chunk)
            encoded = processor.encode(
                numbered,
                report,
                options.get("truncation"),
                options.get("max_length"),
                drop_unreadable_text=for_results,
            )
            if not options.get("allow_unlike_features"):
                watch.add(numbered, encoded)
            own_reasons = [reason_of(clip) if for_results else None for clip in report.clips[len(reasons) :]]
            reasons.extend(own_reasons)
            turns.add([clip for clip, reason in zip(chunk, own_reasons, strict=True) if reason is None])
            yield [inputs for inputs, reason in zip(encoded, own_reasons, strict=True) if reason is None]
        yield from turns.unlabelled()

    new_bar = partial(tqdm, total=len(clips), desc="Scoring", unit="clip", leave=False, disable=None)
    with new_bar() if options.get("progress") else nullcontext() as bar:
        chunks = encoded_chunks()
        readings = run_model(chunks) if run_model else read_encoded(model, processor, chunks, bar)
    if not for_results or (all(reasons) and all(clip.is_foreign for clip in report.clips)):
        report.require_known_language()
    watch.finish()
    report.warn()
    target = model.config.target
    always = [WORDS_ALONE] if isinstance(model, TextClassifier) else []
    return *turns.scores(readings, conversations), [
        Prediction(target, None, clip_id, clip.missing, reason=reason)
        if reason
        else Prediction(target, None, clip_id, clip.missing, always + clip.warnings + watch.warnings_of(position))
        for position, (clip_id, clip, reason) in enumerate(zip(ids, report.clips, reasons, strict=True))
    ]


def _chunks_to_encode(clips: Clips) -> Iterator[Sequence[Clip]]:
    """Very long texts are encoded one at a time, to keep memory flat."""
    for chunk in iter_chunks(clips):
        letters = sum(len(text) for clip in chunk if isinstance(text := clip.get("text"), str))
        yield from [chunk] if letters <= LETTERS_AT_ONCE else ([clip] for clip in chunk)


def score_encoded(
    model: MMBertPreTrainedModel,
    processor: MMBertProcessor,
    chunks: Iterable[list[Encoded]],
    bar: tqdm | None = None,
) -> np.ndarray:
    """Each clip's scores, with no context."""
    readings = read_encoded(model, processor, chunks, bar)
    return scores_of(model.config.target, readings[:, 0]) if len(readings) else readings


@torch.no_grad()
def read_batch(model: MMBertPreTrainedModel, processor: MMBertProcessor, clips: list[Encoded]) -> np.ndarray:
    """One forward pass, of a model in evaluation mode: each clip's logits, and after them any messages."""
    output = model(**processor.pad(clips).to(model.device), lengths=[len(clip["input_ids"]) for clip in clips])
    parts = [output.logits[:, None], *([] if output.messages is None else [output.messages])]
    return torch.cat(parts, dim=1).float().cpu().numpy()


def read_encoded(
    model: MMBertPreTrainedModel,
    processor: MMBertProcessor,
    chunks: Iterable[list[Encoded]],
    bar: tqdm | None = None,
    read: Callable[..., np.ndarray] = read_batch,
) -> np.ndarray:
    device, score = model.device, partial(read, model, processor)
    budget = token_budget(device.type, model.config.text_config.hidden_size)
    readings: list[np.ndarray] = []
    with evaluating(model):
        for window in windows(chunks):
            batches = list(batches_by_length(window, budget))
            inputs = [[window[index] for index in batch] for batch in batches]
            by_index: dict[int, Any] = {}
            with closing(map_on_threads(score, inputs, device)) as results:
                for batch, result in zip(batches, results, strict=True):
                    by_index.update(zip(batch, result, strict=True))
                    if bar is not None:
                        bar.update(min(len(batch), bar.total - bar.n))  # unlabelled turns are not counted
            readings += [by_index[index] for index in range(len(window))]
    return np.array(readings)
