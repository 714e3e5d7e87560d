import re

import pytest
from huggingface_hub import ModelCard
from support.clips import QUICK, make_clips

import mm_bert
from mm_bert.hub.model_card import LOCATION

ROWS = {"word": lambda clip: clip["audio"][:3], "clip": lambda clip: clip["audio"][:1]}


@pytest.mark.parametrize(
    ("model_name", "row"),
    [
        *(("chfn", row) for row in ("frame", *ROWS, None)),
        ("cm-bert", "frame"),
        ("cm-bert", "clip"),
        ("mag-bert", "word"),
    ],
)
def test_the_snippet_runs_and_the_results_are_the_runs(model_name, backbone, tmp_path, capsys, row):
    clips = make_clips([3] * 8)
    if row != "frame":
        clips = [{"text": c["text"], "label": c["label"]} | ({"audio": ROWS[row](c)} if row else {}) for c in clips]
    data = {"train": clips[:4], "validation": clips[4:6], "test": clips[6:]}
    results = mm_bert.train(data, tmp_path, model=model_name, backbone=backbone, **QUICK | {"epochs": 1})

    card = ModelCard.load(tmp_path / "README.md")
    reported = {
        result.metric_type: result.metric_value for result in card.data.eval_results if result.dataset_split == "test"
    }
    assert reported == pytest.approx(results["test"], abs=1e-4)
    assert backbone not in card.content
    exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1].replace(LOCATION, str(tmp_path)), {})
    printed = capsys.readouterr().out
    assert "'score'" in printed and "missing" not in printed


def test_the_card_states_the_limits_of_its_data(trained, backbone, small_demo, tmp_path):
    assert "The data is synthetic" in (trained / "README.md").read_text()
    as_mosi = small_demo["train"].select(range(8))
    as_mosi.info.description = '{"corpus": "CMU-MOSI"}'
    mm_bert.train(small_demo | {"train": as_mosi}, tmp_path, backbone=backbone, **QUICK)
    card = (tmp_path / "README.md").read_text()
    assert all(limit in card for limit in ("English opinion videos", "No licence", "gender"))
