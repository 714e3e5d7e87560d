"""Turns clips into a model's tensors."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from transformers import BatchFeature, ProcessorMixin

from .alignment import ROW_KINDS, rows_per_word, words_of
from .backbone import backbone_config, hub_arguments
from .configuration_base import token_limit
from .errors import InputError, InputWarning
from .features import MODALITIES, RunningMoments, as_rows, present, repair, standardise, with_width
from .findings import Findings
from .privacy import IS_UPLOADING, SEEN_CLIPS_FILE, PrivateByDefault
from .tokenization import tokenize

Clip = Mapping[str, Any]
Encoded = dict[str, np.ndarray]  # one clip's model inputs, unpadded


class MMBertProcessor(PrivateByDefault, ProcessorMixin):
    """Tokenises text, scales features and, for a word-aligned model, gives each token its word's row.

    Args:
        max_length: the most tokens that a clip keeps. `from_pretrained` sets it to the backbone's limit.
        audio_dim, vision_dim: the feature widths. A width of 0 leaves that modality out.
        word_aligned: one row for each token, as CM-BERT needs.
        row_kinds: what a row of each modality was in training: "word", "frame" or "clip".
        lowercase, scaling: set by `fit`.
        extractors: what made the training features from recordings; None if they came ready-made.
    """

    def __init__(
        self,
        tokenizer: Any,
        max_length: int = 512,
        audio_dim: int = 0,
        vision_dim: int = 0,
        word_aligned: bool = False,
        row_kinds: dict[str, str] | None = None,
        lowercase: bool = False,
        scaling: dict[str, dict[str, list[float]]] | None = None,
        extractors: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(tokenizer)
        if max_length < 3:
            raise InputError(f"max_length must be at least 3, not {max_length}.")
        self.max_length = max_length
        self.audio_dim = audio_dim
        self.vision_dim = vision_dim
        self.word_aligned = word_aligned
        self.row_kinds = row_kinds or {}
        self.lowercase = lowercase
        self.scaling = scaling or {}
        self.extractors = extractors
        self.seen_clips: str | None = None  # hashes of the model's training and validation clips, as JSON

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **kwargs: Any) -> "MMBertProcessor":
        """Load a saved processor, or start a new one from a text backbone and fields such as `audio_dim`."""
        name = str(pretrained_model_name_or_path)
        if not cls.get_processor_dict(name, **hub_arguments(kwargs))[0]:
            config = backbone_config(name, kwargs)
            if hasattr(config, "format_version"):
                raise InputError(f"{name} holds a model without its processor. Save the two in the same place.")
            limit = token_limit(config)
            kwargs["max_length"] = min(kwargs.get("max_length") or limit, limit)
        # Fields are kept from the tokenizer, which would save them as its own.
        fields = {key: kwargs.pop(key) for key in list(kwargs) if key in cls.__init__.__code__.co_varnames}
        processor = super().from_pretrained(name, **kwargs)
        processor = cls.from_dict({**processor.to_dict(), "tokenizer": processor.tokenizer, **fields})
        if (file := Path(name, kwargs.get("subfolder", ""), SEEN_CLIPS_FILE)).is_file():
            processor.seen_clips = file.read_text()
        return processor

    def save_pretrained(self, save_directory: Any, *args: Any, **options: Any) -> Any:
        saved = super().save_pretrained(save_directory, *args, **options)  # any upload happens in here
        file = Path(save_directory, SEEN_CLIPS_FILE)
        if self.seen_clips is None or IS_UPLOADING.get():
            file.unlink(missing_ok=True)  # it would be another model's
        else:
            file.write_text(self.seen_clips)
        return saved

    def require_no_local_paths(self) -> None:
        if local := [
            name for name in (self.extractors or {}).values() if isinstance(name, str) and Path(name).is_dir()
        ]:
            raise InputError(
                f"The features were made by the local model {local[0]}, which nobody else could load. To share this "
                "model, put that one on the Hub and train with its id."
            )

    @property
    def feature_dims(self) -> dict[str, int]:
        return {name: width for name in MODALITIES if (width := getattr(self, f"{name}_dim"))}

    @property
    def model_input_names(self) -> list[str]:
        features = [key for name in self.feature_dims for key in (name, f"{name}_mask")]
        return ["input_ids", "attention_mask", *features]

    def fit(self, clips: Iterable[Clip]) -> "MMBertProcessor":
        """Take the feature statistics and the letter case from the training clips."""
        moments = {name: RunningMoments(width) for name, width in self.feature_dims.items()}
        one_case = total = 0
        for total, clip in enumerate(clips, start=1):
            one_case += clip["text"] in (clip["text"].lower(), clip["text"].upper())
            for name, running in moments.items():
                rows, _ = self._rows(clip, name, _id_of(clip, total - 1))
                running.add(rows[present(rows)])
        for name, running in moments.items():
            if running.count == 0:
                raise InputError(f"No training clip has {name} features. Leave {name} out of the modalities.")
        self.scaling = {name: {"mean": m.mean.tolist(), "std": m.deviation.tolist()} for name, m in moments.items()}
        self.lowercase = one_case > 0.95 * total  # a model that saw one case must be given that case
        return self

    def __call__(
        self,
        text: str | Sequence[str],
        audio: Any = None,
        vision: Any = None,
        words: Any = None,
        word_times: Any = None,
        audio_times: Any = None,
        vision_times: Any = None,
        return_tensors: str | None = "pt",
    ) -> BatchFeature:
        """Make a right-padded batch from one clip, or from lists with an entry for each clip.

        `audio` and `vision` are (T, d) for each clip, or None for a clip that lacks them. Times are (T, 2) starts
        and ends in seconds.
        """
        given = {"text": text, "audio": audio, "vision": vision, "words": words, "word_times": word_times}
        given |= {"audio_times": audio_times, "vision_times": vision_times}
        columns = {
            key: [value] if isinstance(text, str) else value for key, value in given.items() if value is not None
        }
        for key, column in columns.items():
            if len(column) != len(columns["text"]):
                raise InputError(f"There are {len(columns['text'])} texts but {len(column)} entries in {key}.")
        for name in MODALITIES:
            if (name in columns) != (name in self.feature_dims):
                cause = f"{name}_dim is 0" if name in columns else "none was given"
                warnings.warn(f"The batch is made without {name}: {cause}.", InputWarning, stacklevel=2)
        clips = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        return self.pad(self.encode(clips), return_tensors)

    def encode(self, clips: Sequence[Clip], findings: Findings | None = None) -> list[Encoded]:
        """Each clip's inputs, unpadded. What was cut or repaired goes into `findings`, or else into warnings."""
        if len(clips) == 0:
            raise InputError("There are no clips to process.")
        tally = Findings() if findings is None else findings
        ids = [_id_of(clip, index) for index, clip in enumerate(clips)]
        transcripts = [self._transcript(clip, clip_id) for clip, clip_id in zip(clips, ids, strict=True)]
        all_tokens = tokenize(self.tokenizer, transcripts, self.max_length, self.lowercase)
        scaling = {name: np.array([s["mean"], s["std"]], np.float32) for name, s in self.scaling.items()}
        encoded = []
        for clip, clip_id, tokens in zip(clips, ids, all_tokens, strict=True):
            inputs = {"input_ids": tokens.ids, "attention_mask": np.ones_like(tokens.ids)}
            repaired = 0
            for name in self.feature_dims:
                rows, count = self._rows(clip, name, clip_id)
                repaired += count
                if self.word_aligned:
                    rows = np.vstack([rows, np.zeros((1, rows.shape[1]), np.float32)])[tokens.word_indices]
                mask = present(rows)
                inputs[name] = standardise(rows, *scaling[name]) * mask[:, None] if name in scaling else rows
                inputs[f"{name}_mask"] = mask
            lacking = [name for name in self.feature_dims if not inputs[f"{name}_mask"].any()]
            tally.add(clip_id, tokens, repaired, lacking)
            encoded.append(inputs)
        if findings is None:
            tally.warn()
        return encoded

    def pad(self, encoded: Sequence[Encoded], return_tensors: str | None = "pt") -> BatchFeature:
        batch = {}
        for key, first in encoded[0].items():
            longest = max(1, *(len(inputs[key]) for inputs in encoded))
            batch[key] = np.zeros((len(encoded), longest, *first.shape[1:]), first.dtype)
            if key == "input_ids":
                batch[key].fill(self.tokenizer.pad_token_id)
            for padded, inputs in zip(batch[key], encoded, strict=True):
                padded[: len(inputs[key])] = inputs[key]
        return BatchFeature(batch, tensor_type=return_tensors)

    def words_of_tokens(self, clip: Clip) -> tuple[list[str], np.ndarray]:
        """The words that the model sees, and the index of each token's word; -1 for a special token."""
        words = self._transcript(clip, _id_of(clip, 0))
        indices = tokenize(self.tokenizer, [words], self.max_length, self.lowercase)[0].word_indices
        return words[: indices.max() + 1], indices

    def _transcript(self, clip: Clip, clip_id: str) -> list[str]:
        if not isinstance(clip.get("text"), str):
            raise InputError(f"The text of clip {clip_id!r} must be a string, not {clip.get('text')!r}.")
        return words_of(clip) if self.word_aligned and self.feature_dims else clip["text"].split()

    def _rows(self, clip: Clip, name: str, clip_id: str) -> tuple[np.ndarray, int]:
        """A modality's unscaled rows, per word where the model needs that, and the count of values repaired."""
        what, kind = f"The {name} of clip {clip_id!r}", self.row_kinds.get(name)
        rows = with_width(as_rows(clip.get(name), what), self.feature_dims[name], what, "the model takes")
        rows, repaired = repair(rows)
        if kind == "clip" and len(rows) > 1:
            raise InputError(f"{what} has {len(rows)} rows, but the model was trained on {ROW_KINDS[kind]}.")
        return rows_per_word(rows, kind, clip, name, f"clip {clip_id!r}") if self.word_aligned else rows, repaired


def _id_of(clip: Clip, index: int) -> str:
    return str(clip.get("id", index))
