"""Tallies what the processor had to change or could not read, so that the user is told once."""

import warnings
from dataclasses import dataclass, field

from .errors import InputError, InputWarning, name_some
from .tokenization import Tokens

UNKNOWN_SHARE = 0.4  # of the letters; English is near 0 under every English tokenizer


@dataclass
class Findings:
    lacking: list[list[str]] = field(default_factory=list)  # for each clip, the modalities that it lacks
    cut: list[str] = field(default_factory=list)
    max_length: int = 0
    foreign: list[str] = field(default_factory=list)
    letters: int = 0
    unknown_letters: int = 0
    repaired: dict[str, int] = field(default_factory=dict)

    def add(self, clip_id: str, tokens: Tokens, repaired: int, lacking: list[str]) -> None:
        self.lacking.append(lacking)
        if tokens.was_cut:
            self.cut.append(clip_id)
            self.max_length = len(tokens.ids)
        if tokens.unknown_letters > UNKNOWN_SHARE * tokens.letters:
            self.foreign.append(clip_id)
        self.letters += tokens.letters
        self.unknown_letters += tokens.unknown_letters
        if repaired:
            self.repaired[clip_id] = repaired

    def require_known_language(self) -> None:
        if self.unknown_letters > UNKNOWN_SHARE * self.letters:
            raise InputError(
                f"The backbone's tokenizer does not know {self.unknown_letters / self.letters:.0%} of the letters in "
                f"column 'text' (clips {name_some(self.foreign)}). Train with a backbone for that language, such as "
                "FacebookAI/xlm-roberta-base."
            )

    def warn(self) -> None:
        messages = []
        if self.cut:
            messages.append(f"Text was cut at {self.max_length} tokens in clips {name_some(self.cut)}.")
        if self.foreign:
            messages.append(f"The tokenizer does not know the language of clips {name_some(self.foreign)}.")
        if self.repaired:
            messages.append(describe_repairs(self.repaired))
        for message in messages:
            warnings.warn(message, InputWarning, stacklevel=3)


def describe_repairs(repaired: dict[str, int]) -> str:
    return f"{sum(repaired.values())} non-finite feature values were set to 0, in clips {name_some(list(repaired))}."
