"""Turns clips into a model's tensors."""

import inspect
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from transformers import BatchFeature, ProcessorMixin

from ..errors import InputError, InputWarning
from ..libraries.carried_code import auto_map_entry, is_built_in, write_code
from ..libraries.pretrained import backbone_config, hub_arguments, token_limit
from ..libraries.sharing import IS_UPLOADING, SEEN_CLIPS_FILE, Shareable
from .alignment import ROW_KINDS, rows_per_word, words_of
from .features import MODALITIES, RunningMoments, as_rows, present, repair, standardise, with_width
from .padding import Encoded, check_strategies, padded, unpadded_batch
from .report import InputReport
from .tokenization import Tokens, tokenize

BLANK_WORD = "."

Clip = Mapping[str, Any]


class MMBertProcessor(Shareable, ProcessorMixin):
    """Tokenises text, scales features and, for a word-aligned model, gives each token its word's row.

    Args:
        max_length: the most tokens that a clip keeps. `from_pretrained` sets it to the backbone's limit.
        audio_dim, vision_dim: the feature widths. A width of 0 leaves that modality out.
        word_aligned: one row for each token, as CM-BERT needs.
        row_kinds: what a row of each modality was in training: "word", "frame" or "clip".
        lowercase, scaling: set by `fit`.
        extractors: what made the training features from recordings; None if they came ready-made.
        uses_text: false for a model of voice or face alone, which never sees the words.
        feature_columns: the headers of each modality whose features were a column each.
        label_columns: the headers of the training labels.
        target: the model's target, as config fields, by which the collator encodes labels.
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
        feature_columns: dict[str, list[str]] | None = None,
        label_columns: list[str] | None = None,
        target: dict[str, Any] | None = None,
        uses_text: bool = True,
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
        self.feature_columns = feature_columns or {}
        self.label_columns = label_columns or []
        self.target = target
        self.uses_text = uses_text
        self.seen_clips: str | None = None  # hashes of the model's training and validation clips, as JSON

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **kwargs: Any) -> MMBertProcessor:
        """Load a saved processor, or start a new one from a text backbone and fields such as `audio_dim`."""
        name = str(pretrained_model_name_or_path)
        if not cls.get_processor_dict(name, **hub_arguments(kwargs))[0]:
            config = backbone_config(name, kwargs)
            if hasattr(config, "format_version"):
                raise InputError(f"{name} holds a model without its processor. Save the two in the same place.")
            limit = token_limit(config)
            kwargs["max_length"] = min(kwargs.get("max_length") or limit, limit)
        # Fields are kept from the tokenizer, which would save them as its own.
        fields = {key: kwargs.pop(key) for key in list(kwargs) if key in inspect.signature(cls).parameters}
        processor = super().from_pretrained(name, **kwargs)
        processor = cls.from_dict({**processor.to_dict(), "tokenizer": processor.tokenizer, **fields})
        if (file := Path(name, kwargs.get("subfolder", ""), SEEN_CLIPS_FILE)).is_file():
            processor.seen_clips = file.read_text()
        return processor

    def write_own_files(self, folder: Path) -> None:
        if is_built_in(type(self)):
            self.auto_map = {"AutoProcessor": auto_map_entry(type(self))}
            write_code(type(self), folder)
        if self.seen_clips is None or IS_UPLOADING.get():
            (folder / SEEN_CLIPS_FILE).unlink(missing_ok=True)  # it would be another model's
        else:
            (folder / SEEN_CLIPS_FILE).write_text(self.seen_clips)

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
    def modalities(self) -> str:
        return ",".join(["text"] * self.uses_text + list(self.feature_dims))

    @property
    def trained_columns(self) -> dict[str, list[str]]:
        return self.feature_columns | ({"label": self.label_columns} if self.label_columns else {})

    @property
    def model_input_names(self) -> list[str]:
        features = [key for name in self.feature_dims for key in (name, f"{name}_mask")]
        return ["input_ids", "attention_mask", *features]

    def fit(self, clips: Iterable[Clip]) -> MMBertProcessor:
        """Take the feature statistics and the letter case from the training clips."""
        self.scaling = {}
        moments = {name: RunningMoments(width) for name, width in self.feature_dims.items()}
        one_case = total = 0
        for total, clip in enumerate(clips, start=1):
            text = clip.get("text") or ""
            one_case += text in (text.lower(), text.upper())
            for name, running in moments.items():
                rows, _ = self._rows(clip, name, _id_of(clip, total - 1))
                running.add(rows[present(rows)])
        for name, running in moments.items():
            if not running.counts.any():
                raise InputError(f"No training clip has {name} features. Leave {name} out of the modalities.")
        self.scaling = {name: running.to_scaling() for name, running in moments.items()}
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
        padding: bool | str = True,
        truncation: bool | str | None = None,
        max_length: int | None = None,
    ) -> BatchFeature:
        """Make a right-padded batch from one clip, or from lists with an entry for each clip.

        `audio` and `vision` are (T, d) for each clip, or None for a clip that lacks them. Times are (T, 2) starts
        and ends in seconds. `padding`, `truncation` and `max_length` are as for a tokenizer, except that long text
        is cut by default, with a warning, and is an error under `truncation=False`.
        """
        check_strategies(padding, truncation)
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
        encoded = self.encode(clips, truncation=truncation, max_length=max_length)
        if padding in (False, "do_not_pad"):
            return unpadded_batch(encoded, return_tensors)
        return self.pad(encoded, return_tensors, self._limit(max_length) if padding == "max_length" else 1)

    def encode(
        self,
        clips: Sequence[Clip],
        report: InputReport | None = None,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        drop_unreadable_text: bool = False,
    ) -> list[Encoded]:
        """Each clip's inputs, unpadded. What was cut or repaired goes into `report`, or else into warnings.

        With `drop_unreadable_text`, a clip whose text is blank or unknown to the tokenizer keeps only its features.
        """
        if len(clips) == 0:
            raise InputError("There are no clips to process.")
        tally = InputReport() if report is None else report
        ids = [_id_of(clip, index) for index, clip in enumerate(clips)]
        if drop_unreadable_text:  # None is what a table holds for an empty cell
            clips = [{**clip, "text": ""} if clip.get("text", "") is None else clip for clip in clips]
        all_tokens = self._tokenize(clips, ids, self._limit(max_length, truncation))
        scaling = {name: np.array([s["mean"], s["std"]], np.float32) for name, s in self.scaling.items()}
        encoded = []
        for clip, clip_id, tokens in zip(clips, ids, all_tokens, strict=True):
            is_unreadable = self.uses_text and not tokens.reading.is_readable
            is_dropped = is_unreadable and drop_unreadable_text
            if is_dropped:
                tokens = self._without_words(tokens)
            if tokens.was_cut and truncation is not None:
                if truncation in (False, "do_not_truncate"):
                    raise InputError(f"Clip {clip_id!r} has over {len(tokens.ids)} tokens. Use truncation=True.")
                tokens.was_cut = False  # as the user asked, so there is nothing to tell
            inputs = {"input_ids": tokens.ids, "attention_mask": np.ones_like(tokens.ids), **tokens.other_inputs}
            repaired = 0
            for name in self.feature_dims:
                rows, count = self._rows(clip, name, clip_id, is_dropped)
                repaired += count
                if self.word_aligned:
                    rows = np.vstack([rows, np.zeros((1, rows.shape[1]), np.float32)])[tokens.word_indices]
                mask = present(rows)
                inputs[name] = standardise(rows, *scaling[name]) * mask[:, None] if name in scaling else rows
                inputs[f"{name}_mask"] = mask
            missing = [name for name in self.feature_dims if not inputs[f"{name}_mask"].any()]
            has_unreadable_text = is_unreadable and bool(clip["text"])
            tally.add(clip_id, tokens, repaired, ["text"] * is_dropped + missing, has_unreadable_text)
            encoded.append(inputs)
        if report is None:
            tally.warn()
        return encoded

    def pad(self, encoded: Sequence[Encoded], return_tensors: str | None = "pt", tokens: int = 1) -> BatchFeature:
        """A batch of at least `tokens` tokens."""
        by_token = self.model_input_names if self.word_aligned else ["input_ids", "attention_mask"]
        batch = padded(encoded, self.tokenizer.pad_token_id or 0, dict.fromkeys(by_token, tokens))
        return BatchFeature(batch, tensor_type=return_tensors)

    def words_of_tokens(self, clip: Clip) -> tuple[list[str], np.ndarray]:
        """The words that the model sees, and the index of each token's word; -1 for a special token."""
        words = self._transcript(clip, _id_of(clip, 0))
        indices = tokenize(self.tokenizer, [words], self.max_length, self.lowercase)[0].word_indices
        return words[: indices.max() + 1], indices

    def _tokenize(self, clips: Sequence[Clip], ids: Sequence[str], limit: int) -> list[Tokens]:
        transcripts = [self._transcript(clip, clip_id) for clip, clip_id in zip(clips, ids, strict=True)]
        return tokenize(self.tokenizer, transcripts, limit, self.lowercase)

    def _without_words(self, tokens: Tokens) -> Tokens:
        """A word-aligned model's features need a token to stand on."""
        [blank] = tokenize(self.tokenizer, [[BLANK_WORD] * self.word_aligned], self.max_length, lowercase=False)
        return replace(blank, reading=tokens.reading)

    def _limit(self, max_length: int | None, truncation: bool | str | None = None) -> int:
        if max_length is not None and max_length < 3:
            raise InputError(f"max_length must be at least 3, not {max_length}.")
        return min(max_length or self.max_length, self.max_length)

    def _means(self, name: str) -> np.ndarray:
        return np.array(self.scaling[name]["mean"] if name in self.scaling else np.nan, np.float32)

    def _transcript(self, clip: Clip, clip_id: str) -> list[str]:
        if not self.uses_text and not self.word_aligned:
            return []
        text = text_of(clip, clip_id)
        if not self.uses_text:  # each word's rows need a token to stand on
            return [BLANK_WORD] * len(words_of(clip))
        return words_of(clip) if self.word_aligned and self.feature_dims else text.split()

    def _rows(self, clip: Clip, name: str, clip_id: str, is_wordless: bool = False) -> tuple[np.ndarray, int]:
        """A modality's unscaled rows, per word where the model needs that, and the count of values repaired."""
        what, kind = f"The {name} of clip {clip_id!r}", self.row_kinds.get(name)
        rows = with_width(as_rows(clip.get(name), what), self.feature_dims[name], what, "the model takes")
        if name in self.feature_columns:  # an empty cell stands for the training mean, which `fit` has yet to find
            rows, repaired = np.where(np.isfinite(rows), rows, self._means(name)), 0
        else:
            rows, repaired = repair(rows)
        if kind == "clip" and len(rows) > 1:
            raise InputError(f"{what} has {len(rows)} rows, but the model was trained on {ROW_KINDS[kind]}.")
        if not self.word_aligned:
            return rows, repaired
        if is_wordless:  # one row, for the blank word
            return rows.sum(axis=0, keepdims=True) / max(int(present(rows).sum()), 1), repaired
        return rows_per_word(rows, kind, clip, name, f"clip {clip_id!r}"), repaired


def text_of(clip: Clip, clip_id: str) -> str:
    if not isinstance(clip.get("text"), str):
        raise InputError(f"The text of clip {clip_id!r} must be a string, not {clip.get('text')!r}.")
    return clip["text"]


def _id_of(clip: Clip, index: int) -> str:
    return str(clip.get("id", index))
