"""What the paper's fusion, the experts and the interaction each add: CHFN is trained again without each of them.

Usage: python benchmarks/ablation.py DATA. docs/results.md says what the folder holds.
"""

import argparse
from pathlib import Path

import corpora
import datasets
from runs import show, train
from turns import quieten

import mm_bert
from mm_bert.models.direct_path import RANK

SETS = {
    "ravdess": lambda data: corpora.ravdess(data, word_times=False),
    "paired": lambda data: corpora.paired_set(data, word_times=False),
    "irony": lambda data: corpora.irony_set(data, word_times=False),
    "iemocap": corpora.iemocap,
}


class WithoutFusion(mm_bert.Trainer):
    def plan(self, accelerator):
        self.model.fusion = None
        return super().plan(accelerator)


class WithoutExperts(mm_bert.Trainer):
    columns = slice(None, -RANK)  # of each modality's linear map

    def plan(self, accelerator):
        plan = super().plan(accelerator)
        for values in (
            *self.model.direct_path.experts.buffers(),
            *(x for fit in plan.experts.fits.values() for x in fit),
        ):
            values[..., self.columns] = 0
        return plan


class WithoutInteraction(WithoutExperts):
    columns = slice(-RANK, None)


VARIANTS = {
    "the whole model": {},
    "without the fusion": {"trainer_class": WithoutFusion},
    "without the experts": {"trainer_class": WithoutExperts},
    "without the interaction": {"trainer_class": WithoutInteraction},
    "words alone": {"modalities": "text"},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--backbone", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument(
        "--learning-rate", type=float, default=3e-4, help="the backbone's; the default suits a tiny one"
    )
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    quieten()
    datasets.disable_progress_bars()
    recipe = {"recipe": "fast", "backbone": options.backbone, "learning_rate": options.learning_rate, "context": 0}
    for name in options.sets:
        data, has_factors = SETS[name](options.data), None
        for title, variant in VARIANTS.items():
            if variant.get("trainer_class") is WithoutInteraction and not has_factors:
                print(f"{name}, {title}: the same as the whole model, which found none")
                continue
            pairs = [train(data, seed=seed, **recipe, **variant) for seed in range(options.seeds)]
            model, clips = pairs[0][0], data[options.split]
            if not variant:
                has_factors = any(each.weight[:, -RANK:].any() for each in model.direct_path.experts.values())
            show(f"{name}, {title}", [mm_bert.predict(*pair, clips) for pair in pairs], clips, model.config.target)


if __name__ == "__main__":
    main()
