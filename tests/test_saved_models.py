"""Models saved by earlier releases open, whole, and give the scores that they gave then.

A folder under fixtures/saved_models is never changed. A new format or model gets a new one from `save_fixture`.
"""

import json

import pytest
from support.clips import ROOT
from support.models import assert_close, lively_model
from transformers import AutoModel, AutoProcessor

import mm_bert
from mm_bert.models.configuration_base import FORMAT_VERSION

SAVED = ROOT / "tests" / "fixtures" / "saved_models"


def save_fixture(model_name, backbone, clips):
    folder = SAVED / f"format-{FORMAT_VERSION}-{model_name}"
    folder.mkdir(parents=True)
    pair = lively_model(model_name, backbone, **({} if model_name == "mag-bert" else {"fusion_size": 4}))
    for part in pair:
        part.save_pretrained(folder)
    for code in folder.glob("*.py"):  # the installed code is what must open it
        code.unlink()
    (folder / "expected.json").write_text(
        json.dumps({"clips": clips, "scores": mm_bert.predict(*pair, clips).tolist()})
    )


@pytest.mark.parametrize("folder", sorted(SAVED.glob("*")), ids=lambda folder: folder.name)
def test_a_saved_model_gives_its_scores(folder):
    model, report = AutoModel.from_pretrained(folder, output_loading_info=True)
    expected = json.loads((folder / "expected.json").read_text())
    assert not any(report.values())
    assert_close(mm_bert.predict(model, AutoProcessor.from_pretrained(folder), expected["clips"]), expected["scores"])


def test_every_model_has_one_in_the_current_format(model_name):
    assert (SAVED / f"format-{FORMAT_VERSION}-{model_name}").is_dir()
