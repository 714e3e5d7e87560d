"""What voice and face are worth under the default recipe, beside the plain reference on the same features.

Usage: python benchmarks/fusion.py DATA. docs/results.md says what the folder holds. Use `--split validation` while
choosing settings.
"""

import argparse
import json
from pathlib import Path

import corpora
import datasets
import numpy as np
from other_conditions import CONDITIONS, heard_in
from plain_reference import reference_scores, ridge_scores
from runs import show, train
from turns import quieten

import mm_bert
from mm_bert.data.access import iter_clips
from mm_bert.models.registry import MODELS

BOTH = ["audio", "vision"]
NOISE_DRAWS = 20
NEMO_FOLDS = 3


def needs_times():
    return MODELS[OPTIONS.model].config_class.word_aligned


def ravdess(label="label"):
    return corpora.ravdess(OPTIONS.data, label, needs_times())


def trained(data, seed, **settings):
    return train(
        data, **{"model": OPTIONS.model, "backbone": OPTIONS.backbone, "seed": seed} | OPTIONS.settings | settings
    )


def beside_reference(name, data, modalities, also_without=None):
    training, clips = list(iter_clips(data["train"])), data[OPTIONS.split]
    pairs = [trained(data, seed, modalities=",".join(["text", *modalities])) for seed in range(OPTIONS.seeds)]
    target = pairs[0][0].config.target
    show(name, [mm_bert.predict(*pair, clips) for pair in pairs], clips, target)
    show("  the reference", [reference_scores(training, list(iter_clips(clips)), modalities)], clips, target)
    if also_without:
        runs = [mm_bert.predict(*pair, clips, without=[also_without]) for pair in pairs]
        show(f"  the same models, scored without {also_without}", runs, clips, target)
    return pairs


def both():
    beside_reference("RAVDESS, voice and face", ravdess(), BOTH, also_without="vision")


def voice():
    pairs = beside_reference("RAVDESS, voice", ravdess(), ["audio"])
    for condition in CONDITIONS:
        clips = heard_in(condition, OPTIONS.data, OPTIONS.split, pairs[0][1])
        show(f"  the same models, {condition}", [mm_bert.predict(*pair, clips) for pair in pairs], clips)


def emotions():
    beside_reference("RAVDESS, seven emotions from voice and face", ravdess("emotion"), BOTH)


def few():
    chosen = np.sort(np.random.default_rng(0).choice(len(ravdess()["train"]), 120, replace=False))
    beside_reference("RAVDESS, 120 training clips", {**ravdess(), "train": ravdess()["train"].select(chosen)}, BOTH)


def nemo():
    """Folds of three speakers. Of the other six, one is for validation."""
    table = OPTIONS.data / "nemo" / "clips.csv"
    clips = list(iter_clips(mm_bert.load_clips(table, word_times=needs_times(), degraded_copies=True)))
    speakers, scored, of_five, of_six = sorted({clip["group"] for clip in clips}), [], [], []
    runs = [[] for _ in range(OPTIONS.seeds)]
    for fold in range(NEMO_FOLDS):
        test = [clip for clip in clips if clip["group"] in speakers[fold::NEMO_FOLDS]]
        rest = [clip for clip in clips if clip["group"] not in speakers[fold::NEMO_FOLDS]]
        data = {"train": [], "validation": []}
        for clip in rest:
            data["validation" if clip["group"] == speakers[(fold + 1) % NEMO_FOLDS] else "train"].append(clip)
        for seed, run in enumerate(runs):
            model, processor = trained(data, seed)
            run += list(mm_bert.predict(model, processor, test))
        scored += test
        of_five += list(reference_scores(data["train"], test, ["audio"]))
        of_six += list(reference_scores(rest, test, ["audio"]))
    show("nEMO, five emotions by speaker folds", runs, scored, model.config.target)
    show("  the reference, on the same five training speakers", [of_five], scored, model.config.target)
    show("  the reference, on the validation speaker too", [of_six], scored, model.config.target)


def alone(name, data, **settings):
    clips, pairs = data[OPTIONS.split], (trained(data, seed, **settings) for seed in range(OPTIONS.seeds))
    runs, targets = zip(*((mm_bert.predict(*pair, clips), pair[0].config.target) for pair in pairs), strict=True)
    show(name, runs, clips, targets[0])
    return np.array(runs)


def paired():
    alone("The paired set", corpora.paired_set(OPTIONS.data, needs_times()))


def paired_text():
    data = corpora.paired_set(OPTIONS.data, needs_times())
    runs, clips = alone("The paired set, text alone", data, modalities="text"), data[OPTIONS.split]
    show("  plus a ridge regression on the voice", runs + ridge_scores(data["train"], clips), clips)


def irony():
    alone("The irony set", corpora.irony_set(OPTIONS.data, needs_times()))


def iemocap():
    alone("IEMOCAP's labelled turns, words and prosody", corpora.iemocap(OPTIONS.data), context=0)


def noise():
    """What noise for a voice costs, against the text-only model of the same seed."""

    def error(data):
        model, processor = trained(data, 0)
        return mm_bert.evaluate(model, processor, data[OPTIONS.split])["mae"], bool(model.config.heeded_modalities)

    errors, passes = np.array([error(corpora.mosi_with_noise(OPTIONS.data, draw)) for draw in range(NOISE_DRAWS)]).T
    costs = errors - error(corpora.mosi_text(OPTIONS.data))[0]
    print(f"Noise passed screening in {passes.sum():.0f} of {NOISE_DRAWS} draws", end=", ")
    print(f"and cost {costs.mean():.3f} of MAE on average and {costs.max():.3f} at worst")


ROWS = {row.__name__: row for row in (both, voice, emotions, few, nemo, paired, paired_text, irony, iemocap, noise)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--model", default="chfn")
    parser.add_argument("--backbone", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--settings", type=json.loads, default={}, help="options of `train`, as JSON")
    OPTIONS = parser.parse_args()
    quieten()
    datasets.disable_progress_bars()
    for name in OPTIONS.rows:
        ROWS[name]()
