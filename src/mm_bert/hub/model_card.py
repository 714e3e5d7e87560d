"""The card that is saved with every trained model. It names no local path and quotes no data."""

import math
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from ..data.facts import DataFacts
from ..display.formatting import metric_title
from ..display.tables import as_markdown, markdown_text, single_figures, tables_of_run
from ..models.modeling import MMBertPreTrainedModel
from ..processing.alignment import ROW_KINDS
from ..processing.features import SENSES
from ..processing.processor import MMBertProcessor
from ..targets.number import CH_SIMS

LOCATION = "path/to/this/model"  # a push puts the repository's id in its place
DEGREES = {0.95: "almost wholly", 0.6: "mostly", 0.2: "partly", 0.05: "a little", 0: "hardly at all"}  # by share
EXAMPLE_ROWS = {"word": 4, "clip": 1, "frame": 12}  # for the template's four words


def model_card(
    model: MMBertPreTrainedModel,
    processor: MMBertProcessor,
    facts: DataFacts,
    record: dict[str, Any],
    results: dict[str, Any],
) -> str:
    settings = dict(record["settings"])
    start = "init_from" if "init_from" in settings else "backbone"
    is_local = Path(settings[start]).exists()
    if is_local:
        settings[start] = f"a local {model.config.text_config.model_type} model"
    title = f"{model.config.title} on {facts.title}"
    scored = [split for split in ("validation", "test") if split in results]
    metadata = ModelCardData(
        model_name=title,
        library_name="transformers",
        pipeline_tag="text-classification",
        base_model=None if is_local else settings[start],
        language="zh" if facts.corpus == CH_SIMS else "en" if facts.corpus or facts.synthetic else None,
        tags=["mm_bert", "multimodal-sentiment", settings["model"], *(["synthetic"] if facts.synthetic else [])],
        eval_results=[result for split in scored for result in _eval_results(facts, split, results[split])],
    )
    features = [
        {"name": name, "width": processor.feature_dims[name], "rows": ROW_KINDS[kind]}
        | {"example_rows": EXAMPLE_ROWS[kind], "timed": processor.word_aligned and kind == "frame"}
        for name, kind in processor.row_kinds.items()
    ]
    target, direct_path = model.config.target, results.get("direct_path", {})
    extractors = {
        name: "a local model" if Path(str(value)).is_dir() else value
        for name, value in (facts.extractors or {}).items()
    }
    card = ModelCard.from_template(
        metadata,
        str(Path(__file__).with_name("card_template.md")),
        title=title,
        start=settings[start],
        target=markdown_text(target),
        main_metric=metric_title(target.main_metric),
        inputs=" and ".join(SENSES[name] for name in processor.modalities.split(",")),
        direct_path=direct_path,
        equation=_equation(direct_path) if processor.feature_dims else None,
        has_fusion=model.uses_fusion,
        reliance=[_reliance(name, share) for name, share in results.get("influence", {}).items()],
        location=LOCATION,
        facts=facts,
        features=features,
        extractors=extractors,
        tables=map(as_markdown, tables_of_run(results, "All figures")),
        text=markdown_text,
        results=results,
        settings=settings,
        versions=record["versions"],
    )
    return f"{card}\n"


def _equation(direct_path: dict[str, list[str]]) -> str:
    heard = ", ".join(SENSES[name] for name in direct_path.get("experts", ()))
    terms = [f"gate(h) x experts({heard})"] if heard else []
    products = [f"factors({SENSES[name]}) x linear(h)" for name in direct_path.get("interactions", ())]
    return " + ".join([*terms, "head(h)", *products])


def _reliance(modality: str, share: float) -> str:
    if share == 0:
        return f"Its scores do not depend on the {SENSES[modality]}."
    degree = next(words for least, words in DEGREES.items() if share >= least)
    return f"It relies {degree} on the {SENSES[modality]}, with a share of {share:.0%}."


def _eval_results(facts: DataFacts, split: str, metrics: dict[str, float]) -> list[EvalResult]:
    return [
        EvalResult(
            task_type="text-classification",
            task_name="Multimodal sentiment",
            dataset_type=facts.title.lower().replace(" ", "-"),
            dataset_name=facts.title,
            dataset_split=split,
            metric_type=name,
            metric_value=round(value, 4),
        )
        for name, value in single_figures(metrics).items()
        if not math.isnan(value)
    ]
