"""Every fusion alone, on one backbone and one recipe: RAVDESS, and the paired set.

Usage: python benchmarks/all_models.py DATA --output DIR. docs/results.md says what DATA holds. Repeat it to go on.
"""

import argparse
from pathlib import Path

from corpora import paired_set, ravdess
from turns import quieten

import mm_bert
from mm_bert.models.registry import MODELS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--backbone", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument(
        "--learning-rate", type=float, default=3e-4, help="the backbone's; the default suits a tiny one"
    )
    parser.add_argument("--sets", nargs="+", choices=("ravdess", "paired"), default=["ravdess", "paired"])
    parser.add_argument("--direct-path", action="store_true", help="also train each with the direct path")
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    quieten()
    for name in options.sets:
        data, modalities = (ravdess(options.data), "T+A+V") if name == "ravdess" else (paired_set(options.data), "T+A")
        mm_bert.compare(
            {name: data},
            options.output / name,
            models=[model for model, each in MODELS.items() if each.fusion_class],
            modalities=[modalities],
            recipe="fast",
            backbone=options.backbone,
            learning_rate=options.learning_rate,
            split=options.split,
            seeds=options.seeds,
            **{"vary": {"direct_path": [False, True]}} if options.direct_path else {"direct_path": False},
        )
        print((options.output / name / "results.md").read_text())


if __name__ == "__main__":
    main()
