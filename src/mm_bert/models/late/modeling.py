"""A logistic regression on each modality's pooled rows, with their probabilities multiplied.

It is the direct path with nothing tuned. The words, where they are used, come from a text-only network beside it.
"""

from ..modeling import MMBertForSequenceClassification
from .configuration import LateConfig


class LateForSequenceClassification(MMBertForSequenceClassification):
    config_class = LateConfig
    fusion_class = None
    fuses_embeddings = False
    fits_cuda_graph = True
