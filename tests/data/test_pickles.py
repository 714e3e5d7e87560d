"""The unpickler, and files that are not what their name says."""

import collections
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from support import formats as f

from mm_bert import InputError, load_dataset
from mm_bert.data.corpora.safe_pickle import load_pickle

DTYPES = st.sampled_from(["<f8", ">f4", "<i8", "u1", "?", "<U5", "S3"])
SAMPLE = pickle.dumps({"train": [np.arange(400.0), np.array(["a", None]), np.float32(2)]}, 4)


@given(npst.arrays(DTYPES, npst.array_shapes(min_dims=0, min_side=0, max_side=9)), st.integers(0, 5), st.booleans())
def test_arrays_come_back_as_they_were(tmp_path_factory, array, protocol, transposed):
    array = array.T if transposed else array
    first, again = load_pickle(f.dump([array, array], tmp_path_factory.mktemp("p") / "a.pkl", protocol))
    assert first is again and first.shape == array.shape
    np.testing.assert_array_equal(first, array)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_containers_scalars_and_large_arrays_come_back(tmp_path, protocol):
    large = np.arange(30_000.0).reshape(10, 30, 100)
    content = collections.OrderedDict(a=[np.str_(""), np.str_("id"), np.float32(1.5), b"", {1}], b=large, c=large.T)
    content |= {"d": large.transpose(1, 0, 2), "e": np.array([["a", 1], [None, b"x"]], object)}
    np.testing.assert_equal(load_pickle(f.dump(content, tmp_path / "a.pkl", protocol)), dict(content))


def test_numpy_1_module_names_are_read(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(np.arange(3), 2).replace(b"numpy._core", b"numpy.core"))
    assert load_pickle(tmp_path / "a.pkl").tolist() == [0, 1, 2]


@pytest.mark.parametrize("protocol", [4, 5])
def test_arrays_stay_in_the_file(tmp_path, protocol):
    path = f.dump([np.ones(2**21), *np.ones((200, 2**12))], tmp_path / "a.pkl", protocol)
    tracemalloc.start()
    arrays = load_pickle(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < path.stat().st_size / 20 and arrays[0].sum() == 2**21


def test_code_is_refused_by_name_and_never_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    for content, name in [(Trap(), "pathlib.*Path.touch"), (torch.ones(1), r"torch\."), (np.load, "numpy.load")]:
        with pytest.raises(InputError, match=f"asks for {name}"):
            load_dataset(f.dump({"train": content}, tmp_path / "data.pkl"))
    assert not (tmp_path / "ran").exists()


@given(st.integers(1, len(SAMPLE) - 1))
def test_a_pickle_cut_anywhere_is_called_truncated(tmp_path_factory, length):
    path = tmp_path_factory.mktemp("p") / "a.pkl"
    path.write_bytes(SAMPLE[:length])
    with pytest.raises(InputError, match="truncated"):
        load_pickle(path)


@given(st.integers(0, 150), st.integers(0, 255))
def test_a_damaged_pickle_loads_or_is_refused_plainly(tmp_path_factory, position, byte):
    path = tmp_path_factory.mktemp("p") / "a.pkl"
    path.write_bytes(SAMPLE[:position] + bytes([byte]) + SAMPLE[position + 1 :])
    with pytest.raises(InputError, match="a.pkl"):
        load_dataset(path)


@pytest.mark.parametrize("name", ["data.pkl", "data.csv", "data.parquet", "data.jsonl", "data.xlsx", "csd"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n<!DOCTYPE html><html><title>Quota exceeded</title>", "an HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n", "a Git LFS pointer"),
        (b"", "is empty"),
    ],
)
def test_a_failed_download_is_called_what_it_is(tmp_path, name, content, message):
    path = tmp_path / name
    file = next(f.write_csd_folder(f.made_up_clips(), path).glob("*COVAREP*")) if name == "csd" else path
    file.write_bytes(content)
    with pytest.raises(InputError, match=f"{file.name} .*{message.removeprefix('is ')}"):
        load_dataset(path)


@pytest.mark.parametrize("kind", ["parquet", "xlsx", "jsonl", "csd"])
def test_other_truncated_files_are_called_so(tmp_path, kind):
    table, path = pd.DataFrame({"text": ["good", "bad"], "label": [1, -1]}), tmp_path / f"data.{kind}"
    writers = {
        "parquet": table.to_parquet,
        "xlsx": table.to_excel,
        "jsonl": lambda path: table.to_json(path, orient="records", lines=True),
        "csd": lambda path: f.write_csd_folder(f.made_up_clips(), path),
    }
    writers[kind](path)
    file = next(path.glob("*Words*")) if kind == "csd" else path
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="truncated"):
        load_dataset(path)
