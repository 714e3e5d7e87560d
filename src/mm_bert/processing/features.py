"""Checks, repairs and scales the (rows, width) features of one clip."""

from collections.abc import Mapping
from operator import length_hint
from typing import Any

import numpy as np

from ..errors import InputError

MODALITIES = ("audio", "vision")
DEGRADED_AUDIO = "degraded_audio"  # a training clip's voice once more, with noise, a room or a telephone
SENSES = {"text": "words", "audio": "voice", "vision": "face"}
MAX_ROWS = 60_000  # ten minutes at 100 frames a second
LARGEST_VALUE = 1e30  # `nan_to_num` turns infinities into finite numbers above this
LARGEST_SCALED = 10.0  # in standard deviations; a feature that barely moved in training must not swamp the rest


def parse_modalities(modalities: str) -> list[str]:
    """The modalities beside text, from a list such as "text,audio" or the papers' "T+A"."""
    return [name for name in MODALITIES if name in _named(modalities)]


def names_text(modalities: str) -> bool:
    return "text" in _named(modalities)


def _named(modalities: str) -> set[str]:
    by_letter = {name[0]: name for name in ("text", *MODALITIES)}
    names = {by_letter.get(name, name) for name in modalities.lower().replace("+", " ").replace(",", " ").split()}
    if not names or not names <= {"text", *MODALITIES}:
        raise InputError(f"modalities must be any of text, audio and vision, not {modalities!r}.")
    return names


def as_rows(values: Any, what: str) -> np.ndarray:
    """A (rows, width) float32 array. A plain vector is one row, and None is no rows."""
    try:
        with np.errstate(over="ignore"):
            if isinstance(values, np.ndarray) and values.dtype == object:
                values = values.tolist()
            rows = np.asarray([] if values is None else values, dtype=np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must be rows of numbers, all of one width.") from error
    if rows.size == 0:
        return np.zeros((0, 0), np.float32)
    if rows.ndim not in (1, 2):
        raise InputError(f"{what} has shape {rows.shape}, and must be (rows, width).")
    rows = np.atleast_2d(rows)
    require_within_limit(rows, what)
    return rows


def require_within_limit(rows: Any, what: str) -> None:
    if (count := length_hint(rows)) > MAX_ROWS:
        raise InputError(f"{what} has {count} rows, past the limit of {MAX_ROWS}. Cut the clip, or pool frames.")


def with_width(rows: np.ndarray, width: int, what: str, expected_by: str) -> np.ndarray:
    if len(rows) and rows.shape[1] != width:
        hint = " It may be transposed." if len(rows) == width else ""
        raise InputError(f"{what} is {rows.shape[1]} wide, but {expected_by} {width}.{hint}")
    return rows.reshape(len(rows), width)


def with_degraded_audio(clip: Mapping[str, Any]) -> Mapping[str, Any]:
    """The clip with its degraded voice in place of its own. A clip that has none is returned as it is."""
    copy = clip.get(DEGRADED_AUDIO)
    return clip if copy is None or len(copy) == 0 else {**clip, "audio": copy}


def repair(rows: np.ndarray) -> tuple[np.ndarray, int]:
    """Set non-finite values to zero, as MMSA does, and count them."""
    sound = np.abs(rows) < LARGEST_VALUE
    broken = sound.size - np.count_nonzero(sound)
    return (np.where(sound, rows, 0) if broken else rows), int(broken)


def present(rows: np.ndarray) -> np.ndarray:
    """Which rows hold features. The corpora write a lost frame, or a word with no frames, as zeros."""
    return np.asarray(rows.any(axis=-1))


def standardise(rows: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    return ((rows - mean) / deviation).clip(-LARGEST_SCALED, LARGEST_SCALED)


class RunningMoments:
    """Each column's mean, deviation and range, over more rows than memory holds. A NaN does not count."""

    def __init__(self, width: int) -> None:
        self.counts = np.zeros(width)
        self.mean = np.zeros(width)
        self.squares = np.zeros(width)
        self.lowest = np.full(width, np.inf)
        self.highest = np.full(width, -np.inf)

    def add(self, rows: np.ndarray) -> None:
        known = ~np.isnan(rows)
        counts = known.sum(axis=0)
        mean = rows.sum(axis=0, dtype=np.float64, where=known) / counts.clip(1)
        step, share = mean - self.mean, counts / (self.counts + counts).clip(1)
        self.squares += np.square(rows - mean).sum(axis=0, where=known) + np.square(step) * self.counts * share
        self.mean += step * share
        self.counts += counts
        self.lowest = np.minimum(self.lowest, rows.min(axis=0, where=known, initial=np.inf))
        self.highest = np.maximum(self.highest, rows.max(axis=0, where=known, initial=-np.inf))

    def to_scaling(self) -> dict[str, list[float]]:
        """As the processor saves them. A column that had no value has a range of zero."""
        lowest, highest = np.where(self.counts > 0, [self.lowest, self.highest], 0.0).tolist()
        return {"mean": self.mean.tolist(), "std": self.deviation.tolist(), "min": lowest, "max": highest}

    @property
    def deviation(self) -> np.ndarray:
        """1 for a column that never varies by more than float32's rounding."""
        deviation = np.sqrt(self.squares / self.counts.clip(1))
        return np.where(deviation > 1e-6 * np.abs(self.mean) + 1e-30, deviation, 1.0)
