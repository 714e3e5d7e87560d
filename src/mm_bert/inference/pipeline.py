"""`transformers.pipeline("multimodal-sentiment", model=...)`."""

from collections.abc import Iterable, Sized
from typing import Any

from transformers import AutoModel, AutoTokenizer, Pipeline, PreTrainedModel

from ..hub.loading import NO_CODE, load_trained, processor_for_classifier, saved_config
from ..libraries.pretrained import hub_arguments
from ..libraries.sharing import Shareable
from ..models.modeling import MMBertPreTrainedModel
from ..models.text_classifier import TextClassifier, is_text_classifier, load_classifier
from ..processing.padding import check_strategies
from ..processing.processor import MMBertProcessor
from .inputs import is_one_input, table_rows
from .prediction import Prediction
from .predictor import Predictor
from .speakers import check_speaker_count

TASK = "multimodal-sentiment"


class PipelineModel:
    """Loads the model for `pipeline`, which tells the pipeline itself nothing of `revision`, `token` and the like."""

    @staticmethod
    def from_pretrained(name: str, **arguments: Any) -> PreTrainedModel:
        source = hub_arguments(arguments)
        if is_text_classifier(saved_config(name, **source)):
            model = load_classifier(name, **source)
        else:
            model = AutoModel.from_pretrained(name, **arguments)
        model.hub_source = source  # the pipeline takes it off again, since it may hold a token
        return model


class MultimodalSentimentPipeline(Shareable, Pipeline):
    """A `Predictor` as transformers' pipeline, whose results are dicts.

    One input gives one result, and a list, a DataFrame or a dataset gives a list. A generator gives a generator.
    """

    _load_processor = None  # if there is one: a text classifier has only a tokenizer
    _load_tokenizer = _load_feature_extractor = _load_image_processor = _load_video_processor = False

    def __init__(self, model: PreTrainedModel, *args: Any, language: str | None = None, **kwargs: Any) -> None:
        model, kwargs["processor"] = _with_processor(model, kwargs.get("processor"), kwargs.pop("tokenizer", None))
        super().__init__(model, *args, **kwargs)
        self.predictor = Predictor(self.model, self.processor, language)

    def __call__(self, inputs: Any, **options: Any) -> Any:
        # The stock call pads features with no mask and batches in the given order, so the predictor does the batching.
        options = self._forward_params | self._sanitize_parameters(**options)[1]
        if isinstance(inputs, Iterable) and not isinstance(inputs, Sized):
            if hasattr(inputs, "column_names"):  # a streamed dataset
                inputs = table_rows(inputs, self.processor.feature_columns)
            return (each.to_dict() for each in self.predictor.stream(inputs, **options))
        results = self.postprocess(self._forward(inputs, **options))
        return results[0] if is_one_input(inputs) else results

    def save_pretrained(self, save_directory: Any, *args: Any, **options: Any) -> None:
        """The stock method leaves out the processor, and marks the model as needing remote code."""
        self.model.save_pretrained(save_directory, *args, **options)
        self.processor.save_pretrained(save_directory)

    def require_no_local_paths(self) -> None:
        self.processor.require_no_local_paths()

    def _sanitize_parameters(
        self, batch_size: Any = None, num_workers: Any = None, padding: bool | str = True, **options: Any
    ) -> tuple:
        check_strategies(padding, options.get("truncation"))  # no score depends on padding
        check_speaker_count(options.get("speakers"))
        return {}, options, {}

    def preprocess(self, inputs: Any) -> Any:
        return inputs

    def _forward(self, inputs: Any, **options: Any) -> list[Prediction]:
        return self.predictor(inputs, **options)

    def postprocess(self, predictions: list[Prediction]) -> list[dict[str, Any]]:
        return [each.to_dict() for each in predictions]


def _with_processor(model: Any, processor: Any, tokenizer: Any) -> tuple[Any, MMBertProcessor]:
    source = vars(model).pop("hub_source", None) or {"revision": getattr(model, "hub_commit", None)}
    name = model.name_or_path
    if isinstance(model, TextClassifier):
        model = model.classifier
    if isinstance(model, MMBertPreTrainedModel) or hasattr(model, "peft_config"):
        # If `pipeline` could not load the processor, it has hidden the cause.
        return model, processor or MMBertProcessor.from_pretrained(name, **NO_CODE, **source)
    if not type(model).__name__.endswith("ForSequenceClassification"):  # such as an encoder without its head
        return load_trained(name, device="cpu", **source)
    if tokenizer is None:
        tokenizer = AutoTokenizer.from_pretrained(name, **NO_CODE, **source)
    elif isinstance(tokenizer, str):
        tokenizer = AutoTokenizer.from_pretrained(tokenizer, **NO_CODE)
    classifier = TextClassifier(model)
    return classifier, processor_for_classifier(classifier, tokenizer)
