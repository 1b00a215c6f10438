"""Encoders and translators with random weights, and examples whose label is determined by one word."""

import json
import random

import sentencepiece
import torch
import transformers

from kelma.taggers.protocol import Example
from tests.support.tiny_model import WORDS

CUES = {"sport": "الماتش", "books": "كتاب", "weather": "الجو"}


def make_cue_examples(count, seed=0):
    rng, filler_words = random.Random(seed), [word for word in WORDS if word not in CUES.values()]
    examples = []
    for index in range(count):
        label = list(CUES)[index % len(CUES)]
        words = [CUES[label], *rng.choices(filler_words, k=rng.randint(2, 7))]
        examples.append(Example(" ".join(rng.sample(words, len(words))), label))
    return examples


def make_encoder(directory, tiny_model, kind="bert", seed=0):
    """Save a four-layer encoder in `directory`. Its weights are small, so each word affects the output."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model)
    dimensions = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 4, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), max_position_embeddings=64, pad_token_id=0, **dimensions
    )
    torch.manual_seed(seed)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return str(directory)


def make_translator(directory, kind):
    """Save a translator of `kind` in `directory`, with the tokenizer class that real models of that kind use."""
    directory.mkdir()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*WORDS, "translate Arabic Spanish to English:"]),
        model_prefix=directory / "pieces",
        model_type="char",
        minloglevel=2,
    )
    sentencepiece_path, vocab_path = str(directory / "pieces.model"), directory / "vocab.json"
    letters = [line.split("\t")[0] for line in (directory / "pieces.vocab").read_text("utf-8").splitlines()[3:]]
    targets = [">>ara<<", ">>spa<<"] if kind == "marian-many" else []
    vocab = {
        subword: token_id for token_id, subword in enumerate(["<s>", "<pad>", "</s>", "<unk>", *letters, *targets])
    }
    vocab_path.write_text(json.dumps(vocab))
    family, tokenizer = {
        "m2m100": lambda: ("m2m_100", transformers.M2M100Tokenizer(str(vocab_path), sentencepiece_path)),
        "nllb": lambda: ("m2m_100", transformers.NllbTokenizer(vocab, [])),
        "marian": lambda: (
            "marian",
            transformers.MarianTokenizer(sentencepiece_path, sentencepiece_path, str(vocab_path)),
        ),
        "t5": lambda: (
            "t5",
            transformers.T5Tokenizer([(subword, -1.0) for subword in ["<pad>", "</s>", "<unk>", *letters]]),
        ),
    }[kind.removesuffix("-many")]()
    dimensions = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "num_layers": 1, "d_ff": 16, "init_std": 1.0}
    dimensions |= {
        "encoder_ffn_dim": 16,
        "decoder_ffn_dim": 16,
        "encoder_attention_heads": 2,
        "decoder_attention_heads": 2,
    }
    pad_token_id, eos_token_id = tokenizer.pad_token_id, tokenizer.eos_token_id
    vocab_size = len(vocab) + 108 if kind == "m2m100" else len(tokenizer)  # its languages come after its vocabulary
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=vocab_size,
        pad_token_id=pad_token_id,
        eos_token_id=eos_token_id,
        decoder_start_token_id=pad_token_id,
        **dimensions,
    )
    torch.manual_seed(0)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return str(directory)
