import tempfile
import threading

import pytest
from support.clips import QUICK

import mm_bert


@pytest.fixture(scope="session")
def hears_and_sees(videos, extractors, backbone, tmp_path_factory):
    """The folder of a CHFN that takes recordings."""
    folder = tmp_path_factory.mktemp("hears-and-sees")
    mm_bert.train(videos, folder, backbone=backbone, extractors=extractors, **QUICK)
    return folder


@pytest.fixture
def held(trained):
    """A predictor whose model waits to be let go, and notes the size of each batch."""
    predictor = mm_bert.Predictor.from_pretrained(trained)
    predictor.go, predictor.sizes = threading.Event(), []

    def hold(model, args, inputs):
        predictor.sizes.append(len(inputs["input_ids"]))
        predictor.go.wait(30)
        if inputs["input_ids"].shape[1] == 9:
            raise RuntimeError("out of memory")

    predictor.model.register_forward_pre_hook(hold, with_kwargs=True)
    yield predictor
    predictor.go.set()


@pytest.fixture
def video(videos):
    return videos.with_name("2.mp4")


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """Lists the uploads that are on disk."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return lambda: list(tmp_path.glob("mm-bert-upload-*"))
