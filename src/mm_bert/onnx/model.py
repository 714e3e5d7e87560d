"""An exported model, which runs on ONNX Runtime wherever a trained one would run on PyTorch."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.utils import cached_file

from ..errors import InputError
from ..libraries.pretrained import commit_of, hub_arguments, optional_file
from ..models.configuration import MMBertConfig
from ..models.modeling import MMBertOutput, MMBertPreTrainedModel, require_right_padding, require_shape

GRAPH_FILE = "model.onnx"
WEIGHTS_FILE = "model.onnx.data"  # only for weights that are too large for the graph's own file


@contextmanager
def onnx_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f'ONNX needs {error.name}. Install the extra: pip install "mm_bert[onnx]".') from error


class ExportedConfig(MMBertConfig):
    model_type = "mm-bert-onnx"

    exported_from: str = ""  # the model's type
    int8: bool = False

    def write_own_files(self, folder: Path) -> None:
        """An export carries no code: it runs on ONNX Runtime alone, or with the package."""


class ExportedModel(MMBertPreTrainedModel):
    """Takes a processor's batch, and gives `logits`. It runs on the CPU."""

    config_class = ExportedConfig
    device = torch.device("cpu")
    dtype = torch.float32

    def __init__(self, config: ExportedConfig, files: list[Path]) -> None:
        super().__init__(config)
        self.files, self.threads = files, torch.get_num_threads()
        self.sessions: dict[int, Any] = {}
        self.lock = Lock()
        self.eval()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> ExportedModel:
        name, source = str(pretrained_model_name_or_path), hub_arguments(kwargs)
        graph = cached_file(name, GRAPH_FILE, **source)
        weights = optional_file(name, WEIGHTS_FILE, **source)
        model = cls(ExportedConfig.from_pretrained(name, **source), [Path(file) for file in (graph, weights) if file])
        model.name_or_path, model.hub_commit = name, commit_of(name, source)
        return model

    def save_pretrained(self, save_directory: Any, *args: Any, **options: Any) -> None:
        if options.get("push_to_hub"):
            raise InputError("Save the export first, then upload its folder with mm_bert.push_to_hub.")
        self.config.save_pretrained(save_directory)
        for file in self.files:
            if (copy := Path(save_directory, file.name)).resolve() != file.resolve():
                shutil.copyfile(file, copy)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, lengths: list[int] | None = None, **features: Tensor | None
    ) -> MMBertOutput:
        if lengths is None:
            require_right_padding(attention_mask.bool())
        inputs = {"input_ids": input_ids.numpy(), "attention_mask": attention_mask.long().numpy()}
        for name, width in self.config.feature_dims.items():
            rows, mask = features.pop(name, None), features.pop(f"{name}_mask", None)
            if rows is None:  # a masked row for each token suits every model
                rows, mask = torch.zeros(*input_ids.shape, width), torch.zeros(input_ids.shape)
            require_shape(name, rows, len(input_ids), width)
            inputs[name] = rows.float().numpy()
            inputs[f"{name}_mask"] = np.ones(rows.shape[:2], bool) if mask is None else mask.bool().numpy()
        if unknown := [name for name, value in features.items() if value is not None]:
            raise InputError(f"This exported model takes no {unknown[0]!r}. It only scores.")
        logits, *messages = map(torch.from_numpy, self._session().run(None, inputs))
        return MMBertOutput(logits=logits, messages=messages[0] if messages else None)

    def _session(self) -> Any:
        """A session's threads are fixed, so workers that run side by side share one of their own."""
        threads = 1 if torch.get_num_threads() == 1 else self.threads
        with self.lock:
            if threads not in self.sessions:
                self.sessions[threads] = _open_session(self.files[0], threads)
            return self.sessions[threads]


def _open_session(file: Path, threads: int) -> Any:
    with onnx_extra():
        import onnxruntime
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would keep a plan for every shape that it has seen
    try:
        # The fused kernel is four times as slow as the two that it replaces.
        return onnxruntime.InferenceSession(
            file, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
    except Exception as error:  # ONNX Runtime's errors have no base class
        raise InputError(f"{file} cannot be opened ({error}). Export the model again.") from error
