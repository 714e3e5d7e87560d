"""Every training setting and its default. The command reads them, so this module must not import torch."""

from dataclasses import dataclass

from ..settings import setting
from .recipes import BERT_BASE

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
class TrainingFields(Recipe):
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
