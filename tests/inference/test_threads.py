import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support.clips import make_clips
from support.models import assert_close, lively_model, scores_of

import mm_bert
from mm_bert.inference.modes import evaluating
from mm_bert.libraries.threads import map_on_threads

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def two_threads():
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


def test_workers_divide_the_threads_and_give_them_back():
    both = threading.Barrier(2, timeout=30)

    def work(batch):
        both.wait()
        return batch, torch.get_num_threads()

    assert list(map_on_threads(work, range(6), CPU)) == [(batch, 1) for batch in range(6)]
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2


def test_a_lone_batch_gets_every_thread():
    assert list(map_on_threads(lambda _: torch.get_num_threads(), [0], CPU)) == [2]


def test_workers_give_the_scores_of_one_batch(model_name, backbone, monkeypatch):
    monkeypatch.setattr("mm_bert.inference.scoring.token_budget", lambda *_: 60)
    pair, clips = lively_model(model_name, backbone), make_clips(np.random.default_rng(0).integers(1, 25, 60))
    assert_close(mm_bert.predict(*pair, clips), scores_of(*pair, clips))


def test_overlapping_predictions_lose_no_thread():
    first = map_on_threads(lambda batch: batch, range(6), CPU)
    next(first)
    with ThreadPoolExecutor(1) as second:
        assert (
            second.submit(lambda: (list(map_on_threads(abs, range(6), CPU)), torch.get_num_threads())).result()[1] == 2
        )
    list(first)
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == 2


def test_a_model_in_training_mode_evaluates_until_the_last_thread_is_done(backbone):
    model, _ = lively_model("chfn", backbone)
    first, second = evaluating(model.train()), evaluating(model)
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert not model.training
    second.__exit__(None, None, None)
    assert model.training
