"""Published figures on the standard test splits, under this package's names for their metrics."""

from collections.abc import Collection
from typing import Any

GUOS_SOURCES = {"CMU-MOSI": "Guo et al., 2022, Table 1", "CMU-MOSEI": "Guo et al., 2022, Table 2"}
# Their tables give Acc-2 and F1 as negative against non-negative (has0), and as negative against positive (non0).
METRICS = ("mae", "corr", "acc2_has0", "acc2_non0", "f1_has0", "f1_non0", "acc7")
GUOS_TABLES: dict[str, list[tuple[Any, ...]]] = {
    "CMU-MOSI": [
        ("tfn", "unaligned", 0.901, 0.698, None, 0.808, None, 0.807, 0.349),
        ("mfn", "aligned", 0.965, 0.632, 0.774, None, 0.773, None, 0.341),
        ("mult", "aligned", 0.871, 0.698, None, 0.830, None, 0.828, 0.400),
        ("mult", "unaligned", 0.889, 0.686, None, 0.811, None, 0.810, 0.391),
        ("misa", "aligned", 0.783, 0.761, 0.818, 0.834, 0.817, 0.836, 0.423),
        ("mag-bert", "aligned", 0.727, 0.781, 0.8237, 0.8443, 0.8250, 0.8461, 0.4362),
        ("self-mm", "unaligned", 0.712, 0.795, 0.8254, 0.8477, 0.8268, 0.8491, 0.4579),
        ("mmim", "unaligned", 0.700, 0.800, 0.8414, 0.8606, 0.8400, 0.8598, 0.4665),
        ("chfn", "unaligned", 0.689, 0.809, 0.843, 0.864, 0.842, 0.862, 0.486),
    ],
    "CMU-MOSEI": [
        ("tfn", "unaligned", 0.593, 0.700, None, 0.825, None, 0.821, 0.502),
        ("mfn", "aligned", None, None, 0.760, None, 0.760, None, None),
        ("mult", "aligned", 0.580, 0.703, None, 0.825, None, 0.823, 0.518),
        ("mult", "unaligned", 0.591, 0.694, None, 0.816, None, 0.816, 0.507),
        ("misa", "aligned", 0.555, 0.756, 0.836, 0.855, 0.838, 0.853, 0.522),
        ("mag-bert", "aligned", 0.543, 0.755, 0.8251, 0.8482, 0.8277, 0.8471, 0.5267),
        ("self-mm", "unaligned", 0.529, 0.767, 0.8268, 0.8496, 0.8295, 0.8493, 0.5346),
        ("mmim", "unaligned", 0.526, 0.772, 0.8224, 0.8597, 0.8266, 0.8594, 0.5424),
        ("chfn", "unaligned", 0.525, 0.778, 0.837, 0.862, 0.839, 0.861, 0.5430),
    ],
}
CM_BERT_ON_MOSI = {
    "model": "cm-bert",
    "modalities": "T+A",
    "source": "Yang, Xu and Gao, ACM MM 2020; aligned",
    "metrics": {"mae": 0.729, "corr": 0.791, "acc2_neg0": 0.845, "acc7": 0.449},
}


def published_rows(corpus: str, models: Collection[str]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [
        {
            "model": model,
            "modalities": "T+A+V",
            "source": f"{GUOS_SOURCES[corpus]}; {features}",
            "metrics": {name: value for name, value in zip(METRICS, values, strict=True) if value is not None},
        }
        for model, features, *values in GUOS_TABLES.get(corpus, [])
    ]
    rows += [CM_BERT_ON_MOSI] if corpus == "CMU-MOSI" else []
    return [row for row in rows if row["model"] in models]
