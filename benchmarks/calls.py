"""Trains on calls that have one label each, and scores calls and utterances of speakers that it has not heard.

Usage: python benchmarks/calls.py RAVDESS, a folder with clips.csv. A call is one actor's clips, drawn around a mood
and joined with pauses. Its label is their mean.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import transformers
from recordings import write

import mm_bert
from mm_bert.media.decoding import read_sound
from mm_bert.media.recording import SAMPLE_RATE, Recording

MINUTES = {"train": [2, 2], "validation": [2, 2], "test": [2, 2, 3]}  # of each actor's calls
LONGEST = 10  # minutes, of the last call


def make_call(clips, minutes, file, generator):
    """Gives the end and the label of each clip in it."""
    shares = np.exp(-np.square(clips["label"] - generator.uniform(-3, 3)) / 4) / clips.groupby("label")[
        "label"
    ].transform("size")
    sounds, ends, labels = [], [0.0], []
    while ends[-1] < 60 * minutes:
        clip = clips.sample(weights=shares, random_state=generator).iloc[0]
        sounds.append(np.pad(read_sound(Recording(clip["file"])), (0, SAMPLE_RATE // 2)))
        ends.append(ends[-1] + len(sounds[-1]) / SAMPLE_RATE)
        labels.append(clip["label"])
    write(file, sounds, "flac", SAMPLE_RATE, "mono")
    return ends[1:], labels


def main(options, scratch):
    table, generator, calls = pd.read_csv(options.folder / "clips.csv"), np.random.default_rng(0), []
    table["file"] = [options.folder / path for path in table["path"]]
    actors = list(table.groupby(["split", "speaker"]))
    for (split, speaker), clips in actors:
        is_last = split == "test" and speaker == table[table["split"] == "test"]["speaker"].max()
        for minutes in MINUTES[split] + [LONGEST] * is_last:
            file = scratch / f"{len(calls)}.flac"
            ends, labels = make_call(clips, minutes, file, generator)
            calls.append({"path": str(file), "speaker": speaker, "split": split, "label": np.mean(labels)})
            calls[-1] |= {"ends": ends, "labels": labels}
    calls = pd.DataFrame(calls)
    test, columns = calls[calls["split"] == "test"], ["path", "speaker", "split", "label"]
    mm_bert.train(calls[calls["split"] != "test"][columns], scratch / "model", backbone=options.backbone)

    results = mm_bert.Predictor.from_pretrained(scratch / "model")(test["path"].tolist())
    pairs = [
        (each.scores, call.labels[np.searchsorted(call.ends[:-1], (each.start + each.end) / 2)])
        for result, call in zip(results, test.itertuples(), strict=True)
        for each in result.utterances
        if each.scores is not None
    ]
    for name, (scores, labels) in {
        "calls": ([each.scores for each in results], test["label"]),
        "utterances": zip(*pairs, strict=True),
    }.items():
        metrics = mm_bert.compute_metrics(scores, labels)
        print(f"{len(scores)} {name}: corr {metrics['corr']:.3f}, MAE {metrics['mae']:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backbone", default="sentence-transformers/all-MiniLM-L6-v2")
    transformers.logging.set_verbosity_error()
    with TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
