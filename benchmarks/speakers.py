"""How well speakers are told apart, and what that costs.

Usage: python benchmarks/speakers.py calls|alone|meetings|folders|cost DATA. DATA holds mosi/Raw/<video>/<clip>.mp4,
ravdess/clips.csv, nemo/clips.csv, and meetings/<name>.opus with meetings/reference/<name>.rttm.
"""

import argparse
import multiprocessing
import resource
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import combinations, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from recordings import write
from turns import quieten

import mm_bert
from mm_bert.data.splits import hold_out
from mm_bert.media.decoding import duration_of, read_sound
from mm_bert.media.degrading import over_a_telephone
from mm_bert.media.extractor import Extractor
from mm_bert.media.recording import SAMPLE_RATE, Recording, as_waveform
from mm_bert.media.settings import ExtractorSettings
from mm_bert.media.speakers.voiceprints import group_voiceprints, voiceprint
from mm_bert.media.subtitles import read_turns
from mm_bert.media.utterances import stretches_of

CALLS, TURNS, LONGEST_GAP = 30, 12, 0.3
FIRST_ACTOR = 11  # the settings were chosen on the actors before
LONGEST_CLIP = 30  # seconds; MOSI has one faulty clip that is longer
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CONDITIONS = {"as recorded": lambda sound: sound, "telephone": over_a_telephone}
EXTRACTOR = Extractor(ExtractorSettings(), [])


@cache
def sound_of(file):
    return read_sound(Recording(file))


def trimmed(sound):
    """Without the silence at its ends, which would make the gaps longer than they are said to be."""
    power = np.square(sound[: len(sound) // 160 * 160]).reshape(-1, 160).mean(axis=1)
    loud = np.flatnonzero(power > power.max() * 10**-3.5)
    return sound[160 * loud[0] : 160 * (loud[-1] + 1)]


def reviewers(data):
    videos = [sorted(video.glob("*.mp4"), key=lambda file: int(file.stem)) for video in data.glob("mosi/Raw/*/")]
    return [[file for file in files if duration_of(Recording(file)) < LONGEST_CLIP] for files in sorted(videos)]


def table_of(folder):
    table = pd.read_csv(folder / "clips.csv")
    table["file"] = [folder / path for path in table["path"]]
    return table[table["speaker"] >= f"Actor_{FIRST_ACTOR}"] if folder.name == "ravdess" else table


def joined(turns, gaps):
    """A call in which two speakers alternate, and who speaks when."""
    sounds, truth, start = [], Annotation(), 0
    for number, (file, gap) in enumerate(zip(turns, gaps, strict=True)):
        sound = trimmed(sound_of(file))
        truth[Segment(start, start + len(sound) / SAMPLE_RATE)] = number % 2
        sounds.append(np.pad(sound, (0, round(gap * SAMPLE_RATE))))
        start += len(sounds[-1]) / SAMPLE_RATE
    return np.concatenate(sounds), truth


def calls_of(speakers, generator, turns=TURNS):
    """`speakers` holds each one's files."""
    for pair in generator.permutation(list(combinations(range(len(speakers)), 2)))[:CALLS]:
        sides = [generator.choice(speakers[speaker], turns // 2, replace=False) for speaker in pair]
        yield joined(np.column_stack(sides).ravel(), generator.uniform(0, LONGEST_GAP, turns))


def calm_and_angry(table, generator):
    files = table.groupby(["speaker", "emotion"])["file"].agg(list)
    for _ in range(CALLS):
        pair = zip(generator.choice(table["speaker"].unique(), 2, replace=False), ["calm", "angry"], strict=True)
        sides = [generator.choice(files[side], TURNS // 2, replace=False) for side in pair]
        yield joined(np.column_stack(sides).ravel(), [LONGEST_GAP] * TURNS)


def diarised(sound, speakers=None):
    """The utterances that would be scored."""
    found = Annotation()
    for each in stretches_of(Recording(as_waveform(sound, SAMPLE_RATE)), None, EXTRACTOR, speakers=speakers):
        found[Segment(each.recording.start, each.recording.end or len(sound) / SAMPLE_RATE)] = each.speaker or "one"
    return found


def errors(truth, found, end, **options):
    return DiarizationErrorRate(**options)(truth, found, uem=Timeline([Segment(0, end)]), detailed=True)


def right_share(calls, found):
    """Of the turns' time that lies in an utterance, and of all of it. The rest is mostly pauses within turns."""
    pairs = zip(calls, found, strict=True)
    total = pd.DataFrame(errors(truth, each, len(sound) / SAMPLE_RATE) for (sound, truth), each in pairs).sum()
    right = total["correct"]
    return f"{right / (right + total['confusion']):.1%} ({right / total['total']:.1%})"


def check_calls(data):
    generator, ravdess, videos = np.random.default_rng(0), table_of(data / "ravdess"), reviewers(data)
    sets = {
        "Two MOSI reviewers": list(calls_of(videos, generator)),
        "Two RAVDESS actors": list(calls_of(ravdess.groupby("speaker")["file"].agg(list).tolist(), generator)),
        "A calm and an angry actor": list(calm_and_angry(ravdess, generator)),
    }
    print(
        "| Calls | Sound | One speaker | Default | --speakers 2 | Two found | Twelve utterances |\n" + "|---" * 7 + "|"
    )
    for name, calls in sets.items():
        for condition, change in CONDITIONS.items():
            one, found, two = ([diarised(change(sound), count) for sound, _ in calls] for count in (1, None, 2))
            shares = " | ".join(right_share(calls, each) for each in (one, found, two))
            counts = sum(len(each.labels()) == 2 for each in found), sum(len(each) == TURNS for each in found)
            print(f"| {name} | {condition} | {shares} | {counts[0]} of {len(calls)} | {counts[1]} |", flush=True)


def check_alone(data):
    videos, ravdess = reviewers(data), table_of(data / "ravdess")
    for condition, change in CONDITIONS.items():
        counts = [len(diarised(change(np.concatenate(list(map(sound_of, files))))).labels()) for files in videos]
        print(f"One reviewer alone, {condition}: one speaker in {counts.count(1)} of {len(counts)} videos")
    for name, files in {"MOSI": np.concatenate(videos), "RAVDESS": ravdess["file"]}.items():
        counts = [len(diarised(sound_of(file)).labels()) for file in files]
        print(f"Single {name} clips that stay one speaker's: {counts.count(1)} of {len(counts)}")


def check_meetings(data):
    print(
        "| Sound | Speakers | Error | Missed | False alarm | Confusion | With a collar, no overlap |\n"
        + "|---" * 7
        + "|"
    )
    for condition, change in CONDITIONS.items():
        for name, count in {"one": 1, "default": None}.items():
            strict, lenient = [], []
            for file in sorted(data.glob("meetings/*.opus")):
                truth, sound = Annotation(), change(sound_of(file))
                [turns] = read_turns(file.parent / "reference" / f"{file.stem}.rttm").values()
                for track, turn in enumerate(turns):
                    truth[Segment(turn.start, turn.end), track] = turn.speaker
                found, end = diarised(sound, count), len(sound) / SAMPLE_RATE
                strict.append(errors(truth, found, end))
                lenient.append(errors(truth, found, end, collar=0.5, skip_overlap=True))
            kinds, totals = ["missed detection", "false alarm", "confusion"], map(pd.DataFrame, (strict, lenient))
            parts, lenient_parts = (total[kinds].sum() / total["total"].sum() for total in totals)
            shares = " | ".join(f"{share:.1%}" for share in (parts.sum(), *parts, lenient_parts.sum()))
            print(f"| {condition} | {name} | {shares} |", flush=True)


def check_folders(data):
    """The leak is the share of a test clip's speaker's clips that are in training, over twenty draws of the splits."""
    tables = {name: table_of(data / name) for name in ("ravdess", "nemo")}
    rows = [(file, file.parent.name, "") for files in reviewers(data) for file in files]
    tables["mosi"] = pd.DataFrame(rows, columns=["file", "speaker", "emotion"])
    print("| Clips | Speakers | Groups | Leak by file | Leak by voice | Left for training |\n" + "|---" * 6 + "|")
    for name, table in tables.items():
        voices = [
            voiceprint(sound_of(file), EXTRACTOR.find_speech, EXTRACTOR.speaker_encoder) for file in table["file"]
        ]
        table = table[[voice is not None for voice in voices]]
        groups = group_voiceprints(np.stack([each for each in voices if each is not None]), list(table["emotion"]))
        leaks = []
        for units in (table["file"].map(str), pd.Series(groups, table.index).map(str)):
            draws = [units.map(hold_out(Counter(units), ["validation", "test"], seed)) for seed in range(20)]
            in_training = [splits.isna().groupby(table["speaker"]).transform("mean") for splits in draws]
            leaks.append(
                np.mean([share[splits == "test"].mean() for share, splits in zip(in_training, draws, strict=True)])
            )
        counts = f"{table['speaker'].nunique()} | {len(set(groups))}"
        print(f"| {name} | {counts} | {leaks[0]:.0%} | {leaks[1]:.0%} | {np.mean(in_training):.0%} |", flush=True)


def long_call(data, minutes, file):
    """Four reviewers take turns."""
    turns, left = [], minutes * 60 * SAMPLE_RATE
    for clip in cycle(np.column_stack([files[:12] for files in reviewers(data)[:4]]).ravel()):
        turns.append(sound_of(clip)[:left])
        if (left := left - len(turns[-1])) == 0:
            return write(file, turns, "pcm_s16le", SAMPLE_RATE, "mono")


def peak_while_cutting(file):
    start = time.process_time()
    speakers = {each.speaker for each in stretches_of(Recording(file), None, EXTRACTOR)}
    return len(speakers), time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def check_cost(data, scratch):
    """Memory is that of cutting alone. What follows holds only a few utterances at a time, whatever the length."""
    predictor, file = mm_bert.Predictor.from_pretrained(CLASSIFIER), long_call(data, 3, scratch / "call.wav")
    predictor([long_call(data, 1, scratch / "warm.wav")])
    print("| 3 minutes, to scores | Utterances | Seconds | Core-seconds |\n" + "|---" * 4 + "|")
    for name, count in {"--speakers 1": 1, "default": None}.items():
        start = np.array([time.perf_counter(), time.process_time()])
        [result] = predictor([file], speakers=count)
        seconds, core_seconds = np.array([time.perf_counter(), time.process_time()]) - start
        print(f"| {name} | {len(result.utterances)} | {seconds:.1f} | {core_seconds:.1f} |", flush=True)
    print("\n| Minutes, cutting alone | Speakers found | Core-seconds | Peak memory, MB |\n" + "|---" * 4 + "|")
    for minutes in (10, 120):
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            speakers, seconds, peak = pool.submit(peak_while_cutting, long_call(data, minutes, file)).result()
        print(f"| {minutes} | {speakers} | {seconds:.1f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["calls", "alone", "meetings", "folders", "cost"])
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    quieten()
    with TemporaryDirectory() as folder:
        checks = {"calls": check_calls, "alone": check_alone, "meetings": check_meetings, "folders": check_folders}
        checks.get(options.check, partial(check_cost, scratch=Path(folder)))(options.data)
