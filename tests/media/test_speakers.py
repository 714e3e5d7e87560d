"""Who speaks in a recording. The encoder is a stand-in that tells the two test voices apart by their spectra."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal
from support.recordings import OTHER_VOICE, SPEECH, silence, write_recording

import mm_bert
from mm_bert import InputWarning
from mm_bert.media.extractor import Extractor
from mm_bert.media.recording import Recording, as_waveform
from mm_bert.media.settings import ExtractorSettings
from mm_bert.media.speakers import weights
from mm_bert.media.speakers.encoder import SpeakerEncoder
from mm_bert.media.utterances import stretches_of

ONE, TWO = "Speaker 1", "Speaker 2"
BRIEF = SPEECH[4000:24000], OTHER_VOICE[2667:22667]  # 1.25 s each


@pytest.fixture
def extractor(extractors):
    return Extractor(ExtractorSettings(**extractors), [])


def joined(turns, gap=0.3):
    return np.concatenate([part for turn in turns for part in (turn, silence(gap))])


def held(sound):
    return Recording(as_waveform(sound, 16000))


def in_band(sound, low, high):
    return 4 * signal.sosfilt(signal.butter(3, (low, high), "band", fs=16000, output="sos"), sound)


def speakers_in(recording, extractor, **options):
    return [each.speaker for each in stretches_of(recording, None, extractor, **options)]


@pytest.mark.parametrize(("voices", "silence_after"), [(BRIEF, 0), (BRIEF[::-1], 0), (BRIEF, 10)])
def test_twelve_turns_are_twelve_utterances(extractor, voices, silence_after):
    found = stretches_of(held(np.r_[joined(voices * 6), silence(silence_after)]), None, extractor)
    assert [each.speaker for each in found] == [ONE, TWO] * 6
    ends = np.cumsum([len(turn) / 16000 + 0.3 for turn in voices * 6]) - 0.15
    assert [each.recording.end for each in found[:-1]] == pytest.approx(ends[:-1], abs=0.3)


def test_a_change_of_speaker_needs_no_pause(extractor):
    first, second = np.tile(BRIEF[0], 4), np.tile(BRIEF[1], 4)
    row = replace(held(np.concatenate([silence(3), first, second])), start=3)
    before, after = stretches_of(row, None, extractor)
    assert (before.speaker, after.speaker) == (ONE, TWO)
    assert before.recording.end == after.recording.start == pytest.approx(8, abs=0.4)


def test_one_speaker_is_cut_only_in_a_long_recording(extractor):
    short, long = held(joined([SPEECH, SPEECH / 8] * 2, 1)), held(joined([SPEECH, SPEECH / 8] * 3, 1))
    assert stretches_of(short, None, extractor) == [(short, None, None)]
    assert len(found := speakers_in(long, extractor)) >= 6 and set(found) == {ONE}


def test_a_transcript_keeps_two_speakers_in_one_clip(extractor):
    call = held(joined(BRIEF * 6))
    assert stretches_of(call, "so good", extractor, speakers=2) == [(call, "so good", None)]


def test_the_number_of_speakers_can_be_fixed(extractor):
    call = held(joined([SPEECH, OTHER_VOICE] * 4, 1))
    assert speakers_in(call, extractor, speakers=1) == [ONE] * 8
    assert speakers_in(held(joined(BRIEF)), extractor) == [None]
    assert speakers_in(held(joined(BRIEF)), extractor, speakers=2) == [ONE, TWO]
    assert len(speakers_in(held(BRIEF[0]), extractor, speakers=50)) == 1
    assert speakers_in(held(silence(30)), extractor, speakers=2) == []


def test_a_call_goes_by_its_channels_before_its_voices(extractor, tmp_path):
    left, both = joined([BRIEF[0], 0 * BRIEF[0]] * 3), joined([BRIEF[0]] * 6)
    call = Recording(write_recording(tmp_path / "call.wav", np.stack([left, both - left]), rate=8000))
    assert speakers_in(call, extractor) == [ONE, TWO] * 3
    assert speakers_in(replace(call, start=3.1), extractor) == [ONE, TWO] * 2
    assert speakers_in(replace(call, channel=0), extractor, speakers=2) == [None]

    same_sides = write_recording(tmp_path / "same.wav", joined([SPEECH, OTHER_VOICE] * 2), stereo=True)
    assert speakers_in(Recording(same_sides), extractor) == [ONE, TWO] * 2


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        (["", "", "", ""], [ONE, TWO, ONE, TWO]),
        (["Ann", "Ann", "Ben", "Ben"], ["Ann", "Ann", "Ben", "Ben"]),
        (["Ann", "", "", ""], ["Ann", ONE, "Ann", ONE]),
        ([ONE, "", ONE, ""], [ONE, TWO, ONE, TWO]),
    ],
)
def test_subtitles_get_the_speakers_that_they_lack(extractor, tmp_path, named, expected):
    file = write_recording(tmp_path / "talk.wav", joined([np.resize(each, 64000) for each in BRIEF * 2], 1))
    cues = [
        f"00:{5 * number:02}.000 --> 00:{5 * number + 4:02}.000\n{f'<v {name}>' * bool(name)}line {number}"
        for number, name in enumerate(named)
    ]
    file.with_suffix(".vtt").write_text("\n\n".join(["WEBVTT", *cues]))
    assert speakers_in(Recording(file), extractor) == expected


def test_named_turns_need_no_encoder_and_stay_in_order(extractor, tmp_path, monkeypatch):
    monkeypatch.setattr(SpeakerEncoder, "forward", None)
    file = write_recording(tmp_path / "talk.wav", joined([SPEECH] * 2, 9))
    turns = [f"SPEAKER talk 1 {turn} <NA> <NA> {name} <NA> <NA>" for turn, name in [("0 24", "ann"), ("5 1", "ben")]]
    file.with_suffix(".rttm").write_text("\n".join(turns))
    assert speakers_in(Recording(file), extractor) == ["ann", "ben", "ann"]


def test_without_the_encoder_a_recording_is_cut_at_its_pauses(extractor, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "weights_file", lambda: tmp_path / "absent")
    monkeypatch.setattr(weights, "_installed", lambda: None)
    with pytest.warns(InputWarning, match="not told apart.*pip install --no-deps resemblyzer"):
        assert speakers_in(held(joined([SPEECH, OTHER_VOICE] * 4, 1)), extractor) == [None] * 8


def test_a_folder_with_no_speakers_is_split_by_voice(extractors, tmp_path):
    voices = {"low": SPEECH, "high": OTHER_VOICE, "nasal": in_band(SPEECH, 1200, 2000)}
    for name, sound in voices.items():
        for take in range(8):
            write_recording(tmp_path / ["calm", "angry"][take % 2] / f"{name}_{take}.wav", sound[200 * take :])

    def voices_by_split(**options):
        data = mm_bert.load_dataset(tmp_path, extractors=extractors, word_times=False, modalities="text", **options)
        return sorted(sorted({name.split("/")[1][:-6] for name in clips["id"]}) for clips in data.values())

    with pytest.warns(InputWarning, match="grouped by voice"):
        assert voices_by_split() == [["high"], ["low"], ["nasal"]]
    assert max(map(len, voices_by_split(columns={"group": ""}))) == 3
