"""Fine-tunes CHFN on unaligned MOSI. Usage: python examples/chfn_on_mosi.py [DATA [BACKBONE]]"""

import sys

import mm_bert

source = sys.argv[1] if len(sys.argv) > 1 else "mosi"  # or the path of MMSA's unaligned_50.pkl
backbone = sys.argv[2] if len(sys.argv) > 2 else "google-bert/bert-base-uncased"

data = mm_bert.load_dataset(source)
results = mm_bert.train(data, "runs/chfn-mosi", model="chfn", backbone=backbone)
print(results["test"])
