"""Takes speakers, videos and labels from the names of clips."""

import re
from pathlib import PurePosixPath

from ...errors import InputError
from ...media.recording import is_media_file
from ...targets.classes import Classes
from ..corpus import Corpus, ReadOptions, SourceClip
from ..splits import split_of
from .label_cells import read_labels

SEGMENT_OF_VIDEO = re.compile(r"(.+?)(?:\[\d+\]|\$_\$\d+)")  # as CMU's SDK and MMSA write ids
NUMBERED_PART = re.compile(r"(.+?)[\W_]+[^\W_]*\d\W*")  # as in call7_12 or Ses01F_impro01_F000
FEWEST_GROUPS = 3  # one for each split


class UnfitPattern(InputError):
    """A pattern finds nothing in the name of a clip."""

    def __init__(self, what: str, pattern: str, name: str) -> None:
        super().__init__(f"--{what}-pattern {pattern!r} finds no {what} in {name!r}.")
        self.what, self.name = what, name


def apply_patterns(corpus: Corpus, options: ReadOptions) -> None:
    if pattern := options.speaker_pattern:
        for clip, speaker in zip(corpus.clips, _find_all(corpus, pattern, "speaker"), strict=True):
            clip.group = speaker
        _record(corpus, "speaker_pattern", "group", pattern)
    if pattern := options.label_pattern:
        corpus.task = options.task or Classes.task  # codes such as 05 are classes too
        places = [f"The label in the name of clip {clip.id!r}" for clip in corpus.clips]
        labels = read_labels(_find_all(corpus, pattern, "label"), places, corpus.task)
        for clip, label in zip(corpus.clips, labels, strict=True):
            clip.label = label
        corpus.label_columns, corpus.label_names = [], []
        _record(corpus, "label_pattern", "label", pattern)


def _find_all(corpus: Corpus, pattern: str, what: str) -> list[str]:
    """A group that is called `what` counts, or else the first group, or else the whole match."""
    try:
        finder = re.compile(pattern)
    except re.error as error:
        raise InputError(f"--{what}-pattern is not a regular expression: {error}.") from error
    group = finder.groupindex.get(what, min(finder.groups, 1))

    def find(clip: SourceClip) -> str:
        path = (clip.keys[0] if clip.keys else clip.id).replace("\\", "/")
        # The file that was found comes first, since an upload's name has a prefix.
        file = [clip.recording.file.name] if clip.keys and clip.recording and clip.recording.file else []
        for name in (*file, path.rpartition("/")[2], path):
            if (match := finder.search(name)) and match[group]:
                return match[group]
        raise UnfitPattern(what, pattern, path)

    return list(map(find, corpus.clips))


def _record(corpus: Corpus, option: str, role: str, pattern: str) -> None:
    corpus.options_taken.add(option)
    if corpus.columns:
        corpus.columns.used[role] = pattern
        corpus.columns.doubts.pop(role, None)


def videos_named_by(cells: list[str]) -> list[str] | None:
    """The video of each id, if most have the form video[3]. Any other id is a video of its own."""
    matches = [SEGMENT_OF_VIDEO.fullmatch(cell) for cell in cells]
    if sum(map(bool, matches)) <= len(cells) / 2:
        return None
    return [match[1] if match else cell for match, cell in zip(matches, cells, strict=True)]


def doubt_about_ids(table: str, column: str, ids: list[str]) -> str | None:
    """Ids such as call7_1 and call7_2 may name what their clips have in common."""
    stems = [str(PurePosixPath(each).with_suffix("")) if is_media_file(each) else each for each in ids]
    starts = [match[1] for stem in stems if (match := NUMBERED_PART.fullmatch(stem)) and not split_of(match[1])]
    if len(starts) <= len(ids) / 2 or not FEWEST_GROUPS <= len(set(starts)) <= len(starts) / 1.5:
        return None
    example = next(each for each in ids if each.startswith(starts[0]))
    pattern = r"^(.+?)[\W_]+[^\W_]*\d\W*" + (r"\.\w+$" if stems != ids else "$")
    return (
        f"{table} has no column for the group, and the ids in {column!r} may start with a video or speaker, such as "
        f"{starts[0]!r} in {example!r}. If so, use --speaker-pattern '{pattern}'. If not, say that there is none: "
        "--columns group=."
    )
