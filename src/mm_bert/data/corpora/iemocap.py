"""IEMOCAP as it is released: a folder for each session, with each dialogue's labels and words in text files."""

import re
from pathlib import Path

from ...errors import InputError
from ...files.text import read_text
from ..corpus import Corpus, ReadOptions
from ..tables.table import read_clips
from ..tables.table_files import table_of_records

# As in "[6.2901 - 8.2357]  Ses01F_impro01_F000  neu  [2.5000, 2.5000, 2.5000]". The other lines are single votes.
RATED_TURN = re.compile(
    r"^\[([\d.]+)[\d. -]+\]\s+(\S+_[FM]\d+)\s+(\w+)\s+\[([\d.]+), *([\d.]+), *([\d.]+)\]", re.MULTILINE
)
SPOKEN_TURN = re.compile(r"^(\S+) \[[\d.-]+\]:(.*)", re.MULTILINE)


def evaluation_files(folder: Path) -> list[Path]:
    """Of the whole release, or of one session."""
    patterns = (f"{session}dialog/EmoEvaluation/Ses*.txt" for session in ("Session*/", ""))
    return sorted(file for pattern in patterns for file in folder.glob(pattern))


def read_iemocap(folder: Path, options: ReadOptions) -> Corpus:
    records, files = [], []
    for file in evaluation_files(folder):
        session = file.parents[2]
        transcript = session / "dialog/transcriptions" / file.name
        files += [file, file.parent, transcript]
        words = dict(SPOKEN_TURN.findall(read_text(transcript))) if transcript.is_file() else {}
        if not (turns := RATED_TURN.findall(read_text(file))):
            raise InputError(f"{file} has no line with a turn's times, id and emotion, as IEMOCAP's files have.")
        for start, turn, emotion, *ratings in turns:
            recording = session / "sentences/wav" / file.stem / f"{turn}.wav"
            record = {"id": turn, "text": words.get(turn), "emotion": emotion, "dialogue": file.stem, "turn": start}
            # The F in Ses01F says who wore the markers. The letter of the turn says who speaks.
            record["speaker"] = turn[:5] + turn.rpartition("_")[2][0]
            record["path"] = recording.relative_to(folder).as_posix()
            record |= zip(("valence", "activation", "dominance"), ratings, strict=True)
            records.append((f"{file.name}, {turn}", record))
    corpus = read_clips(table_of_records("IEMOCAP table", records), folder / folder.name, options)
    corpus.files += [*files, *(folder / f"Session{number}" for number in range(1, 6))]
    return corpus
