"""What earlier turns are worth, and what they cost: each model is scored with its context and without it.

Usage: python benchmarks/context.py DATA. docs/results.md says what the folder holds.
"""

import argparse
import json
import time
from pathlib import Path

import corpora
import datasets
import numpy as np
from runs import show, train
from turns import quieten

import mm_bert
from mm_bert.data.access import column_of, subset

SETS = {
    "iemocap": corpora.iemocap,
    "meld": lambda data: mm_bert.load_dataset(data / "meld", columns={"label": "Emotion"}),
}


def alone(clips):
    return clips.remove_columns([name for name in ("conversation", "unlabelled_turns") if name in clips.column_names])


def accuracy(name, data, options):
    clips = data[options.split]
    pairs = [train(data, seed=seed, **options.settings) for seed in range(options.seeds)]
    target = pairs[0][0].config.target
    improvised = [index for index, each in enumerate(column_of(clips, "conversation")) if "impro" in each]
    for title, given in {"with context": clips, "each turn alone": alone(clips)}.items():
        runs = np.array([mm_bert.predict(*pair, given) for pair in pairs])
        show(f"{name}, {title}", runs, clips, target)
        if improvised:
            show("  its improvised dialogues", runs[:, improvised], subset(clips, improvised), target)


def cost(name, data, options):
    seconds = {}
    for context in (0, None):
        started = time.perf_counter()
        pair = train(data, context=context, **options.settings)
        trained = time.perf_counter()
        mm_bert.predict(*pair, data[options.split])
        seconds[context] = np.array([trained - started, time.perf_counter() - trained])
    for step, with_context, without in zip(("training", "prediction"), seconds[None], seconds[0], strict=True):
        print(
            f"{name}, {step}: {with_context:.1f} s with context, {without:.1f} s without: {with_context / without:.2f}x"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--time", action="store_true", help="measure the time, and not the accuracy")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--settings", type=json.loads, default={"recipe": "fast"}, help="options of `train`, as JSON")
    options = parser.parse_args()
    quieten()
    datasets.disable_progress_bars()
    for name in options.sets:
        (cost if options.time else accuracy)(name, SETS[name](options.data), options)


if __name__ == "__main__":
    main()
