"""Prepare the user's examples for fine-tuning: split, translate and tokenize them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kelma.errors import KelmaError
from kelma.taggers.ensemble.dataset import group_duplicates_by_label
from kelma.taggers.finetune.checkpoints import translate_with_cache
from kelma.taggers.finetune.model import EncodedPost, FineTunedTagger, preprocess_text
from kelma.taggers.finetune.translation import Translator, validate_language
from kelma.taggers.protocol import Example, ProgressCallback
from kelma.taggers.splitting import split_stratified

VALIDATION_FRACTION = 0.1
MAX_VALIDATION_POSTS = 1000
MIN_VALIDATION_POSTS = 60  # or a fifth of the examples, if that is less


@dataclass(frozen=True)
class EncodedDataset:
    texts: list[str]
    posts: list[EncodedPost]
    label_indices: np.ndarray


def split_examples(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Split `examples` into a train set and a validation set, shuffled with `seed`.

    Both sets have every label, and near duplicates are in the same set.
    """
    groups_by_label = group_duplicates_by_label(
        sorted({Example(preprocess_text(text), label) for text, label in examples})
    )
    labels, rng = sorted({label for _, label in examples}), random.Random(seed)
    group_count = max(sum(map(len, groups_by_label.values())), 1)
    fraction = (
        min(max(VALIDATION_FRACTION * group_count, MIN_VALIDATION_POSTS), MAX_VALIDATION_POSTS, group_count / 5)
        / group_count
    )
    train_groups, validation_set = split_stratified(
        groups_by_label, labels, fraction, rng, min_train_count=1, min_validation_count=1
    )
    train_set = [example for groups in train_groups for group in groups for example in group]
    rng.shuffle(train_set)
    return train_set, validation_set


def prepare_datasets(
    tagger: FineTunedTagger,
    train_set: list[Example],
    validation_set: list[Example],
    cache_directory: Path,
    progress: ProgressCallback,
) -> tuple[EncodedDataset, EncodedDataset]:
    """Return `train_set` and `validation_set` encoded for `tagger`, with any translations that its options need.

    Only `train_set` is paraphrased, so that no validation post leaks into training.
    """
    options, texts = tagger.options, [text for text, _ in [*train_set, *validation_set]]
    english_by_text: dict[str, str] = {}
    if options.augment or options.bilingual:
        back_translator = _validate_translators(tagger, texts)
        source_texts = texts if options.bilingual else texts[: len(train_set)]
        progress_fraction = 0.5 if back_translator else 1
        translations = translate_with_cache(
            tagger.translator,
            source_texts,
            cache_directory,
            lambda fraction_done: progress("Translating", fraction_done * progress_fraction),
        )
        english_by_text = dict(zip(source_texts, translations, strict=True))
        if back_translator:
            translations = translations[: len(train_set)]
            back_translations = translate_with_cache(
                back_translator,
                translations,
                cache_directory,
                lambda fraction_done: progress("Translating back", (1 + fraction_done) / 2),
            )
            paraphrases = {
                preprocess_text(text): (translation, original.label)
                for text, translation, original in zip(back_translations, translations, train_set, strict=True)
            }
            new_texts = sorted(paraphrases.keys() - {"", *texts})
            train_set = train_set + [Example(text, paraphrases[text][1]) for text in new_texts]
            english_by_text |= {text: paraphrases[text][0] for text in new_texts}

    def encode_examples(examples: list[Example]) -> EncodedDataset:
        example_texts = [text for text, _ in examples]
        posts = tagger.encode_posts(example_texts, [english_by_text.get(text, "") for text in example_texts])
        return EncodedDataset(example_texts, posts, np.array([tagger.labels.index(label) for _, label in examples]))

    return encode_examples(train_set), encode_examples(validation_set)


def _validate_translators(tagger: FineTunedTagger, texts: Sequence[str]) -> Translator | None:
    """Check that the translators support `texts` before translating, which can take hours.

    Return the back-translator if the options of `tagger` need one.
    """
    options = tagger.options
    validate_language(texts, options)
    tagger.translator.validate_script(texts)
    if not options.augment:
        return None
    if tagger.translator.is_one_way and not options.back_translator:
        raise KelmaError(f"{options.translator!r} translates one way only. Name a --back-translator out of English.")
    return Translator.load_from_english(options)
