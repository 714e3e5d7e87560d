"""Times `mm-bert serve` beside the bare model and a plain endpoint; or soaks it, and checks every answer.

Usage: python benchmarks/serving.py MODEL TABLE [--soak N] [--recording FILE]. TABLE's test sentences are the requests.
"""

import argparse
import json
import multiprocessing
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import uvicorn
from callers import Dropped, as_request, as_upload, call
from clips import timed_clips
from fastapi import FastAPI
from transformers import pipeline
from turns import quieten

import mm_bert

CALLERS = 32
ROUNDS = 3


@contextmanager
def our_server(model):
    command = [Path(sys.executable).with_name("mm-bert"), "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield int(process.stderr.readline().rpartition(":")[2]), process.pid
        finally:
            process.terminate()
        assert (logged := process.stderr.read()) == "", logged


def run_plain_endpoint(model, listener):
    quieten()
    app, scorer = FastAPI(), pipeline("multimodal-sentiment", model=model)

    @app.post("/predict")
    def predict(body: dict):
        return scorer(body["inputs"])

    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


@contextmanager
def plain_endpoint(model):
    listener = socket.create_server(("127.0.0.1", 0))
    process = multiprocessing.get_context("spawn").Process(target=run_plain_endpoint, args=(model, listener))
    process.start()
    try:
        yield listener.getsockname()[1]
    finally:
        process.terminate()


def timed(function, *arguments):
    time.sleep(0.2)  # idle threads spin for a moment
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def percentiles(answers):
    assert {status for status, _, _ in answers} == {200}
    return " | ".join(f"{each:.1f}" for each in np.percentile([1000 * seconds for *_, seconds in answers], [50, 99]))


def measure(model, scorer, texts, recording):
    requests = [as_request({"inputs": text}) for text in texts]
    with our_server(model) as (port, _), plain_endpoint(model) as plain_port:
        ports = {"mm-bert serve": port, "A plain endpoint": plain_port}
        seconds, answers = dict.fromkeys(["The bare model", *ports], 0.0), {name: [] for name in ports}
        for each in ports.values():
            call(each, requests[: 2 * CALLERS], CALLERS)
        scorer(texts[: 2 * CALLERS])
        for _ in range(ROUNDS):
            seconds["The bare model"] += timed(scorer, texts)[1]
            for name, each in ports.items():
                some, elapsed = timed(call, each, requests, CALLERS)
                answers[name] += some
                seconds[name] += elapsed
        print(f"| {CALLERS} callers | Clips per s | Of the bare model's | p50, ms | p99, ms |\n" + "|---" * 5 + "|")
        for name, elapsed in seconds.items():
            figures = f"{ROUNDS * len(texts) / elapsed:.0f} | {seconds['The bare model'] / elapsed:.0%}"
            print(f"| {name} | {figures} | {percentiles(answers[name]) if name in answers else ' | '} |")
        print(f"| One caller | | | {percentiles(call(port, requests[:100], 1))} |")
        if recording:
            with ThreadPoolExecutor(1) as pool:
                upload, beside = pool.submit(call, port, [as_upload(recording.read_bytes())], 1), []
                while not upload.done():
                    beside += call(port, [requests[len(beside) % len(requests)]], 1)
                    time.sleep(0.2)
            print(f"| One caller, beside an upload | | | {percentiles(beside)} |")
            print(f"| That upload | | | {percentiles(upload.result())} |")


def soak(model, scorer, texts, count, recording):
    """Sentences, lists, bad requests and dropped connections, with a few uploads."""
    generator, cases = np.random.default_rng(0), []
    expected = dict(zip(texts, scorer(texts), strict=True))
    heard = recording and scorer(recording)
    for number in range(count):
        some = generator.choice(texts, generator.integers(2, 6)).tolist()
        one = {"id": number, "text": some[0]}
        bad = [b"{", {"inputs": {"path": some[0]}}, {"inputs": [some[0], 3]}, {"inputs": f"фильм хорош {number}"}]
        choices = {
            0.7: (as_request({"inputs": one}), {"id": number} | expected[some[0]]),
            0.1: (as_request({"inputs": some}), [expected[text] for text in some]),
            0.09: (as_request(bad[number % len(bad)]), None),
            0.01: (as_upload(generator.bytes(2000)), None),
            0.055: (Dropped(as_request({"inputs": some})), None),
            0.045: (Dropped(as_request({"inputs": some})[:-5]), None),
        }
        is_upload = recording and number % 500 == 0
        cases.append(
            (as_upload(recording.read_bytes()), heard)
            if is_upload
            else choices[generator.choice(list(choices), p=list(choices))]
        )
    with our_server(model) as (port, process):
        for start in range(0, count, step := count // 10):
            requests, wanted = zip(*cases[start : start + step], strict=True)
            pairs = [pair for pair in zip(call(port, requests, CALLERS), wanted, strict=True) if pair[0]]
            wrong = sum(
                not (is_same(json.loads(body), want) if want else 400 <= status < 500)
                for (status, body, _), want in pairs
            )
            memory = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
            print(
                f"After {start + step} requests: {wrong} more wrong answers, {int(memory[1]) / 1000:.0f} MB",
                flush=True,
            )


def is_same(found, expected):
    if isinstance(expected, dict):
        return found.keys() == expected.keys() and all(is_same(found[key], expected[key]) for key in expected)
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(is_same, found, expected, strict=True))
    return abs(found - expected) < 1e-4 if isinstance(expected, float) else found == expected


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("table", type=Path)
    parser.add_argument("--soak", type=int, metavar="N", help="send this many mixed requests, and time nothing")
    parser.add_argument(
        "--recording", type=Path, help="a file to upload meanwhile: a long one to time, a short one to soak"
    )
    options = parser.parse_args()
    quieten()
    texts = [clip["text"] for clip in timed_clips(options.table, "test")]
    np.random.default_rng(0).shuffle(texts)
    scorer = pipeline(mm_bert.TASK, model=options.model)
    if options.soak:
        soak(options.model, scorer, texts, options.soak, options.recording)
    else:
        measure(options.model, scorer, texts, options.recording)


if __name__ == "__main__":
    main()
