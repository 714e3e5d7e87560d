import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.clips import QUICK
from support.recordings import SPEECH, drawn_face, silence, write_recording
from transformers import pipeline

import mm_bert
from mm_bert import InputError
from mm_bert.media.recording import Recording
from mm_bert.media.utterances import Stretch


@pytest.fixture(scope="session")
def model_name():
    """CM-BERT needs the most from a recording, since it aligns words. Other folders run recordings through CHFN."""
    return "cm-bert"


@pytest.fixture(scope="module")
def scorer(trained_on_videos):
    return pipeline("multimodal-sentiment", model=str(trained_on_videos))


def test_prediction_extracts_as_training_did(scorer, trained_on_videos, videos, cli):
    saved = scorer.processor.extractors
    assert saved["voice_rate"] == 15 and saved["voice_encoder_revision"] and saved["face_encoder_revision"]
    trained_with = json.loads((trained_on_videos / "metrics.json").read_text())["test"]["mae"]
    assert json.loads(cli("evaluate", trained_on_videos, videos, "--json")[1])["mae"] == pytest.approx(trained_with)

    from_table = [json.loads(line)["score"] for line in cli("predict", trained_on_videos, videos)[1].splitlines()]
    from_files = scorer([str(videos.with_name("0.mp4")), {"path": videos.with_name("1.mp4"), "text": "the film was"}])
    assert [result["score"] for result in from_files] == pytest.approx(from_table[:2], abs=1e-5)


def test_features_from_other_settings_are_refused(scorer, videos, extractors):
    with pytest.raises(InputError, match="voice_rate is 10, and the model's is 15"):
        scorer(mm_bert.load_clips(videos, extractors=extractors))


def test_a_waveform_scores_as_its_file_does(scorer, tmp_path):
    from_file = scorer(write_recording(tmp_path / "talk.wav", rate=16000))
    assert scorer({"raw": SPEECH, "sampling_rate": 16000})["score"] == pytest.approx(from_file["score"], abs=0.01)


def test_a_long_recording_is_scored_utterance_by_utterance(scorer, tmp_path):
    sound = np.concatenate([silence(2), SPEECH, silence(9), SPEECH, SPEECH, silence(1)])
    result = scorer(write_recording(tmp_path / "talk.opus", sound))
    utterances = result["utterances"]
    assert utterances[0]["start"] == pytest.approx(2, abs=0.4) and utterances[0]["end"] == pytest.approx(5.3, abs=0.4)
    assert utterances[1]["start"] == pytest.approx(14.4, abs=0.4) and all(each["text"] for each in utterances)
    durations = [each["end"] - each["start"] for each in utterances]
    assert result["score"] == pytest.approx(np.average([each["score"] for each in utterances], weights=durations))


@pytest.mark.parametrize(
    ("content", "missing"),
    [
        ({"pictures": [drawn_face()] * 17}, None),
        ({"pictures": [0 * drawn_face()] * 17}, ["vision"]),
        ({"pictures": [drawn_face()] * 110, "sound": None}, ["text", "audio"]),
    ],
    ids=["whole", "no face", "no sound"],
)
def test_the_result_says_what_was_missing(scorer, tmp_path, content, missing):
    result = scorer(write_recording(tmp_path / "talk.mp4", **content))
    assert result.get("missing") == missing and np.isfinite(result["score"])


def test_one_damaged_file_costs_no_other_score(cli, trained_on_videos, videos, tmp_path):
    (tmp_path / "bad.mp4").write_bytes(b"\0" * 999)
    status, out, err = cli("predict", trained_on_videos, tmp_path / "bad.mp4", videos.with_name("0.mp4"))
    assert status == 1 and "bad.mp4 is damaged" in err and json.loads(out)["utterances"]


def test_a_model_of_ready_made_features_refuses_recordings(cli, trained, videos):
    for source in (videos, videos.with_name("0.mp4")):
        status, _, err = cli("predict", trained, source)
        assert status == 1 and "COVAREP" in err


def test_local_extractors_keep_a_model_off_the_hub(scorer, trained_on_videos, extractors):
    assert extractors["transcriber"] not in (trained_on_videos / "README.md").read_text()
    for push in (
        scorer.push_to_hub,
        scorer.processor.push_to_hub,
        lambda name: mm_bert.push_to_hub(trained_on_videos, name),
    ):
        with pytest.raises(InputError, match="local model"):
            push("user/model")


def test_threads_that_share_a_pipeline_get_the_results_of_one(trained_on_videos, videos):
    files = [str(videos.with_name(f"{index}.mp4")) for index in range(8)]
    scorer = pipeline("multimodal-sentiment", model=str(trained_on_videos))
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(scorer, files))
    assert threaded == scorer(files)


def test_a_table_with_recordings_and_face_features_uses_both(extractors, backbone, videos, tmp_path):
    rows = [f"{videos.with_name(f'{n}.mp4')},good {n},{n % 4 - 2},[{n + 1} {n % 3}]" for n in range(8)]
    (tmp_path / "both.csv").write_text("\n".join(["path,text,label,vision", *rows]))
    mm_bert.train(tmp_path / "both.csv", tmp_path / "model", backbone=backbone, extractors=extractors, **QUICK)
    scorer = pipeline("multimodal-sentiment", model=str(tmp_path / "model"))
    assert scorer.processor.feature_dims == {"audio": 16, "vision": 2}

    clips = mm_bert.load_clips(tmp_path / "both.csv", extractors=scorer.processor.extractors)
    given = {"path": videos.with_name("1.mp4"), "text": "good 1", "vision": [2, 1]}
    assert scorer(given)["score"] == pytest.approx(scorer(clips[1])["score"], abs=1e-5)
    with pytest.raises(InputError, match="ready-made features"):
        scorer(given["path"])


def test_chinese_is_scored_by_word_as_it_is_trained(trained_on_videos, videos):
    predictor = mm_bert.Predictor.from_pretrained(trained_on_videos)
    stretch = Stretch(Recording(videos.with_name("7.mp4")), "the film 非常好看")
    clip = predictor.recording_scorer.clip(stretch, {})
    assert clip["words"] == ["the", "film", "非常", "好看"] and len(clip["word_times"]) == 4
