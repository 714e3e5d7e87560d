"""Recordings as conversations: a table of their turns, a call's channels, and a file of their utterances."""

import json

import numpy as np
import pytest
import torch
from support.models import assert_close
from support.recordings import SPEECH, silence, write_recording

import mm_bert
from mm_bert.data.access import column_of
from mm_bert.media.settings import METHOD

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")


@pytest.fixture(scope="module")
def model(backbone, extractors, tmp_path_factory):
    """It reads words, and earlier turns move its scores."""
    folder = tmp_path_factory.mktemp("model")
    turns = [{"text": "good", "label": 1.0, "conversation": "a"}, {"text": "bad", "label": -1.0, "conversation": "a"}]
    model, processor = mm_bert.new_model(turns, backbone=backbone, modalities="text")
    model.turn_layer.bias.copy_(torch.tensor([0, 0.1, 0.3, 0]))  # own, same, other, previous
    processor.extractors = extractors | {"method": METHOD}
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.fixture
def call(tmp_path):
    """The sides take turns: left, right, left."""
    speech = np.concatenate([SPEECH, silence(4)])
    sides = [np.concatenate([speech, 0 * speech, speech]), np.concatenate([0 * speech, speech, 0 * speech])]
    return write_recording(tmp_path / "call.wav", np.stack(sides))


def lines_of(out):
    return [json.loads(line) for line in out.splitlines()]


def test_a_calls_channels_are_one_conversation(cli, model, call):
    left, right = lines_of(cli("predict", model, call, "--channel", "each")[1])
    assert (left["channel"], right["channel"]) == (0, 1)
    said = [left["utterances"][0], *right["utterances"], left["utterances"][1]]
    turns = [
        {"text": each["text"], "conversation": "a", "speaker": side} for each, side in zip(said, "LRL", strict=True)
    ]
    expected = mm_bert.Predictor.from_pretrained(model)(turns)
    assert_close([each["score"] for each in said], [each.scores for each in expected])
    assert expected[1].scores - expected[1].scores_alone == pytest.approx(0.3, abs=1e-4)


def test_the_rows_of_a_table_of_recordings_are_joined(cli, model, call):
    rows = ["call.wav,0,4,Ann,good", "call.wav,6,9,Bo,bad", "call.wav,13,15,Ann,bad film"]
    (table := call.with_name("turns.csv")).write_text("\n".join(["path,start,end,speaker,text", *rows]))
    lines = lines_of(cli("predict", model, table, "--by-speaker")[1])
    assert [(each["id"], each["speaker"], each["talk_time"]) for each in lines] == [
        ("call.wav", "Ann", 6),
        ("call.wav", "Bo", 3),
    ]
    assert lines[1]["worst"]["start"] == 6


def test_a_labelled_file_of_utterances_is_read_as_conversations(cli, model, call):
    output = call.with_name("scores.csv")
    assert cli("predict", model, call, "--channel", "each", "--utterances", "--output", output)[0] == 0
    header, *lines = output.read_text(encoding="utf-8-sig").splitlines()
    output.write_text("\n".join([f"{header},label", *(f"{line},1" for line in lines)]))
    clips = mm_bert.load_dataset(output)["train"]
    assert column_of(clips, "conversation") == [str(call)] * 3 and column_of(clips, "turn") == [0, 2, 1]
    assert column_of(clips, "speaker") == ["Channel 0", "Channel 0", "Channel 1"]
