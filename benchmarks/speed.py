"""Times training and prediction beside two baselines, on the same clips.

Usage: python benchmarks/speed.py TABLE, where TABLE has text, label, split and optionally duration.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import transformers
from baselines import BATCH_SIZE, MAX_TOKENS, BestStock, PeersRecipe
from clips import representative_batches, timed_clips
from random_backbone import save_random_backbone
from turns import quieten, started, take_turns

import mm_bert
from mm_bert.cli.allocator import keep_freed_memory
from mm_bert.hub.loading import load_trained
from mm_bert.training.optimization import make_accelerator
from mm_bert.training.recipes import FAST
from mm_bert.training.updates import Updater

PEERS = "Peers' recipe"
PREDICTION_ROUNDS = 2
GPU_EPOCHS = 4
SINGLE_CLIPS = 100
STUDENT = {"backbone": FAST["backbone"]}
EXPORTS = {
    "CHFN, ONNX": ({}, False),
    "CHFN, int8": ({}, True),
    "CM-BERT, int8": ({"model": "cm-bert"}, True),
    "Student: CHFN, int8": (STUDENT, True),
    "Student: text alone, int8": (STUDENT | {"modalities": "text"}, True),
}


class Product:
    """The trainer's own update and `predict`, with audio and vision, from unprocessed clips."""

    def __init__(self, model, backbone, clips, device, **settings):
        keep_freed_memory()  # as `mm-bert train` does
        self.model, self.processor = mm_bert.new_model(clips, model=model, backbone=backbone, max_length=MAX_TOKENS)
        arguments = mm_bert.TrainingArguments(batch_size=BATCH_SIZE, epochs=100, cpu=device == "cpu", **settings)
        self.update = Updater(self.model, self.processor, clips, arguments, make_accelerator(arguments, None))

    def train_step(self, step):
        return self.update(step).item()

    def predict(self, clips):
        self.update.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)  # as when training has ended
        return mm_bert.predict(self.model, self.processor, clips)


class Export:
    """`predict` on an exported folder."""

    def __init__(self, folder, *unused):
        self.model, self.processor = load_trained(str(folder))

    def predict(self, clips):
        return mm_bert.predict(self.model, self.processor, clips)


class Timed:
    """Holds the test clips, so that sending them is not timed."""

    def __init__(self, kind, backbone, training, test, device):
        self.contender, self.test = kind(backbone, training, device), test

    def train(self, steps):
        for step in steps:
            self.contender.train_step(step)

    def predict(self, part):
        self.contender.predict(self.test[part])

    def predict_singly(self, indices):
        for index in indices:
            self.contender.predict([self.test[index]])


def contenders(device):
    kinds = {PEERS: PeersRecipe, "Best stock": BestStock}
    kinds |= {name.upper(): partial(Product, name) for name in ("chfn", "cm-bert")}
    if device == "cuda":
        kinds["CHFN, without CUDA graphs"] = partial(Product, "chfn", cuda_graphs=False)
    return kinds


def exported_contenders(backbone, clips, folder):
    kinds = {}
    for title, (settings, int8) in EXPORTS.items():
        for part in mm_bert.new_model(clips, **{"backbone": backbone, "max_length": MAX_TOKENS} | settings):
            part.save_pretrained(folder / f"{title}, trained")
        mm_bert.export(folder / f"{title}, trained", folder / title, int8=int8)
        kinds[title] = partial(Export, folder / title)
    return kinds


def measure(options, folder):
    training = list(timed_clips(options.table, "train"))
    test = list(timed_clips(options.table, "test"))[: options.clips]
    backbone = options.backbone
    if options.random_weights:
        backbone = save_random_backbone(folder / "backbone", [clip["text"] for clip in training + test])
    steps = options.steps or {"cpu": 10, "cuda": 50}[options.device]
    tokenizer = transformers.AutoTokenizer.from_pretrained(backbone)
    training = representative_batches(training, tokenizer, BATCH_SIZE, steps)
    if options.device == "cuda":  # a turn of one step would be over before the GPU's clock had risen
        warm_up, *turns = (range(epoch * steps, (epoch + 1) * steps) for epoch in range(1 + GPU_EPOCHS))
    else:
        warm_up, turns = [0, 0], [[step] for step in range(steps)]

    trainers = kinds = contenders(options.device)
    if options.device == "cpu" and not options.no_exports:
        kinds = trainers | exported_contenders(backbone, training, folder)
    makers = {name: partial(Timed, kind, backbone, training, test, options.device) for name, kind in kinds.items()}
    singles = np.linspace(0, len(test) - 1, SINGLE_CLIPS, dtype=int)
    with started(makers) as connections:
        training_connections = {name: connections[name] for name in trainers}
        take_turns(training_connections, "train", [warm_up])
        training_seconds, peaks = take_turns(training_connections, "train", turns)
        take_turns(connections, "predict", [slice(4 * BATCH_SIZE if options.device == "cpu" else None)])
        batch_seconds, _ = take_turns(connections, "predict", [slice(None)] * PREDICTION_ROUNDS)
        take_turns(connections, "predict_singly", [singles[:2]])
        single_seconds, _ = take_turns(connections, "predict_singly", np.split(singles, 5))

    def cell(seconds, name, figure):
        return f"{figure(seconds[name]):.1f} ({seconds[PEERS] / seconds[name]:.2f}x)" if name in seconds else ""

    print(f"{options.device}, {torch.get_num_threads()} threads, {len(test)} test clips\n")
    print(
        "| | Training, ms per step | Its peak memory, GB | Prediction, clips per s | One clip, ms |\n"
        + "|---" * 5
        + "|"
    )
    for name in kinds:
        cells = [
            cell(training_seconds, name, lambda seconds: 1000 * seconds / sum(map(len, turns))),
            f"{peaks[name] / 1e9:.2f}" if name in peaks else "",
            cell(batch_seconds, name, lambda seconds: PREDICTION_ROUNDS * len(test) / seconds),
            cell(single_seconds, name, lambda seconds: 1000 * seconds / SINGLE_CLIPS),
        ]
        print(f"| {' | '.join([name, *cells])} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--backbone", default=mm_bert.TrainingArguments.backbone)
    parser.add_argument("--random-weights", action="store_true", help="use a random bert-base, and download nothing")
    parser.add_argument("--steps", type=int, help="distinct training steps to time (default: 10, or 50 on a GPU)")
    parser.add_argument("--clips", type=int, default=686, help="the most test clips to predict")
    parser.add_argument("--no-exports", action="store_true", help="leave out the ONNX exports, as on a GPU")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    quieten()
    with TemporaryDirectory() as folder:
        measure(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    main()
