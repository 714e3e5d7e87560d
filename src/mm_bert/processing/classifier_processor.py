"""Prepares text for a text classifier that was trained elsewhere."""

from collections.abc import Sequence
from typing import Any

from .processor import BLANK_WORD, Clip, MMBertProcessor, text_of
from .tokenization import Tokens, tokenize_verbatim


class ClassifierProcessor(MMBertProcessor):
    """Gives the classifier the tokens that transformers' own pipeline would, so the probabilities are the same."""

    def save_pretrained(self, save_directory: Any, *args: Any, **options: Any) -> Any:
        """The folder stays that of a plain classifier."""
        return self.tokenizer.save_pretrained(save_directory, *args, **options)

    def _limit(self, max_length: int | None, truncation: bool | str | None = None) -> int:
        """When asked to cut, a tokenizer cuts at its own limit, which may be below the model's."""
        if max_length is None and truncation not in (None, False, "do_not_truncate"):
            max_length = self.tokenizer.model_max_length
        return super()._limit(max_length)

    def _tokenize(self, clips: Sequence[Clip], ids: Sequence[str], limit: int) -> list[Tokens]:
        texts = [text_of(clip, clip_id) for clip, clip_id in zip(clips, ids, strict=True)]
        all_tokens = tokenize_verbatim(self.tokenizer, texts, limit)
        for index, tokens in enumerate(all_tokens):
            if len(tokens.ids) == 0:  # GPT-2's tokenizer adds no special token, and no model takes an empty sequence
                [all_tokens[index]] = tokenize_verbatim(self.tokenizer, [BLANK_WORD], limit)
                all_tokens[index].reading = tokens.reading
        return all_tokens
