"""The research formats that hold further labels: CH-SIMS's for each modality, and MOSEI's emotions."""

from ...errors import InputError, name_some
from ..corpus import Corpus, ReadOptions

MOSEI_EMOTIONS = ("happy", "sad", "anger", "surprise", "disgust", "fear")  # after the sentiment, in this order


def choose_labels(corpus: Corpus, options: ReadOptions) -> None:
    """Make the label of the extra labels that the user names, or that a trained model was given."""
    known = ["label", *corpus.clips[0].extra_labels]
    trained = options.trained_columns.get("label", ())
    wanted = options.targets or (trained if set(trained) <= set(known) else ())
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"The data has no label {unknown[0]!r}. It has {name_some(known, 8)}.")
    corpus.options_taken.add("targets")
    corpus.label_columns = list(wanted)
    for clip in corpus.clips if wanted else ():
        labels = {"label": clip.label, **clip.extra_labels}
        clip.label = {name: labels[name] for name in wanted} if len(wanted) > 1 else labels[wanted[0]]
