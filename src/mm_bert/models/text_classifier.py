"""Any of transformers' text classifiers, as a model of words alone."""

import copy
import inspect
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, PreTrainedConfig, PreTrainedModel

from ..libraries.pretrained import NO_HUB_KERNELS, require_all_weights
from ..targets.base import Target
from ..targets.classes import Classes
from ..targets.multi_label import MultiLabel
from ..targets.several_numbers import SeveralNumbers
from .configuration import MMBertConfig
from .modeling import MMBertOutput, MMBertPreTrainedModel

# A permissive licence, small, and known to everyone who has used transformers' pipeline.
DEFAULT_CLASSIFIER = ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "714eb0f")
FEELINGS = re.compile(
    r"\b(neg|pos|neu|neutral|negative|positive|stars?|joy|happy|happiness|sad|sadness|anger|angry|fear)\b"
)
WORDS_ALONE = "Only the words were used: this model is a text classifier."
# For a model with no limit of its own, such as T5 or XLNet. Its memory grows with the square of the length.
MOST_TOKENS = 4096
USUAL_WIDTH = 768
NOT_FROM_THE_TOKENIZER = {"labels", "lengths", "output_attentions"}  # arguments of our own models
# Padding on the right changes the scores of many other models, such as XLNet, FNet and ConvBERT.
IGNORE_PADDING = ("albert", "bert", "camembert", "distilbert", "electra", "modernbert", "roberta", "xlm-roberta")


def is_text_classifier(saved_config: Mapping[str, Any]) -> bool:
    """Older checkpoints name a class of their author's own, or none. Their labels show what they are."""
    if "format_version" in saved_config:
        return False
    classes = saved_config.get("architectures") or ()
    if any(name.endswith("ForSequenceClassification") for name in classes):
        return True
    return "id2label" in saved_config and not any(hasattr(transformers, name) for name in classes)


def load_classifier(name: str, **source: Any) -> PreTrainedModel:
    classifier, report = AutoModelForSequenceClassification.from_pretrained(
        name, output_loading_info=True, trust_remote_code=False, dtype=torch.float32, **NO_HUB_KERNELS | source
    )
    require_all_weights(name, report)
    return classifier


class TextClassifier(MMBertPreTrainedModel):
    """Takes a right-padded batch, and scores each text as if it had come alone."""

    config_class = MMBertConfig
    _supports_sdpa = True

    def __init__(self, classifier: PreTrainedModel) -> None:
        text_config = copy.deepcopy(classifier.config.get_text_config())
        if not hasattr(text_config, "hidden_size"):  # by which the size of a batch is chosen
            text_config.hidden_size = USUAL_WIDTH
        super().__init__(MMBertConfig(text_config=text_config, **_target_of(classifier.config).to_fields()))
        self.classifier, self.name_or_path = classifier, classifier.config.name_or_path
        self.arguments = set(inspect.signature(classifier.forward).parameters) - NOT_FROM_THE_TOKENIZER
        self.eval()

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **source: Any) -> TextClassifier:
        return cls(load_classifier(str(name), **source))

    def save_pretrained(self, save_directory: Any, *args: Any, **options: Any) -> Any:
        return self.classifier.save_pretrained(save_directory, *args, **options)

    @property
    def token_limit(self) -> int:
        config = self.config.text_config
        positions = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", -1)
        if positions < 0:
            return MOST_TOKENS
        for name, layer in self.classifier.named_modules():
            # RoBERTa and the many models that follow it number their positions from after the padding token.
            if name.endswith(".position_embeddings") and getattr(layer, "padding_idx", None) is not None:
                return positions - layer.padding_idx - 1
        return positions

    def forward(self, input_ids: Tensor, attention_mask: Tensor, **others: Any) -> MMBertOutput:
        given = {"input_ids": input_ids, "attention_mask": attention_mask, **others}
        inputs = {name: values for name, values in given.items() if name in self.arguments}
        if self.classifier.config.model_type in IGNORE_PADDING:
            logits = self.classifier(**inputs).logits
        else:
            logits = self._logits_without_padding(inputs, attention_mask.sum(dim=1).tolist())
        if logits.shape[1] < self.config.num_labels:  # beside a zero, the softmax of one logit is its sigmoid
            logits = nn.functional.pad(logits, (1, 0))
        return MMBertOutput(logits=logits.float())

    def _logits_without_padding(self, inputs: dict[str, Tensor], lengths: list[int]) -> Tensor:
        """Texts of one length go through the model together."""
        config = self.config.text_config
        # A decoder with no padding token takes one text at a time. T5 and BART need as many end tokens in each.
        takes_batches = getattr(config, "pad_token_id", None) is not None
        end_id = getattr(config, "eos_token_id", None)
        groups = defaultdict(list)
        for row, (length, ids) in enumerate(zip(lengths, inputs["input_ids"].tolist(), strict=True)):
            groups[length, ids[:length].count(end_id) if takes_batches else row].append(row)
        options = {"use_cache": False} if "use_cache" in self.arguments else {}
        by_row: dict[int, Tensor] = {}
        for (length, _), rows in groups.items():
            group = {name: values[rows, :length] for name, values in inputs.items()}
            by_row.update(zip(rows, self.classifier(**group, **options).logits, strict=True))
        return torch.stack([by_row[row] for row in range(len(lengths))])


def _target_of(config: PreTrainedConfig) -> Target:
    """The outputs mean what transformers' pipeline takes them to mean."""
    names = tuple(str(name) for _, name in sorted(config.id2label.items()))
    if sum(bool(FEELINGS.search(name.lower().replace("_", " "))) for name in names) > 1:
        names = tuple(name.lower() if name.isupper() else name for name in names)  # as our own models spell them
    if config.problem_type == "regression":  # on a scale that the config does not state
        return SeveralNumbers(names)
    if config.problem_type == "multi_label_classification":
        return MultiLabel(names)
    return Classes(names if len(names) > 1 else (f"not {names[0]}", *names))
