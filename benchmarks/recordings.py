"""With a model trained on recordings: how far the file format moves a score, and the memory that an hour takes.

Usage: python benchmarks/recordings.py formats|memory MODEL FOLDER, where FOLDER holds recordings of speech.
"""

import argparse
import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from itertools import cycle
from pathlib import Path

import av
import numpy as np
import transformers

from mm_bert.media.decoding import read_sound
from mm_bert.media.recording import SAMPLE_RATE, Recording, is_media_file

# The suffix, codec, rate and layout. The first is the reference.
FORMATS = [
    ("wav", "pcm_s16le", 16000, "mono"),
    ("wav", "pcm_s16le", 44100, "stereo"),
    ("flac", "flac", 48000, "mono"),
    ("mp3", "libmp3lame", 44100, "stereo"),
    ("opus", "libopus", 48000, "mono"),
    ("m4a", "aac", 44100, "stereo"),
    ("mp4", "aac", 48000, "mono"),
    ("mov", "aac", 32000, "stereo"),
    ("webm", "libopus", 48000, "stereo"),
    ("wav", "pcm_s16le", 8000, "mono"),
]


def write(path, sounds, codec, rate, layout):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        written = 0
        for sound in sounds:
            frame = av.AudioFrame.from_ndarray(np.tile(sound, (stream.layout.nb_channels, 1)), "fltp", layout)
            frame.sample_rate, frame.time_base, frame.pts = SAMPLE_RATE, Fraction(1, SAMPLE_RATE), written
            written += len(sound)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def scorer_of(model):
    transformers.logging.set_verbosity_error()
    return transformers.pipeline("multimodal-sentiment", model=model)


def compare_formats(model, files, scratch):
    scorer, sounds = scorer_of(model), [read_sound(Recording(file)) for file in files[:: len(files) // 12][:12]]
    reference = None
    print("| Format | Mean change of the score | Largest |\n|---|---|---|")
    for suffix, *encoding in FORMATS:
        paths = [write(scratch / f"{index}.{suffix}", [sound], *encoding) for index, sound in enumerate(sounds)]
        # With one transcript for all, only the voice can move a score.
        scores = np.array([each["score"] for each in scorer([{"path": path, "text": "listen"} for path in paths])])
        reference = scores if reference is None else reference
        changes = abs(scores - reference)
        print(
            f"| {suffix}, {encoding[1]} Hz, {encoding[2]} | {changes.mean():.3f} | {changes.max():.3f} |", flush=True
        )


def lasting(files, minutes):
    left = minutes * 60 * SAMPLE_RATE
    for file in cycle(files):
        sound = read_sound(Recording(file))[:left]
        yield sound
        if (left := left - len(sound)) == 0:
            return


def peak_while_scoring(model, path):
    utterances = scorer_of(model)(path)["utterances"]
    return len(utterances), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def compare_lengths(model, files, scratch):
    print("| Minutes | Utterances | Peak memory, GB |\n|---|---|---|")
    for minutes in (6, 60):
        path = write(scratch / "long.flac", lasting(files, minutes), "flac", SAMPLE_RATE, "mono")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            utterances, peak = pool.submit(peak_while_scoring, model, path).result()
        print(f"| {minutes} | {utterances} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    checks = {"formats": compare_formats, "memory": compare_lengths}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checks[options.check](options.model, sorted(filter(is_media_file, options.folder.rglob("*"))), Path(folder))
