"""Makes one clip of the rows that several annotators gave it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from ...errors import name_some
from ...targets.class_names import class_key
from ...targets.labels import is_missing
from ..corpus import Corpus, SourceClip
from .headers import words_in

ANNOTATOR_WORDS = {"annotator", "rater", "coder", "labeler", "labeller", "judge", "worker"}
RULES = {
    float: "the mean of its labels",
    dict: "the mean of its labels",
    list: "the labels that at least half of them chose",
    str: "the label that most of them chose, or none if there is a tie",
}


def has_annotators(header: Sequence[str]) -> bool:
    return any(ANNOTATOR_WORDS.intersection(words_in(name)) for name in header)


def merge_annotations(corpus: Corpus) -> None:
    """Rows with one id but other content stay apart, and are later refused as duplicates."""
    rows_of: dict[Any, list[SourceClip]] = defaultdict(list)
    for clip in corpus.clips:
        rows_of[clip.id, clip.split, clip.recording or clip.text].append(clip)
    corpus.clips = [rows[0] for rows in rows_of.values()]
    merged, disputed = [], []
    for rows in rows_of.values():
        labels = [row.label for row in rows if not is_missing(row.label)]
        if len(labels) > 1:
            merged.append(labels)
        if len(set(map(class_key, labels))) > 1:
            disputed.append(rows[0].id)
        if labels:
            rows[0].label = _agreed(labels)
        rows[0].text = next((row.text for row in rows if row.text), "")
    if merged:
        corpus.notes.append(
            f"{len(merged)} clips have several annotators, and each takes {RULES[type(merged[0][0])]}. "
            + (f"They differ on {len(disputed)}: {name_some(disputed)}." if disputed else "They agree on all.")
        )


def _agreed(labels: list[Any]) -> Any:
    if isinstance(labels[0], float):
        return fmean(labels)
    if isinstance(labels[0], dict):
        return {name: fmean(label[name] for label in labels) for name in labels[0]}
    names = [name for label in labels for name in (label if isinstance(label, list) else [label])]
    spelling = {class_key(name): name for name in names}
    votes = Counter(map(class_key, names))
    if isinstance(labels[0], list):
        return [spelling[key] for key, count in votes.items() if 2 * count >= len(labels)]
    winners = [key for key, count in votes.items() if count == max(votes.values())]
    return spelling[winners[0]] if len(winners) == 1 else None
