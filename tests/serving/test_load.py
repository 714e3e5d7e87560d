"""Large bodies, callers who leave, and stopping. `benchmarks/overload.py` measures the same at full size."""

import asyncio
import gc
import http.client
import json
import logging
import signal
import socket
import sys
import threading
import time
import weakref
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from starlette.exceptions import HTTPException
from support.server import serving, wait_until

import mm_bert
from mm_bert.inference.watcher import Watcher
from mm_bert.libraries import threads
from mm_bert.serving import json_bodies, run, schema, service, shared_batches
from mm_bert.serving.arguments import ServingArguments
from mm_bert.serving.json_bodies import parse_json
from mm_bert.serving.lanes import Lane

pytestmark = pytest.mark.filterwarnings("ignore::mm_bert.InputWarning")


def body_of(size, inputs="good"):
    return json.dumps({"inputs": inputs}).encode().ljust(size)


def connection_with(port, body, route="/predict"):
    """Has sent its request whole, as `urllib` does, before it looks for an answer."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("POST", route, body, {"Connection": "close"})
    return connection


def as_lists(value):
    if isinstance(value, dict):
        return {key: as_lists(each) for key, each in value.items()}
    return [as_lists(each) for each in value] if isinstance(value, list | np.ndarray) else value


NUMBERS = st.floats(allow_nan=False) | st.integers(-(2**53), 2**53)
TABLES = st.integers(1, 3).flatmap(lambda width: st.lists(st.lists(NUMBERS, min_size=width, max_size=width)))
VALUES = st.recursive(
    NUMBERS | st.lists(NUMBERS) | TABLES | st.text('[]{},"\\1é'),
    lambda values: st.lists(values) | st.dictionaries(st.text("a]", max_size=2), values),
    max_leaves=8,
)


@given(VALUES, st.sampled_from([None, 1]), st.sampled_from([8, 40, 200]))
def test_a_body_parsed_in_slices_has_the_values_that_were_sent(value, indent, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_bodies, "SLICE", size)
        assert as_lists(parse_json(json.dumps(value, indent=indent).encode())) == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_numbers_become_arrays_and_no_step_parses_more_than_a_slice(encoding, monkeypatch):
    steps, from_json = [], json_bodies.from_json
    monkeypatch.setattr(json_bodies, "from_json", lambda text: steps.append(len(text)) or from_json(text))
    rows = np.random.default_rng(0).normal(size=(2000, 8))
    rows[5, :2] = np.nan, -np.inf
    content = parse_json(json.dumps({"audio": rows.tolist(), "raw": rows.ravel().tolist()}).encode(encoding))
    np.testing.assert_array_equal(content["audio"], rows, strict=True)
    np.testing.assert_array_equal(content["raw"], rows.ravel(), strict=True)
    assert len(steps) >= 10 and max(steps) <= json_bodies.SLICE + 1
    assert isinstance(schema.Input.model_validate(content).raw, np.ndarray)


@pytest.mark.parametrize(
    "body", ["[1,]", "[1, ]", "[1,,2]", "[1 2]", "[[1],]", "[[1][2]]", "[[1],[2]", "[1]]", "[01]", ""]
)
@pytest.mark.parametrize("size", [2, 4, 100])
def test_faulty_lists_of_numbers_are_refused(body, size, monkeypatch):
    monkeypatch.setattr(json_bodies, "SLICE", size)
    with pytest.raises(HTTPException, match="400: The body is not valid JSON"):
        parse_json(body.encode())


@pytest.mark.parametrize(("value", "cause"), [([{}] * 21, "20 separate values"), (dict.fromkeys("abcdef"), "6 keys")])
def test_a_body_cannot_grow_into_countless_objects(value, cause, monkeypatch):
    monkeypatch.setattr(json_bodies, "MOST_VALUES", 20)
    monkeypatch.setattr(json_bodies, "MOST_KEYS", 5)
    assert parse_json(json.dumps([[0]] * 100).encode()).shape == (100, 1)
    with pytest.raises(HTTPException, match=f"413: .*{cause}"):
        parse_json(json.dumps(value).encode())


def test_very_long_texts_are_tokenised_one_at_a_time(held, monkeypatch):
    sizes, encode = [], held.processor.encode
    monkeypatch.setattr("mm_bert.inference.scoring.LETTERS_AT_ONCE", 20)
    monkeypatch.setattr(
        held.processor,
        "encode",
        lambda clips, *more, **named: sizes.append(len(clips)) or encode(clips, *more, **named),
    )
    held.go.set()
    assert len(held(["the film was good"] * 3)) == len(held(["good"] * 3)) == 3
    assert sizes == [1, 1, 1, 3]


def test_bytes_in_flight_are_bounded_and_large_bodies_wait_unparsed(held, monkeypatch):
    parsed = []
    monkeypatch.setattr(schema, "parse_json", lambda body: parsed.append(len(body)) or parse_json(body))
    monkeypatch.setattr(service, "LARGE_BODY", 100_000)
    with serving(held, max_json_mb=20, max_total_json_mb=40) as client:
        port, large = client.base_url.port, body_of(20_000_000)
        admitted = [connection_with(port, large), connection_with(port, large)]
        wait_until(lambda: held.sizes)
        refused = connection_with(port, large).getresponse()
        assert refused.status == 429 and "40 MB" in json.load(refused)["error"]
        assert client.post("/predict", content=iter([b" " * 50_000] * 4)).status_code == 429  # no stated length
        assert client.post("/predict", content="{").status_code == 400  # a small request still gets in
        assert parsed == [20_000_000, 1]
        held.go.set()
        assert [each.getresponse().status for each in admitted] == [200, 200]
        wait_until(lambda: client.post("/predict", content=large).status_code == 200)


def test_uploads_in_flight_are_bounded_and_the_largest_one_always_fits(held, kept):
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=b\r\n"
    with serving(held, max_upload_mb=1, max_total_upload_mb=0.1) as client:
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as caller:
            caller.sendall(head + b"Content-Length: 950000\r\n\r\n")
            wait_until(kept)
            assert client.post("/predict", files={"file": bytes(100_000)}).status_code == 429
        wait_until(lambda: client.post("/predict", files={"file": bytes(100_000)}).status_code == 422)


def test_failed_work_is_freed_without_waiting_for_the_garbage_collector():
    bodies = []

    def fail():
        body = np.zeros(1)
        bodies.append(weakref.ref(body))
        raise RuntimeError

    async def call():
        with suppress(RuntimeError):
            await Lane(1).run(fail)

    gc.disable()
    try:
        asyncio.run(call())
        wait_until(lambda: bodies[0]() is None)
    finally:
        gc.enable()


def test_work_on_a_list_stops_when_its_caller_hangs_up(held, monkeypatch):
    waiting, make = [], shared_batches.Waiting
    monkeypatch.setattr(shared_batches, "token_budget", lambda *_: 3)  # a batch holds two clips
    monkeypatch.setattr(shared_batches, "Waiting", lambda *parts: waiting.append(make(*parts)) or waiting[-1])
    with serving(held, max_requests=1) as client:
        caller = connection_with(client.base_url.port, body_of(0, ["good"] * 500))
        wait_until(lambda: held.sizes)
        caller.close()
        wait_until(waiting[0].abandoned.is_set)
        held.go.set()
        wait_until(lambda: client.post("/predict", json={"inputs": "bad"}).status_code == 200)
    assert held.sizes == [2, 1]


def test_abandoned_work_stops_at_its_next_step(held):
    abandoned, done = threading.Event(), []

    def work(batch):
        done.append(batch)
        abandoned.set()

    with threads.ABANDONED.set(abandoned):
        steps = [
            lambda: list(threads.map_on_threads(work, range(3), torch.device("cpu"))),
            lambda: parse_json(b"[1, 2]"),
            lambda: parse_json(b'["good"]'),
            lambda: mm_bert.Predictor(held.model, held.processor, run_model=list)("good"),
            Watcher().on_listening,
        ]
        for step in steps:
            with pytest.raises(CancelledError):
                step()
    assert done == [0]


def test_threads_take_turns_on_apples_gpu():
    inside, most = [], []

    def use_device(batch):
        inside.append(batch)
        time.sleep(0.005)  # lets another thread in, if anything can
        most.append(len(inside))
        inside.pop()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: list(threads.map_on_threads(use_device, range(3), torch.device("mps"))), range(4)))
    assert most == [1] * 12


def test_sigterm_ends_the_server_even_if_the_model_never_answers(held, monkeypatch, caplog, request):
    exits, handler, interval = [], signal.getsignal(signal.SIGTERM), sys.getswitchinterval()
    request.addfinalizer(lambda: (signal.signal(signal.SIGTERM, handler), sys.setswitchinterval(interval)))
    monkeypatch.setattr(run, "os", SimpleNamespace(_exit=exits.append))
    monkeypatch.setattr(run, "GRACE", 0.1)
    monkeypatch.setattr(run, "TIDYING_UP", 0)
    monkeypatch.setattr("uvicorn.Config.configure_logging", lambda self: None)
    caplog.set_level(logging.INFO, "mm_bert")

    def call_and_terminate():
        wait_until(lambda: caplog.messages)
        try:
            held.go.clear()
            caller = connection_with(int(caplog.messages[0].rpartition(":")[2]), body_of(0))
            wait_until(lambda: len(held.sizes) == 2)
        finally:
            signal.raise_signal(signal.SIGTERM)
        return caller.getresponse()

    held.go.set()  # for the call that warms the model up
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(call_and_terminate)
        try:
            run.serve(held, ServingArguments(port=0))
        finally:
            wait_until(lambda: exits)
    assert exits == [0]
    assert answer.result().status == 503 and "stopped" in json.load(answer.result())["error"]
