"""Synthetic training examples, whose label is determined by a few cue words."""

import random

from kelma.taggers.protocol import Example

FILLER_WORDS = "في من على انا ده دي كان الناس اليوم الجو صباح كلام".split()  # noqa: SIM905
CUES = {"praise": ["جميل", "ممتاز", "تحفة"], "abuse": ["زفت", "وحش", "مقرف"], "sport": ["الماتش", "جون", "الحكم"]}


def make_examples(count, cues=CUES, seed=0, filler=FILLER_WORDS, space=" "):
    """Return `count` examples for each label in `cues`."""
    rng, examples = random.Random(seed), []
    for label, words in cues.items():
        for _ in range(count):
            post_words = [*rng.sample(filler, 5), rng.choice(words)]
            examples.append(Example(space.join(rng.sample(post_words, len(post_words))), label))
    return examples


def get_texts(examples):
    return [example.text for example in examples]


def predict_labels(tagger, texts):
    return [tagger.labels[label_index] for label_index in tagger.predict_probabilities(texts).argmax(1)]


def ignore_progress(step, fraction):
    pass
