"""Joins the scored rows of a table of turns into conversations, as if each were a recording."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...data.access import column_of
from ...data.conversations import Place, in_order, place_of
from ...data.corpus import TURN_COLUMNS, SourceClip
from ...data.tables.turns import span_in
from ...data.wholes import Wholes
from ...files.typed_values import as_text
from ..prediction import Prediction, whole_of
from .sources import ClipsJob


class Turn(NamedTuple):
    result: Prediction
    speaker: str | None
    row: SourceClip | None


def joined_turns(job: ClipsJob, results: Sequence[Prediction]) -> list[tuple[Prediction, dict[str, Any]]]:
    """Each conversation's result, with the cells that describe it. A row with no conversation is one by itself."""
    wholes = Wholes(job.clips)
    columns = (wholes.of_firsts(column_of(job.clips, name)) for name in TURN_COLUMNS)
    turns, places = [], []
    for name, result, *cells in zip(wholes.ids, results, *columns, strict=True):
        clip = dict(zip(TURN_COLUMNS, cells, strict=True))
        turns.append(Turn(result, clip["speaker"], job.rows.get(name)))
        places.append(place_of(clip) or Place(f"row {name}", None, None))
    conversations = {places[each[0]].conversation: [turns[index] for index in each] for each in in_order(places)}
    rows = [[turn.row.cells if turn.row else {} for turn in own] for own in conversations.values()]
    shared = [name for name in rows[0][0] if all(len({as_text(row.get(name)) for row in own}) == 1 for own in rows)]
    return [
        (whole_of(_utterances(own), own[0].result.target, id=name), {key: cells[0].get(key) for key in shared})
        for (name, own), cells in zip(conversations.items(), rows, strict=True)
    ]


def _utterances(turns: Sequence[Turn]) -> list[Prediction]:
    """They have times only if all do, and if each speaker's are times in one recording."""
    utterances, spellings, files = [], dict[str, str](), defaultdict(set)
    for result, speaker, row in turns:
        start, end = (row and (row.interval or span_in(row.cells))) or (None, None)
        for each in result.utterances or [replace(result, id=None, start=start, end=end, speaker=speaker)]:
            name = each.speaker and spellings.setdefault(each.speaker.casefold(), each.speaker)
            utterances.append(replace(each, speaker=name))
            files[name].add(row and row.recording and row.recording.file)
    if all(each.start is not None for each in utterances) and all(len(each) < 2 for each in files.values()):
        return utterances
    return [replace(each, start=None, end=None) for each in utterances]
