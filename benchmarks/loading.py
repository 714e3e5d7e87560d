"""Times the conversion of a large pickle in MOSEI's unaligned layout, and word alignment, beside plain baselines.

Usage: python benchmarks/loading.py SCRATCH_FOLDER. Linux only, since it reads the heap's size from /proc.
"""

import argparse
import multiprocessing
import pickle
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import datasets
import numpy as np

from mm_bert import load_dataset
from mm_bert.processing.alignment import average_over_words

BYTES_PER_CLIP = 500 * (74 + 35) * 8 + 50 * 768 * 4


def write_pickle(path, clips):
    generator = np.random.default_rng(0)
    content = {}
    for split, share in {"train": 0.72, "valid": 0.08, "test": 0.2}.items():
        count = int(clips * share)
        lengths = generator.integers(20, 300, count)  # 8 s at 20 frames a second, on average
        content[split] = {
            "id": np.array([f"{split}{index // 7}$_${index}" for index in range(count)]),
            "raw_text": np.array(["some words " * 10] * count),
            "text": np.zeros((count, 50, 768), np.float32),
            "regression_labels": generator.uniform(-3, 3, count),
        }
        for name, width in {"audio": 74, "vision": 35}.items():
            content[split] |= {name: np.zeros((count, 500, width)), f"{name}_lengths": lengths.tolist()}
            for rows, length in zip(content[split][name], lengths, strict=True):
                rows[:length] = generator.random((length, width))
    with path.open("wb") as file:
        pickle.dump(content, file, protocol=4)


def plain_load(path):
    with path.open("rb") as file:
        return pickle.load(file)


def cached_load(path):
    datasets.config.HF_DATASETS_CACHE = path.parent
    datasets.disable_progress_bars()
    return load_dataset(path)


def measured(function, path):
    """Seconds, and the peak of the process's anonymous memory in GB. Mapped files are not heap."""
    samples, done = [], threading.Event()

    def sample():
        samples.append(int(Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0]) * 1024 / 1e9)

    def watch():
        while not done.wait(0.02):
            sample()

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    loaded = function(path)
    seconds = time.perf_counter() - start
    sample()
    done.set()
    del loaded
    return seconds, max(samples)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def loop_over_words(frames, frame_times, word_times):
    return [frames[(frame_times[:, 1] > start) & (frame_times[:, 0] < end)].mean(axis=0) for start, end in word_times]


def time_alignment(function, clips, seconds=8):
    frames = np.random.default_rng(0).random((100 * seconds, 74), np.float32)
    edges = [np.linspace(0, seconds, count + 1) for count in (len(frames), 3 * seconds)]
    frame_times, word_times = (np.column_stack([each[:-1], each[1:]]) for each in edges)
    start = time.perf_counter()
    for _ in range(clips):
        function(frames, frame_times, word_times)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--gigabytes", type=float, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        path = Path(folder, "unaligned_50.pkl")
        in_new_process(write_pickle, path, options.gigabytes * 1e9 / BYTES_PER_CLIP)
        print(f"| A pickle of {path.stat().st_size / 1e9:.1f} GB | Seconds | Peak heap, GB |\n|---|---|---|")
        ways = {
            "`pickle.load`": plain_load,
            "`load_dataset`, first": cached_load,
            "`load_dataset`, again": cached_load,
        }
        for name, function in ways.items():
            seconds, heap = in_new_process(measured, function, path)
            print(f"| {name} | {seconds:.2f} | {heap:.2f} |")

    print("\n| Word alignment at 100 Hz, seconds | A NumPy loop over words | mm_bert |\n|---|---|---|")
    for clips, seconds in ((2_000, 8), (20_000, 8), (200, 80)):
        times = [time_alignment(function, clips, seconds) for function in (loop_over_words, average_over_words)]
        print(f"| {clips:,} clips of {seconds} s | {times[0]:.1f} | {times[1]:.1f} |")


if __name__ == "__main__":
    main()
