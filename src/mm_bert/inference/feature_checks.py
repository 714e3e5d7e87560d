"""Checks that data has the kind of features that a model was trained on."""

from collections.abc import Collection

from ..data.access import Clips, iter_clips
from ..data.facts import recorded_facts
from ..errors import InputError, name_some
from ..media.settings import FOREIGN_FEATURES, PARTS, extracted_modalities
from ..processing.alignment import ROW_KINDS
from ..processing.features import MODALITIES, require_within_limit
from ..processing.processor import MMBertProcessor

ENOUGH_TO_TELL_KIND = 20  # clips; among fewer, frames can be as many as words by chance


def check_features(processor: MMBertProcessor, clips: Clips, without: Collection[str] = ()) -> None:
    """Refuse data that lacks a modality of the model altogether, or holds another kind of row."""
    if isinstance(clips, dict | str) or hasattr(clips, "iloc"):
        raise InputError("Give one split, such as data['test'], or a list with a dict for each clip.")
    if unknown := set(without) - set(MODALITIES):
        raise InputError(f"Only audio and vision can be left out, not {unknown.pop()!r}.")
    columns = (
        clips.column_names if hasattr(clips, "column_names") else {key for clip in iter_clips(clips) for key in clip}
    )
    facts = recorded_facts(clips)
    for name in processor.feature_dims:
        if name in without or len(clips) == 0:
            continue
        if name not in columns:
            raise InputError(
                f"The model needs {name}, and the data has no column {name!r}. Add it, or score without it: "
                f"--without {name}, or without=[{name!r}] in Python."
            )
        # Now, and not when its turn comes. `load_dataset` has checked its own clips.
        for index, clip in enumerate(clips if isinstance(clips, list) else ()):
            require_within_limit(clip.get(name), f"The {name} of clip {str(clip.get('id', index))!r}")
        if facts and facts.extractors and name in extracted_modalities(facts.extractors):
            if name not in extracted_modalities(processor.extractors):
                raise InputError(FOREIGN_FEATURES)
            for key in PARTS[name]:
                if (used := facts.extractors.get(key)) != (wanted := (processor.extractors or {}).get(key)):
                    raise InputError(
                        f"The data's {key} is {used}, and the model's is {wanted}. Load the data with "
                        "extractors=processor.extractors."
                    )
        headers, trained_headers = facts and facts.feature_columns.get(name), processor.feature_columns.get(name)
        if headers and trained_headers and headers != trained_headers:
            raise InputError(
                f"The {name} columns are {name_some(headers, 4)}, and the model takes "
                f"{name_some(trained_headers, 4)}, in that order. Load the data with "
                "trained_columns=processor.trained_columns."
            )
        trained, given = processor.row_kinds.get(name), facts.row_kinds.get(name) if facts else None
        # A word-aligned processor checks each clip's rows itself.
        if trained and given and trained != given and not processor.word_aligned and len(clips) >= ENOUGH_TO_TELL_KIND:
            raise InputError(
                f"Column {name!r} holds {ROW_KINDS[given]}, but the model was trained on {ROW_KINDS[trained]}. "
                f"If they are of that kind, say so: --row-kinds {name}={trained}."
            )


def require_extractors(processor: MMBertProcessor, supplied: Collection[str] = ()) -> None:
    """Each of the model's modalities must come from a recording, or be `supplied` or left out."""
    if set(processor.feature_dims) - set(supplied) - set(extracted_modalities(processor.extractors)):
        raise InputError(FOREIGN_FEATURES)
