"""Sentences and clips with features, over HTTP."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.server import approximately, serving, wait_until
from transformers import pipeline

import mm_bert
from mm_bert.serving import body_limits
from mm_bert.serving.arguments import ServingArguments

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")


@pytest.fixture(scope="module")
def scorer(trained):
    return pipeline("multimodal-sentiment", model=trained)


@pytest.fixture(scope="module")
def client(scorer):
    with serving(scorer.predictor, max_json_mb=1, max_inputs=200) as client:
        yield client


@pytest.fixture(scope="module")
def clips(demo):
    keys = ("id", "text", "audio", "vision")
    return [{key: clip[key] for key in keys} for clip in demo["test"].with_format(None).select(range(12))]


def post(client, inputs, **more):
    return client.post("/predict", json={"inputs": inputs}, **more)


def test_answers_are_the_pipelines_with_their_warnings(client, scorer, clips):
    mixed = [clips[1], "the film was good", {"text": "good " * 600}] * 30
    for inputs in ("the film was good", clips[0], clips, mixed, []):
        assert post(client, inputs).json() == approximately(scorer(inputs))
    assert "cut at" in post(client, mixed).json()[2]["warnings"][0]
    without = client.post("/predict", json={"inputs": clips[0], "parameters": {"without": ["audio"]}}).json()
    assert without == approximately(scorer(clips[0], without=["audio"])) and without["missing"] == ["audio"]


@pytest.mark.parametrize("kind", ["export", "classifier"])
def test_an_export_and_a_text_classifier_are_served(kind, trained, classifier, tmp_path):
    if kind == "export":
        mm_bert.export(trained, tmp_path, int8=True)
    scorer = pipeline("multimodal-sentiment", model=tmp_path if kind == "export" else classifier)
    with serving(scorer.predictor) as client:
        assert post(client, ["the film was good", "bad"]).json() == approximately(scorer(["the film was good", "bad"]))


def test_health_and_the_description_of_the_api(client):
    assert client.get("/health").json() == {"status": "ok"}
    description, page = client.get("/openapi.json").json(), client.get("/docs").text
    assert set(description["paths"]) == {"/health", "/predict"}
    assert {"JsonRequest", "UploadFields"} <= description["components"]["schemas"].keys()
    assert "swagger" in page and "://" not in page


def test_a_request_cannot_name_a_file(client, scorer, videos):
    file = str(videos.with_name("0.mp4"))
    for text in (file, "see talk.mp4", str(videos), "http://127.0.0.1:1/a.wav", "/"):
        assert post(client, text).json() == approximately(scorer({"text": text}))
    assert "cannot name a file" in post(client, {"path": file}).json()["error"]
    for hidden in ({"audio": {"path": file}}, {"clip": {"path": file}}, {"recording": file}, {"vision": file}):
        assert post(client, hidden).status_code == 422
        assert post(client, {"text": "good", **hidden}).status_code == 422


def test_the_server_drops_no_key_before_the_predictor_has_checked_it(client, monkeypatch):
    def refuse(given, feature_columns):
        raise mm_bert.InputError(", ".join(given))

    monkeypatch.setattr("mm_bert.serving.schema.as_input", refuse)
    assert post(client, {"text": "good", "text_pair": "bad"}).json() == {"error": "text, text_pair"}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("{", 400, "not valid JSON"),
        ('{"inputs": "\\ud800"}', 400, "not valid JSON"),
        ("[" * 10_000, 400, "not valid JSON"),
        ({"input": "good"}, 422, "input"),
        ('{"inputs": {"text": "good", "\\ud800": 1}}', 400, "not valid JSON"),
        ({"inputs": [1, 2]}, 422, "inputs"),
        ({"inputs": {"text": "good", "text_pair": "bad"}}, 422, "text_pair"),
        ({"inputs": {"text": "good", "words": [1, 2]}}, 422, "words.0"),
        ({"inputs": {"raw": [[0.1] * 9] * 3 + [None], "sampling_rate": 16000}}, 422, "raw.0"),
        ({"inputs": 3}, 422, "inputs"),
        ({"inputs": ["good", None]}, 422, "inputs.1"),
        ({"inputs": {"text": 3}}, 422, "text"),
        ({"inputs": {"text": "good", "audio": [[1, 2], [3]]}}, 422, "rows of numbers"),
        ({"inputs": {"text": "good", "audio": [[{}]]}}, 422, "rows of numbers"),
        ({"inputs": {"text": "good", "audio": [[10**400]]}}, 422, "rows of numbers"),
        ({"inputs": {"text": "good", "audio": [[1, 2]]}}, 422, "2 wide"),
        ({"inputs": {"raw": [0.1] * 9}}, 422, "sampling_rate"),
        ({"inputs": {"raw": [0.1] * 200, "sampling_rate": 1000}}, 422, "ready-made features"),
        ({"inputs": "фильм был хорош"}, 422, "does not know"),
        ({"inputs": "good", "parameters": {"progress": True}}, 422, "progress"),
        ({"inputs": ["good"] * 201}, 413, "limit of 200"),
        ({"inputs": "a" * 100_001}, 413, "100000 characters"),
        ({"inputs": ["a" * 90_000] * 12}, 413, "1 MB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_its_fault(client, body, status, cause):
    answer = client.post("/predict", content=body if isinstance(body, str) else json.dumps(body))
    assert answer.status_code == status and cause in answer.json()["error"]


def test_a_body_of_no_stated_length_is_held_to_the_limit(client):
    assert client.post("/predict", content=(b" " * 100_000 for _ in range(11))).status_code == 413


def test_requests_share_a_batch_and_one_that_fails_harms_no_other(held, scorer):
    texts = ["good", "bad", "the film", "фильм был хорош", "good " * 7, "was good"]
    with serving(held) as client, ThreadPoolExecutor(8) as pool:
        first = pool.submit(post, client, "good")
        wait_until(lambda: held.sizes)
        answers = [pool.submit(post, client, text) for text in texts]
        assert client.get("/health").status_code == 200
        threading.Timer(1, held.go.set).start()
        answers = [each.result() for each in answers]
    assert first.result().status_code == 200 and held.sizes[:2] == [1, 5]
    assert [each.status_code for each in answers] == [200, 200, 200, 422, 500, 200]
    for index in (0, 1, 2, 5):
        assert answers[index].json() == approximately(scorer(texts[index]))


def test_a_full_queue_answers_429_and_then_empties(held):
    with serving(held, max_requests=1) as client, ThreadPoolExecutor(1) as pool:
        first = pool.submit(post, client, "good")
        wait_until(lambda: held.sizes)
        refused = post(client, "bad")
        assert refused.status_code == 429 and refused.headers["Retry-After"]
        held.go.set()
        assert first.result().status_code == 200
        wait_until(lambda: post(client, "bad").status_code == 200)


@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_caller_that_stalls_or_hangs_up_loses_its_place(scorer, hangs_up, monkeypatch):
    monkeypatch.setattr(body_limits, "LONGEST_PAUSE", 0.2)
    with serving(scorer.predictor, max_requests=1) as client:
        caller = socket.create_connection(("127.0.0.1", client.base_url.port))
        caller.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        assert hangs_up or b" 408 " in caller.recv(999)
        caller.close()
        wait_until(lambda: post(client, "good").status_code == 200)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1", "Host": "localhost:2"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://other.example", "Host": "other.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Origin": "http://localhost:2", "Host": "localhost:2"}, 200),
        ({"Host": "[::1]:2"}, 200),
    ],
)
def test_other_sites_pages_cannot_call(client, headers, status):
    answer = post(client, "good", headers=headers)
    assert answer.status_code == status and "access-control-allow-origin" not in answer.headers


@pytest.mark.parametrize(
    ("ignored", "senses"),
    [([], "words, voice and face"), (["audio"], "words and face"), (["audio", "vision"], "words")],
)
def test_the_page_names_only_what_the_model_heeds(trained, ignored, senses):
    predictor = mm_bert.Predictor.from_pretrained(trained)
    predictor.model.config.ignored_modalities = ignored
    with serving(predictor) as client:
        assert f"From a speaker's {senses}, this model predicts" in client.get("/").text


def test_a_token_guards_all_that_scores(scorer):
    with serving(scorer.predictor, token="secret") as client:
        for route in ("/predict", "/show/sentence", "/show/recording"):
            assert client.post(route, headers={"Authorization": "Bearer secre"}).status_code == 401
        assert post(client, "good").status_code == 401
        assert post(client, "good", headers={"Authorization": "Bearer secret", "Host": "any"}).status_code == 200
        assert client.get("/health").status_code == 200 and "secret" not in client.get("/").text


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "scores.example"])
def test_another_address_needs_a_token_or_a_choice(host, monkeypatch):
    monkeypatch.setenv("MM_BERT_TOKEN", "")
    with pytest.raises(mm_bert.InputError, match="--no-token"):
        ServingArguments(host=host)
    assert ServingArguments(host=host, no_token=True).required_token is None
    monkeypatch.setenv("MM_BERT_TOKEN", "secret")
    assert ServingArguments(host=host).required_token == "secret"
