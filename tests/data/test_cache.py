import os
from pathlib import Path

import numpy as np
import pytest

from mm_bert import load_clips
from mm_bert.data.builder import ClipBuilder


@pytest.fixture
def table(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((2, 3)))
    (tmp_path / "clips.csv").write_text("text,label,audio\ngood,1,a.npy\nbad,-1,\n")
    return tmp_path / "clips.csv"


def test_an_unchanged_source_is_not_read_again(table, monkeypatch):
    first = load_clips(table)
    monkeypatch.setattr("mm_bert.data.loading._read", lambda *_: pytest.fail("the source was read again"))
    assert load_clips(table).cache_files == first.cache_files != []
    assert load_clips(table, modalities="text", extractors=None).cache_files == first.cache_files


def test_a_change_that_keeps_size_and_date_is_seen_and_the_old_copy_goes(table):
    old_copy, status = Path(load_clips(table).cache_files[0]["filename"]), table.stat()
    table.write_text(table.read_text().replace("good,1", "good,2"))
    os.utime(table, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert load_clips(table)[0]["label"] == 2
    assert not old_copy.exists()


def test_a_changed_feature_file_is_seen(table):
    load_clips(table)
    np.save(table.with_name("a.npy"), np.full((2, 3), 9.0))
    assert load_clips(table)[0]["audio"].max() == 9


def test_an_interrupted_conversion_leaves_no_cache(table, monkeypatch):
    record, folders = ClipBuilder._record, []

    def interrupt(builder, clip, example):
        folders.append(Path(builder._cache_dir_root))
        if len(folders) == 2:
            raise KeyboardInterrupt
        record(builder, clip, example)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ClipBuilder, "_record", interrupt)
        load_clips(table)
    assert not list(folders[0].rglob("*.arrow"))
    assert list(load_clips(table)["text"]) == ["good", "bad"]
