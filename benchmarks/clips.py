"""Clips to time: a table's real sentences and durations, with random features of the corpora's widths."""

import numpy as np
import pandas as pd

from mm_bert.processing.alignment import even_intervals

WIDTHS = {"audio": 74, "vision": 35}
FRAME_RATE = 15
SECONDS_PER_WORD = 0.36  # for a table with no durations


def timed_clips(path, split):
    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, keep_default_na=False)
    table = table[table["split" if "split" in table else "mode"] == split]
    generator = np.random.default_rng(0)
    for row in table.to_dict("records"):
        words = len(row["text"].split())
        duration = row.get("duration", words * SECONDS_PER_WORD)
        frames = max(1, round(duration * FRAME_RATE))
        clip = {"text": row["text"], "label": float(row["label"]), "word_times": even_intervals(0, duration, words)}
        for name, width in WIDTHS.items():
            clip[name] = generator.standard_normal((frames, width), dtype=np.float32)
            clip[f"{name}_times"] = even_intervals(0, duration, frames)
        yield clip


def representative_batches(clips, tokenizer, batch_size, count):
    """Whole batches, evenly spaced through the length-sorted split, so that grouping by length loses nothing."""
    order = np.argsort([len(ids) for ids in tokenizer([clip["text"] for clip in clips]).input_ids], kind="stable")
    starts = ((np.arange(count) + 0.5) / count * len(clips) - batch_size / 2).astype(int).clip(0)
    return [clips[index] for start in starts for index in order[start : start + batch_size]]
