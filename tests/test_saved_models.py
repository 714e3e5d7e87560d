"""Models saved by earlier releases open, whole, and give the scores that they gave then.

A folder under fixtures/saved_models is never changed. A new format or model gets a new one from `save_fixture`.
"""

import json
import shutil

import pytest
from support.clips import ROOT, make_clips
from support.models import assert_close, lively_model, small_sizes
from support.processes import run_python
from support.targets import labelled
from transformers import AutoModel, AutoProcessor

import mm_bert
from mm_bert.libraries.carried_code import is_built_in
from mm_bert.libraries.sharing import SEEN_CLIPS_FILE
from mm_bert.models.configuration import FORMAT_VERSION
from mm_bert.models.registry import MODELS
from mm_bert.targets.kinds import KINDS

SAVED = ROOT / "tests" / "fixtures" / "saved_models"


def save_fixture(model_name, backbone, clips, task="number"):
    folder = SAVED / f"format-{FORMAT_VERSION}-{model_name}-{task}"
    folder.mkdir(parents=True)
    training = labelled(make_clips(), task)
    pair = lively_model(
        model_name,
        backbone,
        training,
        **{"chfn": {"fusion_size": 4, "lstm_size": 4}, "cm-bert": {"fusion_size": 4}}.get(model_name, {}),
    )
    for part in pair:
        part.save_pretrained(folder)
    for code in [*folder.glob("*.py"), folder / SEEN_CLIPS_FILE]:  # the installed code is what must open it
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


@pytest.mark.parametrize("model_name", [name for name, each in MODELS.items() if is_built_in(each)])
def test_every_model_has_one_in_the_current_format(model_name):
    assert any(SAVED.glob(f"format-{FORMAT_VERSION}-{model_name}-*"))


@pytest.mark.parametrize("task", KINDS)
def test_every_target_has_one_in_the_current_format(task):
    assert any(SAVED.glob(f"format-{FORMAT_VERSION}-*-{task}"))


def test_each_model_is_saved_again_with_code_that_stands_alone(tmp_path):
    olds = [SAVED / "format-1-cm-bert", *(SAVED / f"format-2-{name}-number" for name in MODELS if small_sizes(name))]
    for old in olds:
        for auto in (AutoModel, AutoProcessor):
            auto.from_pretrained(old, trust_remote_code=True).save_pretrained(tmp_path / old.name)
        shutil.copy(old / "expected.json", tmp_path / old.name)
    assert all(file.name.startswith("mm_bert_") and "chfn" not in file.name for file in tmp_path.glob("*/*.py"))
    code = """
        sys.modules["mm_bert"] = None  # any import of it now fails
        from transformers import AutoModel, AutoProcessor

        def scores(folder):
            model = AutoModel.from_pretrained(folder, trust_remote_code=True)
            processor = AutoProcessor.from_pretrained(folder, trust_remote_code=True)
            clips = json.load(open(f"{folder}/expected.json"))["clips"]
            return model(**processor.pad(processor.encode(clips))).logits[:, 0].tolist()

        print([scores(folder) for folder in sys.argv[1:]])
    """
    expected = [json.loads((old / "expected.json").read_text())["scores"] for old in olds]
    for found, wanted in zip(run_python(code, *(tmp_path / old.name for old in olds)), expected, strict=True):
        assert_close(found, wanted)
