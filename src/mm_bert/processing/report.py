"""What the processor had to change or could not read: for each clip's result, and as one warning for all."""

import warnings
from dataclasses import dataclass, field

from ..errors import InputError, InputWarning, name_some
from .tokenization import Tokens

UNKNOWN_SHARE = 0.4  # of the letters; English is near 0 under every English tokenizer
WORDS_NOT_USED = "The words were not used: the text is blank, or the tokenizer does not know it."


@dataclass
class ClipReport:
    id: str
    missing: list[str]  # the modalities that it has no features for, and "text" if that was dropped
    cut_at: int  # tokens; 0 if it is whole
    is_foreign: bool
    repaired: int
    has_unreadable_text: bool  # as against readable text, or none

    @property
    def warnings(self) -> list[str]:
        is_dropped = "text" in self.missing
        messages = {
            WORDS_NOT_USED: is_dropped and self.has_unreadable_text,
            f"The text was cut at {self.cut_at} tokens.": self.cut_at,
            "The tokenizer does not know the language.": self.is_foreign and not is_dropped,
            f"{self.repaired} non-finite feature values were set to 0.": self.repaired,
        }
        return [message for message, applies in messages.items() if applies]


@dataclass
class InputReport:
    clips: list[ClipReport] = field(default_factory=list)
    letters: int = 0
    unknown_letters: int = 0

    def add(self, clip_id: str, tokens: Tokens, repaired: int, missing: list[str], has_unreadable_text: bool) -> None:
        letters, unknown_letters, _ = tokens.reading
        is_foreign, cut_at = unknown_letters > UNKNOWN_SHARE * letters, len(tokens.ids) * tokens.was_cut
        self.clips.append(ClipReport(clip_id, missing, cut_at, is_foreign, repaired, has_unreadable_text))
        self.letters += letters
        self.unknown_letters += unknown_letters

    def require_known_language(self) -> None:
        if self.unknown_letters > UNKNOWN_SHARE * self.letters:
            foreign = [clip.id for clip in self.clips if clip.is_foreign]
            raise InputError(
                f"The backbone's tokenizer does not know {self.unknown_letters / self.letters:.0%} of the letters in "
                f"column 'text' (clips {name_some(foreign)}). Train with a backbone for that language, such as "
                "FacebookAI/xlm-roberta-base."
            )

    def warn(self) -> None:
        messages = []
        if cut := [clip for clip in self.clips if clip.cut_at]:
            messages.append(f"Text was cut at {cut[0].cut_at} tokens in clips {name_some([clip.id for clip in cut])}.")
        if foreign := [clip.id for clip in self.clips if clip.is_foreign]:
            messages.append(f"The tokenizer does not know the language of clips {name_some(foreign)}.")
        if unreadable := [clip.id for clip in self.clips if clip.has_unreadable_text and not clip.is_foreign]:
            messages.append(f"The text of clips {name_some(unreadable)} is blank, or unknown to the tokenizer.")
        if repaired := {clip.id: clip.repaired for clip in self.clips if clip.repaired}:
            messages.append(describe_repairs(repaired))
        for message in messages:
            warnings.warn(message, InputWarning, stacklevel=3)


def describe_repairs(repaired: dict[str, int]) -> str:
    return f"{sum(repaired.values())} non-finite feature values were set to 0, in clips {name_some(list(repaired))}."
