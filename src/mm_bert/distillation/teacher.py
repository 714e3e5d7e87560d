"""A trained model, as the source of the scores that a student learns."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import xxhash
from tqdm.auto import tqdm

from ..data.access import Clips, iter_chunks
from ..data.cache_folder import teachers_folder
from ..files.outputs import replacing
from ..hub.loading import load_trained, training_data_of
from ..inference.batching import windows
from ..inference.scoring import score_encoded
from ..models.modeling import MMBertForSequenceClassification, MMBertPreTrainedModel
from ..processing.padding import Encoded, bytes_of
from ..processing.report import InputReport
from ..training.arguments import TrainingArguments
from ..training.optimization import precision_for


class Teacher:
    """A trained model, an adapter, an export or a text classifier."""

    def __init__(self, name: str, revision: str, arguments: TrainingArguments) -> None:
        self.model, self.processor = load_trained(name, revision, "cpu" if arguments.cpu else None)
        self.title = Path(name).resolve().name if Path(name).exists() else name  # a card names no local path
        self.data = training_data_of(name, revision)
        self.shows_progress = arguments.progress
        self.fingerprint = _fingerprint(self.model)
        self.precision = precision_for(arguments, self.model.config.text_config.hidden_size)
        if isinstance(self.model, MMBertForSequenceClassification) and self.precision == "bf16":
            _compute_in_bf16(self.model)

    def scores(self, clips: Clips) -> np.ndarray:
        is_hidden = None if self.shows_progress else True
        with tqdm(total=len(clips), desc="Asking the teacher", unit="clip", disable=is_hidden) as bar:
            return np.concatenate([self._cached_scores(window, bar) for window in windows(self._encoded(clips))])

    def _cached_scores(self, window: list[Encoded], bar: tqdm) -> np.ndarray:
        """They are kept in the cache, so that another seed or a resumed run need not wait for them again."""
        key = xxhash.xxh3_128_hexdigest(self.fingerprint + self.precision.encode() + bytes_of(window))
        file = teachers_folder() / f"{key}.npy"
        if file.exists():
            bar.update(len(window))
            return np.load(file)
        scores = score_encoded(self.model, self.processor, [window], bar)
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as draft:
            np.save(draft, scores)
        return scores

    def _encoded(self, clips: Clips) -> Iterator[list[Encoded]]:
        report = InputReport()
        yield from (self.processor.encode(chunk, report) for chunk in iter_chunks(clips))
        report.require_known_language()


def _fingerprint(model: MMBertPreTrainedModel) -> bytes:
    digest = xxhash.xxh3_128(model.config.to_json_string().encode())
    for weight in model.state_dict().values():
        digest.update(weight.cpu().flatten().view(torch.uint8).numpy())
    for file in getattr(model, "files", ()):  # an export's weights
        digest.update(file.read_bytes())
    return digest.digest()


def _compute_in_bf16(model: MMBertForSequenceClassification) -> None:
    """The weights are converted once. Autocast alone would convert them for every batch."""
    for layer in model.backbone.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.bfloat16()
    model.forward = torch.autocast(model.device.type, torch.bfloat16)(model.forward)  # type: ignore[method-assign]
