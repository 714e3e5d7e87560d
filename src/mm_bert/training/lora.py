"""LoRA for the backbone, with the new layers trained and saved in full."""

from typing import Any


def with_lora(model: Any, **options: Any) -> Any:
    """Wrap a model with PEFT. `options` are those of `peft.LoraConfig`, such as `r`."""
    from peft import LoraConfig, get_peft_model  # an optional dependency

    # The attention's query and value, as BERT and RoBERTa, DistilBERT and ModernBERT name them.
    options.setdefault("target_modules", r"backbone\..*\.(query|value|q_lin|v_lin|Wqkv)")
    new_layers = ["head"] if model.fusion is None else ["fusion", "head"]
    options["modules_to_save"] = [*new_layers, *options.get("modules_to_save", ())]
    return get_peft_model(model, LoraConfig(**options))
