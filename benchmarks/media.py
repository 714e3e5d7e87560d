"""Times each extractor on real clips, and measures the faces found and the word error rate.

Usage: python benchmarks/media.py FOLDER, where FOLDER has MMSA's label.csv beside Raw.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers

from mm_bert.media.decoding import duration_of, read_sound
from mm_bert.media.extractor import Extractor
from mm_bert.media.recording import SAMPLE_RATE, Recording
from mm_bert.media.settings import PARTS, Extractors


def word_errors(heard, said):
    """The edit distance in words. MOSI's transcripts have no punctuation, not even apostrophes."""
    heard, said = (
        "".join(c for c in text.lower().replace("-", " ") if c.isalnum() or c == " ").split() for text in (heard, said)
    )
    distances = list(range(len(said) + 1))
    for row, word in enumerate(heard, start=1):
        above, distances = distances, [row]
        for column, other in enumerate(said):
            distances.append(min(above[column] + (word != other), above[column + 1] + 1, distances[-1] + 1))
    return distances[-1], len(said)


def stock_whisper(extractor, recording):
    """The baseline for voice: the encoder as transformers runs it, on 30 s of padding."""
    prepared = extractor.voice.prepare(read_sound(recording), sampling_rate=SAMPLE_RATE, return_tensors="pt")
    return extractor.voice.model(prepared.input_features)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--whisper", default="openai/whisper-tiny", help="for both the voice and the words")
    parser.add_argument("--every", type=int, default=1, help="take every nth clip")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    table = pd.read_csv(options.folder / "label.csv", dtype=str)
    paths = [options.folder / "Raw" / row.video_id / f"{row.clip_id}.mp4" for row in table.itertuples()]
    clips = [(Recording(path), text) for path, text in zip(paths, table.text, strict=True) if path.exists()][
        :: options.every
    ]
    extractor = Extractor(Extractors(voice_encoder=options.whisper, transcriber=options.whisper), PARTS, "cpu")
    extractor(clips[0][0], None, PARTS)  # loads the models

    seconds, faces, errors = Counter(), [], []
    for recording, text in clips:
        columns = {}
        for part in PARTS:
            start = time.perf_counter()
            columns |= extractor(recording, None, [part])[part]
            seconds[part] += time.perf_counter() - start
        faces.append(
            columns["vision"].any(axis=1) if "vision" in columns else np.zeros(round(3 * duration_of(recording)))
        )
        errors.append(word_errors(columns["text"], text))
    start = time.perf_counter()
    with torch.no_grad():
        sample = [duration_of(recording) for recording, _ in clips[::10] if stock_whisper(extractor, recording)]
    baseline = sum(sample) / (time.perf_counter() - start)

    total = sum(duration_of(recording) for recording, _ in clips)
    print(f"{len(clips)} clips, {total:.0f} s, {options.whisper}, {torch.get_num_threads()} threads\n")
    print(
        f"| Times real time | |\n|---|---|\n| Voice, by the stock padded encoder (every tenth clip) | {baseline:.1f} |"
    )
    for name, parts in {
        "Voice": ["audio"],
        "Voice and face": ["audio", "vision"],
        "Voice, face and words": PARTS,
    }.items():
        print(f"| {name} | {total / sum(seconds[part] for part in parts):.1f} |")
    print(f"\nClips with a face: {np.mean([found.any() for found in faces]):.1%}")
    print(f"Frames with a face: {np.concatenate(faces).mean():.1%}")
    print(f"Word error rate: {np.divide(*np.sum(errors, axis=0)):.1%}")


if __name__ == "__main__":
    main()
