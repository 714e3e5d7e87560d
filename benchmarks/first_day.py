"""Times the way from real videos to features and to scores, with the default extractors, beside another version.

Usage: python benchmarks/first_day.py MOSI --baseline SRC, where MOSI has MMSA's label.csv beside Raw, and SRC is
the src folder of the version to compare with. Each version runs in its own process, with an empty cache.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

BACKBONE = "google-bert/bert-base-uncased"
STEPS = {
    "features": "From a table with transcripts to CHFN's features",
    "many": "From a list of bare videos to their scores",
    "single": "The same, one call for each video",
}


def measure(table):
    """Seconds for each step, with the models' loading in the first, and without it in the others."""
    import transformers

    import mm_bert
    from mm_bert.data.corpus import ReadOptions

    transformers.logging.set_verbosity_error()
    load_clips, seconds = mm_bert.load_clips, {}
    start = time.perf_counter()
    clips = load_clips(
        table, **({"word_times": False} if hasattr(ReadOptions, "word_times") else {})
    )  # as `train` does
    seconds["features"] = time.perf_counter() - start

    model, processor = mm_bert.new_model(clips, backbone=BACKBONE)
    scorer = transformers.pipeline("multimodal-sentiment", model=model, processor=processor)
    first, *paths = pd.read_csv(table)["path"]
    scorer(first)
    for name, calls in {"many": [paths[::4]], "single": paths[2::4]}.items():
        start = time.perf_counter()
        for inputs in calls:
            scorer(inputs)
        seconds[name] = time.perf_counter() - start
    return seconds


def in_own_process(table, source):
    with TemporaryDirectory() as cache:
        environment = os.environ | {"HF_DATASETS_CACHE": cache} | ({"PYTHONPATH": str(source)} if source else {})
        command = [sys.executable, __file__, table, "--measure"]
        return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--every", type=int, default=4, help="take every nth clip")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(options.folder)))
        return
    rows = pd.read_csv(options.folder / "label.csv", dtype=str)
    rows["path"] = [
        options.folder.absolute() / "Raw" / row.video_id / f"{row.clip_id}.mp4" for row in rows.itertuples()
    ]
    rows = rows[rows["path"].map(Path.exists)][:: options.every]
    with TemporaryDirectory() as scratch:
        rows[["path", "text"]].to_csv(table := Path(scratch, "clips.csv"), index=False)
        baseline, own = in_own_process(table, options.baseline), in_own_process(table, None)
    print(f"| {len(rows)} clips | Baseline, s | This version, s | Speed-up |\n|---|---|---|---|")
    for name, title in STEPS.items():
        print(f"| {title} | {baseline[name]:.1f} | {own[name]:.1f} | {baseline[name] / own[name]:.1f}x |")


if __name__ == "__main__":
    main()
