"""What voice and face are worth under the default recipe, beside the plain reference on the same features.

Usage: python benchmarks/fusion.py DATA, a folder with ravdess/clips.csv, ravdess/face.csv, nemo/clips.csv and
mosi/label.csv. docs/results.md describes them. Use `--split validation` while choosing settings.
"""

import argparse
import json
import warnings
from pathlib import Path

import corpora
import datasets
import numpy as np
import torch
import transformers
from plain_reference import reference_scores, ridge_scores

import mm_bert
from mm_bert.data.access import iter_clips
from mm_bert.models.registry import MODELS

BOTH = ["audio", "vision"]
NOISE_WIDTH, NOISE_FRAMES = 256, 20
NEMO_FOLDS = 3


def needs_times():
    return MODELS[OPTIONS.model].config_class.word_aligned


def ravdess(label="label"):
    return corpora.ravdess(OPTIONS.data, label, needs_times())


def trained(data, seed, **settings):
    torch.manual_seed(seed)
    model, processor = mm_bert.new_model(data["train"], model=OPTIONS.model, backbone=OPTIONS.backbone, **settings)
    arguments = mm_bert.TrainingArguments(seed=seed, skip_test=True, progress=False, **OPTIONS.settings)
    mm_bert.Trainer(model, processor, arguments, data).train()
    return model, processor


def show(name, runs, clips, target):
    """`runs` are each seed's scores."""
    labels = [clip["label"] for clip in iter_clips(clips)]
    found = [mm_bert.compute_metrics(scores, labels, target=target) for scores in runs]
    by_metric = {key: [each[key] for each in found] for key in ("corr", "mae", "accuracy") if key in found[0]}
    cells = [f"{key} {np.mean(each):.3f} ± {np.std(each, ddof=len(runs) > 1):.3f}" for key, each in by_metric.items()]
    print(f"{name:60}{'   '.join(cells)}", flush=True)


def beside_reference(name, data, modalities, also_without=None):
    training, clips = list(iter_clips(data["train"])), data[OPTIONS.split]
    pairs = [trained(data, seed, modalities=",".join(["text", *modalities])) for seed in range(OPTIONS.seeds)]
    target = pairs[0][0].config.target
    show(name, [mm_bert.predict(*pair, clips) for pair in pairs], clips, target)
    show("  the reference", [reference_scores(training, list(iter_clips(clips)), modalities)], clips, target)
    if also_without:
        runs = [mm_bert.predict(*pair, clips, without=[also_without]) for pair in pairs]
        show(f"  the same models, scored without {also_without}", runs, clips, target)


def both():
    beside_reference("RAVDESS, voice and face", ravdess(), BOTH, also_without="vision")


def voice():
    beside_reference("RAVDESS, voice", ravdess(), ["audio"])


def emotions():
    beside_reference("RAVDESS, seven emotions from voice and face", ravdess("emotion"), BOTH)


def few():
    chosen = np.sort(np.random.default_rng(0).choice(len(ravdess()["train"]), 120, replace=False))
    beside_reference("RAVDESS, 120 training clips", {**ravdess(), "train": ravdess()["train"].select(chosen)}, BOTH)


def nemo():
    """Folds of three speakers. Of the other six, one is for validation."""
    clips = list(iter_clips(mm_bert.load_clips(OPTIONS.data / "nemo" / "clips.csv", word_times=needs_times())))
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


def beside_text(name, data):
    clips, runs = data[OPTIONS.split], {}
    for modalities in ("text,audio", "text"):
        pairs = (trained(data, seed, modalities=modalities) for seed in range(OPTIONS.seeds))
        runs[modalities] = [mm_bert.predict(*pair, clips) for pair in pairs]
    show(name, runs["text,audio"], clips, None)
    show("  text alone", runs["text"], clips, None)
    show(
        "  text, plus a ridge regression on the voice", runs["text"] + ridge_scores(data["train"], clips), clips, None
    )


def paired():
    beside_text("The paired set", corpora.paired_set(OPTIONS.data, needs_times()))


def noise():
    generator, data, offsets = np.random.default_rng(0), corpora.mosi_text(OPTIONS.data), {}
    for clip in (clip for clips in data.values() for clip in clips):
        offset = offsets.setdefault(clip["group"], generator.normal(size=NOISE_WIDTH))
        clip["audio"] = (offset + generator.normal(size=(NOISE_FRAMES, NOISE_WIDTH))).astype(np.float32)
    beside_text("MOSI's text, with noise that has an offset for each video", data)


ROWS = {row.__name__: row for row in (both, voice, emotions, few, nemo, paired, noise)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--model", default="chfn")
    parser.add_argument("--backbone", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--settings", type=json.loads, default={}, help="training arguments, as JSON")
    OPTIONS = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    datasets.disable_progress_bars()
    warnings.simplefilter("ignore", mm_bert.InputWarning)
    for name in OPTIONS.rows:
        ROWS[name]()
