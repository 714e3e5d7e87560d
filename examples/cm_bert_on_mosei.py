"""Fine-tunes CM-BERT on aligned MOSEI. Usage: python examples/cm_bert_on_mosei.py [DATA [BACKBONE]]"""

import sys

import mm_bert

source = sys.argv[1] if len(sys.argv) > 1 else "mosei-aligned"  # or the path of MMSA's aligned_50.pkl
backbone = sys.argv[2] if len(sys.argv) > 2 else "google-bert/bert-base-uncased"

# Text and audio, as in the paper. With resume, running the script again goes on where it stopped.
settings = {"model": "cm-bert", "modalities": "text,audio", "epochs": 2, "resume": True}
results = mm_bert.train(source, "runs/cm-bert-mosei", backbone=backbone, **settings)
print(results["test"])
