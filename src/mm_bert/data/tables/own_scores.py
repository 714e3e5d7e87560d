"""Keeps the scores that mm_bert wrote from being taken for labels, which would teach a model its own guesses."""

import re
from collections.abc import Sequence

from ...files.typed_values import as_text
from .headers import HEADERS, plain, words_in
from .table_files import Table

REMARKS = {"missing", "warnings", "problem"}  # `predict` writes these after the scores
PRINTED_PARTS = {"probabilities", "utterances"}  # beside these, `label` is the guess that `predict` printed
OF_A_SPEAKER = re.compile(r"talktime|negativeshare|change|worst.*")  # the figures of --by-speaker
LABEL_WORDS = {*HEADERS["label"], "rating", "stars", "truth", "true", "gold", "human", "correct", "annotation"}
COMPUTED = re.compile(r"-?\d+[.,]\d{5,}")  # nobody types so many decimals


def set_own_columns_aside(table: Table, name: str) -> None:
    """They are then used only where the user names them. It goes by the headers, which outlast a spreadsheet."""
    header = {plain(each): each for each in table.header}
    scores = [each for each in table.header if words_in(each)[:1] == ["score"]]
    has_parts = not PRINTED_PARTS.isdisjoint(header) or header.keys() >= {"talktime", "worst"}
    is_printed = has_parts and bool(header.keys() & {"score", "labels", "scores"})
    guesses = [header[key] for key in ("label", "labels") if is_printed and key in header]
    has_remarks = len(REMARKS & header.keys()) > 1
    is_by_speaker = (is_printed or has_remarks) and header.keys() >= {"speaker", "talktime"}
    figures = [each for key, each in header.items() if is_by_speaker and OF_A_SPEAKER.fullmatch(key)]
    others = [each for each in table.header if each not in [*scores, *guesses, *figures] and _may_be_labels(each)]
    if not is_printed and not (scores and (has_remarks or "prediction" in header or _are_guesses(table, scores))):
        return
    if not (is_printed or has_remarks or others or "prediction" in header):  # they are the only labels, so are meant
        return

    table.reserved |= {*scores, *guesses, *figures}
    table.reserved |= {header[key] for key in (*REMARKS, "prediction") if key in header}
    guess = repr((guesses or scores or ["scores"])[0])
    likely = others or [each for each in table.header[::-1] if each not in table.reserved]
    table.label_doubt = (
        f"{name} seems to hold a model's own guesses in {guess}, so that is not taken for the label. Name the column "
        f"of labels, as in --columns 'label={likely[0] if likely else 'NAME'}'."
    )
    # `evaluate` writes the labels that it was given. A second column of labels may be their correction.
    if [plain(each) for each in table.header[:3]] == ["id", "text", "label"] and len(others) > 1:
        table.reserved |= set(others)
        table.label_doubt = (
            f"{name} has the labels that a model was scored against in {others[0]!r}, and others in {others[1]!r}. "
            f"Choose with --columns 'label={others[0]}' or --columns 'label={others[1]}'."
        )
    if (has_remarks or is_printed) and "id" in header:
        _name_parts(table, header, is_by_speaker)


def _may_be_labels(header: str) -> bool:
    return not LABEL_WORDS.isdisjoint(words_in(header))


def _are_guesses(table: Table, scores: Sequence[str]) -> bool:
    """For a table whose other columns of ours were deleted. Averaged ratings have long decimals too, but repeat."""
    index = table.header.index(scores[0])
    cells = [text for _, cells in table.rows if (text := as_text(cells[index]))]
    is_computed = len({cell for cell in cells if COMPUTED.fullmatch(cell)}) > len(cells) / 2
    return is_computed or {"id", "transcript"} <= set(map(plain, table.header[:3]))


def _name_parts(table: Table, header: dict[str, str], is_by_speaker: bool) -> None:
    """With --utterances, --by-speaker or --channel each, several rows have one recording's id. That is their group."""
    index, are_turns = table.header.index(header["id"]), not is_by_speaker and header.keys() >= {"speaker", "start"}
    if are_turns or is_by_speaker:
        table.reserved.add(header["speaker"])  # it holds within one recording, and is often empty
    if is_by_speaker:
        table.usual_roles["conversation"] = ""  # a row is all that somebody said, and no turn
    if len({as_text(cells[index]) for _, cells in table.rows}) == len(table.rows):
        return
    keys = ("speaker" if is_by_speaker else "start", "channel")
    parts = [index, *(table.header.index(header[key]) for key in keys if key in header)]
    table.header = [*table.header, "utterance id"]
    table.rows = [
        (place, [*cells, "@".join(filter(None, (as_text(cells[each]) for each in parts)))])
        for place, cells in table.rows
    ]
    table.usual_roles |= {"id": "utterance id", "group": header["id"]}
    if are_turns:
        table.usual_roles["conversation"] = header["id"]
