"""Saves and restores an unfinished run. Files are safetensors, with JSON in their headers, and appear whole."""

import json
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ..errors import InputError
from ..files.outputs import DRAFTS_FOLDER, move_into_place


@dataclass
class Progress:
    step: int = 0
    epoch_loss: float = 0.0  # summed over the clips of the epoch so far
    history: list[dict[str, float]] = field(default_factory=list)  # each epoch's loss and validation metrics
    best_epoch: int = 0
    start: dict[str, float] | None = None  # the validation metrics of epoch 0, where the experts make it a rival


class Checkpoints:
    """The latest state of a run, and the weights of its best epoch."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state_file = folder / "state.safetensors"
        self.drafts = folder / DRAFTS_FOLDER

    def save(
        self,
        model: nn.Module,
        optimizer: Any,
        clip_state: dict[str, Tensor],
        progress: Progress,
        record: dict[str, Any],
    ) -> None:
        tensors = {f"model/{name}": weight for name, weight in model.state_dict().items()}
        tensors |= {f"clips/{name}": state for name, state in clip_state.items()}
        for index, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": moment for name, moment in moments.items()}
        scaler = optimizer.scaler.state_dict() if optimizer.scaler else None
        self._write(self.state_file, tensors, {"progress": asdict(progress), "record": record, "scaler": scaler})
        # Only now does no saved state point to an earlier best epoch.
        for file in self.folder.glob("epoch-*.safetensors"):
            if not (progress.history or progress.start) or file != self._epoch_file(progress):
                file.unlink()

    def save_best(self, model: nn.Module, progress: Progress) -> None:
        self._write(self._epoch_file(progress), model.state_dict(), {})

    def restore(self, model: nn.Module, optimizer: Any, clip_state: dict[str, Tensor]) -> Progress:
        header = self.header()
        weights: dict[str, torch.Tensor] = {}
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in load_file(self.state_file).items():
            match key.split("/", 1):
                case ["model", name]:
                    weights[name] = tensor
                case ["clips", name]:
                    clip_state[name].copy_(tensor)
                case ["optimizer", place]:
                    index, name = place.split("/")
                    moments.setdefault(int(index), {})[name] = tensor.clone()  # the file will be replaced
        model.load_state_dict(weights)
        optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
        if optimizer.scaler:
            optimizer.scaler.load_state_dict(header["scaler"])
        return Progress(**header["progress"])

    def restore_best(self, model: nn.Module, progress: Progress) -> None:
        model.load_state_dict(load_file(self._epoch_file(progress)))

    def header(self) -> dict[str, Any]:
        try:
            with safe_open(self.state_file, framework="pt") as file:
                return json.loads(file.metadata()["mm_bert"])
        except SafetensorError as error:
            raise InputError(f"{self.state_file} is damaged ({error}). Delete it to start again.") from error

    def remove(self) -> None:
        self.state_file.unlink(missing_ok=True)  # first, so that no state is left without its best epoch
        for file in self.folder.glob("epoch-*.safetensors"):
            file.unlink()
        shutil.rmtree(self.drafts, ignore_errors=True)
        with suppress(OSError):  # it stays if the user has put something in it
            self.folder.rmdir()

    def _epoch_file(self, progress: Progress) -> Path:
        return self.folder / f"epoch-{progress.best_epoch}.safetensors"

    def _write(self, file: Path, tensors: dict[str, torch.Tensor], header: dict[str, Any]) -> None:
        drafts = self.drafts
        shutil.rmtree(drafts, ignore_errors=True)  # what a killed run left half written
        drafts.mkdir(parents=True)
        try:
            save_file(tensors, drafts / file.name, metadata={"mm_bert": json.dumps(header)})
            move_into_place(drafts / file.name, file)
        except (OSError, SafetensorError) as error:
            raise OSError(
                f"Could not save a checkpoint in {self.folder}: {error}. Any earlier one is intact; make room, and "
                "resume the run."
            ) from error
        finally:
            shutil.rmtree(drafts, ignore_errors=True)
