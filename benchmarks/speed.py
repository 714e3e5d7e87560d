"""Times training and batch prediction of both models beside two baselines, on the same clips, in float32.

Usage: python benchmarks/speed.py TABLE, where TABLE has text, label, split and optionally duration.
"""

import argparse
import multiprocessing
import resource
import time
import warnings
from functools import partial
from pathlib import Path

import torch
import transformers
from accelerate import Accelerator
from baselines import BATCH_SIZE, MAX_TOKENS, BestStock, PeersRecipe
from clips import representative_batches, timed_clips

import mm_bert
from mm_bert.training.updates import Updater

PREDICTION_ROUNDS = 2


class Product:
    """The trainer's own update and `predict`, with audio and vision, from unprocessed clips."""

    def __init__(self, model, backbone, clips, device):
        self.model, self.processor = mm_bert.new_model(clips, model=model, backbone=backbone, max_length=MAX_TOKENS)
        arguments = mm_bert.TrainingArguments(batch_size=BATCH_SIZE)
        self.update = Updater(self.model, self.processor, clips, arguments, Accelerator(cpu=device == "cpu"))

    def train_step(self, step):
        return self.update(step).item()

    def predict(self, clips):
        return mm_bert.predict(self.model, self.processor, clips)


CONTENDERS = {
    "Peers' recipe": PeersRecipe,
    "Best stock": BestStock,
    "CHFN": partial(Product, "chfn"),
    "CM-BERT": partial(Product, "cm-bert"),
}


def serve(name, options, training, test, connection):
    """Run one contender in a process of its own, so that its peak memory is its own."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    warnings.simplefilter("ignore", mm_bert.InputWarning)  # the cut at 50 tokens is meant
    contender = CONTENDERS[name](options.backbone, training, options.device)
    tasks = {"train": contender.train_step, "predict": lambda part: contender.predict(test[part])}
    while request := connection.recv():
        start = time.perf_counter()
        tasks[request[0]](request[1])
        connection.send((time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024))


def take_turns(connections, task, arguments):
    """The contenders alternate, so that a slow spell of the machine falls on all of them."""
    seconds, peaks = dict.fromkeys(connections, 0.0), {}
    for argument in arguments:
        for name, connection in connections.items():
            connection.send((task, argument))
            elapsed, peaks[name] = connection.recv()
            seconds[name] += elapsed
            time.sleep(0.1)  # idle OpenMP threads spin for a moment
    return seconds, peaks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--backbone", default=mm_bert.TrainingArguments.backbone)
    parser.add_argument("--steps", type=int, default=10, help="training steps to time")
    parser.add_argument("--clips", type=int, default=686, help="the most test clips to predict")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    options = parser.parse_args()
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.backbone)
    training = representative_batches(list(timed_clips(options.table, "train")), tokenizer, BATCH_SIZE, options.steps)
    test = list(timed_clips(options.table, "test"))[: options.clips]

    context = multiprocessing.get_context("spawn")
    connections = {}
    for name in CONTENDERS:
        connections[name], theirs = context.Pipe()
        context.Process(target=serve, args=(name, options, training, test, theirs), daemon=True).start()
        theirs.close()
    take_turns(connections, "train", [0, 0])  # warm-up
    training_seconds, peaks = take_turns(connections, "train", range(options.steps))
    take_turns(connections, "predict", [slice(BATCH_SIZE)])
    prediction_seconds, _ = take_turns(connections, "predict", [slice(None)] * PREDICTION_ROUNDS)
    for connection in connections.values():
        connection.send(None)
    for process in context.active_children():
        process.join()

    print(f"{options.backbone}, {options.device}, {torch.get_num_threads()} threads, {len(test)} test clips\n")
    print("| | Training, s per step | Speed-up | Peak memory, GB | Prediction, clips per s | Speed-up |")
    print("|---|---|---|---|---|---|")
    for name in CONTENDERS:
        training_gain = training_seconds["Peers' recipe"] / training_seconds[name]
        prediction_gain = prediction_seconds["Peers' recipe"] / prediction_seconds[name]
        clips_per_second = PREDICTION_ROUNDS * len(test) / prediction_seconds[name]
        print(
            f"| {name} | {training_seconds[name] / options.steps:.2f} | {training_gain:.2f}x "
            f"| {peaks[name] / 1e9:.2f} | {clips_per_second:.1f} | {prediction_gain:.2f}x |"
        )


if __name__ == "__main__":
    main()
