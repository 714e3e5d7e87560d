"""Pushes a model to the Hub, and scores data with the pulled copy. Log in first, with `hf auth login`.

Usage: python examples/push_pull_predict.py FOLDER REPO_ID DATA
"""

import sys

from transformers import pipeline

import mm_bert

folder, repo_id, source = sys.argv[1:]
commit = mm_bert.push_to_hub(folder, repo_id)  # private, unless private=False

scorer = pipeline("multimodal-sentiment", model=repo_id, revision=commit)
for result in scorer(mm_bert.load_clips(source)):
    print(result)
