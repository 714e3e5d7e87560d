"""A training step of each model beside CHFN's, and how each fusion's time grows with the frames or the words.

Usage: python benchmarks/step_costs.py TABLE, where TABLE is as for speed.py.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import torch
import transformers
from baselines import BATCH_SIZE
from clips import WIDTHS, representative_batches, timed_clips
from speed import Product, Timed
from turns import quieten, started, take_turns

import mm_bert
from mm_bert.models.layers import Stream
from mm_bert.models.registry import MODELS

FUSIONS = [name for name, each in MODELS.items() if each.fusion_class]
AT_ONCE = 5  # models in memory, beside CHFN
LENGTHS = (64, 256, 1024)


def step_seconds(names, backbone, clips, steps):
    makers = {name: partial(Timed, partial(Product, name), backbone, clips, [], "cpu") for name in names}
    with started(makers) as connections:
        take_turns(connections, "train", [[0, 1]])
        return take_turns(connections, "train", [[step] for step in range(steps)])[0]


def fusion_milliseconds(name, backbone, rows):
    """Forwards and backwards, for 8 clips. A word-aligned model has as many tokens as rows, and the others have 16."""
    config = MODELS[name].config_class(
        text_config=transformers.AutoConfig.from_pretrained(backbone), **{f"{n}_dim": d for n, d in WIDTHS.items()}
    )
    fusion, tokens = MODELS[name].fusion_class(config), rows if config.word_aligned else 16
    states, mask = torch.randn(8, tokens, config.text_config.hidden_size), torch.ones(8, tokens, dtype=torch.bool)
    streams = {n: Stream(torch.randn(8, rows, d), torch.ones(8, rows, dtype=torch.bool)) for n, d in WIDTHS.items()}
    times = []
    for _ in range(3):
        start, fused = time.perf_counter(), fusion(states, mask, streams)
        (fused.states if fused.pooled is None else fused.pooled).sum().backward()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--backbone", default=mm_bert.TrainingArguments.backbone)
    parser.add_argument("--steps", type=int, default=6)
    options = parser.parse_args()
    quieten()
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.backbone)
    clips = representative_batches(list(timed_clips(options.table, "train")), tokenizer, BATCH_SIZE, options.steps)
    others, ratios = [name for name in FUSIONS if name != "chfn"], {}
    for start in range(0, len(others), AT_ONCE):
        seconds = step_seconds(["chfn", *others[start : start + AT_ONCE]], options.backbone, clips, options.steps)
        ratios |= {name: each / seconds["chfn"] for name, each in seconds.items()}
    print(
        "| | A step, over CHFN's | " + " | ".join(f"{rows} rows, ms" for rows in LENGTHS) + " |\n" + "|---" * 5 + "|"
    )
    for name in FUSIONS:
        growth = " | ".join(f"{fusion_milliseconds(name, options.backbone, rows):.0f}" for rows in LENGTHS)
        print(f"| `{name}` | {ratios[name]:.2f} | {growth} |", flush=True)


if __name__ == "__main__":
    main()
