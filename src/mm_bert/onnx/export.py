"""`export`: from a trained model to a checked ONNX folder."""

import copy
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError
from ..files.json_files import to_json
from ..files.outputs import OutputFolder
from ..hub.loading import METRICS_FILE, load_trained, require_pytorch, training_data_of
from ..inference.scoring import score_encoded
from ..models.configuration import TARGET_FIELDS
from ..models.modeling import MMBertPreTrainedModel
from ..processing.processor import MMBertProcessor
from .check import check_export, sample_clips
from .lstm import use_onnx_lstms
from .model import GRAPH_FILE, ExportedConfig, ExportedModel, onnx_extra
from .quantisation import quantise_backbone

OPSET = 20


def export(
    model: str | PathLike[str],
    output: str | PathLike[str],
    *,
    int8: bool = False,
    revision: str = "main",
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write a trained model, from a folder or the Hub, as ONNX, with its processor.

    Args:
        int8: quantise the backbone's linear layers, which is faster and moves the scores a little.
        overwrite: replace an earlier export.

    Returns:
        How far the export's scores lie from PyTorch's on sample clips: `mean_difference` and `largest_difference`.
    """
    folder = OutputFolder(Path(output).expanduser())
    with folder.held():
        if folder.names() and not _is_export(folder.path):
            raise InputError(f"{folder.path} holds something other than an export. Name another folder.")
        if folder.names() and not overwrite:
            raise InputError(f"{folder.path} holds an export. Name another folder, or add --overwrite.")
        with folder.publishing() as drafts:
            return _write_export(str(model), revision, int8, drafts)


def _write_export(name: str, revision: str, int8: bool, folder: Path) -> dict[str, Any]:
    with onnx_extra():
        import onnxruntime  # noqa: F401
        import onnxscript  # noqa: F401
    trained, processor = load_trained(name, revision, "cpu")
    require_pytorch(trained, "An export")
    clips = sample_clips(processor, seed=0)
    expected = score_encoded(trained.float(), processor, [clips])
    kept = {
        key: getattr(trained.config, key)
        for key in ("text_config", "audio_dim", "vision_dim", "ignored_modalities", "context", *TARGET_FIELDS)
    }
    # A copy, since a new config resets the attention of the text config that it is given.
    config = ExportedConfig(**copy.deepcopy(kept), exported_from=trained.config.model_type, int8=int8)

    if int8:
        quantise_backbone(trained, processor.pad(sample_clips(processor, seed=1)))
    use_onnx_lstms(trained)
    _write_graph(trained, processor, folder / GRAPH_FILE)
    config.save_pretrained(folder)
    processor.save_pretrained(folder)
    report = check_export(ExportedModel.from_pretrained(folder), processor, clips, expected)
    metrics = {"data": training_data_of(name, revision), "export": report}
    (folder / METRICS_FILE).write_text(to_json(metrics, indent=2) + "\n")
    return report


def _is_export(folder: Path) -> bool:
    config = folder / "config.json"
    return config.is_file() and ExportedConfig.model_type.encode() in config.read_bytes()


class _Scores(nn.Module):
    def __init__(self, model: MMBertPreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        return self.model(**inputs, lengths=[]).to_tuple()  # a graph cannot check the padding


def _write_graph(model: MMBertPreTrainedModel, processor: MMBertProcessor, file: Path) -> None:
    # The sizes all differ, or the exporter would take them for one.
    clips, tokens = 2, 3
    inputs = {key: torch.ones(clips, tokens, dtype=torch.int64) for key in ("input_ids", "attention_mask")}
    axes = {key: {0: "clips", 1: "tokens"} for key in inputs}
    for frames, (name, width) in enumerate(processor.feature_dims.items(), start=5):
        rows, axis = (tokens, "tokens") if processor.word_aligned else (frames, f"{name}_rows")
        inputs |= {name: torch.ones(clips, rows, width), f"{name}_mask": torch.ones(clips, rows, dtype=torch.bool)}
        axes |= {key: {0: "clips", 1: axis} for key in (name, f"{name}_mask")}
    outputs = ["logits", "messages"] if model.config.context else ["logits"]
    names: dict[str, Any] = {"input_names": list(inputs), "output_names": outputs}
    try:
        with torch.no_grad(), _quiet_exporter():
            program: Any = torch.onnx.export(
                _Scores(model).eval(),
                kwargs={"inputs": inputs},
                dynamic_shapes={"inputs": axes},
                opset_version=OPSET,
                verbose=False,
                **names,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"This {model.config.model_type} model cannot be exported: {cause}") from error
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with local paths
    program.save(file, external_data=False)


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It warns of torch's own deprecations, and of every operator of torchvision."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
