"""The architecture settings of each built-in model. A model's config inherits them from its class here.

They stand apart from the configs so that the command can list them without importing transformers.
Each config gets its `__init__` and `__repr__` from transformers.
"""

from dataclasses import dataclass

from ..settings import setting


@dataclass(init=False, repr=False, kw_only=True)
class SharedFields:
    loss: str = setting("auto", "for numbers; auto is l1 for one, and mse for several", choices=("auto", "l1", "mse"))
    class_balance: float | None = setting(
        None, "how far rare labels weigh more, from 0 to 1; by default 0.25, or 1 for multi-label", at_least=0
    )
    direct_path: bool = setting(
        False, "add a pooled path from each modality, and ignore one that tells nothing; on, except in paper recipes"
    )
    context: int | None = setting(
        None,
        "the earlier turns that a score may use; by default 32 in conversations; 0 is none",
        at_least=0,
        below=257,
    )
    head_dense: str = setting(
        "new",
        "the head's dense layer: random, the backbone's pretrained pooler, or none",
        choices=("new", "pooler", "none"),
    )
    head_dropout: float = setting(0.1, "dropout before the last linear layer", at_least=0, below=1)
    modality_dropout: float = setting(0.1, "how often training hides a clip's audio, or vision", at_least=0, below=1)


@dataclass(init=False, repr=False, kw_only=True)
class WordShiftFields(SharedFields):
    shift_limit: float = setting(0.2, "the papers' lambda: a shift's greatest length, over its word's", at_least=1e-6)
    fusion_dropout: float = setting(0.0, "dropout in the fusion block", at_least=0, below=1)


@dataclass(init=False, repr=False, kw_only=True)
class CHFNFields(WordShiftFields):
    """The paper gives no values for these."""

    lstm_size: int = setting(64, "hidden size of each modality's LSTM", at_least=1)
    fusion_size: int = setting(64, "the width in which the modalities are joined", at_least=1)
    kernel_size: int = setting(3, "kernel size of the convolutions over time", at_least=1)
    even_modalities: bool = setting(True, "attend to voice and face as if both had the same number of rows")
    audio_kernel_size: int | None = setting(None, "CHFN's kernel size for audio alone", at_least=1)
    vision_kernel_size: int | None = setting(None, "CHFN's kernel size for vision alone", at_least=1)


@dataclass(init=False, repr=False, kw_only=True)
class CMBertFields(SharedFields):
    fusion_size: int = setting(64, "the width in which the modalities are joined", at_least=1)
    kernel_size: int = setting(3, "kernel size of the convolutions over time", at_least=1)
    convolution_bias: bool = setting(True, "give those convolutions a bias")
    initial_scale: float = setting(
        0.1, "scales their first weights; at 1, wide features saturate the softmax", at_least=0
    )
    first_row_mean: bool = setting(True, "give the first token the clip's mean features, and not the paper's zeros")
    fusion_dropout: float = setting(0.1, "dropout in the fusion block", at_least=0, below=1)
    attention_dropout: float = setting(0.0, "dropout on the fused attention", at_least=0, below=1)


@dataclass(init=False, repr=False, kw_only=True)
class BaselineFields(SharedFields):
    fusion_size: int = setting(128, "the width in which the modalities are joined", at_least=1)
    fusion_dropout: float = setting(0.1, "dropout in the fusion block", at_least=0, below=1)


@dataclass(init=False, repr=False, kw_only=True)
class TFNFields(BaselineFields):
    text_size: int = setting(64, "the width of the text's embedding", at_least=1)
    feature_size: int = setting(32, "the width of each modality's embedding", at_least=1)


@dataclass(init=False, repr=False, kw_only=True)
class LMFFields(TFNFields):
    rank: int = setting(4, "the rank of the weight tensor", at_least=1)


@dataclass(init=False, repr=False, kw_only=True)
class MFNFields(BaselineFields):
    text_size: int = setting(64, "the width of the text's embedding", at_least=1)
    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)


@dataclass(init=False, repr=False, kw_only=True)
class MulTFields(BaselineFields):
    fusion_size: int = setting(40, "the width in which the modalities are joined", at_least=1)
    fusion_layers: int = setting(4, "the blocks of each transformer in the fusion", at_least=1)
    fusion_heads: int = setting(10, "their attention heads", at_least=1)
    kernel_size: int = setting(3, "kernel size of the convolutions over time", at_least=1)


@dataclass(init=False, repr=False, kw_only=True)
class MISAFields(BaselineFields):
    """The losses' weights are the paper's for MOSI."""

    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)
    similarity_weight: float = setting(1.0, "the weight of the loss that makes the shared vectors alike", at_least=0)
    difference_weight: float = setting(0.3, "the weight of the loss that keeps the private ones apart", at_least=0)
    reconstruction_weight: float = setting(1.0, "the weight of the loss that rebuilds each modality", at_least=0)


@dataclass(init=False, repr=False, kw_only=True)
class SelfMMFields(BaselineFields):
    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)
    feature_size: int = setting(32, "the width of each modality's embedding", at_least=1)


@dataclass(init=False, repr=False, kw_only=True)
class MMIMFields(BaselineFields):
    lstm_size: int = setting(32, "hidden size of each modality's LSTM", at_least=1)
    contrastive_weight: float = setting(0.1, "the weight of the loss between the fusion and each modality", at_least=0)
    information_weight: float = setting(0.1, "the weight of the bound between text and each modality", at_least=0)


# For each model's name, the class that has its settings. `register_model` adds those of users' models.
FIELDS_BY_MODEL: dict[str, type[SharedFields]] = {
    "chfn": CHFNFields,
    "cm-bert": CMBertFields,
    "mag-bert": WordShiftFields,
    "tfn": TFNFields,
    "lmf": LMFFields,
    "mfn": MFNFields,
    "mult": MulTFields,
    "misa": MISAFields,
    "self-mm": SelfMMFields,
    "mmim": MMIMFields,
    "late": SharedFields,
}
