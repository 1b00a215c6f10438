"""A masked language model of a few kilobytes, with random weights. It loads and runs as a real one does."""

import torch
from transformers import BertConfig, BertForMaskedLM

from kelma.text.normalization import ALPHABET

LETTERS = ALPHABET + "ةى"
WORDS = "في من على انا ده دي مش ايه يا كان الناس اليوم جميل حلو كتاب الجو صباح الخير كلام الماتش".split()  # noqa: SIM905


def make_tiny_model(directory, seed=0, extra_words=()):
    """Save a model in MARBERT's format, with a tokenizer that strips hamza, and return the path of `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{letter}" for letter in LETTERS), *WORDS]
    subwords += extra_words
    (directory / "vocab.txt").write_text("\n".join(subwords), encoding="utf-8")
    (directory / "tokenizer_config.json").write_text('{"do_lower_case": true}')  # This also strips accents.
    config = BertConfig(
        vocab_size=len(subwords),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=64,
        initializer_range=0.2,
    )
    config.save_pretrained(directory)
    torch.manual_seed(seed)
    torch.save(convert_like_tensorflow(BertForMaskedLM(config)), directory / "pytorch_model.bin")
    return str(directory)


def convert_like_tensorflow(model):
    """Return the state dict as a conversion from TensorFlow leaves it.

    Dense weights are transposed views, the decoder has no bias of its own, and the pretraining heads remain.
    """
    weights, hidden_size = model.state_dict(), model.config.hidden_size
    del weights["cls.predictions.decoder.bias"]
    weights |= torch.nn.Linear(hidden_size, hidden_size).state_dict(prefix="bert.pooler.dense.")
    weights |= torch.nn.Linear(hidden_size, 2).state_dict(prefix="cls.seq_relationship.")
    for name, tensor in weights.items():
        if tensor.dim() == 2 and "embeddings" not in name and "decoder" not in name:
            weights[name] = tensor.T.contiguous().T
    return weights
