"""Subtitles, Whisper's JSON and RTTM: what they say, and which of them goes with a recording."""

import html
import json
import random
from itertools import count

import pytest

from mm_bert import InputError, InputWarning, load_clips
from mm_bert.data.recognise import tables_in
from mm_bert.media.sidecars import read_sidecars
from mm_bert.media.subtitles import read_cues

SAVED_AS = [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r\r\n"), ("utf-8", "\r")]


def clock(seconds, mark):
    return f"00:{int(seconds // 60):02}:{seconds % 60:06.3f}".replace(".", mark)


def subtitles(suffix, cues):
    """A cue is its text, which then lasts 2 s, or its start, end and text."""
    mark, header = (",", "") if suffix == ".srt" else (".", "WEBVTT\n\n")
    timed = [(2 * at, 2 * at + 2, cue) if isinstance(cue, str) else cue for at, cue in enumerate(cues)]
    return header + "\n".join(
        f"{number}\n{clock(start, mark)} --> {clock(end, mark)}\n{text}\n"
        for number, (start, end, text) in enumerate(timed, start=1)
    )


@pytest.fixture
def read(tmp_path):
    """Reads a text, or cues in both formats, as each system would save them. All must agree."""

    def read_all(content, suffix=".vtt"):
        texts = {suffix: content} if isinstance(content, str) else {s: subtitles(s, content) for s in (".srt", ".vtt")}
        results = []
        for ending, text in texts.items():
            for encoding, newline in SAVED_AS:
                (file := tmp_path / f"call{ending}").write_bytes(text.replace("\n", newline).encode(encoding))
                results.append(read_cues(file))
        assert all(result == results[0] for result in results)
        return results[0]

    return read_all


def said(cues):
    return [(cue.speaker, cue.text) for cue in cues]


@pytest.mark.parametrize(
    "texts",
    [
        ["Terrible: that is my verdict.", "Awful: the food, the room, everything.", "Verdict: great"],
        ["Awful: the food, the room, the view."],
        ["Good: the food.", "Bad: the room.", "Good: the view.", "Bad: the price."],
        ["Room Service: terrible.", "Front Desk: rude, and slow."],
        ["Honestly: I hated it.", "We stayed a week.", "Seriously: I did."],
        ["We came at 10:30.", "The worst part: The bed.", "It broke.", "Warning: Do not go.", "We left."],
        ["Awful: The food.", "Great: The view.", "Dirty: The room."],
        ["Awful: The food."] * 12,
        ["Good: The food.", "Bad: The room.", "Good: The view.", "Bad: The price."],
        ["Love: The view.", "Hate: The bed."],
        ["Joy: The view.", "Anger: The bill.", "Disgust: The bath."],
        ["Very Bad: The food.", "Room Service: Terrible."],
        ["AWFUL: THE FOOD.", "GREAT: THE VIEW."],
        ["Schrecklich: Das Essen.", "Wunderbar: Die Aussicht."],
        ["糟糕：食物。", "很棒：风景。"],
        ["AWFUL: the food.", "GREAT: the view."],
        ["I <3 it (which is rare), and 2 < 3 > 1.", "The BBC (UK) & R&D --> good", "-5 degrees", "42"],
    ],
)
def test_words_stay_words(read, texts):
    assert said(read(texts)) == [(None, text) for text in texts]


@pytest.mark.parametrize(
    "turns",
    [
        [("Joy Example (she/her)", "Thank you."), ("Sample, Tom", "I am glad."), ("Élodie Exemple", "But it is late."),
         ("ana de souza", "I am sorry.")],
        [("Anna", "I love it."), ("Bob", "I hate it.")],
        [("Anna", "Awful: the food."), ("Bob", "Yes."), ("Anna", "and the room."), ("Dr. Tom Sample", "and more.")],
        [("Agent", "Hello."), ("+1 555 0100", "Is that an agent?"), ("Tom's iPhone", "Yes."), ("Agent", "I am.")],
        [("Anna", "Hello."), (None, "Awful: The food."), ("Bob", "Yes."), (None, "Oh."), ("Anna", "No."),
         ("Bob", "Why?")],
        [("Anna", "Hello."), ("Bob", "Yes."), (None, "Awful: the food."), ("Anna", "No.")],
        [("Anna", "Hello."), *[(None, f"Part {n}.") for n in range(4)], ("Bob", "Yes.")],
        [(None, "Who is it?"), ("ANNA", "It is me."), (None, "Oh."), (None, "Come in."), ("BOB", "And me.")],
        [("王伟", "你好。"), ("李娜", "很好。")],
        [("Anna", "Hello."), (None, "Awful: The food."), ("Bob", "Yes.")],
        [("Q", "How was it?"), ("A", "Awful.")],
        [("Zorvath", "Yes."), ("Quillop", "No.")] * 10,
        [("Speaker 1", "well, no.")],
    ],
)  # fmt: skip
def test_names_are_speakers(read, turns):
    assert said(read([f"{name}: {text}" if name else text for name, text in turns])) == turns


def test_each_voice_in_a_cue_keeps_its_words(read):
    both = [("Anna", "I love it"), ("Bob", "I hate it")]
    assert said(read(["<v Anna>I love it</v>\n<v Bob>I hate it</v>"])) == both
    assert said(read(["<v.loud Anna>I love\nit <v Bob>I hate it"])) == both
    assert said(read(["- ANNA: I love it\n- BOB: I hate it"])) == [(name.upper(), text) for name, text in both]
    assert said(read(["[Anna] I love it", "[Bob] I hate it"])) == both
    assert said(read(["- Yes.\n- No."])) == [(None, "Yes."), (None, "No.")]


def test_sounds_and_markup_are_no_words(read):
    cues = ["(LAUGHS)", ">> ANNA: hi", "♪ Happy joy ♪", "- [music]\n- [applause]", "[ANNA] hello", "[SPEAKER_00]: yes",
            "(sighs) So [door\nslams] bad. (laughs)", "[SOBS] No."]  # fmt: skip
    assert said(read(cues)) == [
        *[("ANNA", "hi"), (None, "Happy joy"), ("ANNA", "hello")],
        *[("SPEAKER_00", "yes"), (None, "So bad."), (None, "No.")],
    ]
    cues = ["I don&#39;t &amp; won&amp;#39;t&nbsp;", r"&gt;&gt; {\an8}hi\hthere\N<font color='red'>you</font>"]
    assert [cue.text for cue in read(cues)] == ["I don't & won't", "hi there you"]


def test_cues_that_break_the_formats_rules_are_read(read):
    text = (
        "WEBVTT\nKind: captions\n\nNOTE made by hand\nin May\n\nSTYLE\n::cue { color: red }\n\n"
        "intro\n00:00:00,000 --> 00:00:02,000 align:start\none\n\n"
        "00:02.000-->00:04.000\n\ntwo\n\nthree\n"
        "00:04.5 -> 00:06\nfour\n\n00:07.000 --> 00:07.000 five\n"
    )
    assert [cue[:3] for cue in read(text.replace("three\n", "three\n\n"))] == [
        *[(0, 2, "one"), (2, 4, "two three")],
        *[(4.5, 6, "four"), (7, 8, "five")],
    ]
    assert [cue.text for cue in read(subtitles(".srt", ["a", "7"]).replace("\n\n", "\n"), ".srt")] == ["a", "7"]
    assert [cue.text for cue in read(subtitles(".srt", ["a", "b"]).replace("\n", "\n\n"), ".srt")] == ["a", "b"]


def test_teams_counts_milliseconds_and_others_write_fractions(read):
    assert read("WEBVTT\n\n0:0:4.80 --> 0:0:7.500\nyes")[0][:2] == (4.08, 7.5)
    assert read("WEBVTT\n\n0:00:04.80 --> 0:00:07.50\nyes")[0][:2] == (4.8, 7.5)


@pytest.mark.parametrize(
    ("broken", "message"),
    [("00:00:02,000 --> soon\n", "line 6"), ("00:00:02,000 00:00:04,000\n", "line 6"), ("", "line 5: cue 2 has no")],
)
def test_a_cue_without_usable_times_is_named(read, broken, message):
    with pytest.raises(InputError, match=message):
        read(subtitles(".srt", "abc").replace("00:00:02,000 --> 00:00:04,000\n", broken), ".srt")


def test_text_that_is_in_no_cue_is_named(read):
    with pytest.warns(InputWarning, match="lines 1 to 1 come before"):
        assert len(read("My holiday\n\n" + subtitles(".srt", "a"), ".srt")) == 1
    with pytest.raises(InputError, match="holds no subtitles"):
        read("My holiday\nwas good", ".srt")


def highlighted(words, start, name=""):
    """As WhisperX writes a sentence under highlight_words."""
    for at, word in enumerate(words):
        marked = " ".join([*words[:at], f"<u>{word}</u>", *words[at + 1 :]])
        yield start + at / 4, start + at / 4 + 0.2, name + marked
        if at + 1 < len(words):
            yield start + at / 4 + 0.2, start + (at + 1) / 4, name + " ".join(words)


def test_a_highlighted_sentence_is_one_utterance_each_time_that_it_is_said(read):
    cues = [cue for start in (0, 0.5) for cue in highlighted(["so", "good"], start, "[SPEAKER_00]: ")]
    assert read(cues) == [(0, 0.45, "so good", "SPEAKER_00"), (0.5, 0.95, "so good", "SPEAKER_00")]


@pytest.mark.parametrize(
    ("cues", "texts"),
    [
        (["a", "a\nb", "a\nb\nc", "b\nc\nd"], ["a", "b", "c", "d"]),
        (["a", "a\nno", "no\nno", "no\nno", "no\nb"], ["a", "no", "no", "no", "b"]),
        ([(0, 2, " \na<00:00:01.000><c> b</c>"), (2, 2.01, "a b\n "), (2.01, 4, "a b\nc")], ["a b", "c"]),
        (["I", "I love", "I love it", "I love it\nso", "I love it\nso much"], ["I love it", "so much"]),
        ([(0, 1, "No."), (60, 62, "No.\nI liked it.")], ["No.", "No. I liked it."]),
        (["Why?", "No.", "No.", "No.\nI liked it.", "Oh."], ["Why?", "No.", "No.", "No. I liked it.", "Oh."]),
    ],
)
def test_what_stays_on_screen_counts_once_and_what_is_said_again_counts_again(read, cues, texts):
    assert [cue.text for cue in read(cues)] == texts


@pytest.mark.parametrize("seed", range(60))
def test_all_spoken_words_come_out_once_and_in_order(tmp_path, seed):
    chance, numbers = random.Random(seed), count()
    style, suffix = ["plain", "named", "voices", "rolling", "highlighted"][seed % 5], chance.choice([".srt", ".vtt"])
    cues, spoken, screen = [], [], []
    for start in range(0, 3 * chance.randint(4, 12), 3):
        words = [
            f"{chance.choice(['café', 'isn’t', 'a&b', 'bad'])}{next(numbers)}" for _ in range(chance.randint(1, 6))
        ]
        words = f"{chance.choice(['Awful: the', 'Great: The', 'Well,', 'I', 'So'])} {' '.join(words)}.".split()
        spoken += words
        name = chance.choice(["Joy Example", "Élodie", "ana de souza", "Sample, Tom (he/him)"])
        text = html.escape(" ".join(words))
        if style == "rolling":
            screen = [*screen, text][-2 - seed % 2 :]
            cues.append((start, start + 3, "\n".join(screen)))
        elif style == "highlighted":
            cues += highlighted(text.split(), start, "[SPEAKER_01]: ")
        else:
            text = chance.choice(["{}", "<i>{}</i>", "{} [music]", "{}\n(LAUGHS)"]).format(text)
            text = {"plain": chance.choice(["", "\n"]), "named": f"{name}: ", "voices": f"<v {name}>"}[style] + text
            cues.append((start, start + chance.choice([0, 2]), text))
    encoding, newline = chance.choice([*SAVED_AS, ("windows-1252", "\r\n")])
    (file := tmp_path / f"call{suffix}").write_bytes(subtitles(suffix, cues).replace("\n", newline).encode(encoding))
    assert " ".join(cue.text for cue in read_cues(file)).split() == spoken


def beside(folder, *names, language="en"):
    """Each subtitle file says its own name. The first name is the recording's."""
    for name in names:
        (folder / name).write_text(subtitles(".vtt", [name]))
    found = read_sidecars(folder / names[0], language)
    return [cue.text for cue in found.cues], " ".join(found.notes)


@pytest.mark.parametrize(
    "name", ["call.transcript.vtt", "call.en-US.vtt", "Call.SRT", "call.opus.srt", "call.eng.sdh.srt", "call_en.vtt"]
)
def test_subtitles_are_found_under_the_names_that_programs_give_them(tmp_path, name):
    assert beside(tmp_path, "call.opus", name) == ([name], "")


def test_zooms_video_shares_the_transcript_of_its_sound(tmp_path):
    name = "GMT1_Recording.transcript.vtt"
    assert beside(tmp_path, "GMT1_Recording_gallery_1920x1080.mp4", "GMT1_Recording.m4a", name) == ([name], "")


def test_another_recordings_subtitles_are_not_taken_and_a_near_name_is_reported(tmp_path):
    assert beside(tmp_path, "call.wav", "call.b.wav", "call.b.vtt", "caller.vtt", "call.json") == ([], "")
    texts, notes = beside(tmp_path, "call.wav", "call (1).vtt", "call.chapters.vtt")
    assert texts == [] and "Not used: 'call (1).vtt', 'call.chapters.vtt'" in notes


def test_the_models_language_chooses_among_subtitles(tmp_path):
    texts, notes = beside(tmp_path, "call.wav", "call.de.vtt")
    assert texts == ["call.de.vtt"] and "is in 'de'" in notes
    with pytest.raises(InputError, match="several languages.*--language"):
        beside(tmp_path, "call.wav", "call.fr.vtt")
    texts, notes = beside(tmp_path, "call.wav", language="fr")
    assert texts == ["call.fr.vtt"] and "Not used: 'call.de.vtt'" in notes


@pytest.mark.parametrize(("encoding", "newline"), SAVED_AS[:3])
def test_whisperx_and_rttm_give_utterances_with_their_speakers(tmp_path, encoding, newline):
    recording, saved = tmp_path / "call.wav", {"encoding": encoding, "newline": newline}
    recording.touch()
    turns = [("call", 4, "bo"), ("other", 1, "cy"), ("call", 0, "al")]
    lines = [f"SPEAKER {name} 1 {start} 3.0 <NA> <NA> {speaker} <NA> <NA>\n" for name, start, speaker in turns]
    (tmp_path / "turns.rttm").write_text("".join(lines), **saved)
    assert read_sidecars(recording, "en").cues == [(0, 3, "", "al"), (4, 7, "", "bo")]

    segments = [
        {"start": 0.1, "end": 2, "text": " Lovely.", "speaker": "S0"},
        {"start": 2.5, "end": 6, "text": "No: é"},
    ]
    (tmp_path / "call.json").write_text(json.dumps({"segments": segments}, indent=1, ensure_ascii=False), **saved)
    assert read_sidecars(recording, "en")[::2] == ([(0.1, 2, "Lovely.", "S0"), (2.5, 6, "No: é", "bo")], [])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("call.json", '{"segments": [{"start": 0, ', "invalid JSON"),
        ("call.json", '[{"start": 0, "end": 1, "text": "a"}, {"text": "b"}]', "segment 2: the start"),
        ("call.rttm", "SPEAKER call 1 0", "line 1 is not RTTM"),
    ],
)
def test_a_damaged_sidecar_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_sidecars(tmp_path / "call.wav", "en")


@pytest.mark.parametrize(("encoding", "newline"), SAVED_AS[:3])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("call.tsv", 'start\tend\ttext\n100\t2000\t"Lovely", no.\n2500\t4000\tIt leaked.\n'),
        ("call.csv", 'start,end,text\n100,2000,"""Lovely"", no."\n2500,4000," It leaked."\n'),
        ("call.csv", 'start,end,text\n0.1,2,"""Lovely"", no."\n2.5,4,It leaked.\n'),
    ],
)
def test_whispers_table_is_a_transcript_and_not_the_folders_table(tmp_path, name, content, encoding, newline):
    (tmp_path / "call.wav").touch()
    (tmp_path / name).write_text(content, encoding, newline=newline)
    cues = read_sidecars(tmp_path / "call.wav", "en").cues
    assert cues == [(0.1, 2, '"Lovely", no.', None), (2.5, 4, "It leaked.", None)] and tables_in(tmp_path) == []

    (tmp_path / name).write_text("start,end,text,label\n0,1,good,1")
    assert read_sidecars(tmp_path / "call.wav", "en").cues == [] and tables_in(tmp_path) == [tmp_path / name]


def test_whisperxs_json_can_be_the_input_itself(tmp_path):
    words = [{"word": "Lovely.", "start": 0.1, "end": 2, "score": 0.9}]
    segments = [
        {"start": 0.1, "end": 2, "text": " Lovely.", "speaker": "S0", "words": words},
        {"start": 2.5, "end": 4, "text": " It leaked.", "words": []},
    ]
    (tmp_path / "call.json").write_text(json.dumps({"segments": segments, "word_segments": words}))
    clips = load_clips(tmp_path / "call.json")
    assert [(clip["group"], clip["text"]) for clip in clips] == [("S0", "Lovely."), ("unknown", "It leaked.")]
