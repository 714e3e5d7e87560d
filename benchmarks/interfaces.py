"""Times each way of calling mm_bert beside the bare model, on ordinary and on awkward clips.

Usage: python benchmarks/interfaces.py TABLE [--backbone NAME] [--parts routes,sizes,frames,commands]
"""

import argparse
import itertools
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import datasets
import numpy as np
import torch
import transformers
from clips import WIDTHS, timed_clips
from turns import quieten

import mm_bert
from mm_bert.training.optimization import make_accelerator
from mm_bert.training.updates import Updater

COMMAND = Path(sys.executable).with_name("mm-bert")
BARE_BATCH = 32
STEPS = 8


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def process(*command):
    """Seconds from start to exit, and the peak of memory that is not a mapped file, in GB."""
    start, peak = time.perf_counter(), 0
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while child.poll() is None:
        _, resident, shared, *_ = map(int, Path(f"/proc/{child.pid}/statm").read_text().split())
        peak = max(peak, (resident - shared) * os.sysconf("SC_PAGE_SIZE"))
        time.sleep(0.02)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return time.perf_counter() - start, peak / 1e9


class Bench:
    def __init__(self, table, backbone, folder):
        self.pool, self.backbone, self.folder = list(timed_clips(table, "train")), backbone, folder
        self.model, self.processor = mm_bert.new_model(self.pool[:200], backbone=backbone)
        for part in (self.model, self.processor):
            part.save_pretrained(folder / "model")
        self.predict = partial(mm_bert.predict, self.model, self.processor)
        self.predict(self.clips(64))  # warm-up

    def clips(self, count, frames=None):
        clips = itertools.islice(itertools.cycle(self.pool), count)
        clips = [{key: clip[key] for key in ("text", "label", *WIDTHS)} for clip in clips]
        rows = {name: np.random.default_rng(0).random((frames or 0, WIDTHS[name]), np.float32) for name in WIDTHS}
        return [clip | rows for clip in clips] if frames else clips

    def table(self, count):
        file, clips = self.folder / f"{count}.parquet", self.clips(count)
        columns = {key: [clip[key] for clip in clips] for key in clips[0]}
        features = {"text": datasets.Value("string"), "label": datasets.Value("float64")}
        features |= {name: datasets.Array2D((None, width), "float32") for name, width in WIDTHS.items()}
        datasets.Dataset.from_dict(columns, datasets.Features(features)).to_parquet(file)
        return file

    def routes(self):
        clips = self.clips(2000)
        encoded = sorted(self.processor.encode(clips), key=lambda clip: len(clip["input_ids"]))
        batches = [self.processor.pad(encoded[start : start + BARE_BATCH]) for start in range(0, 2000, BARE_BATCH)]
        scorer, file = (
            transformers.pipeline("multimodal-sentiment", model=str(self.folder / "model")),
            self.table(2000),
        )
        bare = torch.no_grad()(lambda: [self.model(**batch) for batch in batches])
        routes = {
            "`forward`, on ready batches": lambda: seconds(bare),
            "The pipeline": lambda: seconds(scorer, clips),
            "`mm-bert predict`, from start to exit": lambda: process(COMMAND, "predict", self.folder / "model", file)[
                0
            ],
            "The processor alone": lambda: seconds(self.processor.encode, clips),
        }
        times = np.mean([[route() for route in routes.values()] for _ in range(2)], axis=0)
        yield "2,000 clips", "Clips per s", "Of the bare model"
        yield from ((name, f"{2000 / t:.1f}", f"{times[0] / t:.0%}") for name, t in zip(routes, times, strict=True))

    def sizes(self):
        yield "`mm-bert predict`", "Seconds", "Peak heap, GB"
        for count in (1, 2000, 20000):
            elapsed, peak = process(COMMAND, "predict", self.folder / "model", self.table(count))
            yield f"{count:,} clips", f"{elapsed:.2f}", f"{peak:.2f}"

    def frames(self):
        count = 16 * STEPS
        cases = {f"{frames:,} a clip": self.clips(count, frames) for frames in (1, 60, 3000)}
        cases["60, and one clip of 60,000"] = self.clips(1, 60_000) + self.clips(count, 60)[1:]
        yield f"Frames, {count} clips", "`predict`, s", "An epoch, s", "An epoch of `Trainer`, s"
        for name, clips in cases.items():
            times = (seconds(self.predict, clips), self._epoch(clips), self._trainer_epoch(clips))
            yield name, *(f"{each:.2f}" for each in times)

    def _epoch(self, clips):
        arguments = mm_bert.TrainingArguments(cpu=True)
        model, processor = mm_bert.new_model(self.pool[:200], backbone=self.backbone)
        update = Updater(model, processor, clips, arguments, make_accelerator(arguments, None))
        return seconds(lambda: [update(step) for step in range(STEPS)])

    def _trainer_epoch(self, clips):
        model, processor = mm_bert.new_model(self.pool[:200], backbone=self.backbone)
        model.backbone.embeddings.requires_grad_(False)
        options = {"per_device_train_batch_size": 16, "num_train_epochs": 1, "remove_unused_columns": False}
        arguments = transformers.TrainingArguments(self.folder, use_cpu=True, save_strategy="no", **options)
        trainer = transformers.Trainer(model, arguments, mm_bert.MMBertCollator(processor), clips)
        trainer.callback_handler.callbacks[1:] = []  # those that print
        return seconds(trainer.train)

    def commands(self):
        model, data, exported = self.folder / "model", self.table(200), self.folder / "int8"
        training = ("--backbone", self.backbone, "--epochs", 1)
        commands = {
            "from transformers import BertModel": (sys.executable, "-c", "from transformers import BertModel"),
            "import mm_bert": (sys.executable, "-c", "import mm_bert"),
            "--help": (COMMAND, "--help"),
            "train --help": (COMMAND, "train", "--help"),
            "inspect": (COMMAND, "inspect", data),
            "evaluate": (COMMAND, "evaluate", model, data, "--split", "all"),
            "explain": (COMMAND, "explain", model, data, "--output", self.folder / "page.html"),
            "train --epochs 1": (COMMAND, "train", data, *training, "--output", self.folder / "trained"),
            "compare --epochs 1 --seeds 1 --modalities T+A+V": (
                *(COMMAND, "compare", data, *training, "--seeds", 1, "--modalities", "T+A+V"),
                *("--output", self.folder / "compared"),
            ),
            "search --epochs 1 --trials 2": (
                COMMAND,
                "search",
                data,
                *training,
                "--trials",
                2,
                "--output",
                self.folder / "search",
            ),
            "distill --epochs 1": (
                COMMAND,
                "distill",
                self.folder / "trained",
                data,
                *training,
                "--output",
                self.folder / "student",
            ),
            "export --int8": (COMMAND, "export", model, "--int8", "--output", exported),
            "predict --text": (COMMAND, "predict", exported, "--text", "good"),
        }
        yield "From start to exit, 200 clips", "Seconds", "Peak heap, GB"
        for name, command in commands.items():
            elapsed, peak = min(process(*command) for _ in range(3 if command[0] == sys.executable else 1))
            yield f"`{name}`", f"{elapsed:.2f}", f"{peak:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--backbone", default=mm_bert.TrainingArguments.backbone)
    parser.add_argument("--parts", default="routes,sizes,frames,commands")
    options = parser.parse_args()
    quieten()
    datasets.disable_progress_bars()
    with TemporaryDirectory() as folder:
        os.environ["HF_DATASETS_CACHE"] = f"{folder}/cache"
        bench = Bench(options.table, options.backbone, Path(folder))
        for part in options.parts.split(","):
            for number, row in enumerate(getattr(bench, part)()):
                print(f"| {' | '.join(row)} |" + ("" if number else "\n" + "|---" * len(row) + "|"), flush=True)
            print()


if __name__ == "__main__":
    main()
