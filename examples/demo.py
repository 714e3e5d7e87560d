"""Trains on the synthetic demo data with words alone, and then with voice and face too."""

from tempfile import TemporaryDirectory

import transformers

import mm_bert

BACKBONE = "google/bert_uncased_L-2_H-128_A-2"  # 18 MB
# So small a backbone needs more epochs and higher rates than the defaults, which are for bert-base.
SETTINGS = {"epochs": 6, "learning_rate": 5e-4, "fusion_learning_rate": 5e-3, "head_learning_rate": 1e-3}

transformers.logging.set_verbosity_error()
data = mm_bert.load_dataset("demo")
with TemporaryDirectory() as folder:
    text = mm_bert.train(data, f"{folder}/text", backbone=BACKBONE, modalities="text", **SETTINGS)
    fused = mm_bert.train(data, f"{folder}/fused", backbone=BACKBONE, model="chfn", **SETTINGS)

print(f"\n{'Synthetic test clips':32}MAE    Correlation")
for name, results in {"Words alone": text, "CHFN: words, voice and face": fused}.items():
    print(f"{name:32}{results['test']['mae']:.2f}   {results['test']['corr']:.2f}")
