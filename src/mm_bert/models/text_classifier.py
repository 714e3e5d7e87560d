"""Any Hub text classifier whose labels are sentiments or emotions, as a model of words alone."""

import copy
import re
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification, PreTrainedModel

from ..errors import InputError, name_some
from ..pretrained import NO_HUB_KERNELS, require_all_weights
from .configuration import MMBertConfig
from .modeling import MMBertOutput, MMBertPreTrainedModel

# A permissive licence, small, and known to everyone who has used transformers' pipeline.
DEFAULT_CLASSIFIER = ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "714eb0f")
FEELINGS = re.compile(
    r"\b(neg|pos|neu|neutral|negative|positive|stars?|joy|happy|happiness|sad|sadness|anger|angry|fear)\b"
)
WORDS_ALONE = "Only the words were used: this model is a text classifier."


def is_text_classifier(saved_config: Mapping[str, Any]) -> bool:
    is_classifier = any(name.endswith("ForSequenceClassification") for name in saved_config.get("architectures") or ())
    return is_classifier and "format_version" not in saved_config


class TextClassifier(MMBertPreTrainedModel):
    config_class = MMBertConfig
    _supports_sdpa = True

    def __init__(self, classifier: PreTrainedModel) -> None:
        theirs = classifier.config
        names = [name.lower() if name.isupper() else name for _, name in sorted(theirs.id2label.items())]
        feelings = [name for name in names if FEELINGS.search(name.lower().replace("_", " "))]
        if len(feelings) < 2:
            raise InputError(
                f"The labels of {theirs.name_or_path} are {name_some(names, 5)}, which are no sentiments or emotions."
            )
        fields = {"id2label": dict(enumerate(names)), "problem_type": theirs.problem_type}
        super().__init__(MMBertConfig(text_config=copy.deepcopy(theirs), **fields))
        self.classifier, self.name_or_path = classifier, theirs.name_or_path
        self.eval()

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **source: Any) -> TextClassifier:
        classifier, report = AutoModelForSequenceClassification.from_pretrained(
            name, output_loading_info=True, trust_remote_code=False, dtype=torch.float32, **NO_HUB_KERNELS | source
        )
        require_all_weights(str(name), report)
        return cls(classifier)

    def save_pretrained(self, save_directory: Any, *args: Any, **options: Any) -> Any:
        return self.classifier.save_pretrained(save_directory, *args, **options)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, **unused: Any) -> MMBertOutput:
        return MMBertOutput(logits=self.classifier(input_ids=input_ids, attention_mask=attention_mask).logits)
