"""A backbone of bert-base's size that needs no download."""

from tokenizers.pre_tokenizers import BertPreTokenizer
from transformers import BertConfig, BertModel, BertTokenizer


def save_random_backbone(folder, texts):
    """Each word is one token, so a sentence is a little shorter than under BERT's own vocabulary."""
    words = {word for text in texts for word, _ in BertPreTokenizer().pre_tokenize_str(text.lower())}
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words)]
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
    BertModel(BertConfig(vocab_size=max(len(pieces), BertConfig().vocab_size))).save_pretrained(folder)
    return folder
