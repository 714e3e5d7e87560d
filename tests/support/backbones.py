"""Tiny random backbones with real tokenizers."""

import string

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForMaskedLM, BertTokenizer, RobertaTokenizer

from mm_bert.data.demo import demo_corpus

BACKBONE_TYPES = ("bert", "roberta", "distilbert", "modernbert")
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 66}
PARTICULARS = {
    "bert": {"intermediate_size": 48},
    "roberta": {"intermediate_size": 48},
    "distilbert": {"hidden_dim": 48},
    "modernbert": {"intermediate_size": 48, "local_attention": 8}
    | dict.fromkeys(("bos_token_id", "cls_token_id", "eos_token_id", "sep_token_id"), 2),
}


def save_tiny_backbone(kind, folder):
    """Saved with a pretraining head and no pooler, as real checkpoints are."""
    texts = [clip.text for clip in demo_corpus().clips]
    tokenizer = _byte_level_tokenizer(texts, folder) if kind == "roberta" else _word_piece_tokenizer(texts)
    tokenizer.save_pretrained(folder)
    own = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id, **SIZES, **PARTICULARS[kind]}
    torch.manual_seed(0)
    AutoModelForMaskedLM.from_config(AutoConfig.for_model(kind, initializer_range=0.1, **own)).save_pretrained(folder)
    return str(folder)


def _word_piece_tokenizer(texts):
    letters = string.ascii_lowercase + string.digits
    words = sorted({word for text in texts for word in text.split()} - set(letters))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *string.punctuation, *words]
    pieces += [f"##{letter}" for letter in letters]
    return BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)})


def _byte_level_tokenizer(texts, folder):
    pairs = ByteLevelBPETokenizer()
    pairs.train_from_iterator(
        texts, 450, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"], show_progress=False
    )
    vocab, merges = pairs.save_model(str(folder))
    return RobertaTokenizer(vocab=vocab, merges=merges)
