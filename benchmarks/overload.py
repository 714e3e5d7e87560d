"""Many callers send the largest allowed body at once, to a server whose memory is capped. Linux only.

Usage: python benchmarks/overload.py MODEL. MODEL is the folder of a model that takes audio features.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Thread

from callers import as_request, call

MEMORY_CAP = 3 * 10**9  # bytes that are resident
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
SENTENCE = as_request({"inputs": "the film was good"})
SIGTERM_AFTER = 10  # seconds of the last round


def filled(start, item, end, size):
    """A request of exactly `size` bytes, which repeats `item` as often as it fits."""
    item = json.dumps(item, separators=(",", ":")).encode()
    count = (size - len(start) - len(end)) // (len(item) + 1)
    return as_request((start + (item + b",") * (count - 1) + item + end).ljust(size))


def largest_requests(width, size):
    """Each kind's request, made when its turn comes."""
    rows = [[random.gauss() for _ in range(width)] for _ in range(5000 // width)]
    clips = b'{"parameters": {"allow_unlike_features": true}, "inputs": [', b"]}"
    waveform = b'{"inputs": {"sampling_rate": 16000, "raw": [', b"]}}"
    yield "Clips with features", filled(clips[0], {"text": "the film was good", "audio": rows}, clips[1], size)
    yield "A waveform of zeros", filled(waveform[0], 0, waveform[1], size)
    yield "Long texts without spaces", filled(clips[0], "good," * 20_000, clips[1], size)


def peak_memory(server):
    """The kernel's own record, in bytes. It is 0 once the server has ended."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0


def kill_past_the_cap(server):
    """As a container would. A `ulimit` would also count what is only reserved, such as a gigabyte of Arrow's."""
    while peak_memory(server) <= MEMORY_CAP:
        time.sleep(0.02)
    print("The server passed its memory cap.", file=sys.stderr)
    server.kill()


def slowest_answer(port, request, goes_on):
    """In seconds. Each request has a new connection."""
    slowest = 0
    while goes_on():
        start = time.perf_counter()
        assert call(port, [request], 1)[0][0] == 200
        slowest = max(slowest, time.perf_counter() - start)
        time.sleep(0.05)
    return slowest


def measure_round(server, port, request, callers, is_last):
    with ThreadPoolExecutor(3) as pool:
        start, load = time.perf_counter(), pool.submit(call, port, [request] * callers, callers)

        def goes_on():
            return time.perf_counter() - start < SIGTERM_AFTER if is_last else not load.done()

        probes = [pool.submit(slowest_answer, port, each, goes_on) for each in (HEALTH, SENTENCE)]
        health, sentence = (probe.result() for probe in probes)
        peak = peak_memory(server)
        if is_last:
            server.terminate()
            signalled = time.perf_counter()
            server.wait(60)
            ending = (
                f"\n\nSIGTERM ended it in {time.perf_counter() - signalled:.1f} s, with status {server.returncode}."
            )
        statuses = Counter(status for status, _, _ in load.result())
    answers = ", ".join(f"{count} got {status}" for status, count in sorted(statuses.items()))
    return f"{answers} | {health:.2f} | {sentence:.2f} | {peak / 1e6:.0f} |{ending if is_last else ''}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--callers", type=int, default=64)
    parser.add_argument("--megabytes", type=float, default=64, help="of each body; the default is the server's limit")
    options = parser.parse_args()
    width = json.loads((options.model / "processor_config.json").read_text())["audio_dim"]
    command = [Path(sys.executable).with_name("mm-bert"), "serve", options.model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            Thread(target=kill_past_the_cap, args=(server,), daemon=True).start()
            port = int(server.stderr.readline().rpartition(":")[2])
            print(
                "| Body | Answers | Slowest /health, s | Slowest sentence, s | Peak so far, MB |\n" + "|---" * 5 + "|"
            )
            for name, request in largest_requests(width, int(options.megabytes * 1e6)):
                figures = measure_round(server, port, request, options.callers, name.endswith("without spaces"))
                print(f"| {name} | {figures}", flush=True)
        finally:
            server.kill()
            print(server.stderr.read(), end="", file=sys.stderr)


if __name__ == "__main__":
    main()
