"""What every fusion model shares: the backbone, the head, the loss and loading."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import ModelOutput

from ..errors import InputError
from ..libraries.carried_code import auto_map_entry, is_built_in, write_code
from ..libraries.pretrained import NO_HUB_KERNELS, commit_of, hub_arguments, require_all_weights, token_limit
from ..libraries.sharing import Shareable
from ..targets.losses import LossSettings
from .adapters import is_adapter, load_with_adapter
from .configuration import MMBertConfig
from .direct_path import DirectPath, without_experts
from .encoder.backbone import encode, load_backbone, new_backbone, take_pooler
from .head import Head
from .layers import Fused, Stream, Supervision
from .migration import load_migrated, needs_migration


@dataclass
class MMBertOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # (B, outputs); a number is on its own scale
    fusion_attention: Tensor | None = None  # (B, L, keys)
    fusion_shift: Tensor | None = None  # (B, L)
    auxiliary_losses: Mapping[str, Tensor] | None = None  # the further parts of `loss`


def require_right_padding(mask: Tensor) -> None:
    if (mask[:, 1:] & ~mask[:, :-1]).any():
        raise InputError("attention_mask must be padded on the right only.")


def require_shape(name: str, rows: Tensor, clips: int, width: int) -> None:
    if rows.ndim != 3 or rows.shape[0] != clips or rows.shape[2] != width:
        raise InputError(f"{name} has shape {tuple(rows.shape)}, and the model takes ({clips}, T, {width}).")


class MMBertPreTrainedModel(Shareable, PreTrainedModel):
    """Whatever takes a processor's batch and gives `logits`: a model that can be trained, or its export."""

    config: MMBertConfig
    hub_commit: str | None = None  # of the Hub model that `name_or_path` names


class MMBertForSequenceClassification(MMBertPreTrainedModel):
    """A text backbone, a fusion block before or after its encoder, and a head for any target.

    A subclass names its `config_class` and `fusion_class`. The fusion is built from the config and called as
    `fusion(states, token_mask, streams)`. It returns a `Fused`. With text alone it is left out, which
    gives the papers' T-BERT. docs/models.md lists what else a fusion may have.
    """

    fusion_class: ClassVar[Any]
    fuses_embeddings: ClassVar[bool]  # before the encoder, or after it
    fits_cuda_graph: ClassVar[bool] = False  # whether its training step is known never to wait for the GPU

    base_model_prefix = "backbone"
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False  # or `Trainer` would not divide the loss by the accumulation steps
    _supports_sdpa = True

    def __init__(self, config: MMBertConfig, backbone: PreTrainedModel | None = None) -> None:
        config.check()  # `from_pretrained` sets its overrides after the config is built
        super().__init__(config)
        self.backbone = new_backbone(config.text_config) if backbone is None else backbone
        # The head gets the same random weights with and without a fusion, which makes a comparison a paired one.
        with torch.random.fork_rng(()):
            fusion = self.fusion_class(config) if config.feature_dims and self.fusion_class else None
        self.head = Head(getattr(fusion, "output_width", config.text_config.hidden_size), config)
        self.fusion: Any = fusion
        self.direct_path: Any = DirectPath(config) if config.has_direct_path else None
        self.takes_supervision = (
            self.fusion is not None and "supervision" in inspect.signature(self.fusion.forward).parameters
        )
        self.started_from_backbone = backbone is not None
        self.post_init()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load a saved model, or start a new one from a text backbone and config fields such as `audio_dim`."""
        name = str(pretrained_model_name_or_path)
        wants_report = kwargs.pop("output_loading_info", False)
        saved, _ = PreTrainedConfig.get_config_dict(name, **hub_arguments(kwargs))
        saved_type = saved.get("model_type")
        if saved_type is None:
            raise InputError(f"{name} has no config.json. If it is an adapter, save the model's config beside it.")
        report: dict[str, Any]
        if saved_type == cls.config_class.model_type and is_adapter(name, hub_arguments(kwargs)):
            model, report = load_with_adapter(cls, name, kwargs), {"missing_keys": set(), "unexpected_keys": set()}
        elif saved_type == cls.config_class.model_type and needs_migration(saved):
            model, report = load_migrated(cls, super().from_pretrained, name, NO_HUB_KERNELS | kwargs)
            require_all_weights(name, report)
        elif saved_type == cls.config_class.model_type:
            model, report = super().from_pretrained(name, *args, output_loading_info=True, **NO_HUB_KERNELS | kwargs)
            require_all_weights(name, report)
        elif "format_version" in saved:
            raise InputError(f"{name} is a {saved_type} model, not {cls.config_class.model_type}. Use AutoModel.")
        else:
            model = cls.from_backbone(name, **kwargs)
            new_weights = {key for key in model.state_dict() if not key.startswith("backbone.")}
            report = {"missing_keys": new_weights, "unexpected_keys": set(), "mismatched_keys": set()}
        model.hub_commit = model.hub_commit or commit_of(name, kwargs)
        return (model, report) if wants_report else model

    @classmethod
    def from_backbone(cls, name: str, config: MMBertConfig | None = None, **kwargs: Any) -> Self:
        """Start a new model from a pretrained text encoder."""
        known = {"num_labels", *(entry.name for entry in fields(cls.config_class))}
        own = {key: kwargs.pop(key) for key in list(kwargs) if key in known}
        # Left alone, a half-precision checkpoint would train in half precision.
        dtype = own.pop("dtype", torch.float32)
        settings = {**(config.to_dict() if config else {}), **own, "name_or_path": name}
        backbone = load_backbone(name, keeps_pooler=settings.get("head_dense") == "pooler", dtype=dtype, **kwargs)
        pooler = take_pooler(backbone)
        model = cls.with_backbone(backbone, **settings)
        model.hub_commit = commit_of(name, kwargs)
        if pooler is not None:
            if pooler.in_features != model.head.dense.in_features:
                raise InputError(
                    f"The head of {model.config.model_type} reads its fusion, so it cannot be the pooler."
                )
            model.head.dense.load_state_dict(pooler.state_dict())
        return model

    @classmethod
    def with_backbone(cls, backbone: PreTrainedModel, **settings: Any) -> Self:
        """Put a new fusion and head around a loaded text encoder."""
        settings["text_config"] = backbone.config
        model = cls(cls.config_class(**settings, attn_implementation=backbone.config._attn_implementation), backbone)
        model._match_word_shifts_to_backbone()
        return model.to(backbone.device, backbone.dtype).eval()

    @property
    def uses_fusion(self) -> bool:
        """With every modality ignored, the model is the text-only one, unless its head reads the fusion's features."""
        if self.fusion is None:
            return False
        return bool(self.config.heeded_modalities) or hasattr(self.fusion, "output_width")

    @property
    def uses_direct_path(self) -> bool:
        return self.direct_path is not None and bool(self.config.heeded_modalities)

    def write_own_files(self, folder: Path) -> None:
        if is_built_in(type(self)):
            self.config.auto_map = {"AutoModel": auto_map_entry(type(self))}
            write_code(type(self), folder)

    @torch.no_grad()
    def _match_word_shifts_to_backbone(self) -> None:
        vocabulary = torch.linspace(0, self.config.text_config.vocab_size - 1, 1024, device=self.backbone.device)
        for module in self.modules():
            if match := getattr(module, "match_embeddings", None):
                match(self.backbone.embeddings(input_ids=vocabulary.long().view(-1, 8)))

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        audio: Tensor | None = None,
        audio_mask: Tensor | None = None,
        vision: Tensor | None = None,
        vision_mask: Tensor | None = None,
        labels: Tensor | None = None,
        output_attentions: bool | None = None,
        return_dict: bool | None = None,
        lengths: list[int] | None = None,
        supervision: Supervision | None = None,
        **kwargs: Any,
    ) -> MMBertOutput | tuple[Tensor, ...]:
        """Score a right-padded batch.

        Args:
            input_ids, attention_mask: (B, L).
            audio, vision: (B, T, d), each with its own T; T = L for a word-aligned model. None is a modality that
                every clip lacks.
            audio_mask, vision_mask: (B, T), true for the rows that hold features.
            labels: (B,) numbers on the scale of `config.label_range`, (B,) indices of classes, or (B, outputs).
            output_attentions: also return `fusion_attention` and `fusion_shift`, where they apply.
            lengths: each clip's number of tokens. With them, the host need not wait for a GPU to check the padding.
            supervision: what a fusion may see in training beside the labels. `mm_bert.Trainer` gives it.
        """
        # Wrappers such as PEFT pass arguments that they leave empty; a filled one is a mistake.
        if unknown := [name for name, value in kwargs.items() if value is not None and name != "token_type_ids"]:
            raise TypeError(f"{type(self).__name__} takes no argument {unknown[0]!r}.")
        if self.training and self.started_from_backbone and hasattr(self, "peft_config"):
            self._require_trainable_new_layers()
        mask = self._token_mask(input_ids, attention_mask, check_padding=lengths is None)
        streams = self._streams(mask, {"audio": (audio, audio_mask), "vision": (vision, vision_mask)})

        if supervision is None and labels is not None:
            supervision = Supervision(labels)

        fused, states = Fused(), self.backbone.embeddings(input_ids=input_ids)
        if self.uses_fusion and self.fuses_embeddings:
            fused = self._fuse(states, mask, streams, supervision)
            states = states if fused.states is None else fused.states
        fuses_output = self.uses_fusion and not self.fuses_embeddings
        states = encode(self.backbone, input_ids, states, mask, first_only=not fuses_output, lengths=lengths)
        if fuses_output:
            fused = self._fuse(states, mask, streams, supervision)
            states = states if fused.states is None else fused.states
        pooled = states[:, 0] if fused.pooled is None else fused.pooled
        of_experts, factors = self._direct_terms(streams, supervision)
        outputs = of_experts + self.head(pooled, factors)

        target, loss, losses = self.config.target, None, dict(fused.losses or {})
        if labels is not None:
            settings = LossSettings(self.config.loss, self.config.class_balance)
            if self.training and factors:  # beside the experts' errors alone, the network is slow to learn
                losses["without_experts"] = target.loss(self.head(pooled, without_experts(factors)), labels, settings)
            loss = sum(losses.values(), target.loss(outputs, labels, settings))
        shown = (fused.attention, fused.shift) if output_attentions else (None, None)
        output = MMBertOutput(loss, target.logits(outputs), *shown, losses if losses and loss is not None else None)
        return output.to_tuple() if return_dict is False else output

    def _direct_terms(
        self, streams: dict[str, Stream], supervision: Supervision | None
    ) -> tuple[Tensor | float, dict[str, Tensor]]:
        """The experts' term, and the factors by which the head multiplies what the network makes of the clip."""
        if not self.uses_direct_path:
            return 0.0, {}
        held_out = supervision.held_out_experts if supervision and self.training else None
        with torch.autocast(self.device.type, enabled=False):
            return self.direct_path(streams, held_out)

    def _fuse(
        self, states: Tensor, mask: Tensor, streams: dict[str, Stream], supervision: Supervision | None
    ) -> Fused:
        # Outside training a fusion never sees a label, so that none can reach a score.
        more = {"supervision": supervision if self.training else None} if self.takes_supervision else {}
        # The fusion is small, and its norms and recurrences are what mixed precision would harm.
        with torch.autocast(states.device.type, enabled=False):
            return self.fusion(states.to(self.dtype), mask, streams, **more)

    def _require_trainable_new_layers(self) -> None:
        """PEFT freezes what it is not told of, and would neither train nor save these layers."""
        for name, layers in {"fusion": self.fusion, "head": self.head}.items():
            if (name == "head" or self.uses_fusion) and not any(
                weight.requires_grad for weight in layers.parameters()
            ):
                raise InputError(
                    f"PEFT has frozen the model's {name}, which is new and random. Use mm_bert.with_lora(model), or "
                    "set modules_to_save=['fusion', 'head']."
                )

    def _token_mask(self, input_ids: Tensor, attention_mask: Tensor | None, check_padding: bool) -> Tensor:
        if input_ids.shape[1] > (limit := token_limit(self.config.text_config)):
            raise InputError(f"input_ids has {input_ids.shape[1]} tokens, and the backbone takes at most {limit}.")
        if attention_mask is None:
            return torch.ones_like(input_ids, dtype=torch.bool)
        mask = attention_mask.bool()
        if check_padding:
            require_right_padding(mask)
        return mask

    def _streams(self, token_mask: Tensor, given: dict[str, tuple[Tensor | None, Tensor | None]]) -> dict[str, Stream]:
        clips, tokens = token_mask.shape
        streams = {}
        for name, (rows, mask) in given.items():
            width = self.config.feature_dims.get(name)
            if width is None:
                if rows is not None:
                    raise InputError(f"The model was built without {name}. Leave it out, or set {name}_dim.")
                continue
            if rows is None or rows.numel() == 0:
                # Masked rows keep every weight in the graph, which training on several processes needs.
                mask = token_mask.new_zeros(clips, tokens if self.config.word_aligned else 1)
                rows = mask.new_zeros(*mask.shape, width)
            require_shape(name, rows, clips, width)
            mask = token_mask.new_ones(rows.shape[:2]) if mask is None else mask.bool()
            if self.config.word_aligned:
                if rows.shape[1] != tokens:
                    raise InputError(
                        f"{self.config.model_type} takes one row of {name} for each of the {tokens} tokens, not "
                        f"{rows.shape[1]} rows. Make the processor with word_aligned=True, or use CHFN."
                    )
                mask = mask & token_mask
            if name in self.config.ignored_modalities:
                mask = torch.zeros_like(mask)
            elif self.training:
                mask = mask & (torch.rand(clips, 1, device=mask.device) >= self.config.modality_dropout)
            streams[name] = Stream(rows.where(mask[..., None], rows.new_zeros(())).to(self.dtype), mask)
        return streams
