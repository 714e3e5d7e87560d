"""`compare`: from datasets to a folder of tables and curves."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from ..data.access import groups_of
from ..data.labels import checked_labels
from ..data.loading import load_dataset
from ..data.options import DATA_OPTIONS, load_each
from ..data.seen import SeenClips
from ..evaluation.baseline import constant_guess
from ..evaluation.intervals import GroupBootstrap
from ..formatting import printable
from ..inference.loading import require_trained
from ..jsonfiles import to_json
from ..models.errors import InputError
from ..models.processing import MMBertProcessor
from ..outputs import OutputFolder
from ..training.arguments import ALL_MODALITIES
from ..training.data_checks import checked_facts, checked_splits
from ..training.overlap import without_earlier_clips
from .curves import draw_convergence
from .grid import Variant, run_once, shared_settings, variants_of
from .summary import summarise
from .tables import as_latex, as_markdown, tables_of

RUNS_FOLDER = "comparison-runs"
RESULT_FILES = ("results.json", "results.md", "results.tex", "convergence.png")


def compare(
    data: Any,
    output: str | PathLike[str],
    *,
    models: Sequence[str] = ("chfn",),
    modalities: Sequence[str] | None = None,
    seeds: int = 5,
    split: str = "test",
    keep_models: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Train each model on each set of modalities, and a text-only control, with one recipe. Call it again to go on.

    Args:
        data: what `train` takes, a list of paths, or a dict from names to what `train` takes.
        modalities: sets such as "text,audio". By default, every set that the data allows.
        split: the split to report. Use "validation" while choosing settings.
        keep_models: keep every run's weights, and not only its scores.
        settings: the recipe, training arguments and config fields, for every run, and any option of `load_dataset`.

    Returns:
        What `results.json` holds. `results.md`, `results.tex` and `convergence.png` are written beside it.
    """
    models = [models] if isinstance(models, str) else models
    modalities = [modalities] if isinstance(modalities, str) else modalities
    loading = {name: settings.pop(name) for name in DATA_OPTIONS if name in settings and name != "cpu"}
    settings = shared_settings(settings, models)
    if seeds < 1 or split not in ("validation", "test"):
        raise InputError("A comparison needs at least one seed, and the split validation or test.")
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("A comparison runs in one process. Start it without a launcher.")
    path = Path(output).expanduser()
    folder = OutputFolder(path, unlisted=lambda: RESULT_FILES if (path / RUNS_FOLDER).is_dir() else ())
    with folder.held():
        if folder.names() and not (path / RUNS_FOLDER).is_dir():
            raise InputError(f"{path} holds something other than a comparison. Name another folder.")
        folder.require_replaceable(RESULT_FILES)
        named = _loaded(_named(data), loading, modalities, settings.get("cpu", False))
        if "label_range" in loading:
            settings["label_range"] = loading["label_range"]
        studies = [_Study.of(name, each, split, models, modalities, settings) for name, each in named.items()]
        report: dict[str, Any] = {"seeds": seeds, "settings": settings, "datasets": {}}
        for study in studies:
            runs = path / RUNS_FOLDER / re.sub(r"\W+", "-", study.name)
            report["datasets"][study.title] = study.run(runs, seeds, settings, keep_models)
        with folder.publishing() as drafts:
            (drafts / "results.json").write_text(to_json(report, indent=2) + "\n")
            for name, render in {"results.md": as_markdown, "results.tex": as_latex}.items():
                (drafts / name).write_text("\n".join(map(render, tables_of(report))), encoding="utf-8")
            draw_convergence(report, drafts / "convergence.png")
    return report


def _loaded(
    named: Mapping[str, Any], loading: dict[str, Any], modalities: Sequence[str] | None, cpu: bool
) -> dict[str, Any]:
    paths = {name: each for name, each in named.items() if isinstance(each, str | PathLike)}
    if not paths and (idle := [name for name in loading if name != "label_range"]):
        raise InputError(f"{idle[0]} has no effect on data that is already loaded. Give it to load_dataset.")
    options = loading | {"modalities": ",".join(modalities or [ALL_MODALITIES]), "cpu": cpu}
    return {**named, **dict(zip(paths, load_each(load_dataset, list(paths.values()), options), strict=True))}


def names_of(sources: Sequence[Any]) -> list[str]:
    """Each source's file name, with its folders if that tells it from another's."""
    short = [Path(source).absolute().name for source in sources]
    return short if len(set(short)) == len(short) else [str(source) for source in sources]


def _named(data: Any) -> Mapping[str, Any]:
    if isinstance(data, Mapping):
        return {"data": data} if "train" in data else data
    sources = [data] if isinstance(data, str | PathLike) else data
    return dict(zip(names_of(sources), sources, strict=True))


@dataclass
class _Study:
    """The comparison on one dataset. Making it checks the data, so every dataset is checked before any run."""

    name: str
    title: str
    data: Mapping[str, Any]
    split: str
    variants: list[Variant]
    bootstrap: GroupBootstrap

    @classmethod
    def of(
        cls,
        name: str,
        data: Any,
        split: str,
        models: Sequence[str],
        modalities: Sequence[str] | None,
        settings: dict[str, Any],
    ) -> "_Study":
        data = checked_splits(data)
        if split not in data:
            raise InputError(f"{name} has no {split} split. Compare on validation data: --split validation.")
        facts = checked_facts(data, settings.get("label_range"))
        if earlier := settings.get("init_from"):
            require_trained(str(earlier))
            data = without_earlier_clips(data, facts, SeenClips.of(MMBertProcessor.from_pretrained(earlier)))
        bootstrap = GroupBootstrap(checked_labels(data[split], facts.scale), groups_of(data[split]), facts.scale)
        title = f"{name} (synthetic)" if facts.synthetic else name
        return cls(name, title, data, split, variants_of(models, modalities, list(facts.feature_dims)), bootstrap)

    def run(self, folder: Path, seeds: int, settings: dict[str, Any], keep_models: bool) -> dict[str, Any]:
        scores: dict[Variant, list] = {variant: [] for variant in self.variants}
        histories: dict[Variant, list] = {variant: [] for variant in self.variants}
        for seed in range(seeds):  # outermost, so that a variant that cannot be trained shows early
            for number, variant in enumerate(self.variants, start=seed * len(self.variants) + 1):
                if settings.get("progress", True):
                    print(f"{printable(self.title)}: run {number} of {seeds * len(self.variants)}", file=sys.stderr)
                own_folder = folder / "-".join(
                    [variant.model if variant.features else "text", *variant.features, str(seed)]
                )
                results, by_split = run_once(
                    self.data, own_folder, variant.settings(settings) | {"seed": seed}, keep_models
                )
                scores[variant].append(by_split[self.split])
                histories[variant].append(results["history"])
        rows = [
            row | {"histories": each}
            for row, each in zip(summarise(self.bootstrap, scores), histories.values(), strict=True)
        ]
        guess = constant_guess(self.bootstrap.labels, self.bootstrap.label_range)
        notes = results["data"].get("notes", [])
        return {
            "split": self.split,
            "groups": self.bootstrap.groups,
            "rows": rows,
            "constant_guess": guess,
            "notes": notes,
        }
