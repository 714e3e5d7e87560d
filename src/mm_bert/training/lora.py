"""LoRA for the backbone, with the new layers trained and saved in full."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..models.modeling import MMBertForSequenceClassification

if TYPE_CHECKING:
    from peft import PeftModel

type AdaptedModel = PeftModel  # an alias is not evaluated, so `inspect.signature` works without peft


def with_lora(model: MMBertForSequenceClassification, **options: Any) -> AdaptedModel:
    """Wrap a model with PEFT. `options` are those of `peft.LoraConfig`, such as `r`."""
    try:
        from peft import LoraConfig, get_peft_model
    except ModuleNotFoundError as error:
        raise InputError('LoRA needs peft. Install the extra: pip install "mm_bert[lora]".') from error

    # The attention's query and value, as BERT and RoBERTa, DistilBERT and ModernBERT name them.
    options.setdefault("target_modules", r"backbone\..*\.(query|value|q_lin|v_lin|Wqkv)")
    # An adapter fits one version of its backbone, and a Hub model may change.
    options.setdefault("revision", model.hub_commit)
    new_layers = [name for name, _ in model.named_children() if name != "backbone"]
    options["modules_to_save"] = [*new_layers, *options.get("modules_to_save", ())]
    return get_peft_model(model, LoraConfig(**options))


def save_adapter(adapted: AdaptedModel, folder: Path) -> None:
    """It is saved merged if its start may not stay as it is, or if the adapter would leave out its direct path."""
    model, config = adapted.get_base_model(), adapted.active_peft_config
    loses_experts = (
        model.uses_direct_path and model.direct_path.is_fitted and "direct_path" not in config.modules_to_save
    )
    if not model.name_or_path or not model.started_from_backbone or loses_experts:
        adapted.merge_and_unload().save_pretrained(folder)
        return
    if (backbone := Path(model.name_or_path)).is_dir():
        config.base_model_name_or_path = str(backbone.absolute())
    adapted.save_pretrained(folder, save_embedding_layers=False)
    model.config.save_pretrained(folder)
