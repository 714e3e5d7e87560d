"""MAG-BERT's architecture settings."""

from ..configuration import WordShiftConfig


class MagBertConfig(WordShiftConfig):
    model_type = "mag-bert"
    word_aligned = True
