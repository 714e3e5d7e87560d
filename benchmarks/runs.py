"""Trains a model as `mm_bert.train` does, but keeps it in memory, and prints the figures of several such runs."""

import numpy as np

import mm_bert
from mm_bert.data.access import iter_clips
from mm_bert.training.run import train_with

SHOWN = ("corr", "mae", "accuracy", "f1_weighted")


def train(data, trainer_class=mm_bert.Trainer, **settings):
    pair = []

    def make_trainer(model, processor, *more):
        pair.extend((model, processor))
        return trainer_class(model, processor, *more)

    train_with(make_trainer, data, None, {"skip_test": True, "progress": False} | settings)
    return pair


def show(name, runs, clips, target=None):
    """`runs` are each seed's scores."""
    labels = [clip["label"] for clip in iter_clips(clips)]
    found = [mm_bert.compute_metrics(scores, labels, target=target) for scores in runs]
    by_metric = {key: [each[key] for each in found] for key in SHOWN if key in found[0]}
    cells = [f"{key} {np.mean(each):.3f} ± {np.std(each, ddof=len(runs) > 1):.3f}" for key, each in by_metric.items()]
    print(f"{name:60}{'   '.join(cells)}", flush=True)
