"""A student learns from its teacher, and from no held-out clip."""

import json

import numpy as np
import pytest
import torch
from support.clips import FROM_SCRATCH, QUICK, as_options
from support.targets import LABEL_OF, labelled

import mm_bert
from mm_bert.data.seen.clips import HeldOut
from mm_bert.distillation.distiller import Distiller
from mm_bert.distillation.further_data import labelled_and_further
from mm_bert.distillation.phrases import phrases_of
from mm_bert.distillation.teacher import Teacher
from mm_bert.hub.loading import load_trained

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")


def unlabelled(clips, keys=("text", "audio", "vision")):
    return [{key: clip[key] for key in keys} for clip in clips]


def scores(folder, clips):
    return mm_bert.predict(*load_trained(str(folder)), clips)


def test_unlabelled_clips_bring_the_student_near_its_teacher(trained, backbone, demo, small_demo, tmp_path):
    settings = FROM_SCRATCH | {"backbone": backbone, "epochs": 8, "patience": 8, "direct_path": False}
    further = unlabelled(demo["train"].select(range(45, 345)))
    results = mm_bert.distill(trained, [small_demo, further], tmp_path / "student", **settings)
    mm_bert.train(small_demo, tmp_path / "alone", **settings)
    taught = scores(trained, demo["test"])
    student, alone = (np.abs(scores(tmp_path / name, demo["test"]) - taught).mean() for name in ("student", "alone"))
    assert student < 0.7 * alone
    assert results["teacher"] == {"name": trained.name, "further_clips": len(further)}
    card = (tmp_path / "student" / "README.md").read_text()
    assert "Its teacher is trained" in card and str(trained) not in card


@pytest.mark.parametrize("task", LABEL_OF)
def test_each_kind_of_target_is_taught(task, backbone, small_demo, demo, tmp_path):
    data = {split: labelled(clips, task) for split, clips in small_demo.items()}
    settings = QUICK | {"backbone": backbone, "epochs": 1}
    mm_bert.train(data, tmp_path / "teacher", model="mag-bert", shift_limit=0.7, **settings)
    sentences = [{"text": "good " * count} for count in range(1, 9)]
    mm_bert.distill(tmp_path / "teacher", [data, sentences], tmp_path / "student", **settings)
    teacher, student = (load_trained(str(tmp_path / name))[0].config for name in ("teacher", "student"))
    assert (student.model_type, student.shift_limit, student.target) == ("mag-bert", 0.7, teacher.target)

    torch.manual_seed(0)
    target, logits = student.target, torch.randn(5, student.num_labels)
    taught, nudges = target.scores(logits), 0.1 * torch.randn(20, *logits.shape)
    nudged = [target.imitation_loss(logits + sign * nudge, taught) for nudge in nudges for sign in (1, -1)]
    assert target.imitation_loss(logits, taught) < min(nudged)


@pytest.mark.parametrize(
    ("task", "scores", "label"),
    [
        ("number", 1.25, 1.25),
        ("number", -4.0, -3.0),
        ("classes", [0.2, 0.1, 0.7], "positive"),
        ("several-numbers", [61.0, 0.5], {"valence": 61.0, "arousal": 0.5}),
        ("multi-label", [0.3, 0.8], ["strong"]),
    ],
)
def test_a_further_clip_gets_the_label_that_its_teacher_chose(task, scores, label, backbone, small_demo):
    target = mm_bert.new_model(labelled(small_demo["train"], task), backbone=backbone)[0].config.target
    assert target.encode(target.label_for(np.array(scores))) == target.encode(label)


def test_held_out_clips_reach_neither_teacher_nor_student(trained, backbone, small_demo, demo, tmp_path, monkeypatch):
    asked, ask = [], Teacher.scores
    monkeypatch.setattr(Teacher, "scores", lambda self, clips: asked.extend(clips) or ask(self, clips))
    copies = unlabelled(small_demo["test"]) + unlabelled(small_demo["validation"], ["text"])
    same_speaker = [{"text": "the film was the film", "group": small_demo["test"][0]["group"]}]
    with_splits = [{"text": f"good {split} film", "split": split} for split in ("train", "dev", "test")]
    # One test clip says just what a phrase of a training clip does.
    phrase = min({each["text"] for each in phrases_of(list(small_demo["train"]))} - {*small_demo["train"]["text"]})
    echo = small_demo["test"][0] | {"id": "echo", "text": phrase, "words": None, "word_times": None}
    sources = [small_demo | {"test": [*small_demo["test"], echo]}, copies[:21], copies[21:], same_speaker, with_splits]
    with pytest.warns(mm_bert.InputWarning, match="further clips are left out"):
        results = mm_bert.distill(trained, sources, tmp_path, backbone=backbone, **QUICK | {"epochs": 1})
    assert results["teacher"]["further_clips"] == 1
    texts = [clip["text"] for clip in asked]
    assert texts[:46] == [*small_demo["train"]["text"], "good train film"]
    assert texts[46:] and all(any(each in text for text in texts[:46]) for each in texts[46:])
    assert phrase not in texts


def test_a_student_knows_the_clips_that_its_teacher_saw(trained, backbone, small_demo, demo, tmp_path):
    data = small_demo | {"test": demo["train"].select(range(100, 120))}
    results = mm_bert.distill(trained, data, tmp_path, backbone=backbone, **QUICK | {"epochs": 1})
    assert "20 of the 20 test clips are copies of training or validation clips." in results["notes"]


def test_a_stopped_run_resumes_exactly_and_only_with_its_teacher(trained, backbone, small_demo, tmp_path, monkeypatch):
    data, settings = [small_demo, [{"text": "the film was the film"}]], QUICK | {"backbone": backbone}
    whole = mm_bert.distill(trained, data, tmp_path / "whole", **settings)

    def stop(self, epoch, metrics):
        if epoch == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Distiller, "on_epoch_end", stop)
        mm_bert.distill(trained, data, tmp_path / "stopped", **settings)
    with pytest.raises(mm_bert.InputError, match="another teacher"):
        mm_bert.distill(tmp_path / "whole", data, tmp_path / "stopped", resume=True, **settings)
    assert mm_bert.distill(trained, data, tmp_path / "stopped", resume=True, **settings) == whole


def test_the_command_takes_a_text_classifier_and_files_for_splits(cli, classifier, backbone, tmp_path):
    for split in ("train", "dev"):
        rows = [f"{split} {'good ' * count},{'positive' if count % 2 else 'negative'}" for count in range(1, 9)]
        (tmp_path / f"{split}.csv").write_text("\n".join(["text,label", *rows]))
    (tmp_path / "more.csv").write_text("text\nbad film\nthe film\n")
    files = [tmp_path / f"{name}.csv" for name in ("train", "dev", "more")]
    options = as_options(QUICK | {"backbone": backbone, "output": tmp_path / "student"})
    status, output, errors = cli("distill", classifier, *files, *options, "--json")
    assert status == 0, errors
    assert json.loads(output)["teacher"]["further_clips"] == 2
    replay = cli("train", "--settings", tmp_path / "student" / "training_run.json", "--output", tmp_path / "again")
    assert "needs its teacher" in replay[2]


def test_the_first_source_is_the_labelled_one():
    assert labelled_and_further(["a.csv", "train.csv"]) == ("a.csv", ["train.csv"])
    assert labelled_and_further(["train.csv", "b/train.csv"]) == ("train.csv", ["b/train.csv"])
    assert labelled_and_further(["train.csv", "test.csv", "c.csv"]) == (["train.csv", "test.csv"], ["c.csv"])
    assert labelled_and_further([{"text": "good"}]) == ([{"text": "good"}], [])


def test_phrases_are_runs_of_words_and_none_is_a_held_out_clip():
    words = [f"w{number}" for number in range(40)]
    phrases = phrases_of([{"text": " ".join(words)}, {"text": "too short to cut"}])
    assert {word for phrase in phrases for word in phrase["text"].split()} >= set(words[:38])
    assert all(3 <= len(phrase["text"].split()) <= 14 and phrase["text"] in " ".join(words) for phrase in phrases)
    held_out = HeldOut({"train": [], "test": [{"text": phrases[0]["text"].upper(), "audio": [[1.0]]}]})
    assert held_out.removed_from(phrases) == phrases[1:]
