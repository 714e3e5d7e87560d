"""Times each extractor on real clips, and measures the faces found and the word error rate.

Usage: python benchmarks/media.py speed|faces|words FOLDER, where FOLDER has MMSA's label.csv beside Raw.
"""

import argparse
import re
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
from mm_bert.media.settings import PARTS, ExtractorSettings


def word_errors(heard, said):
    """The edit distance between two lists of words, and the length of the true one."""
    distances = list(range(len(said) + 1))
    for row, word in enumerate(heard, start=1):
        above, distances = distances, [row]
        for column, other in enumerate(said):
            distances.append(min(above[column] + (word != other), above[column + 1] + 1, distances[-1] + 1))
    return distances[-1], len(said)


def stock_whisper(extractor, recording):
    """The baseline for voice: the encoder as transformers runs it, on 30 s of padding."""
    prepared = extractor.voice.prepare(read_sound(recording), sampling_rate=SAMPLE_RATE, return_tensors="pt")
    with extractor.voice.precision():
        return extractor.voice.model(prepared.input_features)


def measure_speed(extractor, clips):
    extractor(clips[0][0], None, PARTS)  # loads the models
    seconds = Counter()
    for recording, _ in clips:
        for part in PARTS:
            start = time.perf_counter()
            extractor(recording, None, [part])
            seconds[part] += time.perf_counter() - start
    start = time.perf_counter()
    with torch.no_grad():
        sample = [duration_of(recording) for recording, _ in clips[::10] if stock_whisper(extractor, recording)]
    baseline = sum(sample) / (time.perf_counter() - start)

    total = sum(duration_of(recording) for recording, _ in clips)
    print(f"| On {total:.0f} s | Times real time |\n|---|---|\n| Voice, by the stock encoder | {baseline:.1f} |")
    stages = {"Voice": ["audio"], "Voice and face": ["audio", "vision"], "Voice, face and words": PARTS}
    for name, parts in stages.items():
        print(f"| {name} | {total / sum(seconds[part] for part in parts):.1f} |")


def measure_faces(extractor, clips):
    found = []
    for recording, _ in clips:
        rows = extractor(recording, None, ["vision"])["vision"].get("vision")
        found.append(
            np.zeros(round(extractor.settings.face_rate * duration_of(recording)))
            if rows is None
            else rows.any(axis=1)
        )
    print(f"Faces: {np.mean([each.any() for each in found]):.1%} of clips, {np.concatenate(found).mean():.1%} frames")


def measure_words(extractor, clips):
    """MOSI's transcripts have no punctuation, not even apostrophes. Whisper's own normaliser also drops fillers."""
    heard = [extractor(recording, None, ["words"])["words"]["text"] for recording, _ in clips]
    for name, normalise in {"as written": str.lower, "normalised": extractor.whisper.tokenizer.normalize}.items():
        errors = [
            word_errors(*(normalise(re.sub(r"[^\w ]", "", text.replace("-", " "))).split() for text in (guess, said)))
            for guess, (_, said) in zip(heard, clips, strict=True)
        ]
        totals = np.sum(errors, axis=0)
        overall, without_worst = np.divide(*totals), np.divide(*totals - max(errors))
        print(f"Word error rate, {name}: {overall:.1%}; without the worst clip {without_worst:.1%}")


def main():
    measures = {"speed": measure_speed, "faces": measure_faces, "words": measure_words}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--whisper", help="for both the voice and the words, in place of the defaults")
    parser.add_argument("--face-encoder", default=ExtractorSettings.face_encoder)
    parser.add_argument("--every", type=int, default=1, help="take every nth clip")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    table = pd.read_csv(options.folder / "label.csv", dtype=str)
    paths = [options.folder / "Raw" / row.video_id / f"{row.clip_id}.mp4" for row in table.itertuples()]
    clips = [(Recording(path), text) for path, text in zip(paths, table.text, strict=True) if path.exists()]
    whisper = dict.fromkeys(["voice_encoder", "transcriber"], options.whisper) if options.whisper else {}
    settings = ExtractorSettings(face_encoder=options.face_encoder, **whisper)
    measures[options.measure](Extractor(settings, PARTS, "cpu", times_words=False), clips[:: options.every])


if __name__ == "__main__":
    main()
