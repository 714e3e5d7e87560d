"""Tiny random text classifiers of many architectures, each with a tokenizer of its own kind."""

import string

import torch
import transformers
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

LETTERS = [*string.ascii_letters, *".,!"]
WORDS = ["the", "film", "was", "good", "bad"]
ENCODER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 24}
ENCODER |= {"max_position_embeddings": 66}
SEQ2SEQ = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 24, "decoder_ffn_dim": 24}
# For each kind of classifier: its model's type, its tokenizer, and its sizes.
KINDS = {
    "bert": ("bert", "word pieces", ENCODER),
    "bertweet": ("roberta", "bertweet", ENCODER),
    "longformer": ("longformer", "bytes", ENCODER | {"attention_window": 4}),
    "t5": ("t5", "t5", {"d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 1, "decoder_start_token_id": 0}),
    "xlnet": ("xlnet", "xlnet", {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 24}),
    "gpt2": ("gpt2", "gpt2", {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 66}),
    "llama": ("llama", "bytes", ENCODER),
    "bart": ("bart", "bytes", SEQ2SEQ | {"max_position_embeddings": 66}),
    "xlm": ("xlm", "word pieces", {"emb_dim": 16, "n_layers": 1, "n_heads": 2}),
    "fnet": ("fnet", "word pieces", ENCODER),
    "funnel": ("funnel", "funnel", {"block_sizes": [1, 1], "d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 24}),
}


def save_tiny_classifier(kind, folder, backbones, **fields):
    model_type, tokenizer_kind, sizes = KINDS[kind]
    tokenizer = tiny_tokenizer(tokenizer_kind, folder, backbones)
    tokenizer.save_pretrained(folder)
    ids = {name: getattr(tokenizer, name) for name in ("pad_token_id", "bos_token_id", "eos_token_id")}
    config = AutoConfig.for_model(model_type, vocab_size=len(tokenizer), **ids | sizes | fields)
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_config(config)
    with torch.no_grad():  # so that every token has a visible effect
        for weight in model.parameters():
            weight.add_(torch.randn_like(weight) * 0.2)
    model.save_pretrained(folder)
    return str(folder)


def tiny_tokenizer(kind, folder, backbones):
    pieces = [(piece, -1.0) for piece in ["▁", *LETTERS, *(f"▁{word}" for word in WORDS)]]
    match kind:
        case "word pieces":
            return AutoTokenizer.from_pretrained(backbones["bert"])
        case "bytes":
            return AutoTokenizer.from_pretrained(backbones["roberta"])
        case "gpt2":  # it has no padding token, and adds no token to a text
            return transformers.GPT2Tokenizer(
                vocab=f"{backbones['roberta']}/vocab.json", merges=f"{backbones['roberta']}/merges.txt"
            )
        case "funnel":  # its first token has a type of its own
            tokens = ["<pad>", "<unk>", "<cls>", "<sep>", "<mask>", "<s>", "</s>", *LETTERS, *WORDS]
            return transformers.FunnelTokenizer(vocab={token: index for index, token in enumerate(tokens)})
        case "t5":
            special = [(token, 0.0) for token in ("<pad>", "</s>", "<unk>")]
            return transformers.T5Tokenizer(vocab=special + pieces, extra_ids=0, model_max_length=32)
        case "xlnet":
            special = [(token, 0.0) for token in ("<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>")]
            return transformers.XLNetTokenizer(vocab=special + pieces)
        case "bertweet":  # a slow tokenizer
            (folder / "vocab.txt").write_text("".join(f"{letter} 1\n{letter}@@ 1\n" for letter in LETTERS))
            (folder / "bpe.codes").write_text("")
            return transformers.BertweetTokenizer(str(folder / "vocab.txt"), str(folder / "bpe.codes"))
