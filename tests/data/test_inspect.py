import json

import pytest

TABLE = """id,text,label,speaker,split,audio
a,good film,2,ann,train,"[[1, 2], [3, NaN]]"
b,bad,-1,bo,train,
c,,0,bo,test,
d,fine,,[red]\x1b[2J,test,"[[5, 6]]"
f,poor,-1,[red]\x1b[2J,test,
e,fine,1,[red]\x1b[2J,dev,"[[7, 8]]"
"""


@pytest.fixture
def table(tmp_path):
    (tmp_path / "clips.csv").write_text(TABLE)
    return tmp_path / "clips.csv"


def test_the_report_has_every_finding(cli, table):
    report = json.loads(cli("inspect", table, "--json")[1])
    assert report["format"] == "CSV table"
    assert report["features"] == {"audio": {"width": 2, "row": "word"}}
    assert report["empty"] == {"audio": ["b", "c", "f"], "text": ["c"]}
    assert report["repaired"] == {"a": 1}
    assert report["groups_in_two_splits"]["bo"] == ["train", "test"]
    spread = {"min": -1, "mean": 0.5, "std": 1.5, "max": 2, "negative": 1, "zero": 0, "positive": 1, "missing": 0}
    assert report["splits"]["train"] == {"clips": 2, "standard_clips": None, "groups": 2, "labels": spread}
    assert report["splits"]["test"]["labels"]["missing"] == 1


def test_users_text_stays_text_in_the_table(cli, table):
    status, out, _ = cli("inspect", table)
    assert status == 0 and "2 wide, one row for each word" in out
    assert "[red]" in out and "\x1b" not in out


def test_the_demo_is_called_synthetic(cli):
    assert "synthetic" in cli("inspect", "demo")[1]
