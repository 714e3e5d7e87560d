"""Tables that other programs wrote, and tables of our own scores."""

import json
import re
import warnings

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from support.clips import QUICK, REAL_DATA, needs_real_data

import mm_bert
from mm_bert import InputError, InputWarning, load_clips, load_dataset
from mm_bert.data.corpus import ReadOptions
from mm_bert.data.facts import recorded_facts
from mm_bert.data.labels import target_of
from mm_bert.data.loading import join_splits
from mm_bert.data.tables.table import read_table
from mm_bert.files.results import write_results
from mm_bert.training.data_checks import inspect_dataset

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")
SAVERS = {
    "clean.csv": lambda table, path: table.to_csv(path, index=False),
    "windows.csv": lambda table, path: table.to_csv(
        path, index=False, sep=";", decimal=",", encoding="utf-16", lineterminator="\r\n"
    ),
    "sheet.xlsx": lambda table, path: table.to_excel(path, index=False),
}
MOODS = ["Angry", "Sad", "Calm"]


@pytest.fixture(params=SAVERS)
def saved(request, tmp_path):
    def save(rows):
        SAVERS[request.param](pd.DataFrame(rows), tmp_path / request.param)
        return tmp_path / request.param

    return save


@pytest.fixture
def written(tmp_path):
    def write(content, name="clips.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        return tmp_path / name

    return write


def read(path, **options):
    return read_table(path, ReadOptions(**options))


def labels_in(path, **options):
    return [clip.label for clip in read(path, **options).clips]


def reviews(ids, header=""):
    return [{header: each, "sentence": f"good {n}", "label": n % 3 - 1} for n, each in enumerate(ids)]


def groups_of(data):
    return [set(split["group"]) for split in data.values()]


def test_ids_under_no_header_keep_each_video_in_one_split(saved):
    data = load_dataset(saved(reviews(f"vid{n // 6}X[{n % 6}]" for n in range(72))))
    assert [len(groups) for groups in groups_of(data)] == [8, 2, 2]
    assert join_splits(data)[7]["id"] == "vid1X[1]"


@pytest.mark.parametrize("header", ["Unnamed: 0", "id", "segment", None])
def test_a_column_of_any_name_or_an_index_may_name_the_video(header):
    frame = pd.DataFrame(reviews((f"v{n // 6}$_${n % 6}" for n in range(72)), header or "x"))
    frame = frame if header else frame.set_index("x").rename_axis(None)
    assert [len(groups) for groups in groups_of(load_dataset(frame))] == [8, 2, 2]


def test_a_stray_id_does_not_hide_the_videos(written):
    assert [clip.group for clip in read(written("id,text\nv[0],a\nv[1],b\nextra,c")).clips] == ["v", "v", "extra"]


def test_ids_that_may_name_a_speaker_get_a_question_whose_answers_work(written):
    path = written(pd.DataFrame(reviews(f"call_{n // 6}_t{n % 6}" for n in range(72))).to_csv(index=False))
    with pytest.raises(InputError, match="'call_0' in 'call_0_t0'") as question:
        load_dataset(path)
    pattern = str(question.value).split("--speaker-pattern '")[1].split("'")[0]
    assert sum(map(len, groups_of(load_dataset(path, speaker_pattern=pattern)))) == 12
    assert sum(map(len, groups_of(load_dataset(path, columns={"group": ""})))) == 72


def test_a_column_with_no_header_is_named_as_unused_unless_it_counts_the_rows(written):
    assert read(written(",text,,\n0,good,a,\n1,bad,a,")).columns.unused == ["column 3"]


def test_a_table_with_no_header_is_called_that_and_can_be_read(written):
    path = written("good, truly\t1\nbad\t-1\nfine, yes, fine\t0\ngood, truly\t1", "train.tsv")
    written("poor\t-1", "test.tsv")
    for source in (path, path.parent):
        with pytest.raises(InputError, match="has no header.*text=column 1,label=column 2"):
            load_dataset(source)
    assert labels_in(path, columns={"text": "column 1", "label": "column 2"}) == [1, -1, 0, 1]


def test_a_training_file_with_no_split_in_its_name_is_read_or_named(written, tmp_path):
    for name, count in {"reviews": 8, "reviews_valid": 2, "reviews_test": 3}.items():
        written("text,label\n" + "".join(f"{name} {n},{n % 3 - 1}\n" for n in range(count)), f"{name}.csv")
    written("id,pitch\n1,2", "voice.csv")
    with pytest.warns(InputWarning, match="not read: 'voice.csv'"):
        assert load_dataset(tmp_path).num_rows == {"train": 8, "validation": 2, "test": 3}
    written("text,label\nmore,1", "more.csv")
    with pytest.raises(InputError, match="'more.csv', 'reviews.csv' in .* lists clips too"):
        load_dataset(tmp_path)


RECORDS = [{"id": "7_0", "text": "lovely", "label": 1}, {"id": "7_1", "text": "awful", "label": -1}]


@pytest.mark.parametrize(
    "content",
    [
        {each["id"]: {"text": each["text"], "label": each["label"]} for each in RECORDS},
        {"version": 2, "data": RECORDS},
        {"train": RECORDS[:1], "test": RECORDS[1:]},
        pd.DataFrame(RECORDS).to_json(),
        pd.DataFrame(RECORDS).to_dict("list"),
    ],
)
def test_each_shape_of_json(written, content):
    clips = read(written(content, "clips.json")).clips
    assert [{"id": clip.id, "text": clip.text, "label": clip.label} for clip in clips] == RECORDS


def test_a_key_that_is_there_twice_loses_no_clip_in_silence(written):
    with pytest.raises(InputError, match="key 'a' twice"):
        read(written('{"a": {"text": "x"}, "a": {"text": "y"}}', "clips.json"))


def test_mustards_layout(written):
    lines = {f"1_{n}": {"utterance": f"Oh {n}", "speaker": "P", "context": ["Hi"], "sarcasm": n > 0} for n in (0, 1)}
    video = written("", "utterances_final/1_1.mp4")
    clip = read(written(lines, "sarcasm_data.json")).clips[1]
    assert (clip.id, clip.text, clip.group, clip.label, clip.recording.file) == ("1_1", "Oh 1", "P", "True", video)


@pytest.mark.parametrize(
    ("rows", "options", "spend"),
    [
        ('a,2.5,"1,250"\nb,-1,300', {}, 1250),
        ('a,"2,5","1,250"\nb,-1,300', {}, 1.25),
        ('a,"2,5",1.250\nb,-1,300', {}, 1250),
        ('a,"2,5","1,250"\nb,-1,"1,000,000"', {}, 1250),
        ('a,2,"1,250"', {"decimal_mark": "point"}, 1250),
        ('a,2,"1,250"', {"decimal_mark": "comma"}, 1.25),
        ("a,2,1.250", {}, 1.25),
        ('a,2,"1.250,5"', {}, 1250.5),
        ("a,2,1\N{NO-BREAK SPACE}250", {}, 1250),
    ],
)
def test_the_table_says_whether_a_comma_separates_thousands(written, rows, options, spend):
    path = written(f"text,valence,spend\n{rows}")
    assert labels_in(path, targets=["valence", "spend"], **options)[0]["spend"] == spend


def test_thousands_in_features_and_in_a_table_that_does_not_say(written):
    second = written('id,pitch,size\na,0.5,"1,250"', "voice.csv")
    assert load_clips(written("id,text\na,good"), features={"audio": second})[0]["audio"].tolist() == [[0.5, 1250]]
    with pytest.raises(InputError, match="line 2: 'label' is '1,250'.*--decimal-mark point for 1250"):
        read(written('text,label\na,"1,250"\nb,300'))


def test_unlabelled_clips_are_counted_and_left_out_but_can_be_scored(saved):
    path = saved({"text": f"good {n}", "emotion": ["ang", "neu", "xxx", None][n % 4]} for n in range(40))
    with pytest.warns(InputWarning) as caught:
        clips = join_splits(load_dataset(path))
    assert list(clips["id"])[:4] == ["0", "1", "4", "5"] and set(clips["label"]) == {"ang", "neu"}
    assert "'xxx' is taken to mean no label, in 10 clips" in str(caught[0].message)
    assert "20 of 40 clips have no label" in str(caught[1].message)
    assert len(load_clips(path)) == 40


@pytest.mark.parametrize(
    ("labels", "no_label", "kept"),
    [("a b xxx", "", "a b xxx"), ("a b xxx", "B", "a xxx"), ("-1 2 -99", "-99", "-1.0 2.0"), ("H N H:N", None, "H N")],
)
def test_the_values_that_mean_no_label_can_be_named(labels, no_label, kept):
    rows = [{"text": f"good {label}", "label": label} for label in labels.split()]
    assert sorted(map(str, join_splits(load_dataset(rows, no_label=no_label))["label"])) == kept.split()


@pytest.mark.parametrize("cell", ["N/A", "NaN", "-", "joy; n/a", ["N/A"]])
def test_a_mark_for_nothing_is_no_label_among_several(cell):
    clips = load_clips([{"text": "a", "label": "joy; fear"}, {"text": "b", "label": cell}], task="multi-label")
    assert clips[1]["label"] == (["joy"] if "joy" in cell else [])


@pytest.mark.parametrize(
    ("labels", "names"), [("1.1 1.10", ("1.1", "1.10")), ("1_1 11", ("1_1", "11")), ("1 1.0 01 2", ("1", "2"))]
)
def test_classes_that_look_like_one_number_stay_apart(labels, names):
    clips = load_clips([{"text": "a", "label": label} for label in labels.split()], task="classes")
    assert target_of([clips], recorded_facts(clips)).names == names


def test_a_long_id_survives_a_workbook_and_a_rounded_one_is_refused(tmp_path, written):
    ids = [1234567890123456789, 1234567890123456788]
    write_results(tmp_path / "a.xlsx", lambda: [{"id": each, "score": 3} for each in ids])
    rows = CalamineWorkbook.from_path(tmp_path / "a.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert rows[1:] == [[str(each), 3] for each in ids]
    with pytest.raises(InputError, match="a spreadsheet has rounded"):
        read(written("id,text\n1.23457E+18,good"))


def scored(**added):
    ours = {"channel": None, "transcript": "good", "score": 0.25, "missing": None, "warnings": None, "problem": None}
    return [{"id": f"c{n}", **ours, **added} for n in range(3)]


def test_our_own_score_is_never_taken_for_the_label(saved):
    assert labels_in(saved(scored(emotion="joy"))) == ["joy"] * 3
    assert labels_in(saved(scored(emotion="joy")), trained_columns={"label": ["score"]}) == ["joy"] * 3
    path = saved(scored(mine=-1))
    with pytest.raises(InputError, match="own guesses in 'score'.*--columns 'label=mine'"):
        load_dataset(path)
    assert labels_in(path, columns={"label": "score"}) == [0.25] * 3


@pytest.mark.parametrize(
    ("row", "label"),
    [
        ({"text": "a", "score": 0.8312345, "class": "joy"}, "joy"),
        ({"text": "a", "label": "fear", "score": 0.5, "probabilities": {"fear": 0.5}, "emotion": "joy"}, "joy"),
        ({"id": "a", "text": "a", "label": "joy", "prediction": "fear", "score": 0.5}, "joy"),
        ({"id": "a", "text": "a", "label": "joy", "prediction": "fear", "score": 0.5, "true label": "sad"}, None),
        ({"text": "a", "score": 2, "category": "books"}, 2),
        ({"text": "a", "score": 0.8312345}, 0.8312345),
    ],
)
def test_other_forms_of_our_scores_and_a_users_own(written, row, label):
    assert labels_in(written([row], "scores.json")) == [label]


def test_scored_utterances_are_grouped_by_their_recording(written):
    rows = [
        each | {"id": "a.wav", "start": n, "end": n + 1, "speaker": None} for n, each in enumerate(scored(label=1))
    ]
    clips = read(written(rows, "scores.json")).clips
    assert [(clip.id, clip.group) for clip in clips] == [(f"a.wav@{n}", "a.wav") for n in range(3)]


def annotation(task, annotator=1, **cells):
    kept = {"annotation_id": 10 * task + annotator, "annotator": annotator, "created_at": "2026-01-02T10:00:00Z"}
    return kept | {"id": task, "lead_time": 4.2} | cells


@pytest.mark.parametrize(
    "address",
    ["my {}.wav", "/data/upload/3/0a1b2c3d-my_{}.wav", "/data/local-files/?d=calls/my%20{}.wav", "s3://b/my {}.wav"],
)
def test_label_studios_recordings_are_found(saved, written, address):
    files = [written("", f"calls/my {mood}.wav") for mood in MOODS]
    corpus = read(saved(annotation(n, audio=address.format(mood), label=mood) for n, mood in enumerate(MOODS)))
    assert [(clip.recording.file, clip.label) for clip in corpus.clips] == list(zip(files, MOODS, strict=True))
    assert corpus.columns.doubts == {}


def test_label_studios_cells_of_json(saved):
    two = json.dumps({"choices": ["Angry", "Sad, very"]})
    assert labels_in(saved([annotation(0, text="a", sentiment=two), annotation(1, text="b", sentiment="Calm")])) == [
        ["Angry", "Sad, very"],
        ["Calm"],
    ]
    assert labels_in(saved([annotation(0, text="a", stars='[{"rating": 4}]')])) == [4]
    regions = [{"start": n, "end": n + 0.5, "channel": 0, "labels": [mood]} for n, mood in enumerate(MOODS[:2])]
    row = annotation(0, audio="a.wav", label=json.dumps(regions), transcription='["no", "oh"]')
    found = [(c.recording.start, c.recording.end, c.label, c.text, c.group) for c in read(saved([row])).clips]
    assert found == [(0, 0.5, "Angry", "no", "a.wav"), (1, 1.5, "Sad", "oh", "a.wav")]


def test_label_studios_export_after_it_was_tidied(written):
    two = '" {""choices"": [""a"", ""b""]}"'
    assert labels_in(written(f"Text,Sentiment\ngood,{two}")) == [["a", "b"]]
    corpus = read(written(f"My export\n\nAnnotation ID,Annotator,URL,Lead Time,Mood\n1,1,a.wav,4.2,{two}"))
    assert (corpus.clips[0].label, corpus.clips[0].recording.file.name, corpus.columns.doubts) == (
        ["a", "b"],
        "a.wav",
        {},
    )


def test_labelled_spans_of_a_text(written):
    spans = [
        {"start": 0, "end": 4, "text": "good", "labels": ["up"]},
        {"start": 9, "end": 12, "text": "bad", "labels": ["down"]},
    ]
    clips = read(written([annotation(7, text="good and bad", label=spans)], "min.json")).clips
    assert [(clip.text, clip.label, clip.group) for clip in clips] == [("good", "up", "7"), ("bad", "down", "7")]


def result(name, **value):
    return {"from_name": name, "to_name": "audio", "value": value}


def test_label_studios_full_json(written):
    def task(number, *annotations):
        guess = [{"result": [result("mood", choices=["Guess"])]}]
        data = {"audio": f"{number}.wav", "score": 0.9}
        return {"id": number, "data": data, "annotations": list(annotations), "predictions": guess}

    def chose(mood, **more):
        return {"result": [result("mood", choices=[mood])], **more}

    region = [result("mood", start=1, end=2, choices=["Sad"]), result("transcription", start=1, end=2, text=["oh"])]
    tasks = [
        task(1, chose("Calm"), chose("Sad", was_cancelled=True)),
        task(2, chose("Sad"), chose("Sad"), chose("Calm", ground_truth=True)),
        task(3),
        task(4, {"result": region}),
    ]
    clips = read(written(tasks, "project.json")).clips
    assert [clip.label for clip in clips] == ["Calm", "Calm", None, "Sad"]
    assert (clips[3].recording.start, clips[3].recording.end, clips[3].text) == (1, 2, "oh")


@pytest.mark.parametrize(
    ("labels", "agreed", "rule"),
    [
        (["Sad", "sad"], "sad", "most of them chose.*agree on all"),
        (["Sad", "Calm", "Calm"], "Calm", "differ on 1"),
        (["Sad", "Calm"], None, "none if there is a tie"),
        ([1, 2], 1.5, "the mean"),
        (['{"choices": ["a", "b"]}', "a", "a"], ["a"], "at least half"),
    ],
)
def test_several_annotators_make_one_clip_by_a_stated_rule(written, labels, agreed, rule):
    rows = [annotation(7, n, text="good", sentiment=label) for n, label in enumerate(labels)]
    with pytest.warns(InputWarning, match=rule):
        assert list(load_clips(written(pd.DataFrame(rows).to_csv(index=False)))["label"]) == [agreed]


def test_inspect_gives_every_warning_that_train_gives(written, backbone, tmp_path):
    splits = ["train"] * 20 + ["dev"] * 4 + ["test"] * 4
    rows = [
        {"text": f"good {n}", "label": MOODS[n % 2], "speaker": f"s{n % 5}", "split": split, "audio": f"[{n}, 1]"}
        for n, split in enumerate(splits)
    ]
    for number, change in enumerate([{"text": ""}, {"audio": "[NaN, 1]"}, {"label": ""}, {"text": "bad " * 600}]):
        rows[number] |= change
    rows[-1] = rows[5] | {"split": "test", "label": "Calm"}
    path = written(pd.DataFrame(rows).to_csv(index=False))
    with warnings.catch_warnings(record=True, action="always") as caught:
        results = mm_bert.train(path, tmp_path / "model", backbone=backbone, **QUICK | {"epochs": 1})
    of_the_model = set(results["notes"]) - set(results["data"]["notes"])
    warned = {str(each.message) for each in caught if each.category is InputWarning} - of_the_model
    assert len(warned) >= 8 and set(inspect_dataset(path, backbone=backbone)["notes"]) == warned
    assert results["data"]["unlabelled"] == {"train": 1}
    assert "--backbone" in inspect_dataset(path)["not_checked"]


@needs_real_data
def test_iemocaps_labelled_turns():
    with pytest.warns(InputWarning, match="2659 of 10039 clips have no label"):
        data = load_dataset(REAL_DATA / "iemocap/clips.csv")
    assert data.num_rows == {"train": 5112, "validation": 646, "test": 1622}


RATED = [["a", "good", 3], ["b", "bad", -1], ["c", "fine", 0]]


@pytest.mark.parametrize(
    "last_rows",
    [
        [["Total", None, 2]],
        [[None, "Grand total", 1]],
        [[None, None, 2]],
        [["Average:", None, 0.7]],
        [[None, "Average", 0.67], [None, "Max", 3]],
        [["TOTAL", None, "positive"]],
    ],
)
def test_a_row_of_totals_is_no_clip(saved, last_rows):
    corpus = read(saved([dict(zip(["id", "text", "label"], row, strict=True)) for row in RATED + last_rows]))
    assert [clip.label for clip in corpus.clips] == [3, -1, 0]
    assert re.search("sum up the others, and are left out: '(line|row) 5'", corpus.notes[0])


@pytest.mark.parametrize("last_row", ["Average,0", ",3", "Total rubbish,2", "2,2"])
def test_a_last_clip_is_not_taken_for_totals(written, last_row):
    assert len(read(written(f"text,label\ngood,3\nbad,-1\nfine,0\n{last_row}")).clips) == 4


def test_evaluate_never_scores_against_what_training_took_for_no_label(written, backbone, tmp_path, cli):
    table = written("text,label\n" + "\n".join(f"good {n},{['calm', 'sad', 'other'][n % 3]}" for n in range(30)))
    mm_bert.train(table, tmp_path / "model", backbone=backbone, no_label=["other"], **QUICK)
    status, _, err = cli("evaluate", tmp_path / "model", table)
    assert status == 0 and "10 of 30 clips have no label" in err
    status, out, err = cli("evaluate", tmp_path / "model", table, "--no-label", "")
    assert (status, out) == (1, "") and "'other'" in err


def test_evaluate_uses_the_label_pattern_of_training_where_it_fits(backbone, tmp_path, cli):
    def table(name, ids, labels):
        rows = [f"{each},good {each},{label}" for each, label in zip(ids, labels, strict=True)]
        (tmp_path / name).write_text("\n".join(["id,text,label", *rows]))
        return tmp_path / name

    def labels_in(data, *more):
        scores = tmp_path / "scores.jsonl"
        status, _, err = cli("evaluate", tmp_path / "model", data, "--predictions", scores, "--overwrite", *more)
        assert status == 0, err
        return [json.loads(line)["label"] for line in scores.read_text().splitlines()], err

    own = table("own.csv", [f"{n}-{['calm', 'sad'][n % 2]}" for n in range(30)], [""] * 30)
    mm_bert.train(own, tmp_path / "model", backbone=backbone, label_pattern="-(calm|sad)", **QUICK)
    named = table("named.csv", ["a-calm", "b-sad"], ["sad", "calm"])
    labels, err = labels_in(named)
    assert labels == ["calm", "sad"] and "by the model's --label-pattern" in err
    for more in (["--label-pattern", ""], ["--columns", "label=label"]):
        assert labels_in(named, *more)[0] == ["sad", "calm"]

    unnamed = table("unnamed.csv", ["a-calm", "b"], ["sad", "calm"])
    labels, err = labels_in(unnamed)
    assert labels == ["sad", "calm"] and "finds no label in 'b'" in err
    assert cli("evaluate", tmp_path / "model", unnamed, "--label-pattern", "(calm|sad)")[0] == 1
