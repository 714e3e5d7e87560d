"""The keywords of `train`, for editors and type checkers. A test keeps them equal to the settings themselves."""

from os import PathLike

from ..data.options import DataOptions
from ..models.modeling import MMBertForSequenceClassification
from ..processing.processor import MMBertProcessor


class TrainOptions(DataOptions, total=False):
    recipe: str
    # `TrainingArguments`
    model: str | MMBertForSequenceClassification
    processor: MMBertProcessor  # of a model that is given as an object
    backbone: str | PathLike[str]
    init_from: str | PathLike[str] | None
    max_length: int | None
    seed: int
    epochs: int | None
    patience: int | None
    batch_size: int | None
    gradient_accumulation_steps: int
    learning_rate: float
    layer_decay: float
    fusion_learning_rate: float | None
    head_learning_rate: float | None
    warmup: float
    weight_decay: float
    fusion_weight_decay: float | None
    max_grad_norm: float
    degraded_share: float
    freeze_embeddings: bool
    backbone_dropout: float | None
    lora_rank: int | None
    mixed_precision: str
    activation_checkpointing: bool
    cuda_graphs: bool
    skip_test: bool
    allow_unlike_features: bool
    overwrite: bool
    resume: bool
    checkpoint_minutes: float
    report_to: str | None
    push_to_hub: bool
    hub_model_id: str | None
    hub_public: bool
    progress: bool
    # The built-in models' configs
    loss: str
    class_balance: float | None
    direct_path: bool
    context: int | None
    head_dropout: float
    modality_dropout: float
    shift_limit: float
    fusion_dropout: float
    lstm_size: int
    fusion_size: int
    kernel_size: int
    convolution_bias: bool
    initial_scale: float
    first_row_mean: bool
    head_dense: str
    even_modalities: bool
    audio_kernel_size: int | None
    vision_kernel_size: int | None
    attention_dropout: float
    text_size: int
    feature_size: int
    rank: int
    fusion_layers: int
    fusion_heads: int
    similarity_weight: float
    difference_weight: float
    reconstruction_weight: float
    contrastive_weight: float
    information_weight: float
