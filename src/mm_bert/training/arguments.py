"""Every training setting and its default."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, replace
from typing import Any, Self

from ..errors import InputError
from ..models.configuration import MMBertConfig
from ..models.registry import model_class_named
from ..processing.features import MODALITIES, names_text, parse_modalities
from ..settings import check_settings, setting, settings_of
from .recipes import ADDITIONS, BERT_BASE, overridden, recipe_settings
from .warm_start import architecture_of, with_classifier_as_backbone

ALL_MODALITIES = ",".join(["text", *MODALITIES])
FEWEST_STEPS, MOST_EPOCHS = 160, 20  # five epochs of a hundred clips would end before the head has moved
LARGE_DATA = 5000  # training clips; past this, later epochs only overfit
HEAD_RATE, HEAD_RATE_FOR_WORDS = 1e-3, 1e-4
# A search, or a comparison, sets these itself or has no use for them.
NOT_FOR_A_SEARCH = {"skip_test", "overwrite", "resume", "push_to_hub", "hub_model_id", "hub_public"}
NOT_FOR_A_GRID = {*NOT_FOR_A_SEARCH, "model", "modalities", "seed"}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings that decide the weights. A run's record holds them all."""

    model: str = setting("chfn", "the fusion model")
    backbone: str = setting(BERT_BASE, "the pretrained text encoder: a Hub id or a folder")
    init_from: str | None = setting(None, "go on from this trained model, and not from a backbone")
    modalities: str | None = setting(None, "such as text,audio, or audio alone; by default, all that the data has")
    max_length: int | None = setting(None, "the most tokens of a clip; by default, the backbone's limit", at_least=3)
    seed: int = setting(0, "seeds the new weights, the order of clips and dropout", at_least=0, below=2**32)

    epochs: int | None = setting(
        None, "passes over the training split; by default 5, 3 if large, more if small", at_least=1
    )
    patience: int | None = setting(None, "stop after this many epochs with no gain; by default 3, or half", at_least=1)
    batch_size: int | None = setting(None, "clips in each forward pass; by default 16, or 32 if large", at_least=1)
    gradient_accumulation_steps: int = setting(1, "forward passes for each update", at_least=1)
    learning_rate: float = setting(5e-5, "the backbone's peak learning rate", at_least=0)
    layer_decay: float = setting(1.0, "each backbone layer's rate, over that of the layer above", at_least=0)
    fusion_learning_rate: float | None = setting(
        None, "the fusion block's peak learning rate; by default, the model's own", at_least=0
    )
    head_learning_rate: float | None = setting(
        None, "the head's peak learning rate; by default 0.001, or 0.0001 with words alone", at_least=0
    )
    warmup: float = setting(0.1, "the share of updates over which the rates rise, to then fall", at_least=0, below=1)
    weight_decay: float = setting(0.01, "AdamW's weight decay for the backbone's and head's matrices", at_least=0)
    fusion_weight_decay: float | None = setting(
        None, "the same for the fusion block, which overfits to speakers; by default, the model's own", at_least=0
    )
    max_grad_norm: float = setting(1.0, "clip the gradient to this norm; 0 turns clipping off", at_least=0)
    degraded_share: float = setting(
        0.5, "how often a recording is heard with noise, a room or a telephone", at_least=0, below=1
    )
    freeze_embeddings: bool = setting(True, "keep the backbone's embeddings as they are")
    backbone_dropout: float | None = setting(None, "by default, the backbone's own", at_least=0, below=1)
    lora_rank: int | None = setting(None, "train and save a LoRA adapter of this rank, not the backbone", at_least=1)
    mixed_precision: str = setting(
        "auto", "auto is bf16 where that is faster, and fp16 on an older GPU", choices=("auto", "no", "bf16", "fp16")
    )


@dataclass(frozen=True, kw_only=True)
class TrainingArguments(Recipe):
    """A recipe, and how to run it. A resumed run may differ in the fields below."""

    activation_checkpointing: bool = setting(False, "recompute the backbone's activations, to save memory")
    cpu: bool = setting(False, "train on the CPU even where there is a GPU")
    cuda_graphs: bool = setting(True, "on one GPU, replay the steps as CUDA graphs, which take more memory")
    skip_test: bool = setting(False, "leave the test split unscored, as while choosing settings")
    allow_unlike_features: bool = setting(False, "take held-out features that are grossly unlike training's")
    overwrite: bool = setting(False, "use a folder that is not empty, and replace an earlier run's files in it")
    resume: bool = setting(False, "go on from the checkpoint in the output folder")
    checkpoint_minutes: float = setting(10.0, "save a checkpoint this often, and after each epoch", at_least=0)
    report_to: str | None = setting(None, "Accelerate's trackers to log to, such as tensorboard,wandb")
    push_to_hub: bool = setting(False, "upload the finished model, to a private repository")
    hub_model_id: str | None = setting(None, "that repository; by default, the output folder's name")
    hub_public: bool = setting(False, "make a new repository public")
    progress: bool = setting(True, "show progress on standard error")

    def __post_init__(self) -> None:
        check_settings(self)
        if model_class_named(self.model).config_class.needs_text and not self.uses_text:
            raise InputError(f"{self.model} relates each modality to the words, so the modalities must include text.")
        if (self.hub_model_id or self.hub_public) and not self.push_to_hub:
            raise InputError("hub_model_id and hub_public have no effect without push_to_hub.")
        if self.overwrite and self.resume:
            raise InputError("Choose one of overwrite and resume.")

    def for_clips(self, count: int) -> Self:
        """With the defaults that depend on the size of the training split."""
        epochs, batch_size = (3, 32) if count >= LARGE_DATA else (5, 16)
        batch_size = self.batch_size or batch_size
        if self.epochs is None and count < LARGE_DATA:
            epochs = min(max(epochs, math.ceil(FEWEST_STEPS / math.ceil(count / batch_size))), MOST_EPOCHS)
        patience = self.patience or (3 if self.epochs else max(3, epochs // 2))
        return replace(self, epochs=self.epochs or epochs, batch_size=batch_size, patience=patience)

    def for_model(self, config_class: type[MMBertConfig], has_features: bool) -> Self:
        """With the rates that suit the model, where none were given."""
        usual: dict[str, Any] = dict(config_class.usual_rates)
        # With words alone, the backbone does the learning. Voice and face reach the outputs through new layers.
        usual["head_learning_rate"] = HEAD_RATE if has_features else HEAD_RATE_FOR_WORDS
        return replace(self, **{name: rate for name, rate in usual.items() if getattr(self, name) is None})

    @property
    def uses_text(self) -> bool:
        return self.modalities is None or names_text(self.modalities)

    @property
    def feature_names(self) -> list[str] | None:
        """The modalities asked for, text aside."""
        return None if self.modalities is None else parse_modalities(self.modalities)


def resolve_settings(given: Mapping[str, Any], recorded: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """All settings, with the recipe written out. `recorded` are those of a run that is replayed."""
    given, recorded = dict(given), recorded or {}
    recipe = given.pop("recipe", "default")
    given |= {name: str(given[name]) for name in ("backbone", "init_from") if given.get(name)}
    if given.get("backbone") and given.get("init_from"):
        raise InputError("Choose one of backbone and init_from: a trained model brings its own backbone.")

    given = with_classifier_as_backbone(given)

    # The starting point and the kind of model decide what the other sources hold.
    stated = overridden(recorded, given)
    earlier_model = stated.get("init_from")
    inherited = architecture_of(earlier_model, stated.get("model")) if earlier_model else {}
    of_recipe = recipe_settings(recipe, stated.get("model") or inherited.get("model") or Recipe.model)
    if earlier_model:
        of_recipe.pop("backbone", None)

    settings: dict[str, Any] = {}
    for source in (ADDITIONS, inherited, recorded, of_recipe, given):  # each overrides those before it
        settings = overridden(settings, source)
    return settings


def split_settings(settings: dict[str, Any]) -> tuple[TrainingArguments, dict[str, Any]]:
    """Sort keyword settings into training arguments and the model's config fields."""
    settings = resolve_settings(settings)
    known = [entry.name for entry in settings_of(TrainingArguments)]
    own = {name: value for name, value in settings.items() if name in known}
    if isinstance(own.get("modalities"), list | tuple):
        own["modalities"] = ",".join(own["modalities"])
    arguments = TrainingArguments(**own)
    known += [entry.name for entry in settings_of(model_class_named(arguments.model).config_class)]
    for name in settings:
        if name not in known:
            hint = "".join(
                f" Did you mean {close}?" for close in difflib.get_close_matches(name, [*known, "recipe"], n=1)
            )
            raise InputError(f"{arguments.model} has no setting {name!r}.{hint}")
    return arguments, {name: value for name, value in settings.items() if name not in own}


def settings_for(config_class: type[MMBertConfig]) -> dict[str, Field]:
    """Every setting of a run of that model, by name."""
    return {entry.name: entry for owner in (TrainingArguments, config_class) for entry in settings_of(owner)}
