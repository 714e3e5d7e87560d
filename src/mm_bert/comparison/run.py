"""`compare`: from datasets to a folder of tables and curves."""

import os
import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from ..data.options import DATA_OPTIONS, load_each
from ..data.sources import DataSource, is_by_split
from ..display.tables import as_markdown
from ..errors import InputError
from ..files.json_files import to_json
from ..files.outputs import OutputFolder
from ..models.registry import model_class_named
from ..training.arguments import ALL_MODALITIES
from ..training.data_checks import LABEL_OPTIONS, TrainingData
from .figures import draw_convergence, draw_errors
from .study import Study
from .tables import as_latex, tables_of
from .variants import Grid

RUNS_FOLDER = "comparison-runs"
RESULT_FILES = ("results.json", "results.md", "results.tex", "convergence.png", "errors.png")


def compare(
    data: DataSource,
    output: str | PathLike[str],
    *,
    models: Sequence[str] = ("chfn",),
    modalities: Sequence[str] | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: int = 5,
    split: str = "test",
    folds_by_group: int | None = None,
    keep_models: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Train each model on each set of modalities, and a text-only control, with one recipe. Call it again to go on.

    Args:
        data: what `train` takes, a list of paths, or a dict from names to what `train` takes.
        modalities: sets such as "text,audio". By default, every set that the data allows.
        vary: settings, each with the values to try. Every combination is tested against that of the first values.
        split: the split to report. Use "validation" while choosing settings.
        folds_by_group: cross-validate over this many folds of videos or speakers, and pool the scores. They hold
            every clip, or with `split="validation"` only those of training and validation.
        keep_models: keep every run's weights, and not only its scores.
        settings: the recipe, training arguments and config fields, for every run, and any option of `load_dataset`.

    Returns:
        What `results.json` holds. `results.md`, `results.tex` and two figures are written beside it.
    """
    models = [models] if isinstance(models, str) else models
    modalities = [modalities] if isinstance(modalities, str) else modalities
    loading = {name: settings.pop(name) for name in DATA_OPTIONS if name in settings and name != "cpu"}
    grid = Grid(models, modalities, vary or {}, settings)
    if seeds < 1 or split not in ("validation", "test"):
        raise InputError("A comparison needs at least one seed, and the split validation or test.")
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("A comparison runs in one process. Start it without a launcher.")
    path = Path(output).expanduser()
    folder = OutputFolder(path)
    with folder.held():
        if folder.names() and not (path / RUNS_FOLDER).is_dir():
            raise InputError(f"{path} holds something other than a comparison. Name another folder.")
        folder.require_replaceable(RESULT_FILES)
        named = _loaded(_named(data), loading, models, modalities, settings.get("cpu", False))
        studies = [Study(name, each, split, folds_by_group, grid) for name, each in named.items()]
        of_labels = {name: loading[name] for name in sorted(LABEL_OPTIONS) if name in loading}
        report: dict[str, Any] = {
            "seeds": seeds,
            "settings": grid.settings | of_labels,
            "vary": grid.vary,
            "datasets": {},
        }
        for study in studies:
            runs = path / RUNS_FOLDER / re.sub(r"\W+", "-", study.name)
            report["datasets"][study.title] = study.run(runs, seeds, keep_models)
        with folder.publishing() as drafts:
            (drafts / "results.json").write_text(to_json(report, indent=2) + "\n")
            for name, render in {"results.md": as_markdown, "results.tex": as_latex}.items():
                (drafts / name).write_text("\n".join(map(render, tables_of(report))), encoding="utf-8")
            draw_convergence(report, drafts / "convergence.png")
            draw_errors(report, drafts / "errors.png")
    return report


def _loaded(
    named: Mapping[str, DataSource],
    loading: dict[str, Any],
    models: Sequence[str],
    modalities: Sequence[str] | None,
    cpu: bool,
) -> dict[str, TrainingData]:
    is_aligned = any(model_class_named(name).config_class.word_aligned for name in models)

    def load(source: DataSource, **options: Any) -> TrainingData:
        return TrainingData.of(source, options, ",".join(["text", *(modalities or [ALL_MODALITIES])]), cpu, is_aligned)

    return dict(zip(named, load_each(load, list(named.values()), loading), strict=True))


def names_of(sources: Sequence[str | PathLike[str]]) -> list[str]:
    """Each source's file name, with its folders if that tells it from another's."""
    short = [Path(source).absolute().name for source in sources]
    return short if len(set(short)) == len(short) else [str(source) for source in sources]


def _named(data: DataSource) -> Mapping[str, DataSource]:
    sources = [data] if isinstance(data, str | PathLike) else data
    if isinstance(sources, list | tuple) and all(isinstance(each, str | PathLike) for each in sources):
        return dict(zip(names_of(sources), sources, strict=True))
    if isinstance(data, Mapping) and not is_by_split(data) and not data.keys() & {"text", "path"}:
        return data
    return {"data": data}
