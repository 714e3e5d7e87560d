import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mm_bert import InputError
from mm_bert.processing.alignment import as_intervals, average_over_words, infer_row_kind


@given(st.integers(1, 40), st.lists(st.tuples(st.integers(0, 50), st.integers(1, 9)), min_size=1), st.booleans())
def test_averaging_equals_a_plain_loop(frame_count, spans, shuffled):
    generator = np.random.default_rng(frame_count)
    frames = generator.normal(size=(frame_count, 3)) * (generator.random((frame_count, 1)) > 0.2)
    starts = (generator.permutation(frame_count) if shuffled else np.arange(frame_count)) * 0.1
    frame_times = np.column_stack([starts, starts + 0.1])
    word_times = np.array([(start * 0.07, (start + length) * 0.07) for start, length in spans])

    for (start, end), row in zip(word_times, average_over_words(frames, frame_times, word_times), strict=True):
        overlap = np.minimum(end, frame_times[:, 1]) - np.maximum(start, frame_times[:, 0])
        inside = frames[(overlap > 1e-3) & frames.any(axis=1)]
        np.testing.assert_allclose(row, inside.mean(axis=0) if len(inside) else 0, atol=1e-5)


def test_start_times_alone_become_intervals():
    assert as_intervals([0, 1, 3], 3, "times").tolist() == [[0, 1], [1, 3], [3, 5]]


@pytest.mark.parametrize("times", [[[0, 1]], [[0, 1], [3, 2]], [[0, 1], [1, np.nan]], [[0, 1], [2]]])
def test_wrong_times_are_named(times):
    with pytest.raises(InputError, match="word_times of a"):
        as_intervals(times, 2, "word_times of a")


@pytest.mark.parametrize(
    ("rows", "timed", "kind"),
    [([1, 1, 0], False, "clip"), ([3, 5, 0], False, "word"), ([3, 9, 7], False, "frame"), ([3, 5, 2], True, "frame")],
)
def test_the_kind_of_row_is_told_from_the_counts(rows, timed, kind):
    assert infer_row_kind(rows, [3, 5, 2], timed) == kind
