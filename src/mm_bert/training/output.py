"""A training run's folder: what may be in it before the run, and what is in it after."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from safetensors.torch import load_file

from ..errors import InputError
from ..files.json_files import read_json_object, to_json
from ..files.outputs import OutputFolder, require_no_input
from ..hub.loading import CARD_FILE, METRICS_FILE, saved_model_files
from ..hub.pushing import create_repository, push_to_hub
from ..models.modeling import MMBertPreTrainedModel
from ..processing.processor import MMBertProcessor
from .arguments import TrainingArguments
from .checkpoints import Checkpoints
from .lora import AdaptedModel, save_adapter
from .process_state import own_process_state
from .record import require_same_run

RECORD_FILE = "training_run.json"
WEIGHTS_FILES = ("model.safetensors", "adapter_model.safetensors")


class RunFolder(OutputFolder):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.logs = path / "logs"
        self.checkpoints = Checkpoints(path / "unfinished-run")

    def check(self, arguments: TrainingArguments) -> None:
        """Refuse to touch a folder that holds something, unless asked to, and never replace a file of the user's."""
        require_no_input(self.path, [arguments.init_from, arguments.backbone])
        is_unfinished = self.checkpoints.state_file.exists()
        if arguments.resume and not is_unfinished and self._earlier_record():
            return  # it has finished, so nothing will be written
        self.require_replaceable(_run_files())
        if arguments.overwrite or (arguments.resume and is_unfinished):
            return
        if is_unfinished:
            raise InputError(
                f"{self.path} holds an unfinished run. Go on with --resume, or start over with --overwrite."
            )
        own = {self.checkpoints.folder.name, self.logs.name} if arguments.resume else {self.checkpoints.folder.name}
        if self.names() - own:
            raise InputError(f"The output folder {self.path} is not empty. Name another, or add --overwrite.")

    def results_to_resume(self, record: dict[str, Any]) -> dict[str, Any] | None:
        """Check that the run in the folder is this one. Returns its results if it has finished."""
        if earlier := self._earlier_record():
            require_same_run(earlier, record, self.path)
        if not earlier or self.checkpoints.state_file.exists():
            return None
        self.checkpoints.remove()  # a run may be killed while it tidies up
        return read_json_object(self.path / METRICS_FILE)

    def save(
        self,
        model: MMBertPreTrainedModel | AdaptedModel,
        processor: MMBertProcessor,
        record: dict[str, Any],
        results: dict[str, Any],
        card: str,
    ) -> None:
        """A failure costs neither an earlier model nor the checkpoint."""
        with self.publishing() as drafts:
            if isinstance(model, MMBertPreTrainedModel):
                model.save_pretrained(drafts)
            else:
                save_adapter(model, drafts)
            processor.save_pretrained(drafts)
            (drafts / CARD_FILE).write_text(card, encoding="utf-8")
            (drafts / RECORD_FILE).write_text(to_json(record, indent=2) + "\n")
            (drafts / METRICS_FILE).write_text(to_json(results, indent=2) + "\n")
        self.checkpoints.remove()

    def load_finished(self, model: MMBertPreTrainedModel | AdaptedModel) -> None:
        """A comparison keeps only its runs' scores, so the weights may be gone."""
        if isinstance(model, MMBertPreTrainedModel) and (self.path / WEIGHTS_FILES[0]).exists():
            model.load_state_dict(load_file(self.path / WEIGHTS_FILES[0]))
        elif not isinstance(model, MMBertPreTrainedModel) and (self.path / WEIGHTS_FILES[1]).exists():
            model.load_adapter(self.path, model.active_adapter)

    @contextmanager
    def pushed_afterwards(self, arguments: TrainingArguments, processor: MMBertProcessor) -> Iterator[None]:
        """The repository is made first, so that a missing login shows now and not after hours of training."""
        if not arguments.push_to_hub:
            yield
            return
        processor.require_no_local_paths()
        is_private = not arguments.hub_public
        repo_id = create_repository(arguments.hub_model_id or self.path.absolute().name, private=is_private)
        yield
        push_to_hub(self.path, repo_id, private=is_private)

    def _earlier_record(self) -> dict[str, Any] | None:
        if self.checkpoints.state_file.exists():
            return self.checkpoints.header()["record"]
        file = self.path / RECORD_FILE
        return read_json_object(file) if file.exists() else None


@contextmanager
def run_folder(output: str | PathLike[str] | None, arguments: TrainingArguments) -> Iterator[RunFolder]:
    """Holds and checks the folder, and lends the run the process's state. With no `output`, nothing is kept."""
    with ExitStack() as stack:
        if output is None and (arguments.resume or arguments.push_to_hub or int(os.environ.get("WORLD_SIZE", 1)) > 1):
            raise InputError("To resume, to push or to train on several processes, name an output folder.")
        folder = RunFolder(Path(output or stack.enter_context(TemporaryDirectory())).expanduser())
        if int(os.environ.get("RANK", 0)) == 0:
            stack.enter_context(folder.held())
        stack.enter_context(own_process_state())
        folder.check(arguments)
        yield folder


def _run_files() -> list[str]:
    return [*WEIGHTS_FILES, "adapter_config.json", CARD_FILE, RECORD_FILE, *saved_model_files()]
