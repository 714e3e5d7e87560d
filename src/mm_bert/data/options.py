"""Checks the options of a load, and that each of them has an effect."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from ..models.alignment import ROW_KINDS
from ..models.errors import InputError
from ..models.features import MODALITIES
from .corpus import ReadOptions
from .facts import DataFacts

DATA_OPTIONS = (*(entry.name for entry in fields(ReadOptions)), "label_range")
NEEDS = {
    "columns": "a table or .csd files",
    "row_kinds": "features of that modality",
    "split_seed": "splits to draw",
    "transcripts": "one of the research formats",
    "folds": "a folder of .csd files",
    "piece_tokenizer": "rows of word-pieces",
    **dict.fromkeys(("extractors", "channel", "skip_missing", "skip_failed"), "recordings to extract from"),
}

Loaded = TypeVar("Loaded")


class IdleOption(InputError):
    def __init__(self, option: str, subject: str) -> None:
        flag = "An extractor's setting" if option == "extractors" else f"--{option.replace('_', '-')}"
        super().__init__(f"{flag} has no effect on {subject}: it needs {NEEDS[option]}. Leave it out.")
        self.option = option


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    if unknown := [name for name in options if name not in DATA_OPTIONS]:
        raise InputError(f"There is no data option {unknown[0]!r}. Choose from {', '.join(DATA_OPTIONS)}.")
    paths: dict[str, Any] = {
        name: str(Path(path).expanduser().absolute())
        for name in ("transcripts", "folds")
        if (path := options.get(name))
    }
    checked = ReadOptions(**{**options, **paths})
    for name, kind in checked.row_kinds.items():
        if name not in MODALITIES or kind not in ROW_KINDS:
            raise InputError(f"Row kinds must give audio or vision as word, frame or clip, not {name}={kind}.")
    return checked


def require_effect(options: ReadOptions, facts: DataFacts) -> None:
    for name in NEEDS:
        value = getattr(options, name)
        # A trained model's extractors, which have their revisions, go with any data.
        is_asked = value != getattr(ReadOptions(), name) and not (
            name == "extractors" and (not value or "method" in value)
        )
        if is_asked and name not in facts.options_taken:
            raise IdleOption(name, f"this data ({facts.format})")


def load_each(
    load: Callable[..., Loaded],
    sources: Sequence[Any],
    options: Mapping[str, Any],
    used_elsewhere: Collection[str] = (),
) -> list[Loaded]:
    """Several sources with one set of options, each of which must have an effect on some source."""
    loaded, idle = [], []
    for source in sources:
        own = dict(options)
        while True:
            try:
                loaded.append(load(source, **own))
                break
            except IdleOption as error:
                idle.append(error.option)
                if idle.count(error.option) == len(sources) and error.option not in used_elsewhere:
                    raise
                del own[error.option]
    return loaded
