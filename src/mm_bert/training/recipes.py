"""Named sets of settings. What one leaves out keeps its default."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError

BERT_BASE = "google-bert/bert-base-uncased"
RECIPE_NAMES = ("default", "paper", "best", "fast")
RECIPE_HELP = "default suits bert-base, paper is as published, best is the most accurate, and fast suits a laptop"

# What this project adds to the papers' models. Only the paper recipes turn it off.
ADDITIONS: dict[str, Any] = {"direct_path": True, "context": None}
BEST = {"backbone": "FacebookAI/roberta-large", "learning_rate": 2.6e-5, "layer_decay": 0.9, "backbone_dropout": 0.0}
FAST = {"backbone": "sentence-transformers/all-MiniLM-L6-v2", "backbone_dropout": 0.0}
FAST |= {"learning_rate": 1e-4, "batch_size": 32}

# What both papers' releases share: plain fine-tuning with squared error, on 50 tokens.
_PLAIN = {"backbone": BERT_BASE, "max_length": 50, "warmup": 0.1, "loss": "mse", "modality_dropout": 0.0}
PAPER: dict[str, dict[str, Any]] = {
    # The paper names its backbone and its layers, and gives no values. The dropout and the decay are BERT's.
    "chfn": {"backbone": BERT_BASE, "modality_dropout": 0.0, "head_dense": "pooler"}
    | {"fusion_dropout": 0.1, "fusion_weight_decay": 0.01, "even_modalities": False}
    | {"fusion_learning_rate": 1e-3, "head_learning_rate": 1e-4, "lstm_size": 32},
    "cm-bert": _PLAIN
    | {"epochs": 3, "batch_size": 24, "learning_rate": 2e-5, "head_learning_rate": 2e-5}
    | {"fusion_learning_rate": 1e-2, "fusion_weight_decay": 0.01, "first_row_mean": False}
    | {"attention_dropout": 0.3, "head_dense": "none", "fusion_size": 30, "initial_scale": 1.0},
    "mag-bert": _PLAIN
    | {"epochs": 40, "patience": 40, "batch_size": 48, "freeze_embeddings": False, "max_grad_norm": 0.0}
    | dict.fromkeys(("learning_rate", "fusion_learning_rate", "head_learning_rate"), 1e-5)
    | {"fusion_weight_decay": 0.01, "shift_limit": 1.0, "fusion_dropout": 0.5, "head_dense": "pooler"},
}


def recipe_settings(recipe: str, model: str) -> dict[str, Any]:
    if recipe not in RECIPE_NAMES:
        raise InputError(f"There is no recipe {recipe!r}. Choose from {', '.join(RECIPE_NAMES)}.")
    if recipe == "paper" and model not in PAPER:
        raise InputError(f"{model} has no paper recipe. Only {', '.join(PAPER)} have one.")
    if recipe == "paper":
        return PAPER[model] | {"direct_path": False, "context": 0, "degraded_share": 0.0}
    return dict({"best": BEST, "fast": FAST}.get(recipe, {}))


def overridden(base: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` on top of `base`. A run has one starting point, so either kind replaces the other."""
    starts = ("backbone", "init_from")
    replaced = starts if any(settings.get(name) for name in starts) else ()
    return {name: value for name, value in base.items() if name not in replaced} | dict(settings)
