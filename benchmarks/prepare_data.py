"""Writes the tables that the benchmarks read, from the corpora as they are published. docs/results.md has the sources.

Usage: python benchmarks/prepare_data.py ravdess|nemo FOLDER. Each table is written into FOLDER.
"""

import argparse
from pathlib import Path

import pandas as pd

from mm_bert.media.recording import media_files_in

# RAVDESS's codes. Surprise, 8, has no clear sentiment and is left out.
EMOTIONS = {1: "neutral", 2: "calm", 3: "happy", 4: "sad", 5: "angry", 6: "fearful", 7: "disgust"}
SENTIMENTS = {"neutral": (0, 0), "calm": (1, 1), "happy": (2, 3)}  # at normal and at strong intensity; else -2 and -3
SENTENCES = {1: "Kids are talking by the door", 2: "Dogs are sitting by the door"}
ACTORS = {"train": range(1, 15), "validation": range(15, 17), "test": range(17, 21)}


def ravdess(folder):
    """From the speech recordings in audio/, and OpenFace's table for each one's video in openface/."""
    clips = []
    for file in media_files_in(folder / "audio"):
        _, _, code, intensity, sentence, _, actor = map(int, file.stem.split("-"))
        split = next((name for name, actors in ACTORS.items() if actor in actors), None)
        if split and (emotion := EMOTIONS.get(code)):
            clip = {"path": file.relative_to(folder).as_posix(), "text": SENTENCES[sentence]}
            clip |= {"label": SENTIMENTS.get(emotion, (-2, -3))[intensity - 1], "speaker": f"Actor_{actor:02}"}
            clips.append(clip | {"emotion": emotion, "split": split})
    write(clips, folder / "clips.csv")
    # A video's name differs from its sound's only in the first code.
    if tables := {file.stem[2:]: file for file in (folder / "openface").rglob("01-*.csv")}:
        frames = {
            clip["path"]: pd.read_csv(tables[Path(clip["path"]).stem[2:]], skipinitialspace=True) for clip in clips
        }
        write(
            [{"path": path, **each.filter(regex=r"^AU\d+_[rc]$").mean().round(4)} for path, each in frames.items()],
            folder / "face.csv",
        )


def nemo(folder):
    """Every sixth sentence, in five emotions, from data.tsv and samples/."""
    table = pd.read_csv(folder / "data.tsv", sep="\t")
    sentences = table["file_id"].str.extract(r"_(\d+)\.wav$")[0].astype(int)
    table = table[(sentences % 6 == 0) & ~table["emotion"].str.startswith("surprise")]
    columns = {"path": "samples/" + table["file_id"], "text": table["raw_text"]}
    columns |= {"emotion": table["emotion"], "speaker": table["speaker_id"]}
    write(columns, folder / "clips.csv")


def write(rows, file):
    table = pd.DataFrame(rows)
    table.to_csv(file, index=False, mode="x")
    print(f"{file}: {len(table)} rows")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=("ravdess", "nemo"))
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    {"ravdess": ravdess, "nemo": nemo}[options.corpus](options.folder)
