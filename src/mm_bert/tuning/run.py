"""`search`: from data to the settings that do best on its validation split."""

import os
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import optuna

from ..data.sources import DataSource
from ..errors import InputError
from ..evaluation.metrics import merit
from ..files.json_files import to_json
from ..files.outputs import OutputFolder
from ..models.registry import model_class_named
from ..training.arguments import split_settings
from ..training.data_checks import TrainingData
from ..training.fields import NOT_FOR_A_SEARCH
from ..training.options import TrainOptions
from ..training.run import pop_data_options
from .search import OF_RUNNING, Search

JOURNAL_FILE, RESULTS_FILE, BEST_FILE = "trials.log", "search.json", "best_settings.json"


def search(
    data: DataSource,
    output: str | PathLike[str],
    *,
    trials: int = 20,
    space: Mapping[str, Any] | None = None,
    **options: Unpack[TrainOptions],
) -> dict[str, Any]:
    """Train with one choice of settings after another, and keep the best. Call it again to go on.

    Args:
        data: what `train` takes. Its test split is not used.
        trials: how many there should be in all. Those that fall behind are stopped early.
        space: for each setting, a list of choices or a tuple with a range's ends. By default, the rates, the batch
            size and the fusion's regularisers.
        options: as for `train`. They are the same in every trial.

    Returns:
        What `search.json` holds. Beside it is `best_settings.json`, for `mm-bert train --settings`.
    """
    settings: dict[str, Any] = dict(options)
    loading = pop_data_options(settings)
    if wrong := NOT_FOR_A_SEARCH & settings.keys():
        raise InputError(f"A search takes no setting {min(wrong)!r}.")
    if trials < 1 or int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("A search needs at least one trial, and runs in one process.")
    arguments, folder = split_settings(settings)[0], OutputFolder(Path(output).expanduser())
    with folder.held():
        if folder.names() and JOURNAL_FILE not in folder.names():
            raise InputError(f"{folder.path} holds something other than a search. Name another folder.")
        folder.require_replaceable([RESULTS_FILE, BEST_FILE])
        is_aligned = model_class_named(arguments.model).config_class.word_aligned
        loaded = TrainingData.of(data, loading, arguments.modalities, arguments.cpu, is_aligned)
        searcher = Search(loaded, settings, space)
        report = _report(searcher.run(folder.path / JOURNAL_FILE, trials), searcher)
        recipe = {name: value for name, value in searcher.settings.items() if name not in OF_RUNNING}
        best = {"settings": recipe | report["best"]["settings"], "data": loaded.facts.loaded_with}
        with folder.publishing() as drafts:
            for name, content in {RESULTS_FILE: report, BEST_FILE: best}.items():
                (drafts / name).write_text(to_json(content, indent=2) + "\n")
    return report


def _report(trials: list[optuna.trial.FrozenTrial], searcher: Search) -> dict[str, Any]:
    rows: list[dict[str, Any]] = [
        {"trial": number, "settings": trial.params, "validation": trial.user_attrs.get("validation")}
        for number, trial in enumerate(trials, start=1)
    ]
    if not (complete := [row for row in rows if row["validation"]]):
        raise InputError("The loss was not finite in any trial. Search among lower learning rates.")
    best = max(complete, key=lambda row: merit(searcher.target, row["validation"]))
    return {"main_metric": searcher.target.main_metric, "best": best, "trials": rows}
